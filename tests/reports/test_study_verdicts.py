from fbetacut.core.theory.answers import (
    Answers,
    CutQuality,
    Decay,
    LearnerComparison,
    PoolEffect,
    StudyEstimate,
)
from fbetacut.core.theory.cell import Cell
from fbetacut.reports.study import lightgbm_verdict, pool_verdict

CELL = Cell(1, 1, 1)


def cut(excess):
    return CutQuality(StudyEstimate(excess, excess, excess), StudyEstimate(0, 0, 0))


def test_lightgbm_wins_or_loses_only_where_the_interval_says_so():
    decay = Decay([], [], None)
    ratios = [(0.5, 0.4, 0.9), (0.6, 0.3, 1.2), (1.1, 0.9, 1.3), (2, 1.5, 3), (3, 2, 4), (4, 3, 5)]
    found = [LearnerComparison(CELL, decay, decay, StudyEstimate(*ratio)) for ratio in ratios]
    said = lightgbm_verdict(Answers([], [], found))
    assert "0.50 to 4.00" in said
    assert "better in 1, worse in 3 and undecided in 2" in said


def test_the_pools_verdict_names_the_extremes_and_the_papers_own_size():
    effect = PoolEffect(CELL, 512, [0.1, 1, 10, 100], [*map(cut, (8, 6, 5, 4))], cut(4), cut(10))
    said = pool_verdict(Answers([], [effect], []))
    assert "2.00 for N = 0.1n; 1.50 for N = n; 1.00 for N = 100n; 2.50 for a cut tuned" in said
