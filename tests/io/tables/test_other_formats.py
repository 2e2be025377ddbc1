import gzip
import io
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import dump_svmlight_file

from fbetacut.errors import InputError
from tests.reading import cells, read, write

FRAME = pd.DataFrame({"amount": [1.5, 2.5], "churn": [0, 1]})
ARFF = "@RELATION shop\n@attribute amount numeric\n@data\n1.5\n"


def saved(save):
    save(out := io.BytesIO())
    return out.getvalue()


def arrow_stream(out):
    with pa.ipc.new_stream(out, (table := pa.table(FRAME)).schema) as writer:
        writer.write_table(table)


def sql_dump():
    with closing(sqlite3.connect(":memory:")) as database:
        FRAME.to_sql("customers", database)
        return "\n".join(database.iterdump())


FILES = [
    ("ARFF", ARFF),
    ("ARFF", "% A long account of the data, by Müller\n".encode("cp1252") * 300 + ARFF.encode()),
    ("LIBSVM", saved(lambda out: dump_svmlight_file(np.eye(3), [1, -1, 1], out, comment="x"))),
    ("LIBSVM", "+1 1:0.7 2:1 13:-1 \n"),
    ("Stata", saved(FRAME.to_stata)),
    ("Stata", saved(lambda out: FRAME.to_stata(out, version=118))),
    ("NumPy", saved(lambda out: np.save(out, FRAME))),
    ("NumPy", saved(lambda out: np.savez(out, FRAME))),
    ("ORC", FRAME.to_orc()),
    ("Arrow's stream", saved(arrow_stream)),
    ("SQL dump", sql_dump()),
    ("SQL dump", "USE [shop]\r\nGO\r\n".encode("utf-16")),
    ("SQL dump", "--\n-- PostgreSQL database dump\n--\n"),
    ("LZ4", pa.compress(b"a,b\n1,2\n", "lz4", asbytes=True)),
    ("RDS", gzip.compress(b"X\n\0\0\0\x03\0\x04\x03\x01")),
    ("RData", gzip.compress(b"RDX3\nX\n\0\0\0\x03")),
    ("SAS", bytes(12) + b"\xc2\xea\x81\x60\xb3\x14"),
    ("SAS", "HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!"),
    ("SPSS", "$FL2@(#) IBM SPSS STATISTICS"),
    ("HDF5", b"\x89HDF\r\n\x1a\n\0"),
    ("Avro", b"Obj\x01\x04\x14avro.codec"),
    ("dBase", b"\x03\x7c\x01\x1f\x02\0\0\0\x41\0\x0b\0" + bytes(20) + b"CITY" + bytes(7) + b"C"),
    ("DuckDB", b"checksumDUCK\x40" + bytes(7)),
    ("7z", b"7z\xbc\xaf\x27\x1c\0\x04"),
    ("RAR", b"Rar!\x1a\x07\x01\0"),
]


@pytest.mark.parametrize(("name", "data"), FILES, ids=[name for name, _ in FILES])
def test_a_format_that_is_not_read_is_refused_by_its_name(name, data, tmp_path):
    with pytest.raises(InputError, match=f"it is [^.]*{name}"):
        read(write(tmp_path / "download", data))


@pytest.mark.parametrize(
    "name", ["ORCID", "ORC", "FEA1", "% paid", "@relation", "Begin", "set", "X"]
)
def test_a_column_may_be_named_like_a_signature(name, tmp_path):
    assert cells(read(write(tmp_path / "t.csv", f"{name};y\n1;2\n"))) == [[name, "y"], ["1", "2"]]
