import pytest

from fbetacut.runtime.run_form import in_form_words
from fbetacut.schemas.settings.flow_table import FLOWS
from fbetacut.schemas.settings.form import field_groups


@pytest.mark.parametrize("flow", FLOWS)
def test_a_form_has_every_setting_a_few_first_and_each_group_in_one_place(flow):
    groups = field_groups(flow)
    assert groups.keys() == FLOWS[flow].settings.model_fields.keys()
    order = [*groups.values()]
    assert order == sorted(order, key=order.index)
    assert None not in order[6:]
    assert order[-1] == "Set in the job file"


@pytest.mark.parametrize(
    ("text", "in_the_form"),
    [
        ("Name the class with --positive.", "Name the class with the field positive."),
        ("Else pass --test. --force runs.", "Else set the field test. The field force runs."),
        ("Check --model.", "Check the job file's model."),
        ("Pass --positives-only.", "Set the field positives_only of audit."),
        (
            "Go on. `fbetacut promote 3 --model shop` (in Prefect: promote/shop)",
            "Go on. Start the deployment promote/shop with version = 3.",
        ),
        (
            "Go on. `fbetacut score FILE --out scored.csv --model shop` (in Prefect: score/shop)",
            "Go on. Start the deployment score/shop.",
        ),
        (
            "Go on. `fbetacut train --config JOB.yaml` (in Prefect: train/shop)",
            "Go on. Start the deployment train/shop.",
        ),
        ("Look at `fbetacut status --model shop`.", "Look at the model shop in MLflow."),
        ("Run `fbetacut up` again.", "Run `fbetacut up` again."),
    ],
)
def test_remedies_name_fields_and_deployments(text, in_the_form):
    assert in_form_words(text, "train", "shop") == in_the_form
