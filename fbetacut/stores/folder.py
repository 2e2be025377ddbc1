"""Write a report's files to a folder that the user chose."""

import os
from collections.abc import Mapping
from pathlib import Path

from fbetacut.errors import InputError
from fbetacut.stores.atomic import replacing


def prepare_folder(folder: str) -> None:
    if "://" in folder:
        raise InputError(f"{folder} is an address. Give --out a folder on this machine.")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"The folder {folder} cannot be made: {error.strerror}. Choose another --out."
        ) from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} cannot be written. Choose another --out.")


def write_files(folder: str, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        with replacing(Path(folder, name)) as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
