from types import SimpleNamespace

import pytest

from fbetacut.errors import InputError
from fbetacut.flows.audit import audit
from fbetacut.flows.score import score
from fbetacut.registry.connection import connect
from fbetacut.runtime.run_page import state_name


@pytest.mark.parametrize(
    ("result", "name"),
    [
        ({"refused": False, "state": "champion"}, "Completed"),
        ({"refused": True, "state": "refused"}, "Refused"),
        ({"refused": True, "state": "held"}, "Held"),
        ({"alarm": True}, "Alarm"),
        ({"alarm": False}, "Completed"),
    ],
)
def test_the_state_is_named_by_the_outcome(result, name):
    assert state_name(SimpleNamespace(**result)) == name


def test_a_mistyped_model_fails_in_plain_words_and_leaves_no_experiment(prefect_server, model):
    with pytest.raises(InputError, match="has no champion"):
        audit(labels="a.csv", model=model)
    state = score(file="a.csv", out="b.csv", model=model, return_state=True)
    assert state.is_failed()
    assert state.message.startswith(f"Model {model!r} has no champion.")
    assert not connect().search_experiments(filter_string=f"name LIKE '{model}%'")
