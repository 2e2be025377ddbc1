"""What a registered version flags, as its run recorded it."""

from fbetacut.errors import InputError
from fbetacut.registry.versions import Version
from fbetacut.schemas.results.commands import VersionRule


def rule_of(version: Version | None) -> VersionRule | None:
    """None where its run is gone, or was not fbetacut's."""
    if version is None:
        return None
    try:
        metrics = version.run().read()[0]
        rows = metrics["pool_rows"]
        share = metrics["pool_flagged"] / rows if rows else metrics["expected_flagged_share"]
        beta, threshold = metrics["beta"], metrics["threshold"]
    except (InputError, KeyError):
        return None
    return VersionRule(version=version.number, beta=beta, threshold=threshold, flagged_share=share)
