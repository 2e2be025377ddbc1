"""The fault suite runs seldom, so a function that it names must not move unnoticed."""

import inspect

import pytest

from tests.faults.pauses import Pause


@pytest.mark.parametrize("pause", Pause, ids=lambda pause: pause.name)
def test_each_pause_names_a_function(pause):
    owner, name = pause.locate()
    assert inspect.isfunction(vars(owner)[name])
