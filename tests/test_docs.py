"""The pages' examples hold. Their commands need servers, and are typed in tests/deployment."""

import doctest
import re
import runpy
import shlex

import pytest
import typer
from sklearn.metrics import f1_score

from fbetacut.cli.main import app
from fbetacut.io.job_file import read_job
from fbetacut.schemas.settings.flow_table import deployed_flows
from tests.installed import GUIDES
from tests.manual import DOCS, ROOT, blocks, shows
from tests.tables import features_and_labels

PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def pages_with(language, without=()):
    having = [page for page in PAGES if blocks(page, language) and page not in without]
    return pytest.mark.parametrize("page", having, ids=lambda page: str(page.relative_to(ROOT)))


def test_the_reference_is_current():
    for page, text in runpy.run_path(str(DOCS / "write_reference.py"))["pages"]().items():
        assert page.read_text() == text, "run `make reference`"


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md"])
def test_links_from_outside_the_site_lead_somewhere(page):
    """`make docs` checks those of the site."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text())
    for path, anchor in links:
        target = ROOT / (path or page)
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", sorted(DOCS.glob("contributing/*.md")), ids=lambda page: page.name)
def test_the_files_that_contributors_are_sent_to_exist(page):
    named = re.findall(r"`((?:fbetacut|flows|tasks|schemas|tests)/[\w./-]*)`", page.read_text())
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


@pages_with("sh|console")
def test_commands_and_their_flags_exist(page):
    commands = typer.main.get_command(app).commands
    typed = "".join(text for _, text in blocks(page, "sh|console"))
    for line in re.findall(r"(?m)^(?:\$ )?fbetacut (.*)", typed):
        name, *words = shlex.split(line, comments=True)
        known = {flag for each in commands[name].params for flag in each.opts}
        assert {word for word in words if word.startswith("--")} <= known, line


@pages_with("yaml")
def test_job_files_are_valid(page, tmp_path):
    for _, text in blocks(page, "yaml"):
        (tmp_path / "job.yaml").write_text(text)
        job = read_job(tmp_path / "job.yaml")
        assert all(job.form(flow) for flow in deployed_flows())


@pages_with("pycon", without=[DOCS / guide for guide in GUIDES])
def test_python_examples_run(page, monkeypatch):
    """And print what the page shows."""
    monkeypatch.chdir(ROOT / "conf/adult")
    text = "".join(text for _, text in blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    assert examples.examples
    assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0


def test_the_readmes_estimator_keeps_its_forecast():
    (rows, labels), (pool, outcomes) = features_and_labels(500), features_and_labels(2000, seed=1)
    names = {"X": rows, "y": labels, "pool": pool}
    [(_, example)] = blocks(ROOT / "README.md", "python")
    exec(example, names)
    assert names["model"].n_pool_ == len(pool)
    assert names["low"] < f1_score(outcomes, names["flags"]) < names["high"]


def test_shown_output_must_have_the_same_words_in_the_same_order():
    said = "Reading\nFlagged 5,021 of 18,561 rows.\nDone"
    assert shows("...\nFlagged 57 of\n  400 rows. ...", said)
    assert not shows("Flagged 57 of 400 rows.", said, figures=True)
    assert not shows("Flagged 57 of 400 people.", said)
    assert not shows("Done ... Reading", said)
