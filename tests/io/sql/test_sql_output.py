"""Scores into tables that users have made, in PostgreSQL and in SQLite."""

from uuid import UUID

import pandas as pd
import pytest
import sqlalchemy

from fbetacut.decisions.output import Destination
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flows import ScoreSettings
from tests.database import Shop
from tests.reading import DAY

KEY = "00000000-0000-0000-0000-00000000000a"
TYPES = {"id": "text", "score": "float", "flag": "int", "version": "int", "row": "int"}
TYPES |= {"model": "text", "run_date": "date", "source": "text"}


@pytest.fixture
def lite(tmp_path):
    (tmp_path / "shop.db").touch()
    url = f"sqlite:///{tmp_path}/shop.db"
    return Shop(url, "", sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool))


def create(database, name="scores", **changed):
    columns = [f'"{column}" {kind}' for column, kind in (TYPES | changed).items() if kind]
    with database.engine.begin() as connection:
        connection.exec_driver_sql(f"DROP TABLE IF EXISTS {name}")
        connection.exec_driver_sql(f"CREATE TABLE {name} ({', '.join(columns)})")


def tables(database):
    return sorted(sqlalchemy.inspect(database.engine).get_table_names())


def destination(database, out="sql:scores", reasons=0, **given):
    settings = ScoreSettings(file="batch.csv", out=out, database={"url": database.url}, **given)
    return Destination(settings, DAY, reasons=reasons)


def checked(database, out="sql:scores", name="id", **given):
    """As before the scoring."""
    (place := destination(database, out, **given)).check_tables(name, has_ids=True)
    return place


def scores(ids, name="id"):
    return [pd.DataFrame({name: ids, "score": 0.25, "flag": 1, "version": 1, "row": 1})]


def deliver(database, ids=("a",), name="id", **given):
    (place := checked(database, name=name, **given)).try_out(scores(ids, name), [])
    place.write(scores(ids, name), [])


def test_ids_and_flags_take_the_types_of_their_columns(shop, lite):
    cases = [
        (shop, "bigint PRIMARY KEY", ["9007199254740993", "-5"], [-5, 9007199254740993]),
        (shop, "uuid NOT NULL", [KEY], [UUID(KEY)]),
        (shop, "numeric(32, 2)", ["9" * 30], [10**30 - 1]),
        (shop, "varchar(3)", [17], ["17"]),
        (lite, "uuid", [KEY], [KEY]),
        (lite, "integer PRIMARY KEY", ["17"], [17]),
        (lite, "text", [17.0, None], [None, "17"]),
    ]
    for database, kind, ids, stored in cases:
        create(database, id=kind, flag="boolean")
        deliver(database, ids)
        assert database.run("SELECT id, flag FROM scores ORDER BY id") == [(i, 1) for i in stored]


def test_a_required_id_is_not_missed_before_the_input_is_read(lite):
    create(lite, id="text NOT NULL")
    destination(lite).check(id_column="id")
    with pytest.raises(InputError, match="needs values in 'id'"):
        destination(lite).check()


@pytest.mark.parametrize("name", ["Source", "Score", "MODEL", "Row", "source"])
def test_an_id_gives_way_to_our_columns_in_any_letter_case(lite, name):
    for _ in range(2):
        deliver(lite, name=name)
    assert lite.run(f"SELECT input_{name}, source, score FROM scores") == [("a", "batch.csv", 0.25)]


def test_names_follow_the_databases_rule(shop, lite):
    for database in (shop, lite):
        create(database, "s_text", id="", customer="text")
        deliver(database, out="sql:S_Text", name="Customer")
        assert tables(database) == ["s_text"]
        assert database.run("SELECT customer FROM s_text") == [("a",)]

    create(shop, '"Earlier"', id="", Source="text")
    deliver(shop, out="sql:Public.Earlier", name="Source")
    assert shop.run('SELECT "Source" FROM "Earlier"') == [("a",)]
    deliver(shop, out="sql:New")
    deliver(shop, out='sql:"S_Text"')
    assert tables(shop) == ["Earlier", "S_Text", "new", "s_text"]
    with pytest.raises(InputError, match='may mean s_text or "S_Text"'):
        checked(shop, "sql:S_Text")
    assert checked(shop, 'sql:"a.B"', max_rejected=0.1).rejects == 'sql:"a.B_rejects"'


