"""The benchmarks still run, and time the right work. How long it takes is not judged here."""

import re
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


def test_both_timed_solvers_find_the_closed_form():
    said = " ".join(line.result for line in threshold.threshold(10_000))
    errors = [float(error) for error in re.findall(r"(\S+) from the closed form", said)]
    assert errors == pytest.approx([0, 0], abs=1e-12)


def test_one_row_is_timed_on_the_same_model_with_and_without_mlflow(monkeypatch):
    answers = []

    def by_a_made_up_clock(*rivals):
        answers.extend(rival() for rival in rivals)
        return [0.004, 0.002, 0.016]

    small = tables.wide_frames(200, 10)
    monkeypatch.setattr(tables, "wide_frames", lambda *_: small)
    monkeypatch.setattr(tables, "adult_frames", lambda *_: small)
    monkeypatch.setattr(scoring, "CALLS", 2)
    monkeypatch.setattr(scoring, "best_seconds", by_a_made_up_clock)
    line = next(scoring.one_row())

    served, bare, _ = answers
    assert [row["score"].item() for row in served] == pytest.approx([row[0, 1] for row in bare])
    assert (line.ours, line.result) == ("2.00 ms (1.00 without MLflow)", "0.25 of the time")
