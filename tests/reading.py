"""Read and check a file as `fbetacut validate` does, without a process of its own."""

import datetime as dt

from fbetacut.core.columns.table import Layout
from fbetacut.schemas.labeled import check_labeled
from fbetacut.schemas.reading import Reading
from fbetacut.schemas.settings import TrainSettings
from fbetacut.stores.dry_run import dry_run
from fbetacut.stores.inputs import read_inputs
from fbetacut.stores.tables import read_table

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
    return check_labeled(read_inputs(job, DAY).labeled, job)
