"""What a store's client is told: our defaults, then the settings, then the secret."""

from functools import reduce
from typing import Any

from fbetacut.schemas.settings.sources import Storage, typed

S3 = ("s3://", "s3a://")

# Never a cached listing or client: a path may hold new contents, and keys change.
_UNCACHED = {"skip_instance_cache": True, "use_listings_cache": False}
# A task is retried as a whole, so the client's own retries need not take minutes.
_S3_DEFAULTS = {"connect_timeout": 5, "read_timeout": 60, "retries": {"max_attempts": 1}}
# s3fs takes these only inside a group.
_S3_GROUPS = {
    **dict.fromkeys(("verify", "region_name"), "client_kwargs"),
    **dict.fromkeys((*_S3_DEFAULTS, "proxies", "signature_version", "s3"), "config_kwargs"),
}


def client_options(location: str, storage: Storage, secrets: dict[str, Any]) -> dict[str, Any]:
    layers = [storage.typed_options, typed(secrets)]
    if location.startswith(S3):
        layers = [
            {_S3_GROUPS[name]: {name: value}} if name in _S3_GROUPS else {name: value}
            for layer in (_S3_DEFAULTS, *layers)
            for name, value in layer.items()
        ]
    return reduce(_merged, layers, _UNCACHED)


def _merged(under: Any, over: Any) -> Any:
    """Key by key, so that one option of a group keeps the others. A copy: botocore edits it."""
    if not isinstance(over, dict):
        return over
    under = under if isinstance(under, dict) else {}
    return under | {name: _merged(under.get(name), value) for name, value in over.items()}
