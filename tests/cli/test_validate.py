import json
import os

from tests.reading import write
from tests.tables import customers

TABLE = customers(200)


def test_it_reports_its_guesses_loads_no_framework_and_writes_nothing(
    fbetacut, environment, tmp_path
):
    TABLE.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    listing = environment | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = fbetacut("validate", "t.csv", "--target", "churn", "--id", "id", "--json", env=listing)
    found = json.loads(done.stdout)
    assert (found["rows"], found["positives"]) == (200, TABLE["churn"].sum())
    assert (found["columns"]["amount"], found["columns"]["id"]) == ("number", "ignored")
    assert all(name in str(found["warnings"]) for name in ("read.separator", "read.decimal"))
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandera" in loaded
    assert loaded.isdisjoint({"prefect", "mlflow"})
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_a_refusal_shows_the_guesses_that_led_to_it(fbetacut, tmp_path):
    write(tmp_path / "t.csv", "Customers\n" + TABLE.to_csv(index=False) + "cut,off")
    done = fbetacut("validate", "t.csv", "--target", "churn", "--json", status=2)
    assert "line 203 has 2 fields" in json.loads(done.stdout)["error"]
    assert "The table begins on line 2" in done.stderr


def test_panderas_own_switches_turn_no_check_off(fbetacut, tmp_path):
    TABLE.assign(id="same").to_csv(tmp_path / "t.csv", index=False)
    env = os.environ | {"PANDERA_VALIDATION_ENABLED": "False"}
    env["PANDERA_VALIDATION_DEPTH"] = "SCHEMA_ONLY"  # either alone would hide the error
    done = fbetacut("validate", "t.csv", "--target", "churn", "--id", "id", env=env, status=2)
    assert "repeats ids" in done.stderr
