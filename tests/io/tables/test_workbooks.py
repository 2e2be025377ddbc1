import openpyxl
import pytest
import xlwt

from tests.reading import cells, read


@pytest.mark.parametrize(
    ("number_format", "value", "shown"),
    [
        *((f, 0.125, "12.5%") for f in ("0.0%_)", "0.0%;(0.0%)", "[Red]0%", "0.0\\ %", "%0")),
        ('0.0%" p.a."', 0.125, "12.5%"),
        ("0.0%_);[Red]\\(0.0%\\)", -0.125, "-12.5%"),
        ('0%;-0%;"-"', 0, "0%"),
        *((f, 12.5, 12.5) for f in ('0.0"%"', "0.0\\%", "0.0_%", '0.0" %;"', "[$%-409]0.0")),
        *((f, 1234, "01234") for f in ("00000;@", "00000_)", "[$-409]00000", "[Blue]00000\\ ")),
        *((f, 12345678, "01234-5678") for f in ("00000-0000", "00000\\-0000", '00000"-"0000')),
        ("000", 12345, "12345"),
        *((f, 7, 7) for f in ("0", "0_)", "0.00", '00" kg"', "#,##0")),
    ],
)
def test_a_number_format_counts_whatever_dresses_it(number_format, value, shown, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["rate", "churn"])
    book.active.append([value, 1])
    book.active["A2"].number_format = number_format
    book.save(path := tmp_path / "t.xlsx")
    assert cells(read(path, "churn"))[1] == [shown, 1]


def test_an_old_workbook_gives_stored_values_in_their_rows(tmp_path):
    book = xlwt.Workbook()
    book.add_sheet("Empty")
    sheet = book.add_sheet("Data")
    sheet.write(3, 2, "rate")
    sheet.write(4, 2, 0.125, xlwt.easyxf(num_format_str="0.0%"))
    book.save(path := tmp_path / "t.xls")
    table = read(path, "rate")
    assert (cells(table), table.locate(0)) == ([["rate"], [0.125]], "row 5")
