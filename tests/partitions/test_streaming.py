"""However a table is cut, ordered or interrupted, the results are those of the whole in memory."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from deltalake import write_deltalake

from fbetacut import optimal_threshold
from fbetacut.errors import InputError
from fbetacut.flows.rethreshold import rethreshold
from fbetacut.flows.score import score
from fbetacut.flows.train import train
from fbetacut.io.storage.files import Files
from fbetacut.io.tables import sizes
from fbetacut.io.tables.scan import Scan
from fbetacut.partitions.row_groups import slice_parquet
from fbetacut.registry.versions import Registry
from fbetacut.schemas.settings.reading import Reading
from fbetacut.schemas.settings.sources import Storage
from tests.commands import FBETACUT, eventually
from tests.pools import GROUP_ROWS, ROWS, finished_parts
from tests.reading import write
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("blank_plots")


def test_the_threshold_is_the_same_from_any_source_order_and_partitions(pooled, shop, tmp_path):
    assert pooled.threshold == pytest.approx(optimal_threshold(pooled.scores["score"]), abs=1e-12)
    shuffled = pooled.rows.sample(frac=1, random_state=0)
    shuffled.to_sql("pool", shop.engine, index=False)
    for pool in (pooled.file, save(shuffled, tmp_path / "pool.csv"), "sql:SELECT * FROM pool"):
        sources = {"pool": pool, "database": {"url": shop.url}}
        result = rethreshold(**sources, model=pooled.model, partition_rows=9000, force=True)
        assert result.threshold == pytest.approx(pooled.threshold, abs=1e-12)
        assert result.metrics["pool_rows"] == ROWS
        assert result.metrics["pool_flagged"] == pooled.scores["flag"].sum()


def test_an_estimated_class_rate_is_that_of_the_latest_pool(pooled, model, tmp_path):
    first = train(
        **pooled.training, pool=pooled.file, model=model, learning={"prior_correction": True}
    )
    rows = pooled.rows[(pooled.scores["flag"] == 1) | (pooled.rows.index % 5 > 0)]
    later = rethreshold(pool=save(rows, tmp_path / "later.parquet"), model=model)
    assert later.metrics["class_rate"] > first.metrics["class_rate"] + 0.02
    scores = Registry(model).version(2).load().rule.decide(rows)["score"]
    assert scores.mean() == pytest.approx(later.metrics["class_rate"], abs=1e-3)


def test_an_empty_part_does_not_keep_the_workers_from_reading_a_folder(tmp_path):
    for name, rows in {"part-0": 0, "part-1": 300}.items():
        customers(300)[:rows].to_parquet(tmp_path / f"{name}.parquet", index=False)
    files = Files(str(tmp_path), Storage())
    slices = slice_parquet(files, files.find(), Scan(Reading()), 1000)
    assert [each.rows for each in slices] == [300]


def test_weights_and_ties_count_alike_in_every_partition(pooled, model, tmp_path):
    """Nine rows in ten are copies of one, and the weights rise through the file."""
    rows = pooled.rows.iloc[np.where(np.arange(ROWS) % 10, 3, np.arange(ROWS))]
    rows = rows.assign(w=np.linspace(0, 9, ROWS))
    rows.to_parquet(pool := str(tmp_path / "pool.parquet"), index=False, row_group_size=7000)
    labeled = {"labeled": save(customers(300).assign(w=1), tmp_path / "l.csv"), "weight": "w"}
    result = train(**pooled.training | labeled, pool=pool, model=model, partition_rows=1)
    scores = Registry(model).version(1).load().rule.decide(rows)["score"]
    assert result.threshold == pytest.approx(optimal_threshold(scores, 1, rows["w"]), abs=1e-12)


def test_a_bad_row_far_into_a_file_is_named_and_leaves_the_old_output(pooled, tmp_path):
    rows = pooled.rows.astype({"visits": "str"})
    rows.loc[ROWS - 5, "visits"] = "many"
    job = {"file": save(rows, tmp_path / "rows.csv"), "model": pooled.model, "partition_rows": 1}
    out, job["overwrite"] = write(tmp_path / "out.parquet", "yesterday's"), True
    with pytest.raises(InputError, match=rf"line {ROWS - 3} \('many'\)"):
        score(**job, out=str(out))
    assert out.read_text() == "yesterday's"

    result = score(**job, out=str(out), max_rejected=0.001)
    found, expected = pd.read_parquet(out), pooled.scores.drop(ROWS - 5)
    assert found["row"].tolist() == (expected.index + 1).tolist()
    assert found["score"].tolist() == expected["score"].tolist()
    assert pd.read_csv(result.rejects)["row"].tolist() == [ROWS - 4]


def test_a_killed_job_leaves_no_output_and_resumes_from_its_finished_parts(pooled, tmp_path):
    out, work = tmp_path / "out" / "scores.parquet", tmp_path / "work"
    job = {"model": pooled.model, "work_folder": str(work), "partition_rows": GROUP_ROWS}
    config = write(tmp_path / "job.yaml", json.dumps(job))
    command = [*FBETACUT, "score", pooled.file, "--out", out, "--config", config]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        eventually(lambda: finished_parts(work) >= 2 or process.poll() is not None, pause=0.005)
        process.kill()
    assert 2 <= (finished := finished_parts(work)) < ROWS / GROUP_ROWS
    assert not out.parent.exists()

    result = score(**job, file=pooled.file, out=str(out))
    assert (result.rows, result.resumed) == (ROWS, finished * GROUP_ROWS)
    pooled.assert_scored(out)
    assert list(work.iterdir()) == []


def test_a_folder_holds_the_rows_of_the_file_and_so_does_the_record(pooled, fbetacut, tmp_path):
    """With a budget, repeated ids, and a column that is blank in the first parts."""
    rows = pooled.rows[:4000].assign(note=[None] * 3000 + ["late"] * 1000)
    rows.loc[3990:, "id"] = rows["id"][:10].to_numpy()
    rows.to_parquet(file := str(tmp_path / "rows.parquet"), index=False, row_group_size=800)
    job = {"model": pooled.model, "limits": {"alerts_per_day": 40}, "date": "2024-02-29"}
    job |= {"copy_columns": ["note"], "reasons": 1, "partition_rows": 800}

    def run(out, **given):
        record = tmp_path / f"record of {out.rstrip('/')}"
        settings = job | {"record_folder": str(record)} | given
        result = score(file=file, out=f"{tmp_path}/{out}", **settings)
        assert "in at least 10 rows" in " ".join(result.warnings)
        return pd.read_parquet(result.out), pd.read_parquet(record / pooled.model)

    whole, recorded = run("whole.parquet", partition_rows=ROWS)
    assert whole["flag"].sum() == whole["why"].count() == 40
    assert recorded["flag"].tolist() == whole["flag"].tolist()
    parts, recorded = run("parts/")
    pd.testing.assert_frame_equal(parts, whole)
    assert recorded["flag"].tolist() == whole["flag"].tolist()
    assert len([*tmp_path.glob("parts/part-*.parquet")]) == 5

    config = write(tmp_path / "job.yaml", json.dumps({"score": job}))
    fbetacut("score", file, "--out", "parts/", "--config", config, "--rank", "--flagged-only")
    listed = pd.read_parquet(tmp_path / "parts")
    assert listed["rank"].tolist() == [*range(1, 41)]
    assert sorted(listed["row"] - 1) == whole.index[whole["flag"] == 1].tolist()


def test_a_budget_holds_where_the_last_partition_is_all_rejected(pooled, tmp_path):
    rows = pooled.rows[:2001].astype({"visits": "str"})
    rows.loc[2000, "visits"] = "many"
    rows.to_parquet(file := str(tmp_path / "rows.parquet"), index=False, row_group_size=1000)
    job = {"limits": {"alerts_per_day": 5}, "date": "2024-03-01", "partition_rows": 1000}
    job |= {"max_rejected": 0.1, "record_folder": str(tmp_path / "record")}
    result = score(file=file, out=f"{tmp_path}/out/", model=pooled.model, **job)
    for folder in (result.out, tmp_path / "record" / pooled.model):
        assert pd.read_parquet(folder)["flag"].agg(["size", "sum"]).tolist() == [2000, 5]


def test_a_batch_that_has_drifted_is_scored_with_a_warning(pooled, tmp_path):
    def warnings(rows):
        file, out = save(rows, tmp_path / "rows.parquet"), str(tmp_path / "out.csv")
        result = score(file=file, out=out, model=pooled.model)
        assert len(pd.read_csv(out)) == len(rows)
        return " ".join(result.warnings)

    rows = pooled.rows[:3000]
    assert warnings(rows) == ""
    found = warnings(rows.assign(amount=rows["amount"] * 2, usage=rows["usage"] + 2))
    assert "'amount' has moved" in found
    assert "'usage' has moved" in found


def test_the_limit_on_memory_refuses_labels_and_never_a_pool(pooled, model, monkeypatch, tmp_path):
    monkeypatch.setattr(sizes, "free_memory", lambda: 2e6)
    labeled = save(customers(2000), tmp_path / "many.parquet")
    with pytest.raises(InputError, match=r"2,000 labeled rows of 7 .* suffice for 1,\d{3} rows"):
        train(**pooled.training | {"labeled": labeled}, model=model)
    assert Registry(model).champion() is None
    assert score(file=pooled.file, out=str(tmp_path / "o.csv"), model=pooled.model).rows == ROWS


def test_a_delta_table_is_scored_as_its_live_rows_are(pooled, tmp_path):
    write_deltalake(lake := tmp_path / "lake", pooled.rows[:100])
    write_deltalake(lake, pooled.rows, mode="overwrite")
    score(file=str(lake), out=(out := str(tmp_path / "o.parquet")), model=pooled.model)
    pooled.assert_scored(out)
