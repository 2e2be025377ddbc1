import datetime as dt
import socket
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from fbetacut.decisions.output import Destination
from fbetacut.errors import InputError, ServiceError
from fbetacut.io.sql.connection import connected
from fbetacut.io.tables import open_table
from fbetacut.runtime.servers.processes import claim_port
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.sources import Database
from tests.reading import DAY, cells, write

pytestmark = pytest.mark.servers


def stream(url, location):
    return open_table(location, date=DAY, database=Database(url=url))


def destination(url, out="sql:scores", date=DAY):
    return Destination(ScoreSettings(file="batch.csv", out=out, database={"url": url}), date)


def test_types_survive_and_the_date_is_bound(shop, tmp_path):
    query = """-- note: a comment with a :colon
        SELECT '01234' AS postcode, 9007199254740993 AS id, 0.10::numeric AS price,
               NULL::int AS gap,
               true AS paid, :date - 1 AS yesterday, :date::text AS today, ' :date 5%' AS "a:b",
               '00000000-0000-0000-0000-000000000001'::uuid AS key;"""
    header, row = cells(stream(shop.url, str(write(tmp_path / "q.sql", query))).gather())
    assert dict(zip(header, row, strict=True)) == {
        "postcode": "01234",
        "id": 9007199254740993,
        "price": 0.1,
        "gap": None,
        "paid": True,
        "yesterday": pd.Timestamp("2025-03-03"),
        "today": "2025-03-04",
        "a:b": " :date 5%",
        "key": "00000000-0000-0000-0000-000000000001",
    }


def test_every_value_that_postgresql_holds_is_read(shop):
    shop.run("ALTER ROLE CURRENT_USER SET DateStyle = German")
    shop.run("ALTER ROLE CURRENT_USER SET IntervalStyle = iso_8601")
    noon = pd.Timestamp("2020-02-01 12:00")
    columns = {
        "date": {"infinity": None, "0044-03-15 BC": None, "01.02.2020": noon.normalize()},
        "timestamp": {"-infinity": None, "12000-01-01": None, str(noon): noon},
        "timestamptz": {"infinity": None, "2020-02-01 14:00+02": noon.tz_localize("UTC")},
        "interval": {"178000000 years": None, "1 day": 86400},
        "numeric": {"NaN": None, "12345678901234567": 12345678901234567},
        "numeric(30)": {"9" * 30: "9" * 30, "7": "7"},
        "decimal": {"Infinity": float("inf")},
        "time": {"24:00": "00:00:00", "12:00": "12:00:00"},
        "timetz": {"12:00+02": "12:00:00+02", "24:00+05": "00:00:00+05"},
        "char(5)": {"ab": "ab"},
        "money": {"-1234.5": "-$1,234.50"},
        "jsonb": {'{"a":1}': '{"a": 1}', "2": "2"},
        "date[]": {"{infinity,2020-02-01}": '[null, "2020-02-01"]'},
    }
    for kind, values in columns.items():
        rows = ", ".join(f"('{written}'::{kind})" for written in values)
        _, *found = cells(stream(shop.url, f"sql:VALUES {rows}").gather())
        assert found == [[value] for value in values.values()], kind


def test_a_whole_number_with_decimals_is_exact(shop):
    table = stream(shop.url, "sql:SELECT 12345678901234567::numeric(20, 2) AS id").gather()
    assert cells(table) == [["id"], [12345678901234567]]


def test_a_type_that_changes_between_fetches_loses_no_digit(shop, monkeypatch):
    monkeypatch.setattr("fbetacut.io.tables.query._BATCH_ROWS", 1)
    table = stream(shop.url, "sql:VALUES ('NaN'::numeric), (12345678901234567), (1.5)").gather()
    assert cells(table)[1:] == [[None], ["12345678901234567"], ["1.5"]]


def test_the_date_is_bound_after_every_kind_of_quote(shop, tmp_path):
    (tmp_path / "shop.db").touch()
    of_postgresql = {
        "$$it's$$": "it's",
        "$q$it's $$ :date$q$": "it's $$ :date",
        r"E'it''s \' :date'": "it's ' :date",
        r"name'\'": "\\",
        "/* a /* it's */ it's {date} */ 1": 1,
        "1 AS a$b$": 1,
        "5 % 2 || '%s %(date)s'": "1%s %(date)s",
    }
    of_sqlite = {"1 AS [it's]": 1, "1 AS `it's`": 1, "/* /* */ '%s ?'": "%s ?"}
    for url, cases in ((shop.url, of_postgresql), (f"sqlite:///{tmp_path}/shop.db", of_sqlite)):
        for written, value in cases.items():
            query = f"sql:SELECT {written}, CAST(:date AS text) d, 'x' a$b$c WHERE:date IS NOT NULL"
            assert cells(stream(url, query).gather())[1] == [value, "2025-03-04", "x"], written


def test_keepalives_are_sent_and_an_asynchronous_driver_is_refused(shop):
    with connected(Database(url=shop.url), "") as connection:
        number = connection.connection.driver_connection.fileno()
        with socket.fromfd(number, socket.AF_INET, socket.SOCK_STREAM) as line:
            assert line.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT) == 3
    with pytest.raises(InputError, match="Begin the address with postgresql://"):
        stream(shop.url.replace("://", "+asyncpg://"), "sql:SELECT 1").gather()


