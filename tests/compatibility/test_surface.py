"""What the manual has shown stays. The metrics of real runs are checked where those run."""

import pkgutil

import pytest

from tests.compatibility.surface import documented, pinned
from tests.tables import features_and_labels


def test_no_name_flag_setting_key_or_metric_has_left_the_reference():
    assert {line.split()[0] for line in pinned()} == {
        "command",
        "setting",
        "key",
        "metric",
        "python",
    }
    assert sorted(pinned() - documented()) == []


@pytest.mark.parametrize("estimator", ["FScoreClassifier", "LocalPolynomialClassifier"])
def test_a_fitted_estimator_has_its_attributes(estimator):
    """The reference takes these from a docstring, which could outlive them."""
    features, labels = features_and_labels(200)
    model = pkgutil.resolve_name(f"fbetacut:{estimator}")().fit(features[["usage"]], labels)
    attributes = {name for name in pinned(f"python fbetacut.{estimator}.") if name.endswith("_")}
    assert attributes
    assert {name for name in attributes if not hasattr(model, name)} == set()
