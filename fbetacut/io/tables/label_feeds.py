"""Find the id and the label in a feed of labels, which may be Label Studio's export."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import IO

import pyarrow as pa

from fbetacut.core.features.spelling import fold, match_names
from fbetacut.io.tables.scan import RowBlock, Scan

PLAIN_ID, PLAIN_LABEL = "id", "label"
_HEAD_BYTES, _HEAD_LINES = 2**16, 5


def looks_like_feed(stream: IO[bytes], columns: Iterable[str]) -> bool:
    """Whether a line at the top has cells, one of them a feed's column. UTF-16 will do too."""
    lines = stream.read(_HEAD_BYTES).decode(errors="ignore").splitlines()[:_HEAD_LINES]
    names = {*map(fold, columns), PLAIN_ID, PLAIN_LABEL}
    rows = ([fold(cell).strip('"') for cell in re.split(r"[,;|\t]", line)] for line in lines)
    return any(len(cells) > 1 and names.intersection(cells) for cells in rows)


def as_label_feed(id_column: str, target: str, block: RowBlock, scan: Scan) -> RowBlock:
    """A file that lacks the job's names for them may call them id and label."""
    rows, names = block.rows, block.rows.column_names
    if "annotations" in names and f"data.{id_column}" in names:
        labels = [_choice(each, target) for each in rows["annotations"].to_pylist()]
        rows = pa.table({id_column: rows[f"data.{id_column}"], target: pa.array(labels, "string")})
        return replace(block, rows=rows)
    if block.unit == "record" and id_column == PLAIN_ID and {"annotation_id", "id"} <= {*names}:
        raise scan.refusal(
            "Label Studio's JSON-MIN export puts its own task numbers in the column 'id'. Export "
            "CSV or JSON."
        )
    found = match_names([id_column, target, PLAIN_ID, PLAIN_LABEL], names)
    # Among more columns, one called id may well number the feed's own rows.
    plain = {PLAIN_LABEL: target} | ({PLAIN_ID: id_column} if len(names) == 2 else {})
    changes = {
        found[name]: own
        for name, own in plain.items()
        if name in found and own not in found and name not in (id_column, target)
    }
    return replace(block, rows=rows.rename_columns([changes.get(name, name) for name in names]))


def _choice(annotations: str | None, target: str) -> str | None:
    """Annotators who disagree give a value that is no class, and so a refusal that names it."""
    results = [
        result
        for annotation in json.loads(annotations or "[]")
        if not annotation.get("was_cancelled")
        for result in annotation.get("result", [])
        if "choices" in result.get("value", {})
    ]
    named = [result for result in results if result.get("from_name") in (target, PLAIN_LABEL)]
    choices = {choice for result in named or results for choice in result["value"]["choices"]}
    return " / ".join(sorted(choices)) or None
