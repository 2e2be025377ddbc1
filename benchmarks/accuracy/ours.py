"""fbetacut's default recipe, through the same steps as FScoreClassifier."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.cells import BETAS, Cell, Record, cache_path, fscore
from benchmarks.accuracy.peers import tune
from fbetacut.core.evaluation.held_out import evaluate
from fbetacut.core.features.encoded import Features
from fbetacut.core.features.inference import infer_contract
from fbetacut.core.learners.blend import BlendLearner
from fbetacut.core.monitoring.profile import Subsample
from fbetacut.core.probability.eta import FittedEta, fit_eta
from fbetacut.core.procedure import PoolInMemory, solve
from fbetacut.core.sample import Labels, Rows, Sample
from fbetacut.core.screening.screen import Screened, screen
from fbetacut.core.settings import Learning
from fbetacut.core.threshold.cut import Cut
from fbetacut.core.threshold.solver import tuned_threshold


def fit(cell: Cell, times: np.ndarray | None = None) -> tuple[FittedEta, Screened]:
    """Screen the labels against the pool, and fit η̂ on one thread."""
    screened = screen_cell(cell, times)
    return fit_eta(screened.sample, BlendLearner(1), cell.split), screened


def screen_cell(cell: Cell, times: np.ndarray | None = None) -> Screened:
    """As a run with default settings does."""
    features = Features(cell.X, infer_contract(cell.X)[0])
    sample = Sample(Rows(features, times=times), Labels.of(cell.y == 1))
    pool = Subsample.unscored(Features(cell.pool, features.contract), np.ones(len(cell.pool)))
    return screen(sample, pool, Learning())


def scored_pool(fitted: FittedEta, cell: Cell) -> PoolInMemory:
    return PoolInMemory.scored(fitted.eta, Features(cell.pool, fitted.eta.contract))


def judge(cut: Cut, scores: np.ndarray, truth: np.ndarray) -> Record:
    """The realised figures, each beside what was forecast."""
    flags, forecast = scores > cut.threshold, cut.forecast
    hits = int(np.sum(truth[flags]))
    return {
        "beta": cut.beta,
        "fscore": fscore(truth, flags, cut.beta),
        "precision": hits / max(int(flags.sum()), 1),
        "recall": hits / int(truth.sum()),
        "claim": cut.expected_fscore,
        "fscore_interval": forecast.fscore_interval,
        "precision_interval": forecast.precision_interval,
        "recall_interval": forecast.recall_interval,
    }


@dataclass(frozen=True)
class OutOfFoldScores:
    """η̂ as the tuner wants it: each labeled row's score from the fold that held it out."""

    scores: np.ndarray

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """Both classes' columns."""
        return np.column_stack([1 - self.scores, self.scores])[X.index]


def run_fbetacut(cell: Cell, scores_folder: Path | None = None) -> list[Record]:
    """One fit serves every beta. Its CPU time includes scoring the pool and solving one cut."""
    started = time.process_time()
    fitted, screened = fit(cell)
    pool = scored_pool(fitted, cell)
    fit_seconds = time.process_time() - started
    sample, scores = fitted.out_of_fold.sample, fitted.eta.calibrator(pool.log_odds)
    X, y = sample.features.frame.reset_index(drop=True), sample.labels * 1

    held_out = OutOfFoldScores(fitted.held_out_scores)
    records: list[Record] = []
    for beta in BETAS:
        started = time.process_time()
        result = solve(fitted, screened, pool, Learning(), beta, cell.split)
        seconds = fit_seconds + time.process_time() - started
        cut, evaluation = result.cut, evaluate(result.trained.fitted, result.cut, None)
        records.append(
            {"method": "fbetacut", **judge(cut, scores, cell.truth), "cpu": seconds}
            | {"measured": evaluation.measured.fscore}
            | {"measured_interval": evaluation.intervals["fscore"]}
        )

        tuner = tune(lambda _: held_out, X, y, beta, fitted.out_of_fold.folds)
        best = tuned_threshold(scores, cell.truth == 1, pool.weights, beta)
        for method, flags, claim in [
            ("tuner_over_ours", scores >= tuner.best_threshold_, tuner.best_score_),
            ("hindsight", scores > best, None),
        ]:
            realised = fscore(cell.truth, flags, beta)
            records.append({"method": method, "beta": beta, "fscore": realised, "claim": claim})
        if beta == 1 and scores_folder:
            # For other label-free forecasters.
            scores_folder.mkdir(parents=True, exist_ok=True)
            path = cache_path(scores_folder, cell).with_suffix(".npz")
            np.savez(path, reference=held_out.scores, pool=scores, threshold=cut.threshold)
    return records


def run_floor(cell: Cell, scores_folder: Path) -> list[Record]:
    """The forecast's error if the scores were the true probabilities: the pool's own noise."""
    saved = np.load(cache_path(scores_folder, cell).with_suffix(".npz"))
    scores, threshold = saved["pool"], saved["threshold"]
    outcomes = np.random.default_rng(0).random((100, len(scores))) < scores
    errors = [fscore(labels, scores > threshold) - 2 * threshold for labels in outcomes]
    return [{"method": "floor", "beta": 1.0, "error": float(np.mean(np.abs(errors)))}]
