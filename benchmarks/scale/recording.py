"""The decision record's share of a large, narrow `score`, where it weighs most."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scale import tables
from benchmarks.scale.commands import SMALL_ROWS, fbetacut, train_arguments
from benchmarks.scale.timing import Line

ROUNDS = 2


def record(rows: int) -> Iterator[Line]:
    with TemporaryDirectory() as scratch:
        fbetacut(folder := Path(scratch), *train_arguments(folder, tables.NARROW))
        tables.write_pool(folder / "large.parquet", rows, tables.NARROW)
        tables.write_pool(folder / "small.parquet", SMALL_ROWS, tables.NARROW)
        (folder / "off.yaml").write_text("record: {enabled: false}")

        def seconds(*arguments: str) -> float:
            return fbetacut(folder, "score", *arguments, "--out=scores.parquet").cpu_seconds

        turns = [
            (
                seconds("small.parquet", "--config=off.yaml"),
                seconds("large.parquet", "--config=off.yaml"),
                seconds("large.parquet", f"--date=2025-01-1{turn}"),
            )
            for turn in range(ROUNDS)
        ]
        size = sum(file.stat().st_size for file in folder.glob("home/records/**/*.parquet"))
        explain = fbetacut(folder, "explain", str(tables.FIRST_ID + rows - 7))
    start, without, recording = map(min, zip(*turns, strict=True))
    share = (recording - without) / (recording - start)
    yield Line(
        f"The decision record's share of `score` on {rows:,} narrow rows",
        f"{recording:.0f} s CPU",
        f"without it: {without:.0f} s CPU",
        f"{share:.0%} start-up aside, {1 - without / recording:.0%} of the whole",
        "20%",
        share <= 0.2,
    )
    yield Line(
        f"`explain` among {ROUNDS * rows:,} recorded decisions",
        f"{explain.seconds:.0f} s",
        "",
        f"{size / rows / ROUNDS:.0f} bytes a decision",
    )
