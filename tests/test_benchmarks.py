"""The benchmarks still run. What they measure is not for a test to judge."""

from importlib import import_module
from pathlib import Path

import pytest

from benchmarks.scale import scoring, tables, threshold

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts)
    for file in sorted(ROOT.glob("benchmarks/**/*.py"))
    if file.stem != "__init__"
]


@pytest.mark.parametrize("module", MODULES)
def test_each_finds_what_it_imports(module):
    assert import_module(module).__doc__


def test_the_rows_that_need_no_server(monkeypatch):
    monkeypatch.setattr(scoring, "CALLS", 2)
    small = tables.wide_frames(200, 10)
    monkeypatch.setattr(tables, "wide_frames", lambda *_: small)
    monkeypatch.setattr(tables, "adult_frames", lambda *_: small)
    lines = [next(scoring.one_row()), *threshold.threshold(10_000)]
    assert [str(line).count("|") for line in lines] == [7] * 4
