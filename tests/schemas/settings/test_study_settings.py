import pytest

from fbetacut.core.base.section import parse_settings
from fbetacut.core.settings import LocalPolynomial
from fbetacut.errors import InputError
from fbetacut.schemas.settings.study import StudySettings


def test_the_default_cells_cover_the_theorem():
    cells = StudySettings().parsed_cells
    fixed = [cell for cell in cells if cell.shape in ("crossing", "touching")]
    assert len(fixed) >= 6
    assert any(cell.dimension == 2 and cell.margin > 1 for cell in fixed)
    assert {cell.shape for cell in cells} == {"crossing", "touching", "bumps", "gap"}


def test_lists_may_be_text_and_repeats_count_once():
    given = {"cells": ["1,1,1", "1.0, 1, 1", "∞,1,1"], "sizes": "900, 100,900", "skip": "pool"}
    settings = parse_settings(StudySettings, given)
    assert (len(settings.parsed_cells), settings.sizes, settings.skip) == (2, [100, 900], ["pool"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"cells": "2,1,1"}, "α = 2, s = 1, d = 1: no such distribution exists"),
        ({"cells": ["1,1"]}, "write margin,smoothness,dimension"),
        ({"cells": ["1,1,9"]}, "Keep d to 4"),
        ({"sizes": "512,512"}, "two different sizes"),
        ({"pool_question": {"sizes": [2**22]}}, "the largest pool has 419,430,400 rows"),
    ],
)
def test_bad_study_settings_say_why(given, message):
    with pytest.raises(InputError, match=message):
        parse_settings(StudySettings, given)


def test_a_bandwidth_is_a_rule_or_a_number():
    assert parse_settings(LocalPolynomial, {"bandwidth": "0.2"}).bandwidth == 0.2
    with pytest.raises(InputError, match="give cv, theory or a number above 0, not 'wide'"):
        parse_settings(LocalPolynomial, {"bandwidth": "wide"})
