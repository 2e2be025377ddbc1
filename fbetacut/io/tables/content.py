"""The bytes of one file, unpacked as they are read and cut into blocks of whole lines."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa

from fbetacut.core.base.findings import quoted
from fbetacut.io.storage.paths import in_order, table_files
from fbetacut.io.storage.table_logs import governing
from fbetacut.io.tables import sizes
from fbetacut.io.tables.scan import Scan

CHUNK_BYTES = 2 * 2**20
ZIP = b"PK\x03\x04"

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda packed: pa.CompressedInputStream(packed, "zstd"),
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_HEAD_BYTES = 4096


class Content:
    """A stream whose first bytes can be looked at. `on_read` hears the running total."""

    closed = False

    def __init__(
        self, stream: IO[bytes], name: str, on_read: Callable[[int], None], *, on_disk: bool = False
    ) -> None:
        self.name, self._stream, self._on_read, self._on_disk = name, stream, on_read, on_disk
        self.head = self._unread = stream.read(_HEAD_BYTES)
        self.position = 0

    def read(self, size: int) -> bytes:
        chunk, self._unread = self._unread[:size], self._unread[size:]
        if len(chunk) < size:
            chunk += self._stream.read(size - len(chunk))
        self.position += len(chunk)
        self._on_read(self.position)
        return chunk

    def close(self) -> None:
        """Whoever opened the stream closes it."""

    def chunks(self, scan: Scan) -> Iterator[bytes]:
        """The fingerprint is taken of the very bytes that are parsed."""
        while chunk := self.read(CHUNK_BYTES):
            scan.digest.update(chunk)
            yield chunk

    @contextmanager
    def seekable(self, scan: Scan) -> Iterator[IO[bytes]]:
        """For the formats that keep their index at the end."""
        with TemporaryFile() as copy:
            for chunk in self.chunks(scan):
                if not self._on_disk:
                    copy.write(chunk)
            file = self._stream if self._on_disk else copy
            file.seek(0)
            yield file


def unpacked(content: Content, scan: Scan) -> Content:
    for magic, unpack in _UNPACKERS.items():
        if content.head.startswith(magic):
            return Content(
                unpack(content),
                content.name.rpartition(".")[0],
                lambda size: sizes.check_unpacked(size, content.position, scan),
            )
    return content


def line_blocks(chunks: Iterator[bytes], scan: Scan) -> Iterator[bytes]:
    """Every block ends in a line end, and none between the two bytes of a Windows one."""
    rest = b""
    for chunk in chunks:
        end = 1 + max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, len(chunk) - 1))
        if end:
            yield b"".join([rest, memoryview(chunk)[:end]])
            rest = b""
        rest += chunk[end:]
        sizes.check_line(len(rest), scan)
    if rest:
        yield rest + b"\n"


def member_names(archive: zipfile.ZipFile, scan: Scan) -> list[str]:
    """The one table in the archive, its numbered parts, or what the user has named."""
    names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    chosen = tables = table_files(names)
    if scan.member:
        chosen = [n for n in names if scan.member in (n, n.rpartition("/")[2])]
        chosen = chosen or [name for name in tables if fnmatch(name, scan.member)]
    if logged := governing(archive.namelist(), chosen):
        raise scan.refusal(f"it holds {logged.described('Unpack it, and name that folder.')}")
    stems = {re.sub(r"\d+", "", name) for name in chosen}
    if not chosen or (len(stems) > 1 and not scan.member):
        raise scan.refusal(
            f"it holds {quoted(tables or names) or 'nothing'}. Name the table to read after a #, "
            "as in data.zip#train.csv, or several parts, as in data.zip#*.csv."
        )
    scan.member = None
    return in_order(chosen)


def members(archive: zipfile.ZipFile, chosen: list[str], scan: Scan) -> Iterator[Content]:
    for name in chosen:
        if (entry := archive.getinfo(name)).flag_bits & 1:
            raise scan.refusal("it is protected by a password. Unpack it first.")
        with archive.open(entry) as stream:

            def advance(size: int, total: int = entry.file_size) -> None:
                scan.progress = size / total if len(chosen) == 1 and total else None

            yield Content(stream, name, advance)


def check_archive(archive: zipfile.ZipFile, scan: Scan) -> None:
    """The declared sizes can be trusted: `zipfile` never unpacks more than is declared."""
    entries = archive.infolist()
    packed = sum(entry.compress_size for entry in entries)
    sizes.check_unpacked(sum(entry.file_size for entry in entries), packed, scan)
