"""Turn text of any usual encoding into UTF-8."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, islice

from fbetacut.core.base.findings import quote
from fbetacut.errors import InputError
from fbetacut.io.tables.scan import Scan

_WIDE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
# One page for each script. A second Latin one, such as cp1250, would claim Western files too.
_PAGES = "cp1252 cp1251 cp1253 cp1255 cp1256 cp874 cp932 gb18030 cp949 cp950".split()  # noqa: SIM905
# chardet judges by language, and a lone "Sí" is as good in Russian. This gives the West the tie.
_WESTERN = (
    b"These are the words of a table that was saved on a computer in one of the Western countries: "
)
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,20}+(?:[\x80-\xff][@-~]{0,20}+)++")
_JUDGED_WORDS = 2000


def as_utf8(chunks: Iterator[bytes], scan: Scan) -> Iterator[bytes]:
    """ASCII fits every code page, so the choice waits for the first byte that is not ASCII."""
    first = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    encoding = _detect(first, _WIDE) if b"\0" in first else None
    if encoding is None and (scan.reading.encoding or "").startswith(("utf-16", "utf-32")):
        encoding = scan.reading.encoding
    decoder = None
    for chunk in chain([first], chunks, [b""]):
        if encoding is None and chunk.isascii():
            yield chunk
            continue
        if encoding is None:
            end, chunk = len(chunk), chunk + next(chunks, b"")  # a word may be cut in two
            words = islice(_FOREIGN_WORD.finditer(chunk), _JUDGED_WORDS)
            encoding = _choose([word[0] for word in words if word.start() < end], scan)
        decoder = decoder or codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            around = error.object[max(0, error.start - 30) : error.end + 10]
            raise _not_valid(around, encoding, scan) from None
        yield chunk if encoding == "utf-8" else text.encode()


def _detect(sample: bytes, encodings: list[str]) -> str | None:
    import chardet  # most files are ASCII, and need not wait for it

    return chardet.detect(
        sample, include_encodings=encodings, no_match_encoding=None, compat_names=False
    )["encoding"]


def _choose(words: list[bytes], scan: Scan) -> str:
    """A job has one code page, and any of its files may be in UTF-8 instead."""
    stated = scan.reading.encoding
    page = stated or scan.found.encoding or scan.known.encoding
    sample = _WESTERN + b" ".join(dict.fromkeys(words)) + b"\n"
    encoding = _detect(sample, ["utf-8"] if page else ["utf-8", *_PAGES]) or page or "utf-8"
    if encoding == "utf-8":
        return encoding
    if not stated:
        _refuse_mixture(words, scan)
        word = quote(words[0].decode(encoding, "replace"))
        scan.note(
            f"The text is not UTF-8 and is read as {encoding}, which gives words such as {word} "
            "(read.encoding)."
        )
    scan.learn(encoding=encoding)
    return encoding


def _refuse_mixture(words: list[bytes], scan: Scan) -> None:
    """A code page would garble every word of a UTF-8 file for the sake of a few pasted ones."""
    invalid = [word for word in words if word.decode(errors="ignore").encode() != word]
    if 0 < len(invalid) < len(words) / 2:
        raise _not_valid(invalid[0], "utf-8", scan)


def _not_valid(text: bytes, encoding: str, scan: Scan) -> InputError:
    return scan.refusal(
        f"the text {quote(text.decode(encoding, 'replace'))} is not valid {encoding}. Save the "
        "whole file as UTF-8, or set read.encoding in the job file."
    )
