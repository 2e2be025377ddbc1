"""One promotion at a time, across processes and machines.

MLflow has no compare-and-set, but a read that shows a write shows all earlier ones, on a replica
too. So each contender writes a tag of its own, and reads until that shows: whoever sees no other
tag then holds the lock.
"""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from uuid import uuid4

from mlflow.exceptions import MlflowException

from fbetacut.errors import ServiceError
from fbetacut.io.process_names import has_died, this_process
from fbetacut.registry.connection import once_visible
from fbetacut.registry.versions import Registry

# A holder makes a few writes. The waiter times this itself, so no two clocks need to agree.
LEASE_SECONDS = 60.0
_WAIT_SECONDS = 600
_PREFIX = "lock."


@dataclass(frozen=True)
class Claim:
    registry: Registry
    key: str

    def confirm(self) -> None:
        """Before each write: a holder that stalled past its lease has been replaced."""
        if self.key not in claims(self.registry):
            raise ServiceError(
                f"This run stalled for over {LEASE_SECONDS:.0f} s and lost its turn to change "
                f"{self.registry.model!r}. Run it again."
            )

    def is_alone(self) -> bool:
        seen = once_visible(lambda: found if self.key in (found := claims(self.registry)) else None)
        return len(seen) == 1

    def withdraw(self) -> None:
        """Whoever reads after this sees all that was written under the lock."""
        with suppress(MlflowException, ServiceError):  # gone already, or left to expire
            self.registry.client.delete_registered_model_tag(self.registry.model, self.key)
            once_visible(lambda: self.key not in claims(self.registry))


def claims(registry: Registry) -> dict[str, str]:
    """The process behind each claim."""
    tags = registered.tags if (registered := registry.read()) else {}
    return {key: process for key, process in tags.items() if key.startswith(_PREFIX)}


def is_locked(registry: Registry) -> bool:
    return not all(map(has_died, claims(registry).values()))


@contextmanager
def registry_lock(registry: Registry) -> Iterator[Claim]:
    first_seen: dict[str, float] = {}
    deadline = time.monotonic() + _WAIT_SECONDS
    while (now := time.monotonic()) < deadline:
        rivals = claims(registry)
        for key, process in rivals.items():
            if has_died(process) or now - first_seen.setdefault(key, now) > LEASE_SECONDS:
                Claim(registry, key).withdraw()
        if not rivals:
            claim = Claim(registry, _PREFIX + uuid4().hex)
            try:
                registry.client.set_registered_model_tag(registry.model, claim.key, this_process())
                if claim.is_alone():
                    yield claim
                    return
            finally:
                claim.withdraw()
        time.sleep(random.uniform(0.05, 0.5))
    raise ServiceError(
        f"Other runs kept {registry.model!r} locked for {_WAIT_SECONDS} s. Run this one again."
    )
