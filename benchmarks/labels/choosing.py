"""What 500 chosen labels reach: 100 random ones, then four rounds of 100. Needs scikit-activeml."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.accuracy import command, ours
from benchmarks.accuracy.cells import (
    POOL_ROWS,
    TARGET,
    Cell,
    Record,
    cached,
    cell_of_rows,
    fscore,
    stratified_order,
)
from benchmarks.accuracy.peers import default_lightgbm, tune, with_categories
from fbetacut.core import procedure
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.gate import verdict
from fbetacut.core.gate.contest import Champion
from fbetacut.core.gate.training_rows import TrainingRows
from fbetacut.core.labeling.learning import Chooser
from fbetacut.core.learners.blend import BlendLearner
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.probability.eta import FittedEta
from fbetacut.core.result import Result
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.screening.screen import screen
from fbetacut.core.settings import Gate, Learning
from fbetacut.core.threshold.solver import optimal_threshold

OFFERED, ROUND, ROUNDS = 20_000, 100, 5
# The rule's constants were set on these.
DEVELOPED_ON = (
    *("adult", "bank_marketing", "credit_default", "hmeq", "letter_z", "mammography", "phoneme"),
    "polish_bankruptcy",
    "jm1",
)


def offered_cell(name: str, table: pd.DataFrame, split: int) -> Cell:
    """Its labeled rows are those on offer. No row of its pool is ever offered."""
    order = stratified_order(table[TARGET].to_numpy(), split)
    size = min(OFFERED, len(table) // 2)
    return cell_of_rows(name, table, size, split, order[:size], order[size:][:POOL_ROWS])


def first(cell: Cell, rows: Any) -> Cell:
    return replace(cell, X=cell.X.iloc[rows].reset_index(drop=True), y=cell.y[rows])


def train(cell: Cell, chances: np.ndarray) -> tuple[Result, procedure.PoolInMemory]:
    """As the flow does, given each row's chance."""
    features = Features(cell.X, infer_contract(cell.X)[0])
    labels = replace(Labels.of(cell.y), rounds=1 + np.arange(len(cell.y)) // ROUND, chances=chances)
    some = Subsample.unscored(Features(cell.pool, features.contract), np.ones(len(cell.pool)))
    screened = screen(Sample(Rows(features), labels), some, Learning())
    pool = ours.scored_pool(fitted := _fit(screened.sample, cell.split), cell)
    return procedure.solve(fitted, screened, pool, Learning(), 1.0, cell.split), pool


def _fit(sample: Sample, seed: int) -> FittedEta:
    return procedure.fit(sample, Learning(), seed, BlendLearner(1))


def judged(result: Result, pool: procedure.PoolInMemory, cell: Cell) -> Record:
    return ours.judge(result.cut, result.eta.calibrator(pool.log_odds), cell.truth)


def run_chosen(cell: Cell) -> list[Record]:
    rows, chances, records = np.arange(ROUND), np.full(ROUND, np.nan), []
    before = None
    for number in range(1, ROUNDS + 1):
        result, pool = train(first(cell, rows), chances)
        records.append({"method": f"chosen {len(rows)}", **judged(result, pool, cell)})
        if before is not None:
            records[-1] |= _gate(result, *before)
        before = result, pool
        if number == ROUNDS - 1:
            traced = procedure.with_rounds(result, pool, partial(_fit, seed=cell.split))
            records[-1]["next_gain"] = traced.trained.rounds and traced.trained.rounds.next_gain
        if number < ROUNDS:
            features = Features(cell.X, result.eta.contract)
            free = np.flatnonzero(~np.isin(features.hashes, features.hashes[rows]))
            scores = result.eta.predict(features)[free]
            chooser = Chooser(ROUND, optimal_threshold(scores), (cell.split, number))
            ranked = chooser.rank(scores, pd.util.hash_array(free), features.hashes[free])
            chosen, own = chooser.choose(ranked)
            rows, chances = np.append(rows, free[chosen]), np.append(chances, own)
    measured = procedure.evaluate(result).measured
    records[-1]["measured"] = measured and measured.measured.fscore
    return [
        *records,
        {"method": "without chances", **judged(_without_chances(result, pool), pool, cell)},
    ]


def _gate(new: Result, old: Result, pool: procedure.PoolInMemory) -> Record:
    scores = procedure.profile_pool(old.eta, pool).even_scores()
    rows = TrainingRows.of(old.trained.fitted, {})
    champion = Champion(old.eta, rows, {}, None, old.cut.threshold, pool_scores=scores)
    candidate = procedure.evaluate(new).as_candidate(partial(_fit, seed=0))
    found = verdict.judge(candidate, champion, Gate())
    gain = found.comparison.gain if found.comparison and found.outcome != "no_skill" else None
    return {"passed": found.passed, "gate_gain": gain}


def _without_chances(result: Result, pool: procedure.PoolInMemory) -> Result:
    """As the estimator calibrates the same model."""
    held_out = result.trained.fitted.out_of_fold
    labels = replace(held_out.sample.labeling, chances=None)
    held_out = replace(held_out, sample=replace(held_out.sample, labeling=labels))
    eta = replace(result.eta, calibrator=held_out.calibrate(held_out.rows))
    fitted = FittedEta(eta, held_out)
    return procedure.solve(fitted, result.trained.screened, pool, Learning(), 1.0, 0)


def run_random(cell: Cell) -> list[Record]:
    records = []
    for size in (500, 2000):
        fitted, screened = ours.fit(first(cell, slice(size)))
        pool = ours.scored_pool(fitted, cell)
        result = procedure.solve(fitted, screened, pool, Learning(), 1.0, cell.split)
        records.append({"method": f"random {size}", **judged(result, pool, cell)})
    return records


def run_peers(cell: Cell) -> list[Record]:
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling

    X = with_categories(cell)[0]
    kinds = [at for at, dtype in enumerate(X.dtypes) if dtype == "category"]
    codes = X.apply(lambda c: c.cat.codes if c.dtype == "category" else c).to_numpy(float)
    codes = np.nan_to_num(codes, nan=-1e9)  # it takes no gaps; a tree splits these off
    known = np.where(np.arange(len(X)) < ROUND, cell.y, np.nan)
    sampler = UncertaintySampling("margin_sampling", random_state=cell.split)
    for _ in range(ROUNDS - 1):
        model = SklearnClassifier(default_lightgbm(cell.split), classes=[0, 1])
        model.fit(codes, known, categorical_feature=kinds)
        chosen = sampler.query(codes, known, model, fit_clf=False, batch_size=ROUND)
        known[chosen] = cell.y[chosen]
    rows = {"margin and tuner 500": np.flatnonzero(~np.isnan(known)), "tuner 4000": slice(4000)}
    return [{"method": name, "fscore": _tuned(first(cell, own))} for name, own in rows.items()]


def _tuned(cell: Cell) -> float:
    X, pool = with_categories(cell)
    fit_rows = cache(lambda r: default_lightgbm(cell.split).fit(X.iloc[[*r]], cell.y[[*r]]))
    cut = tune(fit_rows, X, cell.y, 1.0).best_threshold_
    return fscore(cell.truth, fit_rows(tuple(X.index)).predict_proba(pool)[:, 1] >= cut)


def summarise(title: str, records: pd.DataFrame) -> None:
    records = records.set_index(["table", "split"])
    by = {str(method): own for method, own in records.groupby("method")}
    chosen, rows = by["chosen 500"], []
    for method, own in by.items():
        error, lead = own["claim"] - own["fscore"], chosen["fscore"] - own["fscore"]
        held = (
            np.nan
            if error.isna().all()
            else command.covered(own, "fscore", "fscore_interval").mean()
        )
        figures = [error.mean(), error.abs().mean(), held, lead.groupby("table").mean().min()]
        rows.append([method, own["fscore"].mean(), command.mean_and_error(lead), *figures])
    header = ["Method", "F1", "Lead of chosen", "Bias", "Error", "Held", "Least lead"]
    command.show(title, header, rows)
    told, gain = by["chosen 400"]["next_gain"], chosen["fscore"] - by["chosen 400"]["fscore"]
    for name, own in {"go on": told >= 0.005, "stop": told < 0.005}.items():
        print(
            f"Told to {name} {own.sum()} times: {told[own].mean():.4f}, was {gain[own].mean():.4f}"
        )
    steps = [(by[f"chosen {n + ROUND}"], by[f"chosen {n}"]) for n in range(ROUND, 500, ROUND)]
    gated = pd.concat(new.assign(gain=new["fscore"] - old["fscore"]) for new, old in steps)
    passed, error = gated["passed"].astype(bool), gated["gate_gain"] - gated["gain"]
    print(f"The gate passed {passed.mean():.0%}; its gain has bias {error.mean():.3f}.")
    print(
        "True gain by whether it passed:", gated["gain"].groupby(passed).mean().round(3).to_dict()
    )
    miss = chosen["measured"] - chosen["fscore"]
    print(f"Measured F1: bias {miss.mean():.3f}, error {miss.abs().mean():.3f}")


def main() -> None:
    given, records = command.arguments(__doc__, splits=3).parse_args(), []
    for name, table in command.each_table(given.data, given.tables):
        for split in range(given.splits):
            cell = offered_cell(name, table, split)
            for run in (run_chosen, run_random, run_peers):
                records += cached(given.cache / f"choosing-{run.__name__}", cell, run)
    frame = pd.DataFrame(records)
    summarise("All tables", frame)
    if 0 < (is_new := ~frame["table"].isin(DEVELOPED_ON)).mean() < 1:
        summarise("Tables that had no say in the rule", frame[is_new])


if __name__ == "__main__":
    main()
