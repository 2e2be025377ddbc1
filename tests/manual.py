"""Read the manual's pages, and type their examples as a reader would."""

import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from fbetacut.runtime.servers.processes import Child
from tests.forks import run_module

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def blocks(page, language=r"\w+"):
    """Each block's language and text, with continued lines joined."""
    found = re.findall(rf"(?ms)^```({language})\n(.*?)^```", (DOCS / page).read_text())
    return [(kind, re.sub(r" \\\n +", " ", text)) for kind, text in found]


def commands(console):
    """Each command of a console block, and the output that is shown for it."""
    return [part.split("\n", 1) for part in re.split(r"(?m)^\$ ", console)[1:]]


def shows(shown, said, *, figures=False):
    """`...` stands for any text. Figures vary with the libraries, so by default any will do."""

    def plain(text):
        text = text if figures else re.sub(r"[+-]?\d+([,.]\d+)*", "#", text)
        return re.sub("─+", "─", " ".join(text.split()))

    return re.search(".*?".join(re.escape(plain(part)) for part in shown.split("...")), plain(said))


class Terminal:
    """`words` replace the page's own, such as a port by a free one.

    With `forks`, fbetacut starts from a process that has imported everything, which is quicker but
    needs PREFECT_API_URL.
    """

    def __init__(self, folder, env, words=None, *, forks=True):
        self.folder, self.env, self.words, self.forks = folder, env, words or {}, forks

    def follow(self, page, *, figures=False):
        return "".join(self.type(*block, figures=figures) for block in blocks(page))

    def type(self, language, text, *, figures=False):
        """A job file is saved if its first line names it. `sh` blocks are left to the test."""
        said = ""
        if language == "yaml" and (name := re.match(r"# (\S+\.yaml)\n", text)):
            (self.folder / name[1]).write_text(text)
        elif language == "python":
            self.run(shlex.join([sys.executable, "-c", text]))
        elif language == "console":
            for line, shown in commands(text):
                output = self.run(line, status=2 if "Error: " in shown else 0)
                assert shows(shown, output, figures=figures), f"$ {line}\n{output}"
                said += output
        return said

    def run(self, line, status=0):
        line = self._reworded(line)
        if self.forks and line.startswith("fbetacut "):
            done = run_module("fbetacut", shlex.split(line)[1:], self.folder, self.env)
        else:
            options = {"cwd": self.folder, "env": self.env, "text": True, "timeout": 600}
            done = subprocess.run(["bash", "-ec", line], capture_output=True, **options)
        output = done.stderr + done.stdout  # progress comes before the result
        assert done.returncode == status, f"$ {line}\n{output}"
        return output

    def start(self, line):
        """A server, as a context that stops it."""
        line = self._reworded(line).removesuffix(" &")
        with chdir(self.folder):
            return Child(line, ["bash", "-ec", line], self.env, self.folder / "log", grace=3)

    def _reworded(self, line):
        for word, other in self.words.items():
            line = re.sub(rf"\b{re.escape(word)}\b", other, line)
        return line
