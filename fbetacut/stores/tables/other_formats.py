"""Refuse by its name a format that is not read, before it is taken for a CSV."""

import re

from fbetacut.stores.tables.scan import Scan

# Room for the comments that some text formats begin with.
_JUDGED_BYTES = 2**18
_PAIR = rb"[ \t]+(?:0|[1-9]\d*):[-+.\deE]+"
_SQL_COMMENTS = rb"(?:\s|--[^\n]*|/\*.*?\*/;?)*+"
_SQL_START = (
    rb"(?:create|drop) (?:table|database|schema) |insert into |pragma \w+=|use \[|set [@\w]+ ?="
    rb"|(?:begin|start)(?: transaction)?;\s+(?:create|drop|insert) "
)
# Where a signature could be the start of a column's name, a byte that no text holds must follow.
_FILES = {
    rb"%PDF": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"\{\\rtf": "an RTF document",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"(?i:(?:\s|%[^\n]*)*+@relation\s)": "an ARFF file",
    rb"(?:#[^\n]*\n|[-+]?\d+ ?\r?\n)*+[-+]?\d[-+.,\de]*(?: qid:\d+)?"
    rb"(?:(?:%b){2}|%b\s+[-+]?\d[.\d]*%b)" % (_PAIR, _PAIR, _PAIR): "a LIBSVM (SVMlight) file",
    rb"%%MatrixMarket": "a Matrix Market file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": "a SAS file",
    rb"\$FL[23]@|.{0,500}SPSS PORT FILE": "an SPSS file",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0": "a Stata file",
    rb"RD[ABX][23]\n|X\n\0\0\0[\x02\x03]|A\n[23]\n\d{6}\n": "an R data file (RDS or RData)",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"\x89HDF\r\n": "an HDF5 file",
    rb"CDF[\x01\x02\x05]\0": "a NetCDF file",
    rb"\x93NUMPY": "a NumPy file",
    rb"Obj\x01.*avro\.": "an Avro file",
    rb"ORC.{0,100}\0": "an ORC file",
    rb"\xff{4}..\0\0": "in Arrow's stream format",
    rb"FEA1.{0,100}\0": "in Feather's first format",
    rb"[\x03\x04\x30-\x32\x83\x8b\xf5].[\x01-\x0c][\x01-\x1f].{8}\0\0.{28}\0[A-Z]": "a dBase file",
    rb"\0\x01\0\0Standard (?:Jet|ACE) DB": "an Access database",
    rb".{8}DUCK.\0": "a DuckDB database",
    rb"SQLite format": "an SQLite database, which takes a query",
    rb"PGDMP[\x01-\x08]|[-\s]*(?:MySQL|MariaDB|PostgreSQL database) dump": "an SQL dump",
    rb"(?i:%b(?:%b))" % (_SQL_COMMENTS, _SQL_START): "an SQL dump",
    rb"(?i:\s*<(?:!doctype|html|\?xml|table))": "a web page or XML",
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself",
}
_ARCHIVES = {
    rb".{257}ustar": "a tar archive",
    rb"7z\xbc\xaf\x27\x1c": "a 7z archive",
    rb"Rar!\x1a\x07": "a RAR archive",
    rb"\x04\x22\x4d\x18": "packed with LZ4",
    rb"\xff\x06\0\0sNaPpY|\x82SNAPPY\0": "packed with Snappy",
    rb"\x1f\x9d": "packed with compress (.Z)",
}


def refuse_other_formats(start: bytes, scan: Scan) -> None:
    for formats, remedy in (
        (_ARCHIVES, "Unpack it first."),
        (_FILES, "Export the table as CSV, Excel or Parquet."),
    ):
        for signature, what in formats.items():
            if re.match(signature, start[:_JUDGED_BYTES], re.DOTALL):
                raise scan.refusal(f"it is {what}. {remedy}")
