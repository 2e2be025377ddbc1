"""Systems that cannot be had here are simulated."""

import ctypes
import importlib
import sys
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from fbetacut.cli.main import app
from fbetacut.cli.output import fail
from fbetacut.cli.support import warn_of_cloud
from fbetacut.errors import InputError
from tests.tables import customers, save


def test_on_windows_only_the_commands_without_a_server_run(monkeypatch, tmp_path):
    monkeypatch.setattr("fbetacut.cli.support.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("FBETACUT_HOME", str(tmp_path / "home"))
    error = CliRunner().invoke(app, ["demo"]).exception
    assert isinstance(error, InputError)
    assert "does not run on Windows" in str(error)
    assert not (tmp_path / "home").exists()
    file = save(customers(100), tmp_path / "a.csv")
    assert CliRunner().invoke(app, ["validate", file, "--target", "churn"]).exit_code == 0


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib", "brew install"),
        ("libgomp.so.1: cannot open shared object file", "apt-get install libgomp1"),
    ],
)
def test_a_missing_openmp_is_named_with_its_remedy(said, remedy, monkeypatch, capsys):
    def refuse(_):
        raise OSError(said)

    for name in [name for name in sys.modules if "lightgbm" in name.split(".")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delitem(sys.modules, "fbetacut.core.learners.boosting", raising=False)
    monkeypatch.setattr(ctypes.cdll, "LoadLibrary", refuse)
    with pytest.raises(ImportError, match=remedy) as error:
        importlib.import_module("fbetacut.core.learners.boosting")
    assert fail(error.value, as_json=False) == 2
    assert "traceback" not in capsys.readouterr().err


def test_prefect_cloud_is_told_by_its_address(capsys):
    for url in (None, "http://127.0.0.1:4200/api"):
        warn_of_cloud(url)
    assert capsys.readouterr().err == ""
    warn_of_cloud("http://127.0.0.1:4200/api/accounts/a/workspaces/b")
    assert "Prefect Cloud is not supported" in capsys.readouterr().err
