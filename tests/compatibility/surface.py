"""The names that users' programs rely on: those that the manual's reference shows.

The reference is written from the code, so a name that leaves the code leaves it too. To pin what
is new in it, run `python -m tests.compatibility.surface`. That never removes a line.
"""

import ast
import re
from pathlib import Path

PINNED = Path(__file__).with_name("surface.txt")
REFERENCE = Path(__file__).parents[2] / "docs/reference"
RATES = ("fscore", "precision", "recall", "flagged_share")


def pinned(prefix=""):
    lines = PINNED.read_text().splitlines()
    return {line.removeprefix(prefix) for line in lines if line.startswith(prefix)}


def documented():
    return {*_commands(), *_settings(), *_keys(), *_metrics(), *_python()}


def _sections(page):
    _, *parts = re.split(r"(?m)^## (.*)\n", (REFERENCE / page).read_text(encoding="utf-8"))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _names(text):
    """The code in the first cell of each row of a table."""
    return re.findall(r"(?m)^\| `([^`]+)`", text)


def _commands():
    for command, text in _sections("commands.md").items():
        yield f"command {command}"
        flags = (name.split()[0] for name in _names(text) if name.startswith("-"))
        yield from (f"command {command} {flag}" for flag in flags)


def _settings():
    for flow, text in _sections("settings.md").items():
        yield from (f"setting {flow.replace('Top level', 'train')} {n}" for n in _names(text))


def _keys():
    for heading, text in _sections("json.md").items():
        owner = "audit overall." if heading == "The audit's figures" else f"{heading} "
        yield from (f"key {owner}{name}" for name in _names(text))


def _metrics():
    of_training, of_others = _sections("metrics.md").values()
    named = {"train": {name.replace("RATE", r) for name in _names(of_training) for r in RATES}}
    for flow, cell in re.findall(r"(?m)^\| `(\w+)` \|.*?\|(.*)", of_others):
        named[flow] = re.findall(r"`([^`]+)`", cell)
    for flow, names in named.items():
        # Capitals stand for a part that varies.
        yield from (f"metric {flow} {name}" for name in names if name.islower())


def _python():
    for name, text in _sections("python.md").items():
        module, call = re.search(r"```python\nfrom (\S+) import \w+\n\n?(.*?)\n?```", text).groups()
        yield f"python {module}.{name}"
        yield from _arguments(f"python {module}.", call)
        members = re.search(r"(?ms)^\| (Attribute|Member) .*", text)
        for cell in _names(members[0] if members else ""):
            yield from (f"python {module}.{name}.{m}" for m in cell.partition("(")[0].split(", "))
            yield from _arguments(f"python {module}.{name}.", cell)


def _arguments(prefix, signature):
    if "(" not in signature:
        return
    [function] = ast.parse(f"def {signature}: ...").body
    for position, each in enumerate(function.args.args):
        yield f"{prefix}{function.name}({each.arg} at {position})"
    yield from (f"{prefix}{function.name}({each.arg})" for each in function.args.kwonlyargs)


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | documented())))
