"""Where an encoder looks its vectors up. By default that is this process's memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol

_MOST_IN_MEMORY = 50_000
# Is told how many texts a step had, the share that is done, and how many of them were looked up.
Advance = Callable[[int, float, int], None]


class VectorCache(Protocol):
    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Those that it has."""
        ...

    def put(self, vectors: Mapping[bytes, bytes]) -> None: ...

    def watch(self) -> Advance:
        """For one pass over some texts."""
        ...


@dataclass
class _InMemory:
    vectors: dict[bytes, bytes] = field(default_factory=dict)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        vectors = self.vectors
        return {key: vectors[key] for key in keys if key in vectors}

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        """A pool that is read again from its start would gain nothing from the latest ones."""
        if len(self.vectors) < _MOST_IN_MEMORY:
            self.vectors.update(vectors)

    def watch(self) -> Advance:
        return lambda *_: None


_IN_MEMORY = _InMemory()
_cache: ContextVar[VectorCache] = ContextVar("vector_cache", default=_IN_MEMORY)


def current() -> VectorCache:
    return _cache.get()


@contextmanager
def caching_in(cache: VectorCache) -> Iterator[None]:
    token = _cache.set(cache)
    try:
        yield
    finally:
        _cache.reset(token)
