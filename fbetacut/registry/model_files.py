"""A stored form as files: a JSON manifest, and beside it the files of the scorer's members."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Callable
from typing import Any

MANIFEST = "model.json"
_FILE_NAME = re.compile(r"\w[\w.-]*")


class DamagedError(Exception):
    """The message is the cause."""


def to_files(document: dict[str, Any]) -> dict[str, bytes]:
    """By path. `document` has a "scorer". The manifest holds the checksum of every file."""
    files, members = dict[str, bytes](), []
    for position, member in enumerate(document["scorer"].get("members", ())):
        own = {name: v for name, v in member["state"].items() if isinstance(v, bytes)}
        files |= {_path(position, name): content for name, content in own.items()}
        state = {key: v for key, v in member["state"].items() if key not in own}
        members.append(member | {"state": state, "files": {n: _sha256(own[n]) for n in own}})
    if members:
        document = document | {"scorer": document["scorer"] | {"members": members}}
    manifest = json.dumps(document | {"checksum": _checksum(document)}, indent=1)
    return {MANIFEST: manifest.encode(), **files}


def from_files(manifest: dict[str, Any], read: Callable[[str], bytes]) -> dict[str, Any]:
    """The manifest, into which the members' files have been read."""
    # A changed digit would score wrongly in silence, and LightGBM may abort on one.
    if manifest.pop("checksum", None) not in (None, _checksum(manifest)):
        raise DamagedError("its checksum does not match")
    for position, member in enumerate(manifest["scorer"].get("members", ())):
        for name, checksum in member.pop("files").items():
            try:
                content = read(path := _path(position, name))
            except FileNotFoundError:
                raise DamagedError(f"{path} is missing") from None
            if _sha256(content) != checksum:
                raise DamagedError(f"the checksum of {path} does not match")
            member["state"][name] = content
    return manifest


def to_archive(document: dict[str, Any]) -> bytes:
    """The same files as one zip, whose bytes depend on nothing else."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, content in to_files(document).items():
            archive.writestr(zipfile.ZipInfo(path), content)
    return packed.getvalue()


def from_archive(packed: bytes) -> dict[str, Any]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return from_files(json.loads(archive.read(MANIFEST)), archive.read)


def _path(position: int, name: str) -> str:
    if not _FILE_NAME.fullmatch(name):  # it must not lead out of the folder
        raise DamagedError(f"{name!r} is no name for a member's file")
    return f"members/{position}/{name}"


def _checksum(document: dict[str, Any]) -> str:
    return _sha256(json.dumps(document).encode())


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
