"""The least that does the demo's job by hand: one LightGBM model, in Prefect, logged to MLflow."""

import sys
from pathlib import Path

import mlflow
import pandas as pd
from lightgbm import LGBMClassifier
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from sklearn.metrics import f1_score


@task(cache_policy=NO_CACHE)
def load(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(path).drop(columns="person")
    labels = table.pop("income") == ">50K"
    return table.astype(dict.fromkeys(table.select_dtypes("str"), "category")), labels


@task(cache_policy=NO_CACHE)
def fit(rows: pd.DataFrame, labels: pd.Series) -> LGBMClassifier:
    return LGBMClassifier(n_jobs=1, verbosity=-1).fit(rows, labels)


@flow
def train(folder: Path) -> None:
    model = fit(*load(folder / "labeled.csv.gz"))
    rows, labels = load(folder / "test.csv.gz")
    with mlflow.start_run():
        mlflow.log_metric("fscore", f1_score(labels, model.predict(rows)))
        mlflow.lightgbm.log_model(
            model.booster_,
            name="model",
            registered_model_name="bare",
            pip_requirements=["lightgbm"],
        )


if __name__ == "__main__":
    train(Path(sys.argv[1]))
