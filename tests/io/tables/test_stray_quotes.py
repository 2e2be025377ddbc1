import csv
import io

import pytest

from fbetacut.core.base.findings import Finding, quoted
from fbetacut.errors import InputError
from fbetacut.io.tables import content
from tests.reading import cells, read, said, write

HEADER = ["id", "amount", "city", "plan"]
ROWS = [
    [f"C{n}", f"{n % 37}.5", ["Bonn", "New York", "Ulm"][n % 3], ["basic", "plus"][n % 2]]
    for n in range(700)
]


def with_quotes(opening, closing, columns=slice(None), separator=","):
    """Each place is a line's number and a column's position."""
    rows = [row[columns] for row in [HEADER, *ROWS]]
    for (line, column), form in ((opening, '"{}'), (closing, '{}"')):
        rows[line - 1][column] = form.format(rows[line - 1][column])
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("block", [700, 2**20])
@pytest.mark.parametrize(("first", "last"), [(101, 601), (300, 301), (2, 4), (2, 701), (698, 700)])
@pytest.mark.parametrize(("opened", "closed"), [(3, 3), (0, 0), (2, 2), (1, 2), (3, 0)])
def test_two_stray_quotes_cost_their_own_lines(
    opened, closed, first, last, block, tmp_path, monkeypatch
):
    monkeypatch.setattr(content, "CHUNK_BYTES", block)
    table = read(write(tmp_path / "t.csv", with_quotes((first, opened), (last, closed))), "plan")
    assert [row.number for row in table.bad_rows] == [first, last]
    assert cells(table)[1:] == [r for line, r in enumerate(ROWS, 2) if line not in (first, last)]
    assert table.findings[-1].severity == "error"
    assert f"line {first} opens a quote" in said(table)
    assert len(said(table)) < 400


@pytest.mark.parametrize(
    ("columns", "separator"), [(slice(1), ","), (slice(2), ";"), (slice(2), "\t"), (slice(4), ", ")]
)
def test_skipping_names_both_lines_in_any_dialect(columns, separator, tmp_path):
    path = write(tmp_path / "t.csv", with_quotes((50, 0), (55, 0), columns, separator))
    table = read(path, bad_lines="skip")
    assert len(table.frame) == len(ROWS) - 2
    assert "2 rows (line 50, line 55)" in said(table)


@pytest.mark.parametrize(
    "written", [with_quotes((1, 3), (90, 3)), 'a,"b\n' + "1,2\n" * 2000], ids=["closed", "open"]
)
def test_a_stray_quote_in_the_header_is_refused(written, tmp_path):
    with pytest.raises(InputError, match="line 1 opens a stray quote"):
        read(write(tmp_path / "t.csv", written))


@pytest.mark.parametrize("every", [1, 40])
@pytest.mark.parametrize(
    "text",
    [
        "12 High St, Flat 2\nLondon, UK",
        "Flat 2,12\n10115,Berlin",
        "Dear Ann, hello\n" + "one, two, three\n" * 30 + "Yours, Bo",
    ],
    ids=["address", "tight", "message"],
)
def test_text_of_several_lines_is_one_cell(text, every, tmp_path):
    rows = [[str(n), "none" if (n + 1) % every else text, str(n % 2)] for n in range(80)]
    csv.writer(out := io.StringIO()).writerows([["id", "note", "churn"], *rows])
    table = read(write(tmp_path / "t.csv", out.getvalue()), "churn")
    assert (cells(table)[1:], table.bad_rows) == (rows, ())


def test_messages_stay_short_whatever_a_cell_or_a_name_holds(tmp_path):
    long = "start" + "x" * 30_000 + "end"
    assert len(quoted([long])) < 100
    assert quoted([long]).endswith("end'")
    message = Finding("error", f"Column {long!r} is wrong. Mend it.").message
    assert (len(message), message[-8:]) == (2000, "Mend it.")
    assert len(said(read(write(tmp_path / "t.csv", f"{long},{long},y\n1,2,3\n"), "y"))) < 250


@pytest.mark.parametrize(("later", "last"), [("", 403), ("", 601), ("not yet", 601)])
def test_joined_rows_need_not_look_like_the_first_ones(later, last, tmp_path):
    rows = [[f"C{n}", f"name{n}", later if n > 300 else str(n % 2)] for n in range(700)]
    rows[398][1], rows[last - 2][1] = '"' + rows[398][1], rows[last - 2][1] + '"'
    text = "".join(",".join(row) + "\n" for row in [["id", "name", "churn"], *rows])
    table = read(write(tmp_path / "t.csv", text), "churn")
    assert [row.number for row in table.bad_rows] == [400, last]