def test_rows_come_in_chunks_before_the_query_has_ended(shop):
    query = "sql:SELECT 1 / (50000 - n) AS x FROM generate_series(1, 50000) n"
    chunks = stream(shop.url, query).chunks(1)
    assert len(next(chunks).frame) == 20_000
    with pytest.raises(InputError, match="division by zero"):
        list(chunks)


def test_a_column_that_is_empty_at_first_and_the_fingerprint(shop):
    query = "sql:SELECT CASE WHEN n > {} THEN n END AS x FROM generate_series(1, 25000) n"
    first, again, other = (
        stream(shop.url, query.format(n)).gather() for n in (24998, 24998, 24997)
    )
    assert first.frame["x"].dropna().tolist() == [24999, 25000]
    assert first.fingerprint == again.fingerprint != other.fingerprint


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT n FROM t WHERE :date < '2000-01-01'", "no rows for 2025-03-04"),
        ("SELECT * FROM nowhere", 'relation "nowhere" does not exist'),
        ("SELECT '{date}'", "as :date"),
        ("SELECT '{date}' -- the rows of {date}", "as :date"),
        ("SELECT 1 / 0; COMMIT", "refused it"),
        ("DELETE FROM t RETURNING n", "refused it"),
    ],
)
def test_a_bad_query_is_bad_input_and_changes_nothing(query, message, shop):
    shop.run("CREATE TABLE t AS SELECT 1 AS n")
    with pytest.raises(InputError, match=message):
        stream(shop.url, f"sql:{query}").gather()
    assert shop.run("SELECT n FROM t") == [(1,)]


def test_a_wrong_password_or_name_lasts_and_a_server_that_is_down_may_pass(shop, monkeypatch):
    with pytest.raises(InputError, match="does not exist"):
        stream(f"{shop.url}x", "sql:SELECT 1").gather()
    with pytest.raises(ServiceError, match="Check that it runs"):
        stream(f"postgresql://ann@127.0.0.1:{claim_port()}/shop", "sql:SELECT 1").gather()
    monkeypatch.setenv("FBETACUT_DATABASE_PASSWORD", "wrong-password")
    with pytest.raises(InputError, match=r"refused the login.*FBETACUT_DATABASE_PASSWORD") as error:
        destination(shop.url).check()
    assert "wrong-password" not in str(error.value)


def test_a_rerun_replaces_its_own_rows_and_text_stays_text(shop):
    name, table = 'id"; DROP TABLE t; -- 5%', 'Scores; "x'
    frame = pd.DataFrame({name: ["'); DROP TABLE t; --", None], "score": [0.25, 0.5]})
    for date, rows in ((DAY, frame), (DAY, frame), (dt.date(2025, 3, 5), frame[:1])):
        destination(shop.url, f"sql:public.{table}", date).write([rows], [])
    assert shop.run('SELECT * FROM "Scores; ""x" ORDER BY run_date, score') == [
        (frame[name][0], 0.25, "default", DAY, "batch.csv"),
        (None, 0.5, "default", DAY, "batch.csv"),
        (frame[name][0], 0.25, "default", dt.date(2025, 3, 5), "batch.csv"),
    ]


def test_a_write_that_fails_leaves_the_earlier_rows(shop):
    destination(shop.url).write([pd.DataFrame({"score": [0.5]})], [])
    shop.run("ALTER TABLE scores ADD CHECK (score < 0.9)")
    for frame, message in (
        (pd.DataFrame({"score": [0.1, 0.95]}), "check constraint"),
        (pd.DataFrame({"score": [0.1], "flag": 0}), "lacks the columns 'flag'"),
    ):
        with pytest.raises(InputError, match=message):
            destination(shop.url).write([frame], [])
    assert shop.run("SELECT score FROM scores") == [(0.5,)]


def test_a_table_of_rejects_takes_inputs_with_other_columns(shop):
    settings = ScoreSettings(
        file="batch.csv", out="sql:scores", max_rejected=0.5, database={"url": shop.url}
    )
    rejects = pd.DataFrame({"row": [1, 2], "place": "line", "reason": "why", "text": ["a,b", None]})
    for rows in (rejects[:0].assign(old=""), rejects.assign(new="Köln")):
        Destination(settings, DAY).write([pd.DataFrame({"score": [0.5]})], [rows])
    assert shop.run("SELECT text FROM scores_rejects ORDER BY 1") == [("a,b",), ('{"new":"Köln"}',)]


def test_sqlite_works_too(tmp_path):
    url = f"sqlite:///{tmp_path}/shop.db"
    with pytest.raises(InputError, match="no SQLite database"):
        stream(url, "sql:SELECT 1").gather()
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.execute("CREATE TABLE other (n)")
    destination(url).write([pd.DataFrame({"id": ["007"]})], [])
    with pytest.raises(InputError):
        stream(url, "sql:DROP TABLE scores").gather()
    table = stream(url, "sql:SELECT id FROM scores WHERE run_date = :date").gather()
    assert cells(table) == [["id"], ["007"]]
