"""When two pieces of text are the same word or the same column name."""

import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

# Copied from web pages along with the text: marks of width, direction and byte order.
INVISIBLE = "\u200b\u200e\u200f\u202a\u202c\ufeff"
_UNSEEN = dict.fromkeys(map(ord, f"\0{INVISIBLE}"))
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'(\d+)""")


def spell(value: object) -> str:
    """One spelling for a value, so that 7, 7.0 and "7" are the same category."""
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).lower()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def fold(text: str) -> str:
    """The same for text that differs only in letter case, spacing or how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_UNSEEN).casefold().split())


def fold_word(text: str) -> str:
    """For a category: a full stop after a word, or Excel's guard of a code, changes nothing."""
    folded = fold(_same_json(text) if text.startswith(("[", "{")) else text)
    if guarded := _KEPT_AS_TEXT.fullmatch(folded):
        return guarded[1] or guarded[2] or ""
    return folded[:-1] if folded.endswith(".") and folded[-2:-1].isalpha() else folded


def _same_json(text: str) -> str:
    """Parquet gives the lists and objects of a column one shape, and a frame does not."""
    with suppress(ValueError, RecursionError):
        cell = json.loads(
            text,
            parse_float=lambda digits: json.loads(spell(float(digits))),
            object_hook=lambda pairs: {k: v for k, v in pairs.items() if v is not None},
        )
        return json.dumps(cell, sort_keys=True)
    return text


def match_names(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """The column that each wanted name stands for: itself, or the only other that folds alike."""
    wanted, present = dict.fromkeys(wanted), dict.fromkeys(present)
    found = {name: name for name in wanted if name in present}
    if len(found) == len(wanted):
        return found
    spare: dict[str, list[str]] = {}
    for name in present:
        if name not in found:
            spare.setdefault(fold(str(name)), []).append(name)
    for name in wanted:
        if name not in found and len(spare.get(fold(name), [])) == 1:
            found[name] = spare.pop(fold(name))[0]
    return found
