"""Turn text of any usual encoding into UTF-8, and cut it into blocks of whole lines."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, pairwise

from fbetacut.stores.tables import limits
from fbetacut.stores.tables.scan import Scan

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# The first wins a tie, so they are in the order of how often each is met.
_LATIN_PAGES = ("cp1252", "cp1250", "mac_roman", "cp1254", "cp850")
_OTHER_PAGES = [
    "cp1251",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp874",
    "cp932",
    "gb18030",
    "cp949",
    "cp950",
]
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,20}(?:[\x80-\xff][@-~]{0,20}){1,40}")
_SAMPLE_BYTES = 2**18
_SIGNS_AMONG_LETTERS = set("\xa0’‘“”„«»–—…°®™€£§µ²´")


def line_blocks(chunks: Iterator[bytes], scan: Scan) -> Iterator[bytes]:
    """Every block ends in a line end, and none between the two bytes of a Windows one."""
    rest = b""
    for chunk in chunks:
        end = 1 + max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, len(chunk) - 1))
        if end:
            yield b"".join([rest, memoryview(chunk)[:end]])
            rest = b""
        rest += chunk[end:]
        limits.check_line(len(rest), scan)
    if rest:
        yield rest + b"\n"


def as_utf8(chunks: Iterator[bytes], scan: Scan) -> Iterator[bytes]:
    """ASCII fits every code page, so the choice waits for the first byte that is not ASCII."""
    first = next(chunks, b"")
    encoding = _wide_encoding(first) or ("utf-8" if first.startswith(codecs.BOM_UTF8) else None)
    if encoding is None and (scan.reading.encoding or "").startswith(("utf-16", "utf-32")):
        encoding = scan.reading.encoding
    decoder = None
    for chunk in chain([first.removeprefix(codecs.BOM_UTF8)], chunks, [b""]):
        if encoding is None and chunk.isascii():
            yield chunk
            continue
        if encoding is None:
            if not chunk[-4:].isascii():  # a character may be cut in two
                chunk += next(chunks, b"")
            encoding = _choose(chunk, scan)
        decoder = decoder or codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            around = error.object[max(0, error.start - 30) : error.end + 10]
            raise scan.refusal(
                f"the text {around.decode(encoding, 'replace')!r} is not valid {encoding}. Save "
                "the whole file as UTF-8, or set read.encoding in the job file."
            ) from None
        yield chunk if encoding == "utf-8" else text.encode()


def _wide_encoding(start: bytes) -> str | None:
    if marked := next((name for mark, name in _MARKS if start.startswith(mark)), None):
        return marked
    start = start[:2000]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _choose(chunk: bytes, scan: Scan) -> str:
    """Text in a code page is next to never valid UTF-8, so UTF-8 goes before what is stated."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(chunk)
    invalid = text.count("\ufffd") - chunk.count("\ufffd".encode())
    foreign = len(text) - len(text.encode("ascii", "ignore"))
    if not invalid or (invalid < foreign / 10 and not scan.reading.encoding):
        return "utf-8"
    encoding = scan.reading.encoding
    if encoding is None:
        start = max(0, len(chunk) - len(chunk.lstrip(bytes(range(128)))) - 20)
        words = list(dict.fromkeys(_FOREIGN_WORD.findall(chunk[start : start + _SAMPLE_BYTES])))
        encoding = _guess_code_page(words[:2000], scan.known.encoding)
        scan.note(
            f"The text is not UTF-8 and is read as {encoding}, which gives words such as "
            f"{words[0].decode(encoding, 'replace')!r} (read.encoding)."
        )
    scan.learn(encoding=encoding)
    return encoding


def _guess_code_page(words: list[bytes], known: str | None) -> str:
    sample = b" ".join(words)
    if known and "\ufffd" not in sample.decode(known, "replace"):
        return known
    # Accented letters stand alone among plain ones; other scripts come in runs.
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample)))
    if in_runs > sum(byte > 127 for byte in sample) / 2:
        from charset_normalizer import from_bytes

        if best := from_bytes(sample, cp_isolation=_OTHER_PAGES, threshold=0.5).best():
            return best.encoding
    # Statistical detectors need more accented text than a table of short words holds.
    return min(_LATIN_PAGES, key=lambda page: _oddities(sample.decode(page, "replace")))


def _oddities(text: str) -> int:
    """A wrong code page puts signs and capitals into the middle of words."""
    count = 100 * text.count("\ufffd")
    for before, after in pairwise(text):
        if before.isascii() and after.isascii():
            continue
        for sign, beside in ((before, after), (after, before)):
            is_sign = not sign.isascii() and unicodedata.category(sign) not in ("Ll", "Lu")
            count += is_sign and beside.isalpha() and sign not in _SIGNS_AMONG_LETTERS
        count += before.islower() and after.isupper()
    return count
