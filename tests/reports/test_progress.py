from fbetacut.reports.progress import Progress


def lines(*steps):
    """Each step is the time, and what `advance` is told then."""
    said, times = [], iter([0, *(step[0] for step in steps)])
    progress = Progress("Scoring", said.append, lambda: next(times))
    for _, *done in steps:
        progress.advance(*done)
    return said


def test_it_gives_rows_rate_and_time_left_every_few_seconds():
    assert lines((1, 1000, 0.01), (10, 9000, 0.1), (11, 1000, 0.11)) == [
        "Scoring: 10,000 rows, 1,000 a second, 10% done, 90 s left"
    ]


def test_resumed_rows_do_not_raise_the_rate():
    assert lines((0, 90_000, 0.09, 90_000), (10, 10_000, 0.1)) == [
        "Scoring: 100,000 rows, 1,000 a second, 10% done, 15 min left"
    ]


def test_a_table_of_unknown_length_gets_no_time_left():
    assert lines((10, 500, None)) == ["Scoring: 500 rows, 50 a second"]
