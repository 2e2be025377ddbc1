"""Estimators that the release pickled still open, and new pickles name nothing that may move."""

import inspect
import json
import pickle
import pickletools
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone

from fbetacut import FScoreClassifier, LocalPolynomialClassifier
from fbetacut.errors import InputError
from tests.compatibility.make_estimators import numbers, outputs

FITTED = ("frame", "arrays", "shifted", "uncalibrated", "custom", "frozen", "local", "over-local")


def assert_as_released(model, folder, name):
    then, rows = json.loads((folder / f"{name}.json").read_text()), folder / "rows.parquet"
    # A later scikit-learn cannot clone the user's own estimator, which is an ordinary pickle.
    is_stale = name == "custom" and not sklearn.__version__.startswith("1.9.")
    cloned = model if is_stale else clone(model)
    assert then["parameters"].items() <= cloned.get_params(deep=not is_stale).items()
    if then["takes"]:
        frame = pd.read_parquet(rows)
        now = outputs(model, frame if then["takes"] == "frame" else numbers(frame))
        np.testing.assert_allclose(now["predict_proba"], then["predict_proba"], rtol=0, atol=1e-12)
        assert (now["predict"], now["attributes"]) == (then["predict"], then["attributes"])


@pytest.mark.parametrize("suffix", ["pickle", "joblib"])
@pytest.mark.parametrize("name", [*FITTED, "unfitted"])
def test_a_released_pickle_gives_what_it_gave_also_when_pickled_again(
    release_estimators, name, suffix
):
    with (release_estimators / f"{name}.{suffix}").open("rb") as file:
        model = (pickle if suffix == "pickle" else joblib).load(file)
    assert_as_released(model, release_estimators, name)

    packed = pickle.dumps(model)
    words = (word for _, word, _ in pickletools.genops(packed) if isinstance(word, str))
    assert [word for word in words if word.startswith("fbetacut.")] == []
    again = pickle.loads(packed)
    assert_as_released(again, release_estimators, name)
    assert getattr(again, "forecast_", None) == getattr(model, "forecast_", None)


def test_it_predicts_though_a_later_scikit_learn_has_another_parameter(release_estimators):
    model = joblib.load(release_estimators / "custom.joblib")
    rows = numbers(pd.read_parquet(release_estimators / "rows.parquet"))
    before = model.predict_proba(rows)
    for pipeline in (model.estimator, model.rule_.eta.scorer.estimator):
        del pipeline[-1].tol
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(rows), before)


def test_a_released_pickle_opens_in_a_process_that_has_imported_nothing(release_estimators):
    """The local classifier's comes first, since even the first module that it names has moved."""
    program = "import pickle, sys; print(*(type(pickle.load(open(f, 'rb'))) for f in sys.argv[1:]))"
    files = [release_estimators / f"{name}.pickle" for name in ("local", "frame")]
    printed = subprocess.check_output([sys.executable, "-c", program, *files], text=True)
    assert printed.strip() == f"{LocalPolynomialClassifier} {FScoreClassifier}"


def test_a_new_pickle_keeps_the_profiles_that_later_rows_are_checked_against():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"size": random.lognormal(size=200)})
    labels = random.random(200) < rows["size"] / (2 + rows["size"])
    packed = pickle.dumps(FScoreClassifier(random_state=0).fit(rows, labels))
    assert b"fbetacut.core" not in packed
    with pytest.warns(UserWarning, match="Against the training data") as raised:
        pickle.loads(packed).predict(rows * 1000)
    assert "another unit" in str(raised[0].message)


@pytest.mark.parametrize("kind", [FScoreClassifier, LocalPolynomialClassifier])
def test_a_pickle_of_a_later_format_is_refused(kind, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fbetacut.core.base.stored_format.MODEL_FORMAT", 99)
        packed = pickle.dumps(kind())
    with pytest.raises(InputError, match=r"format 99.*Upgrade fbetacut"):
        pickle.loads(packed)


@pytest.mark.parametrize("kind", [FScoreClassifier, LocalPolynomialClassifier])
def test_the_source_of_a_public_class_can_be_shown(kind):
    assert inspect.getsource(kind).startswith(f"class {kind.__name__}(")


class Tuned(FScoreClassifier):
    pass


def test_a_users_subclass_is_pickled_as_itself():
    again = pickle.loads(pickle.dumps(Tuned(beta=2)))
    assert (type(again), again.beta) == (Tuned, 2)
