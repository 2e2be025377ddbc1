"""One table, written the way a random export would write it."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
from hypothesis import strategies as st

from tests.tables import customers


def accounts(rows, seed=0):
    """Adds thousands, accents and times to the customers, each with some say in the label."""
    random, frame = np.random.default_rng(seed + 100), customers(rows, seed)
    left = frame.pop("churn")
    minutes = random.integers(0, 900, rows) * 1440 + random.integers(0, 900, rows) + 500 * left
    return frame.assign(
        usage=frame["usage"].round(3),
        income=random.integers(500, 60_000, rows) + 9000 * left,
        city=np.where(random.random(rows) < 0.3 + 0.3 * left, "Köln", "São Paulo, SP"),
        seen=pd.Timestamp("2022-01-01") + pd.to_timedelta(minutes, "min"),
        churn=left,
    )


DIALECTS = st.fixed_dictionaries(
    {
        "container": st.sampled_from(["csv", "csv", "csv", "gzip", "xlsx", "jsonl", "parquet"]),
        "separator": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "title": st.sampled_from([[], [["Accounts, as of today"], []]]),
        "index": st.booleans(),
        "reverse": st.booleans(),
        "case": st.sampled_from([str, str.upper, str.title]),
        "padding": st.sampled_from(["", " "]),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ",")]),
        "money": st.sampled_from(["{}", "{} €", "EUR {}"]),
        "gap": st.sampled_from(["", "NA", "n/a", "NULL", "?", "#N/A"]),
        "words": st.sampled_from([("1", "0"), ("yes", "no"), ("TRUE", "FALSE"), ("Y", "N")]),
        "dates": st.sampled_from(
            ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d %b %Y %H:%M%z"]
        ),
    }
)


def export(frame, dialect, path):
    marks = {ord(","): dialect["marks"][0], ord("."): dialect["marks"][1]}

    def cell(name, value):
        if pd.isna(value):
            return dialect["gap"]
        if name in ("paperless", "churn"):
            return dialect["words"][not value]
        if name == "seen":
            zone = "America/New_York" if "%z" in dialect["dates"] else "UTC"
            return value.tz_localize("UTC").tz_convert(zone).strftime(dialect["dates"])
        if isinstance(value, str):
            return value if name == "id" else dialect["case"](value) + dialect["padding"]
        number = f"{value:,}".translate(marks)
        return dialect["money"].format(number) if name == "income" else number

    names = list(frame.columns[:: -1 if dialect["reverse"] else 1])
    header = [dialect["padding"] + dialect["case"](name) for name in names]
    rows = [list(map(cell, names, row)) for row in frame[names].itertuples(index=False)]
    if dialect["container"] == "parquet":
        pd.DataFrame(rows, columns=header).to_parquet(path)
    elif dialect["container"] == "jsonl":
        pd.DataFrame(rows, columns=header).to_json(path, orient="records", lines=True)
    else:
        if dialect["index"]:
            header, rows = ["", *header], [[n, *row] for n, row in enumerate(rows)]
        path.write_bytes(_as_bytes([*dialect["title"], header, *rows], dialect))
    return path


def _as_bytes(rows, dialect):
    if dialect["container"] == "xlsx":
        sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
        for row in rows:
            sheet.append(row)
        book.save(saved := io.BytesIO())
        return saved.getvalue()
    csv.writer(
        text := io.StringIO(newline=""),
        delimiter=dialect["separator"],
        quoting=dialect["quoting"],
        lineterminator=dialect["line_end"],
    ).writerows(rows)
    data = text.getvalue().encode(dialect["encoding"])
    return gzip.compress(data) if dialect["container"] == "gzip" else data
