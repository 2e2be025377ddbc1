"""Give every column one name of its own."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from fbetacut.core.base.findings import quote
from fbetacut.core.features.spelling import fold
from fbetacut.io.tables import sizes
from fbetacut.io.tables.scan import Scan

UNNAMED = "Unnamed: "


def tidy_names(written: Sequence[str], scan: Scan) -> list[str]:
    sizes.check_columns(len(written), scan)
    names, uses, wanted = [], Counter[str](), scan.wanted
    for position, text in enumerate(written):
        words = unicodedata.normalize("NFC", text).replace("\ufeff", "")
        name = " ".join(words.strip().splitlines()) or f"{UNNAMED}{position}"
        uses[name] += 1
        if uses[name] > 1:
            numbered = f"{name} ({uses[name]})"
            if numbered in written or (fold(name) in wanted and fold(numbered) not in wanted):
                raise scan.refusal(f"two columns are called {quote(name)}. Rename or remove one.")
            message = f"A further column called {quote(name)} is read as {quote(numbered)}."
            scan.note(message, "warning")
            name = numbered
        names.append(name)
    scan.learn(columns=tuple(names))
    return names


def positional_names(width: int, scan: Scan) -> list[str]:
    """Without the label's column the later ones move up, yet keep the numbers of training."""
    known = scan.known
    # Training's names are given by position only where the user has said that there are none.
    if not known.columns or (known.has_header and scan.reading.header != 0):
        return [str(position) for position in range(width)]
    if width == len(known.columns):
        return list(known.columns)
    if width == len(known.columns) - 1:
        scan.note(f"With one column fewer than in training, column {known.target} must be absent.")
        return [name for name in known.columns if name != known.target]
    raise scan.refusal(
        f"it has no header and {width} columns, but training had {len(known.columns)}. Give the "
        "same columns in the same order, with or without the label."
    )
