"""What a version keeps beside its model, for the gate and the pool check of later runs."""

import io
import json
from dataclasses import dataclass, replace
from typing import Self
from zipfile import BadZipFile

import numpy as np

from fbetacut.core.gate.contest import Champion
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.monitoring.profile import Profile
from fbetacut.core.screening.mismatch import MIN_POOL_TO_COMPARE
from fbetacut.core.threshold.misses import NO_MISSES, Misses
from fbetacut.errors import InputError
from fbetacut.registry.runs import Run
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.versions import Version

VERSION_DATA_FORMAT = 2
_ROWS, _PROFILES = "dossier/rows.npz", "dossier/profiles.json"


@dataclass(frozen=True)
class VersionData:
    """`training` holds views of the training data. `misses` are its forecast's, for rethreshold."""

    training_rows: TrainingRows
    training: list[Profile]
    pool: Profile
    misses: Misses = NO_MISSES

    def log(self, run: Run) -> None:
        np.savez_compressed(rows := io.BytesIO(), **vars(self.training_rows))
        document = {
            "format": VERSION_DATA_FORMAT,
            "training": [view.to_dict() for view in self.training],
            "pool": self.pool.to_dict(),
            "misses": {"variances": self.misses.variances, "latest": self.misses.latest},
        }
        run.log_files({_ROWS: rows.getvalue(), _PROFILES: json.dumps(document)})

    @classmethod
    def of(cls, version: Version) -> Self:
        try:
            run = version.run()
            document = json.loads(run.read_file(_PROFILES))
            if document["format"] == 1:
                document |= {"training": [document["training"]], "misses": {}}
            if document["format"] <= VERSION_DATA_FORMAT:
                with np.load(io.BytesIO(run.read_file(_ROWS))) as rows:
                    training_rows = TrainingRows(**{name: rows[name][()] for name in rows})
                training = [*map(Profile.from_dict, document["training"])]
                pool, misses = Profile.from_dict(document["pool"]), Misses(**document["misses"])
                return cls(training_rows, training, pool, misses)
        except (FileNotFoundError, EOFError, ValueError, LookupError, TypeError, BadZipFile):
            raise InputError(
                f"The record of what {version} was trained on is missing or damaged. Restore "
                "the folder 'dossier' of its run, or promote another version."
            ) from None
        raise InputError(f"{version} was written by a newer fbetacut. Upgrade this one.")


def load_champion(version: Version, model: SavedModel) -> Champion:
    rule, version_data = model.rule, VersionData.of(version)
    seen = (
        version_data.pool
        if version_data.pool.rows >= MIN_POOL_TO_COMPARE
        else version_data.training[0]
    )
    share = seen.flagged_share(rule.threshold)
    rows, scores = version_data.training_rows, seen.even_scores()
    found = Champion(rule.eta, rows, model.roles, None, rule.threshold, share, pool_scores=scores)
    return replace(found, live_floor=rule.gain_floor, segmenting=rule.segmenting)
