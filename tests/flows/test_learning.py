from pathlib import Path

import pytest

from fbetacut.flows.train import train
from tests.tables import customers, save

pytestmark = pytest.mark.usefixtures("prefect_server")


def test_the_learning_settings_reach_the_model_and_its_report(model, tmp_path):
    labeled = save(customers(150), tmp_path / "labeled.csv")
    learning = {"class_rate": 0.05, "curve": True}
    result = train(labeled=labeled, target="churn", id="id", model=model, learning=learning)
    assert result.metrics["precision_flag_everyone"] == pytest.approx(0.05)
    low, gain, high = (result.metrics[f"doubling_gain{end}"] for end in ("_low", "", "_high"))
    assert low < high
    assert low <= gain <= high
    page = Path(result.report).read_text()
    assert "5.0% of the pool is positive" in page
    assert "Would more labels help?" in page
