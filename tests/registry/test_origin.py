import datetime as dt

from fbetacut.registry.origin import Origin
from fbetacut.schemas.settings.flows import TrainSettings

# The 26th in Tokyo.
EVENING = dt.datetime(2026, 12, 25, 20, tzinfo=dt.UTC)


def origin(flow="train", due=EVENING, parent=None, **given):
    settings = TrainSettings(labeled="l.csv", target="y", **given)
    return Origin.of(flow, "run", settings, settings.run_time(due), {}, parent)


def test_a_run_is_not_older_for_being_in_another_time_zone():
    tokyo = origin(timezone="Asia/Tokyo").tags()
    rethresholded = origin("rethreshold", parent=tokyo)
    assert rethresholded.is_older_than(tokyo) is None
    for champion in (tokyo, rethresholded.tags()):
        assert origin().is_older_than(champion) is None
        assert origin(due=EVENING - dt.timedelta(1)).is_older_than(champion) == "2026-12-26"
        assert origin(date="2026-12-25").is_older_than(champion) == "2026-12-26"
    assert origin(timezone="Asia/Tokyo").is_older_than(origin(date="2026-12-26").tags()) is None
