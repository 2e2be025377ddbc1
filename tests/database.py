"""A database of its own for each test, in the real PostgreSQL."""

from dataclasses import dataclass
from secrets import token_hex

import pytest
import sqlalchemy


@dataclass(frozen=True)
class Shop:
    """`url` is without the password, as a job file has it."""

    url: str
    password: str
    engine: sqlalchemy.Engine

    def run(self, statement):
        with self.engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return [tuple(row) for row in result] if result.returns_rows else None


@pytest.fixture
def shop(postgres, monkeypatch):
    """Its password holds the signs that break an address, and is in the environment."""
    name, password = f"shop_{token_hex(4)}", f"p@ss/{token_hex(8)}#?"
    server = sqlalchemy.make_url(postgres).set(drivername="postgresql+psycopg")
    admin = sqlalchemy.create_engine(
        server, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool
    )
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
        connection.exec_driver_sql(f"CREATE DATABASE {name} OWNER {name}")
    own = server.set(username=name, password=password, database=name)
    monkeypatch.setenv("FBETACUT_DATABASE_PASSWORD", password)
    monkeypatch.delenv("FBETACUT_DATABASE_URL", raising=False)
    url = f"postgresql://{name}@{server.host}:{server.port}/{name}"
    return Shop(url, password, sqlalchemy.create_engine(own, poolclass=sqlalchemy.NullPool))
