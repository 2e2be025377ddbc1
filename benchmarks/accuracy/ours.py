"""fbetacut's default recipe, through the same steps as FScoreClassifier."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.cells import BETAS, Cell, Record, cache_path, fscore
from benchmarks.accuracy.peers import tune
from fbetacut.core.columns.inference import infer_contract
from fbetacut.core.cutting.cut import Cut, solve_cut
from fbetacut.core.cutting.threshold import tuned_threshold
from fbetacut.core.judging.evaluation import evaluate
from fbetacut.core.model.blend import BlendLearner
from fbetacut.core.model.eta import Eta, FittedEta, fit_eta
from fbetacut.core.model.sample import Features, Pool, Sample


def fit(X: pd.DataFrame, y: np.ndarray, seed: int, times: np.ndarray | None = None) -> FittedEta:
    """Fit η̂ on one thread."""
    features = Features(X, infer_contract(X)[0])
    return fit_eta(Sample(features, y == 1, np.ones(len(y)), None, times), BlendLearner(1), seed)


def as_pool(frame: pd.DataFrame, eta: Eta) -> Pool:
    """Unlabeled rows of equal weight."""
    return Pool(Features(frame, eta.contract), np.ones(len(frame)))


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
    fitted = fit(cell.X, cell.y, cell.split)
    fit_seconds = time.process_time() - started

    held_out = OutOfFoldScores(fitted.held_out_scores)
    records: list[Record] = []
    for beta in BETAS:
        started = time.process_time()
        pool = as_pool(cell.pool, fitted.eta)
        cut = solve_cut(fitted.eta, pool, beta, cell.split, fitted.out_of_fold)
        seconds = fit_seconds + time.process_time() - started
        scores, evaluation = fitted.eta.predict(pool.features), evaluate(fitted, cut, None)
        records.append(
            {"method": "fbetacut", **judge(cut, scores, cell.truth), "cpu": seconds}
            | {"measured": evaluation.measured.fscore}
            | {"measured_interval": evaluation.intervals["fscore"]}
        )

        tuner = tune(lambda _: held_out, cell.X, cell.y, beta, fitted.out_of_fold.folds)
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
