"""A user's table, with what it takes to talk about it."""

from dataclasses import dataclass

import pandas as pd

from fbetacut.core.findings import Finding


@dataclass(frozen=True)
class Table:
    """`frame` has text column names and is indexed from 0. `fingerprint` covers every byte."""

    frame: pd.DataFrame
    name: str
    fingerprint: str = ""
    findings: tuple[Finding, ...] = ()

    def locate(self, row: int) -> str:
        return f"row {row + 1:,}"


@dataclass(frozen=True)
class Inputs:
    """The tables of one run, by their role."""

    labeled: Table
    pool: Table | None = None
    test: Table | None = None

    @property
    def by_role(self) -> dict[str, Table]:
        return {role: table for role, table in vars(self).items() if table is not None}
