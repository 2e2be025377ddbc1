"""Messages name flags and commands. Whoever used a run form or Python is told their own words."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

# The flags that are not spelled like their setting.
_SETTINGS = {"allow-change": "pool_check.ignore", "cell": "cells"}
_FLAG = r"--[a-z]+(?:-[a-z]+)*"
_WORD = r"[\w{}/](?:[\w{}/.-]*[\w{}])?"
_MENTION = re.compile(
    # Users' names and cells are always quoted, and stay as they are.
    r"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")(?!\w)"""
    rf"|`(?:fbetacut )?(?P<marked>[a-z]+(?: {_WORD})?(?: {_FLAG} {_WORD})*)`"
    rf"|(?<![\w`/])fbetacut (?P<bare>[a-z]+(?: \d+)?(?: {_FLAG} {_WORD})+)"
    rf"|(?<![^\s(])(?:(?P<lead>[Pp]ass|another|a) )?(?P<flag>{_FLAG})(?![\w=/-])"
    r"(?: \((?:the setting )?[a-z]+(?:[._][a-z]+)*\))?"
)


@dataclass(frozen=True)
class Command:
    """`fbetacut promote 3 --model churn` has the argument "3", and the setting `model`."""

    name: str
    argument: str | None
    settings: Mapping[str, str]


def reword(
    text: str,
    setting: Callable[[str], str | None],
    command: Callable[[Command], str | None] = lambda _: None,
    verb: str = "pass",
) -> str:
    """`setting` gets a name such as `label_wait`. Where either gives None, the words stay."""

    def replace(found: re.Match[str]) -> str:
        if typed := found["marked"] or found["bare"]:
            words = command(_parse(typed))
        elif found["flag"] and (words := setting(_setting(found["flag"]))):
            leads = {"pass": f"{verb} ", "another": "another value for ", "a": "a value in "}
            words = leads.get((found["lead"] or "").lower(), "") + words
        else:
            return found[0]
        if words and words.startswith(("the ", f"{verb} ")) and _opens_sentence(found):
            return words[0].upper() + words[1:]
        return words or found[0]

    return _MENTION.sub(replace, text)


def _parse(typed: str) -> Command:
    name, *words = typed.split()
    argument = words.pop(0) if len(words) % 2 else None
    return Command(name, argument, dict(zip(map(_setting, words[::2]), words[1::2], strict=True)))


def _setting(flag: str) -> str:
    return _SETTINGS.get(flag[2:], flag[2:].replace("-", "_"))


def _opens_sentence(found: re.Match[str]) -> bool:
    return found.start() == 0 or found.string.endswith((". ", "\n"), 0, found.start())
