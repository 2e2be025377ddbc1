"""Pickle estimators as a user of a release would, beside the outputs that the release gives.

`make_release` runs this file with the release's code, so it uses the public API alone.
"""

import json
import pickle
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fbetacut import FScoreClassifier, LocalPolynomialClassifier

FITTED = (
    *("classes_", "n_features_in_", "feature_names_in_", "threshold_", "expected_fscore_"),
    *("expected_fscore_interval_", "n_pool_", "n_top_up_", "bandwidth_", "degree_"),
)


def customers(rows, seed):
    """Every kind of column, with gaps. The effect of usage is not linear, so that trees count."""
    random = np.random.default_rng(seed)
    usage, amount = random.normal(size=rows).round(3), random.lognormal(3, 0.5, rows).round(2)
    plan = random.choice(["basic", "plus", "pro"], rows)
    paperless, days = random.random(rows) < 0.4, random.integers(0, 700, rows)
    frame = pd.DataFrame(
        {
            "usage": usage,
            "amount": amount,
            "tenure": np.where(random.random(rows) < 0.1, np.nan, random.integers(1, 60, rows)),
            "fee": [f"${fee:,.2f}" for fee in random.uniform(5, 2000, rows)],
            "plan": np.where(random.random(rows) < 0.05, None, plan),
            "postcode": random.choice(["01234", "04567", "20095"], rows),
            "paperless": paperless,
            "joined": pd.Timestamp("2023-01-01") + pd.to_timedelta(days, unit="D"),
            "remark": [f"called about order {n} and asked for help" for n in range(rows)],
        }
    )
    effect = 1.5 * usage + 2 * (usage < -1.2) + np.log(amount) + (plan == "basic") - paperless
    return frame, (random.random(rows) < expit(effect - days / 700 - 4.5)).astype(int)


def numbers(frame):
    return frame[["usage", "amount"]].to_numpy()


def estimators():
    """Each one's name, the estimator, and what it takes: the whole frame or its numbers."""
    (X, y), (pool, _), (earlier, labels) = customers(900, 0), customers(1200, 1), customers(300, 2)
    x, words = numbers(X), np.where(y, "left", "stayed")

    recipe = FScoreClassifier(beta=2.0, pos_label="left", random_state=0)
    yield "frame", recipe.fit(X, words, X_unlabeled=pool), "frame"
    yield "arrays", FScoreClassifier(random_state=0).fit(x[:300], y[:300]), "numbers"
    shifted = FScoreClassifier(class_rate=0.1, random_state=0)
    yield "shifted", shifted.fit(x[:300], y[:300], numbers(pool), times=range(300)), "numbers"
    plain = FScoreClassifier(calibrate=False, top_up=False, random_state=0)
    yield "uncalibrated", plain.fit(x[:300], y[:300], numbers(pool)), "numbers"

    own = make_pipeline(StandardScaler(), LogisticRegression())
    yield "custom", FScoreClassifier(own, random_state=0).fit(x, y, numbers(pool)), "numbers"
    frozen = FrozenEstimator(LogisticRegression().fit(numbers(earlier), labels))
    yield "frozen", FScoreClassifier(frozen, random_state=0).fit(x, y, numbers(pool)), "numbers"

    yield "local", LocalPolynomialClassifier().fit(x[:300], y[:300]), "numbers"
    over_local = FScoreClassifier(LocalPolynomialClassifier(bandwidth=0.3), random_state=0)
    yield "over-local", over_local.fit(x[:300], y[:300], numbers(pool)), "numbers"
    yield "unfitted", FScoreClassifier(beta=0.5, top_up=False, random_state=3), None


def outputs(model, X):
    fitted = {name: getattr(model, name) for name in FITTED if hasattr(model, name)}
    return {
        "predict": model.predict(X).tolist(),
        "predict_proba": model.predict_proba(X).tolist(),
        "attributes": {name: np.asarray(value).tolist() for name, value in fitted.items()},
    }


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    rows, _ = customers(60, 3)
    rows.to_parquet(folder / "rows.parquet")
    for name, model, takes in estimators():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        joblib.dump(model, folder / f"{name}.joblib")
        parameters = {k: v for k, v in model.get_params(deep=False).items() if k != "estimator"}
        expected = {"takes": takes, "parameters": parameters}
        if takes:
            expected |= outputs(model, rows if takes == "frame" else numbers(rows))
        (folder / f"{name}.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
