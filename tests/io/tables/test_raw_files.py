"""Public files as their publishers saved them, in a folder beside the checkout.

FBETACUT_RAW_FILES names another. Its expected.json gives each file's counts, and the cause where a
refusal is right too.
"""

import json
import os
import re
from pathlib import Path

import pytest

from fbetacut.errors import InputError
from tests.reading import validate

FOLDER = Path(
    os.environ.get("FBETACUT_RAW_FILES") or Path(__file__).parents[4] / "shared" / "raw-files"
)
if not (FOLDER / "expected.json").is_file():
    pytest.skip(f"No raw files in {FOLDER}; set FBETACUT_RAW_FILES", allow_module_level=True)
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))["files"]


@pytest.mark.parametrize("name", EXPECTED)
def test_the_right_counts_or_a_message_that_names_the_cause(name):
    expected, refusal = EXPECTED[name], None
    # Of the Latin code pages, only cp1252 is guessed.
    stated = {"encoding": "mac_roman"} if expected.get("encoding") == "mac_roman" else {}
    try:
        found = validate(
            FOLDER / name,
            str(expected["label_column"]),
            positive=expected["positive_value"],
            read=stated,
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
    left_out = {
        name for name in expected.get("id_columns", []) if found.columns.get(name) == "ignored"
    }
    for kind, key in (("number", "numeric_columns"), ("datetime", "date_columns")):
        read_so = {column for column, found_kind in found.columns.items() if found_kind == kind}
        assert read_so == set(map(str, expected.get(key, []))) - left_out
