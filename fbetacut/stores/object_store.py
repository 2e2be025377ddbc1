"""S3 and the other stores that fsspec knows, with their faults sorted into lasting and passing."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from fbetacut.errors import FbetacutError, InputError, ServiceError
from fbetacut.schemas.sources import Storage
from fbetacut.stores.extras import missing_extra
from fbetacut.stores.redaction import redact
from fbetacut.stores.secrets import storage_secrets

# A task is retried as a whole, so the client's own retries need not take minutes.
_S3_CLIENT = {"connect_timeout": 5, "read_timeout": 60, "retries": {"max_attempts": 1}}
_NO_CREDENTIALS = ("NoCredentialsError", "PartialCredentialsError", "ProfileNotFound")


class ObjectStore:
    def __init__(self, location: str, storage: Storage) -> None:
        self.location, self.protocol = location, location.partition("://")[0]
        self._storage, self._secrets = storage, dict[str, Any]()

    def listing(self, location: str) -> tuple[str, dict[str, int], bool]:
        """A folder, the sizes of the matching files under it, and whether all of it was meant."""
        location = location.rstrip("/")
        with self._faults():
            fixed = re.split(r"[*?\[]", location)[0]
            if fixed == location:
                try:
                    entry = self._system.info(location)
                except FileNotFoundError:
                    return location, {}, False
                if entry["type"] == "file":
                    root, _, name = location.rpartition("/")
                    return root, {name: entry["size"] or 0}, False
                root, entries = location, self._system.find(location, detail=True)
            else:
                root, entries = fixed.rpartition("/")[0], self._system.glob(location, detail=True)
        prefix = self._system._strip_protocol(root).rstrip("/") + "/"
        sizes = {
            path.removeprefix(prefix): entry["size"] or 0
            for path, entry in entries.items()
            if entry["type"] == "file" and not path.endswith("/")
        }
        return root, sizes, fixed == location

    @contextmanager
    def open(self, location: str) -> Iterator[io.RawIOBase]:
        with self._faults():
            remote = self._system.open(location, "rb")
        with remote:
            yield _Download(remote, self)

    def upload(self, file: Path, location: str) -> None:
        """An object appears only once its upload is complete."""
        with self._faults():
            self._system.put_file(str(file), location)

    def write(self, location: str, content: bytes) -> None:
        with self._faults():
            self._system.pipe_file(location, content)

    def read(self, location: str) -> bytes:
        with self._faults():
            return self._system.cat_file(location)

    def remove(self, folder: str) -> None:
        with self._faults(), suppress(FileNotFoundError):
            self._system.rm(folder, recursive=True)

    def exists(self, location: str) -> bool:
        """Whoever may write to a bucket need not be allowed to look into it."""
        with self._faults():
            try:
                return bool(self._system.exists(location))
            except PermissionError:
                return False

    @cached_property
    def _system(self) -> Any:
        import fsspec

        self._secrets = storage_secrets(self._storage)
        defaults = {"config_kwargs": _S3_CLIENT} if self.protocol in ("s3", "s3a") else {}
        options = defaults | self._storage.typed_options | self._secrets
        try:
            # Never a cached listing or client: a path may hold new contents, and keys change.
            return fsspec.filesystem(
                self.protocol, skip_instance_cache=True, use_listings_cache=False, **options
            )
        except ImportError as error:
            if defaults:
                raise missing_extra("s3", f"Reaching {self.location}") from None
            raise InputError(f"Reaching {self.location} needs a package: {error}.") from None

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except FbetacutError:
            raise
        except Exception as error:  # each store's client has errors of its own
            cause = redact(str(error) or type(error).__name__, self._secrets.values())[:300]
            if isinstance(error, PermissionError) or type(error).__name__ in _NO_CREDENTIALS:
                raise InputError(
                    f"The store refused access to {self.location}. Check the credentials in the "
                    f"environment or in storage.secret, and their rights. It said: {cause}"
                ) from None
            if isinstance(error, FileNotFoundError | ValueError | TypeError | NotImplementedError):
                raise InputError(
                    f"{self.location} cannot be used. Check the address, the bucket and "
                    f"storage.options. It said: {cause}"
                ) from None
            raise ServiceError(
                f"The store of {self.location} did not answer properly. Check its address and "
                f"the network. It said: {cause}"
            ) from None


class _Download(io.RawIOBase):
    """Keeps a broken connection from being taken for a damaged file."""

    def __init__(self, remote: Any, store: ObjectStore) -> None:
        self._remote, self._store = remote, store

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._remote.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._remote.seek(offset, whence)

    def tell(self) -> int:
        return self._remote.tell()

    def readinto(self, buffer: Any) -> int:
        with self._store._faults():
            data = self._remote.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
