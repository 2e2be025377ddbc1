import csv
import io
import re

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from fbetacut.core.features.table import Layout
from fbetacut.errors import InputError
from fbetacut.io.tables import content, open_table
from tests.reading import cells, read, said, write

HEADER = ["id", "city", "amount", "churn"]
ROWS = [[f"00{n}", ["Köln", "São Paulo"][n % 2], f"{n}.5", str(n % 2)] for n in range(8)]
LINES = [",".join(row) for row in [HEADER, *ROWS]]
CLEAN = "\n".join(LINES) + "\n"


def around(*, above=(), inside=(), below=()):
    return "\n".join([*above, *LINES[:3], *inside, *LINES[3:], *below]) + "\n"


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a small file crosses as many block boundaries as a huge one."""
    monkeypatch.setattr(content, "CHUNK_BYTES", 300)


@pytest.mark.parametrize(
    ("written", "note"),
    [
        *((CLEAN.replace(",", s), "read.separator") for s in ";\t|~"),
        *((CLEAN.replace("\n", end), "") for end in ("\r\n", "\r", "\r\r\n")),
        *((CLEAN.encode(name), "") for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        (CLEAN.encode("cp1252"), "read as cp1252"),
        (CLEAN.rstrip(), ""),
        (CLEAN + "\x1a", ""),
        (CLEAN.replace(",", ", "), ""),
        ("\n".join('"' + line.replace(",", '", "') + '"' for line in LINES), ""),
        ("\n".join("'" + line.replace(",", "','") + "'" for line in LINES), "read.quote"),
        (CLEAN.replace("São Paulo", '"São Paulo"').replace(",", "   "), "read.separator"),
        (CLEAN.replace("\n", ",\n"), ""),
        (CLEAN.replace("\n", ",\n", 1), ""),
        (CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1), ""),
        ("".join(f",{line}\n" for line in LINES), ""),
        ("sep=;\n" + CLEAN.replace(",", ";"), "read.separator"),
        (around(above=["Customers of 2024", ""]), "begins on line 3"),
        (around(above=["Customers,,,", "Target,churn", ",,,"]), "begins on line 4"),
        (around(above=["X0,X1,X2,Y"]), "begins on line 2"),
        (around(inside=["", ",,,"]), "empty: 2 lines (4, 5)"),
        (around(inside=["  "], below=["", ",,,"]), ""),
        (around(inside=[LINES[0]]), "repeat of the header: 1 line (4)"),
        (around(inside=["Southern shops,,,", LINES[0]]), "a title: 1 line (4)"),
        (around(below=["Total,,32,4"]), "footer (read.footer): line 10 ('Total')"),
        (around(below=["Average,,4.0,", ",,,", "As the shop has it,,,"]), "line 12 ('As the shop"),
        (around(below=["Source: the shop,,,", "# end"]), "line 11 ('# end')"),
        (around(above=["```csv"], below=["```"]), "footer"),
        (CLEAN.replace("\n", "\n--,----,---,--\n", 1) + "\n(8 rows affected)\n", "footer"),
        (CLEAN.replace(",", "|").replace("\n", "\n--+--+--+--\n", 1) + "(8 rows)\n", "footer"),
        (CLEAN + "\0" * 5, ""),
        ("".join(f'"{line}"\n' for line in LINES), "around a whole line"),
        (CLEAN.replace(LINES[2], '"001,""São Paulo"",1.5,1"'), ""),
    ],
)
def test_an_export_reads_like_its_clean_twin(written, note, tmp_path):
    table = read(write(tmp_path / "t.csv", written), "churn")
    assert cells(table) == [HEADER, *ROWS]
    assert not table.bad_rows
    assert note in said(table)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Müller’s", "12 €", "Crème brûlée"]),
        ("cp1251", ["Москва", "Новосибирск", "Нижний Новгород", "Казань"]),
        ("cp932", ["東京都の会社", "大阪府のお店", "ありがとうございます"]),
    ],
)
def test_code_pages(encoding, words, tmp_path):
    written = "name,n\n" + "".join(f"{word},1\n" for word in words)
    assert read(write(tmp_path / "t.csv", written.encode(encoding))).frame["name"].tolist() == words


@pytest.mark.usefixtures("small_blocks")
def test_the_encoding_is_found_however_late_the_first_accent_comes(tmp_path):
    start = b"name,n\n" + b"plain,1\n" * 2000
    late = write(tmp_path / "t.csv", start + "Köln,2\n".encode("cp1252"))
    assert read(late).frame["name"].iloc[-1] == "Köln"
    assert read(late, encoding="cp1251").frame["name"].iloc[-1] == "Kцln"
    assert read(late, known=Layout(encoding="cp1251")).frame["name"].iloc[-1] == "Kцln"
    mixed = "Köln,2\n".encode() + start + "Köln,2\n".encode("cp1252")
    with pytest.raises(InputError, match=r"not valid utf-8.*read\.encoding"):
        read(write(tmp_path / "mixed.csv", mixed))


def test_a_file_without_a_header_loses_no_row(tmp_path):
    table = read(write(tmp_path / "t.csv", "\n".join([",,1.5,", *LINES[1:]])), "3")
    assert cells(table) == [["0", "1", "2", "3"], ["", "", "1.5", ""], *ROWS]
    assert "no header" in said(table)


@pytest.mark.parametrize(
    "last", ["008,,,", "Total,Köln,1.5,", "Total Energy,,1.5,1", "Max,,1.5,", "Total,1,1.5,0"]
)
def test_a_last_row_of_data_is_no_footer(last, tmp_path):
    assert cells(read(write(tmp_path / "t.csv", around(below=[last]))))[-1] == last.split(",")


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("rows", range(42, 50))
def test_a_footer_is_found_across_blocks_and_can_be_kept(rows, tmp_path):
    path = write(tmp_path / "t.csv", "a,b,c\n" + "x,1,2\n" * rows + "Total,9,\n\nSource: shop,,\n")
    assert (len(read(path).frame), len(read(path, footer=False).frame)) == (rows, rows + 2)


def test_a_tsv_whose_writer_never_quotes(tmp_path):
    table = read(write(tmp_path / "t.tsv", 'a\tb\n"big" one\t1\n"open\t2\n5" x\t3\n'))
    assert table.frame["a"].tolist() == ['"big" one', '"open', '5" x']


def test_the_names_of_training_are_given_by_position_only_if_asked(tmp_path):
    path, known = write(tmp_path / "t.csv", "1,2\n"), Layout(("a", "y", "b"), target="y")
    assert cells(read(path, known=known))[0] == ["0", "1"]
    assert cells(read(path, known=known, header=0))[0] == ["a", "b"]


def test_equal_rows_are_not_taken_for_repeats_of_a_header(tmp_path):
    assert len(read(write(tmp_path / "t.csv", "0,0,1\n" * 3)).frame) == 3


def test_decimal_commas_are_not_taken_for_separators(tmp_path):
    table = read(write(tmp_path / "t.csv", "1,5;2,5;0\n3,5;4,5;1\n"))
    assert cells(table)[1] == ["1,5", "2,5", "0"]


def test_without_a_header_columns_keep_the_numbers_of_training(tmp_path):
    known = Layout(("0", "1", "2"), target="1", has_header=False)
    assert cells(read(write(tmp_path / "t.csv", "a,b\n"), known=known)) == [["0", "2"], ["a", "b"]]
    with pytest.raises(InputError, match="5 columns, but training had 3"):
        read(write(tmp_path / "t.csv", "1,2,3,4,5\n"), known=known)


def test_the_header_can_be_stated(tmp_path):
    path = write(tmp_path / "t.csv", "2023,2024\n1,2\n3,4\n")
    assert cells(read(path))[0] == ["0", "1"]
    assert cells(read(path, header=1)) == [["2023", "2024"], ["1", "2"], ["3", "4"]]
    assert len(read(write(path, "a,b\nc,d\n"), header=0).frame) == 2


def test_row_numbers_without_a_name_do_not_shift_the_names(tmp_path):
    written = "\n".join([LINES[0], *(f"{n},{line}" for n, line in enumerate(LINES[1:], 1))])
    assert [row[1:] for row in cells(read(write(tmp_path / "t.csv", written)))] == [HEADER, *ROWS]


@pytest.mark.parametrize(
    ("written", "fault", "word"),
    [
        (around(inside=["x,y,1"]), "line 4 has 3 fields, not 4", "x"),
        (around(inside=["x,y,1,0,"]), "line 4 has 5 fields, not 4", "x"),
        (around(inside=["Subtotal"]), "line 4 has 1 field, not 4", "subtotal"),
        (around(below=["008,Kö"]), "line 10 has 2 fields, not 4", "008"),
        (CLEAN.replace("\n", "\n,,EUR,\n", 1), "line 2 looks like a second header", "EUR"),
    ],
)
def test_a_row_that_is_no_data_is_named_and_can_be_left_out(written, fault, word, tmp_path):
    path = write(tmp_path / "t.csv", written)
    assert fault in said(read(path, "churn"))
    assert read(path, "churn").findings[-1].severity == "error"
    for table in (read(path, bad_lines="skip"), read(path, skip=[word])):
        assert (cells(table), table.bad_rows) == ([HEADER, *ROWS], ())


@pytest.mark.parametrize("closing", [[], ['y,"Ulm",1,0']])
def test_a_stray_quote_swallows_no_rows(closing, tmp_path):
    table = read(write(tmp_path / "t.csv", around(inside=['x,Bonn,1,"0'], below=closing)))
    assert cells(table)[1:9] == ROWS
    assert "line 4 opens a quote that is not closed" in said(table)


def test_quotes_inside_text(tmp_path):
    doubled = 'a,n\n5" disk,1\n"say ""hi"", then go",2\n'
    escaped = 'a,n\n"5\\" disk",1\n"say \\"hi\\", then go",2\n'
    for written in (doubled, escaped):
        frame = read(write(tmp_path / "t.csv", written)).frame
        assert frame["a"].tolist() == ['5" disk', 'say "hi", then go']


def test_repeated_names(tmp_path):
    path = write(tmp_path / "t.csv", "a,a,y,\n1,2,3,4\n")
    assert cells(read(path, "y"))[0] == ["a", "a (2)", "y", "Unnamed: 3"]
    with pytest.raises(InputError, match="two columns are called 'a'"):
        read(path, "a")


@settings(max_examples=60)
@example(texts=["x\r,"], separator=",", end="\n")
@example(texts=["x\r\ta"], separator="\t", end="\n")
@example(texts=["x\r;\r;", "x\r;a\r;"], separator=";", end="\n")
@given(
    st.lists(st.text("ab\"',;\n\r é\t", max_size=150).map("x{}".format), min_size=1, max_size=40),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_text_comes_back_with_its_line_across_blocks(tmp_path_factory, texts, separator, end):
    # Two lines that begin with the separator look like rows with a blank n, joined by stray quotes.
    assume(all(len(re.findall(f"[\r\n]{separator}[^\r\n]", text)) < 2 for text in texts))
    out, starts = io.StringIO(newline=""), []
    writer = csv.writer(out, delimiter=separator, lineterminator=end, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([["n", "text"], *[[0, "x"]] * 10])
    for n, text in enumerate(texts):
        starts.append(f"line {len(out.getvalue().encode().splitlines()) + 1}")
        writer.writerow([n, text])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content, "CHUNK_BYTES", 200)
        table = read(write(tmp_path_factory.mktemp("t") / "t.csv", out.getvalue()), "n")
    assert table.frame["text"].tolist()[10:] == texts
    assert [table.locate(10 + row) for row in range(len(texts))] == starts


@pytest.mark.usefixtures("small_blocks")
def test_chunks_add_up_to_the_gathered_table(tmp_path):
    path = write(tmp_path / "t.csv", around(below=[*LINES[1:] * 30, "short", *LINES[1:] * 30]))
    whole, stream = read(path), open_table(str(path))
    chunks = list(stream.chunks(100))
    assert len(chunks) == 5
    assert [row for chunk in chunks for row in cells(chunk)[1:]] == cells(whole)[1:]
    assert [row.place for chunk in chunks for row in chunk.bad_rows] == ["line 250"]
    assert chunks[-1].locate(len(chunks[-1].frame) - 1) == "line 490"
    assert (chunks[-1].fingerprint, stream.scan.overall_progress) == (whole.fingerprint, 1)
