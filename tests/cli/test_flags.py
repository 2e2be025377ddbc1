import subprocess
import sys

import pytest
from typer.testing import CliRunner

from fbetacut.cli.main import app
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flows import TrainSettings

HELP = """
import sys
from fbetacut.cli.main import app
app(["train", "--help"], standalone_mode=False)
heavy = {"numpy", "pandas", "scipy", "sklearn", "matplotlib", "mlflow", "prefect"}
sys.exit(" ".join(heavy & sys.modules.keys()) or 0)
"""


def test_help_loads_no_heavy_library():
    done = subprocess.run([sys.executable, "-c", HELP], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert "--beta" in done.stdout


@pytest.mark.parametrize("command", [[], ["score"]])
def test_help_offers_no_value_for_a_switch(command):
    shown = CliRunner().invoke(app, [*command, "--help"]).stdout
    assert "Show this message" in shown
    assert "bool" not in shown.lower()


def test_flags_become_the_settings_and_win_over_the_job_file(monkeypatch, tmp_path):
    def stop(flow, settings):
        raise RuntimeError(flow, settings)

    monkeypatch.setattr("fbetacut.cli.flows.run_flow", stop)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.yaml").write_text("target: y\nbeta: 3\nseed: 4\nforce: true")
    words = "train l.csv --beta 2 --drop a --drop b --id 010 --config job.yaml"
    expected = TrainSettings(
        labeled=str(tmp_path / "l.csv"),
        target="y",
        beta=2,
        seed=4,
        force=True,
        drop=["a", "b"],
        id="010",
    )
    assert CliRunner().invoke(app, words).exception.args == ("train", expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train l.csv --target y --beta two", "beta: Input should be a valid number"),
        ("promote first", "version: Input should be a valid integer"),
        ("study --out s3://key:secret@bucket/study", "out: the address holds a password"),
    ],
)
def test_a_bad_value_names_its_setting(words, message):
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(app, words, catch_exceptions=False)
