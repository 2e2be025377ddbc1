"""What a work pool needs, so that nothing that must last is left on a worker's own disk."""

from fbetacut.errors import InputError
from fbetacut.schemas.settings import ScoreSettings


def is_server(tracking_uri: str | None) -> bool:
    scheme, separator, _ = (tracking_uri or "").partition(":")
    return bool(separator) and not scheme.startswith(("file", "sqlite"))


def records_in_home(settings: ScoreSettings) -> bool:
    return settings.record.enabled and not settings.record_folder


def record_would_be_lost(job: str) -> InputError:
    return InputError(
        f"{job} has no record_folder, and MLflow is on a server, so the decision record would lie "
        "on the disk of whichever worker scores. In the job file, set record_folder to an object "
        "store or a folder that lasts and that all workers see, or keep no record with "
        "`record: {enabled: false}`. Then run `fbetacut deploy` again."
    )
