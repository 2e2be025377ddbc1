"""Small tables with a known source, made on the spot."""

import numpy as np
import pandas as pd
from scipy.special import expit


def customers(rows, seed=0, intercept=-2.4, first_id=0, signal=1.0):
    """Numbers with gaps, text, a code and a boolean; about 18% churn at the default intercept."""
    random = np.random.default_rng(seed)
    usage = random.normal(size=rows)
    amount = random.lognormal(3, 0.5, rows).round(2)
    plan = random.choice(["basic", "plus", "pro"], rows)
    paperless = random.random(rows) < 0.4
    effect = 1.8 * usage + 1.2 * (np.log(amount) - 3) + (plan == "basic") - 0.8 * paperless
    frame = pd.DataFrame(
        {
            "id": [f"c{first_id + row:07d}" for row in range(rows)],
            "usage": usage,
            "amount": amount,
            "visits": random.poisson(4, rows),
            "tenure": np.where(random.random(rows) < 0.1, np.nan, random.integers(1, 60, rows)),
            "plan": plan,
            "postcode": random.choice(["01234", "04567", "20095"], rows),
            "paperless": paperless,
        }
    )
    frame["churn"] = (random.random(rows) < expit(intercept + signal * effect)).astype(int)
    return frame


def features_and_labels(rows, seed=0, **options):
    frame = customers(rows, seed, **options)
    return frame.drop(columns=["id", "churn"]), frame["churn"]


def save(frame, path):
    """Write CSV or Parquet by the suffix, and give the path as the flows take it."""
    (frame.to_parquet if path.suffix == ".parquet" else frame.to_csv)(path, index=False)
    return str(path)
