"""Public files as their publishers saved them, in the folder that FBETACUT_RAW_FILES names.

Its expected.json gives each file's counts, and the cause where a refusal is right too.
"""

import json
import os
import re
from pathlib import Path

import pytest

from fbetacut.errors import InputError
from tests.reading import validate

FOLDER = Path(os.environ.get("FBETACUT_RAW_FILES", ""))
if not os.environ.get("FBETACUT_RAW_FILES") or not (FOLDER / "expected.json").is_file():
    pytest.skip("FBETACUT_RAW_FILES names no folder of raw files", allow_module_level=True)
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))["files"]


@pytest.mark.parametrize("name", EXPECTED)
def test_the_right_counts_or_a_message_that_names_the_cause(name):
    expected, refusal = EXPECTED[name], None
    try:
        found = validate(
            FOLDER / name, str(expected["label_column"]), positive=expected["positive_value"]
        )
    except InputError as error:
        refusal = str(error)
    if refusal is not None:
        assert expected["outcome"] != "read", refusal
        # The cause may be one of the file's other known faults, but it has to be where they are.
        known = " ".join([expected["cause"], *expected["quirks"]])
        if lines := re.findall(r"\b(?:line|row)s? (\d+)", known):
            assert any(re.search(rf"(line|row) {line}\b", refusal) for line in lines), refusal
        else:
            assert repr(expected["label_column"]) in refusal
        return

    assert (found.rows, found.positives, found.unlabeled, len(found.columns) + 1) == tuple(
        expected[key] for key in ("rows", "positives", "missing_labels", "columns")
    )
    for kind, key in (("number", "numeric_columns"), ("datetime", "date_columns")):
        read_so = {column for column, found_kind in found.columns.items() if found_kind == kind}
        assert read_so == set(map(str, expected.get(key, [])))
