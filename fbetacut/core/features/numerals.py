"""Read numbers as people write them. The first notation has a decimal point, the second a comma."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fbetacut.core.base.arrays import Floats
from fbetacut.core.features.ambiguity import Readings
from fbetacut.core.features.spelling import INVISIBLE

_CODES = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|brl|mxn|zar"
CURRENCY = rf"(?:(?:us|ca|au|nz|hk|mx|r|a|c|s)?\$|[€£¥₹₩₽₺₪]|{_CODES}|kr\.?|zł|kč)"
# A sign stands for any of these currencies. One that is not listed stands for itself.
_MEANINGS = {
    "$": "usd cad aud nzd hk$ s$ mxn brl",
    "¥": "jpy cny",
    "kr": "sek nok dkk",
    "kr.": "sek nok dkk",
    **{"us$": "usd", "ca$": "cad", "c$": "cad", "au$": "aud", "a$": "aud", "nz$": "nzd"},
    **{"mx$": "mxn", "r$": "brl", "€": "eur", "£": "gbp", "₹": "inr", "zł": "pln", "kč": "czk"},
}
PERCENT = r"[%％]|(?i:per ?cent|pct|prozent)\.?$"
_PLAIN = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
# Prices in these currencies are not written with a decimal comma.
_POINT_MONEY = r"^[^r]*[$£¥₹].*,"
_PROBE = 64


def _grammar(decimal: str, thousands: str) -> str:
    point, group = re.escape(decimal), re.escape(thousands)
    lakhs = r"[1-9]\d?(,\d\d)+,\d\d\d|" if thousands == "," else ""
    whole = rf"{lakhs}[1-9]\d{{0,2}}(({group}\d\d\d)+|([ '’]\d\d\d)+)|\d+"
    return rf"^[+-]?((({whole})({point}\d*)?|{point}\d+)(e[+-]?\d+)?|inf|infinity)$"


def read_plain(text: pa.Array) -> Readings | None:
    """The quick way, if every cell is a number as a program writes it."""
    try:
        pc.cast(text[:_PROBE], pa.float64())  # a cast runs to the end even after it has failed
        # Arrow rounds correctly, where pandas.to_numeric can be off in the last digit.
        numbers = _floats(text)
    except pa.ArrowInvalid:
        return None
    return Readings(numbers, numbers, lambda: _in_notation(pc.ascii_lower(text), ",", "."))


def read_numerals(
    text: pa.Array, *, unit: str = "", sign: str | None = None, fractions: bool = False
) -> Readings:
    """12% is 12, or 0.12 among `fractions`.

    A cell with another sign than `sign` is unreadable. An empty one allows any single sign.
    """
    if (plain := read_plain(text)) is not None:
        return plain
    encoded = pc.dictionary_encode(text)
    written = _folded(encoded.dictionary)
    bare = _without_signs(written, unit)
    point, comma = _in_notation(bare, ".", ","), _in_notation(bare, ",", ".")
    is_plain = _matches(written, _PLAIN) | _matches(bare, _PLAIN) & ~_matches(written, CURRENCY)
    customary = np.where(is_plain | _matches(written, r"^[^r]*[$£¥₹]"), point, np.nan)
    comma = np.where(_matches(written, _POINT_MONEY) & ~np.isnan(point), np.nan, comma)

    readings = np.stack([point, comma, customary])
    if sign is not None:
        found = (signs := signs_of(written, unit)).unique().drop_null().to_pylist()
        others = [each for each in found if not _agree(each, sign or found[0])]
        readings[:, np.array(pc.is_in(signs, pa.array(others, signs.type)), bool)] = np.nan
    if fractions:
        is_percent = _matches(written, "%")
        readings[:, is_percent] = _hundredths(readings[:, is_percent])
    positions = pc.fill_null(encoded.indices, len(written)).to_numpy()
    with_gap = np.pad(readings, [(0, 0), (0, 1)], constant_values=np.nan)
    point, comma, customary = with_gap[:, positions]
    return Readings(point, customary, lambda: comma)


def signs_of(text: pa.Array, unit: str = "") -> pa.Array:
    """Each cell's currency, percent sign or unit, if it has one."""
    signs = "|".join(filter(None, [re.escape(unit).replace("\\ ", " "), CURRENCY, "%"]))
    # In "$5 CAD" the code says more.
    patterns, folded = (rf"(?:^|[^a-z])(?P<sign>{_CODES})\b", f"(?P<sign>{signs})"), _folded(text)
    found = (pc.extract_regex(folded, each) for each in patterns)
    return pc.coalesce(*(pc.struct_field(each, "sign") for each in found))


def _agree(sign: str, known: str) -> bool:
    """$ may stand for a known CAD. But a known $ is taken for USD, and a known kr for nothing."""
    meant, theirs = ({*_MEANINGS.get(each, each).split()} for each in (sign, known))
    return theirs <= meant or (known == "$" and meant == {"usd"})


def _folded(text: pa.Array) -> pa.Array:
    lowered = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    return pc.replace_substring_regex(lowered, PERCENT, "%")


def _without_signs(text: pa.Array, unit: str) -> pa.Array:
    """No currency, percent sign or unit, and the minus in front where accountants hide it."""
    suffixes = "|".join(filter(None, [CURRENCY, "%", re.escape(unit).replace("\\ ", " ")]))
    for pattern, replacement in (
        (f"[{INVISIBLE}]", ""),
        (r'^="(.*)"$|^\'(.*[^\'])$', r"\1\2"),  # two ways to make a spreadsheet keep text
        ("[−–]", "-"),
        (rf"^{CURRENCY} *-$|^- *{CURRENCY}$", "0"),  # as the accounting format shows it
        (r"(\d)([.,])--?( |$)", r"\1\20\3"),
        (rf"^([-+(]?) ?(?:{CURRENCY}|%) ?", r"\1"),
        (rf" ?(?:{suffixes})([-)]?)$", r"\1"),
        (r"^\( ?(.*?) ?\)$", r"-\1"),
        (r"^(.*\d)-$", r"-\1"),
        (r"^([+-]) ", r"\1"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _in_notation(text: pa.Array, decimal: str, thousands: str) -> Floats:
    valid = pc.if_else(pc.match_substring_regex(text, _grammar(decimal, thousands)), text, None)
    digits = pc.replace_substring_regex(valid, f"[{thousands} '’]", "")
    return _floats(pc.replace_substring(digits, decimal, "."))


def _hundredths(numbers: Floats) -> Floats:
    """Moves the decimal point: 14.3 / 100 is not the float that 0.143 is."""
    text = pc.cast(pa.array(numbers.ravel()), pa.string())
    simple = pc.if_else(pc.match_substring_regex(text, r"^-?[\d.]+$"), text, None)
    moved = _floats(pc.binary_join_element_wise(simple, "e-2", "")).reshape(numbers.shape)
    return np.where(np.isnan(moved), numbers / 100, moved)


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def _floats(text: pa.Array) -> Floats:
    return pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
