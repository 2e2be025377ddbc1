"""Read and check a file as `fbetacut validate` does, without a process of its own."""

import datetime as dt

from fbetacut.core.features.table import Layout
from fbetacut.io.tables import read_table
from fbetacut.partitions.inputs import read_inputs
from fbetacut.runtime.dry_run import dry_run
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.schemas.settings.reading import Reading
from fbetacut.schemas.tables.labeled import check_labeled

DAY = dt.date(2025, 3, 4)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path, target=None, known=None, **reading):
    return read_table(str(path), Reading(**reading), known or Layout(target=target))


def cells(table):
    """The header and the rows, as lists."""
    frame = table.frame.astype(object)
    return [list(frame.columns), *frame.where(frame.notna(), None).to_numpy().tolist()]


def said(table):
    return "\n".join(finding.message for finding in table.findings)


def validate(path, target="churn", **settings):
    job = TrainSettings(labeled=str(path), target=target, **settings)
    return dry_run(job, DAY)


def checked(path, target="churn", **settings):
    job = TrainSettings(labeled=str(path), target=target, **settings)
    return check_labeled(read_inputs(job, DAY)[0], job)
