import pytest

from fbetacut.core.base.section import parse_settings
from fbetacut.errors import InputError
from fbetacut.io.secrets import redact
from fbetacut.schemas.settings.flows import ScoreSettings

WITH_SECRET = [
    "postgresql://ann:hunter2@db/shop",
    "postgresql://ann:hunter2/with@signs@db:5432/shop",
    "postgresql://ann:12/hunter2@db/shop",
    "postgresql://db/shop?user=ann&password=hunter2",
    "mssql+pyodbc:///?odbc_connect=UID%3Dann%3BPWD%3Dhunter2",
    "https://files.example/t.csv?X-Amz-Signature=hunter2",
]


def parse(**settings):
    return parse_settings(ScoreSettings, {"file": "t.csv", "out": "o.csv"} | settings)


@pytest.mark.parametrize("address", WITH_SECRET)
def test_an_address_with_a_secret_is_refused_without_repeating_it(address):
    assert "hunter2" not in redact(f"Cannot reach {address} today")
    for settings in ({"database": {"url": address}}, {"file": address}, {"out": address}):
        with pytest.raises(InputError, match="password or a token") as refusal:
            parse(**settings)
        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "settings",
    [
        {"storage": {"options": {"secret": "hunter2"}}},
        {"storage": {"options": {"client_kwargs": {"aws_secret_access_key": "hunter2"}}}},
        {"database": {"password": "hunter2"}},
        {"database": {"password_env": "hunter2"}},
        {"database": "postgresql://ann:hunter2@db/shop"},
    ],
)
def test_a_secret_in_the_wrong_setting_is_refused_without_repeating_it(settings):
    with pytest.raises(InputError) as refusal:
        parse(**settings)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann@db:5432/shop?sslkey=/keys/ann.pem",
        "abfs://data@account.dfs.core.windows.net/t.csv",
        "s3://bucket/ann@example.org/key=1/t.csv",
    ],
)
def test_an_address_without_one_is_taken(address):
    assert parse(file=address, database={"url": address}).file == address
