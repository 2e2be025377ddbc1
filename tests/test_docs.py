"""The pages' examples hold. Their commands need servers, and are typed in tests/deployment."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer
from sklearn.ensemble import HistGradientBoostingClassifier

from fbetacut.cli.main import app
from fbetacut.io.job_file import read_job
from fbetacut.schemas.settings.flow_table import deployed_flows
from tests.tables import features_and_labels

ROOT = Path(__file__).parents[1]


@pytest.fixture(params=[ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def manual(request):
    return request.param


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_settings_page_is_current():
    writer = runpy.run_path(str(ROOT / "docs/write_settings.py"))
    assert writer["PAGE"].read_text() == writer["page"](), "run `make settings-page`"


def test_links_lead_somewhere(manual):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", manual.read_text())
    assert [target for target in targets if not (manual.parent / target).exists()] == []


def test_commands_and_their_flags_exist(manual):
    commands = typer.main.get_command(app).commands
    typed = "".join(blocks(manual, "(?:sh|console)"))
    for line in re.findall(r"^(?:\$ )?fbetacut (.*)", typed, re.MULTILINE):
        name, *words = shlex.split(re.sub(r"[][\\]", "", line), comments=True)
        known = {flag for each in commands[name].params for flag in each.opts}
        assert {word for word in words if word.startswith("--")} <= known, line


def test_job_files_are_valid(manual, tmp_path):
    for text in blocks(manual, "yaml"):
        (tmp_path / "job.yaml").write_text(text)
        job = read_job(tmp_path / "job.yaml")
        assert all(job.form(flow) for flow in deployed_flows())


@pytest.mark.parametrize("page", ["README.md", "docs/method.md", "docs/theory.md"])
def test_python_examples_run(page):
    rows, labels = features_and_labels(300)
    names = {"X": rows, "y": np.where(labels, "fraud", "clean"), "pool": rows}
    names |= {"my_pipeline": HistGradientBoostingClassifier(), "calibrated_scores": [0.1, 0.7]}
    exec("".join(blocks(ROOT / page, "python")), names)
    assert 0 < names["model"].threshold_ < 0.5
