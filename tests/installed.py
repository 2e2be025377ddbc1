"""Type guides, and run the example notebook, with the fbetacut that an environment has installed.

python -m tests.installed ENVIRONMENT [GUIDE...]

The environment needs nbclient and ipykernel. `make test` leaves these guides out.
"""

import json
import os
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.commands import eventually
from tests.manual import ROOT, Terminal, blocks, commands

# In this order, in the folder of the first tutorial.
GUIDES = ["guides/python.md", "guides/own-scores.md", "guides/segments.md"]
TUTORIAL = "tutorial/first-model.md"
NOTEBOOK = ROOT / "examples/census.ipynb"
HIDDEN = ("PYTHON", "FBETACUT_", "PREFECT_", "MLFLOW_", "JUPYTER", "IPYTHON")


class Installed(Terminal):
    """Its Python is the one on its PATH."""

    def follow(self, page, *, figures=False):
        print(f"Following {page}", flush=True)
        said = super().follow(page, figures=figures)
        if session := "".join(text for _, text in blocks(page, "pycon")):
            (self.folder / "session.txt").write_text(session)
            self.run("python -m doctest -o ELLIPSIS -o NORMALIZE_WHITESPACE session.txt")
        assert said or session, f"{page} has nothing to type"
        return said

    def type(self, language, text, *, figures=False):
        if language != "python":
            return super().type(language, text, figures=figures)
        self.run(shlex.join(["python", "-c", text]))
        return ""


def prepare_folder(terminal):
    """As the tutorial leaves it. What that shows is compared in tests/deployment."""
    for language, text in blocks(TUTORIAL, "console|yaml"):
        if language == "yaml":
            terminal.type(language, text)
        for line, _ in commands(text):
            terminal.run(line)


def run_notebook(terminal):
    shutil.copy(NOTEBOOK, terminal.folder)
    terminal.run(f"jupyter execute --inplace {NOTEBOOK.name}")
    cells = json.loads((terminal.folder / NOTEBOOK.name).read_text())["cells"]
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    pages = "".join("".join(data.get("text/html", "")) for data in shown)
    assert pages.count('class="answer') == 3, pages


def main(environment, guides):
    with TemporaryDirectory() as user:
        env = {name: value for name, value in os.environ.items() if not name.startswith(HIDDEN)}
        env |= {"HOME": user, "PATH": f"{environment}/bin{os.pathsep}{env['PATH']}"}
        [(_, setup)] = blocks(TUTORIAL, "sh")
        Terminal(ROOT, env).run(setup.splitlines()[-1])
        terminal = Installed(Path(user, "census"), env, forks=False)
        source = terminal.run("python -c 'import fbetacut; print(fbetacut.__file__)'")
        assert Path(source.strip()).is_relative_to(environment), source

        # Each command would else start a Prefect server of its own.
        with terminal.start("fbetacut up --prefect-port 0 --mlflow-port 0") as up:
            eventually(lambda: up.check_alive() or "Ready." in up.log.read_text())
            with ThreadPoolExecutor() as beside:
                notebook = beside.submit(run_notebook, terminal)
                prepare_folder(terminal)
                for page in guides:
                    terminal.follow(page)
                notebook.result()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2:] or GUIDES)