def test_the_checks_leave_no_table_and_no_row_behind(shop, lite):
    for database in (shop, lite):
        checked(database).try_out(scores(["a"]), [])
        assert tables(database) == []
        deliver(database)
        checked(database).try_out(scores(["b"]), [])
        assert database.run("SELECT id FROM scores") == [("a",)]


def test_columns_that_can_take_no_row_are_refused_before_the_scoring(shop, lite):
    for database, changed, message in [
        (shop, {"id": ""}, "lacks the columns 'id'"),
        (shop, {"reason_1": ""}, "lacks the columns 'reason_1'"),
        (shop, {"owner": "text NOT NULL"}, "needs values in 'owner'"),
        (lite, {"owner": "text NOT NULL"}, "needs values in 'owner'"),
        (shop, {"source": "varchar(3)"}, "too long"),
        (shop, {"score": "int"}, "would round each score"),
        (shop, {"version": "uuid"}, "is of type uuid"),
        (shop, {"id": "int GENERATED ALWAYS AS IDENTITY"}, "identity column"),
    ]:
        create(database, **{"reason_1": "text"} | changed)
        with pytest.raises(InputError, match=message):
            checked(database, reasons=1)


def test_a_place_that_may_not_be_written_is_refused_before_the_scoring(shop, lite):
    create(shop), create(lite)
    for database, statement, out, message in [
        (shop, "SELECT 1", "nowhere.scores", 'schema "nowhere" does not exist'),
        (shop, "CREATE VIEW v AS SELECT DISTINCT * FROM scores", "v", "cannot insert into view"),
        (lite, "CREATE VIEW v AS SELECT * FROM scores", "v", "it is a view"),
        (shop, "REVOKE DELETE ON scores FROM CURRENT_USER", "scores", "permission denied"),
        (shop, "REVOKE INSERT ON scores FROM CURRENT_USER", "scores", "permission denied"),
        (shop, "REVOKE CREATE ON SCHEMA public FROM pg_database_owner", "new", "permission denied"),
        (shop, "ALTER ROLE CURRENT_USER SET default_transaction_read_only = on", "a", "read-only"),
    ]:
        database.run(statement)
        with pytest.raises(InputError, match=f"name another.*{message}"):
            checked(database, f"sql:{out}")


def test_what_the_database_fills_in_need_not_be_written(shop, lite):
    create(lite, n="integer NOT NULL PRIMARY KEY")
    create(shop, n="int GENERATED ALWAYS AS IDENTITY", owner="text NOT NULL")
    shop.run(
        "CREATE FUNCTION own() RETURNS trigger LANGUAGE plpgsql AS "
        "$$BEGIN NEW.owner = 'ann'; RETURN NEW; END$$;"
        "CREATE TRIGGER own BEFORE INSERT ON scores FOR EACH ROW EXECUTE FUNCTION own()"
    )
    for database in (shop, lite):
        deliver(database)
        assert database.run("SELECT id FROM scores") == [("a",)]


def test_a_row_that_does_not_fit_is_found_by_the_trial_write(shop, lite, monkeypatch):
    monkeypatch.setattr("fbetacut.io.sql.output._CHUNK_ROWS", 1)
    for database, kind, last, message in [
        (shop, "bigint", "c-7", "invalid input syntax"),
        (shop, "int", "007", "would not keep ids such as '007'"),
        (lite, "integer", "007", "would not keep ids such as '007'"),
        (lite, "integer", "9" * 20, "would not keep ids"),
        (shop, "float", "9007199254740993", "would not keep ids"),
        (shop, "varchar(2)", "abc", "too long"),
        (shop, "text NOT NULL", None, "not-null"),
        (shop, "text UNIQUE DEFERRABLE INITIALLY DEFERRED", "1", "duplicate key"),
        (lite, "text UNIQUE", "1", "UNIQUE constraint"),
    ]:
        create(database, id=kind)
        with pytest.raises(InputError, match=message):
            destination(database).try_out(scores(["1", last]), [])


def test_another_database_gets_no_trial_write(lite, monkeypatch):
    monkeypatch.setattr("fbetacut.io.sql.output._ROLL_BACK", ())
    deliver(lite)
    create(lite, id="text UNIQUE")
    checked(lite).try_out(twins := scores(["a", "a"]), [])
    with pytest.raises(InputError, match="UNIQUE"):
        checked(lite).write(twins, [])
