import datetime as dt
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from uuid import uuid4

import pytest

from fbetacut.core.gate.verdict import Verdict
from fbetacut.errors import InputError, ServiceError
from fbetacut.registry import lock, promotion
from fbetacut.registry import runs as runs_module
from fbetacut.registry import versions as registry_module
from fbetacut.registry.history import HistoryStore, open_history
from fbetacut.registry.origin import Origin
from fbetacut.registry.request import Request
from fbetacut.registry.runs import Run
from fbetacut.registry.versions import Registry, Version
from fbetacut.runtime.dead_runs import close_dead_runs
from fbetacut.schemas.results.history import History
from fbetacut.schemas.settings.flows import ModelSettings
from tests.commands import dead_process

TODAY = dt.date(2026, 1, 1)


@pytest.fixture
def registry(model, monkeypatch):
    """A real registry, of versions that have no model to load."""
    monkeypatch.setattr(Version, "load", lambda version: None)
    (registry := Registry(model)).create()
    return registry


def submit(registry, passed=True, digest=None, judge=None, forced=False):
    run = Run.start(registry.model, "train", {}, {})
    origin = Origin("train", registry.model, digest or uuid4().hex, TODAY, TODAY, run.id, forced)
    verdict = Verdict("better" if passed else "worse", passed, "As the test says.")
    return promotion.submit(registry, run, origin, {}, judge or (lambda _: verdict))


def states(registry):
    return [version.state for version in promotion.status(registry).versions]


def test_mlflows_names_and_tags_tell_todays_state(registry):
    def shown():
        runs = [registry.client.get_run(version.run_id) for version in registry.versions()]
        tags = [(each.tags["state"], each.tags["reason"]) for each in registry.versions()]
        assert tags == [(run.data.tags["state"], run.data.tags["reason"]) for run in runs]
        return [run.info.run_name.removeprefix(f"v{n} train F1 ") for n, run in enumerate(runs, 1)]

    submit(registry), submit(registry), submit(registry, passed=False)
    assert shown() == ["retired", "live", "refused"]
    promotion.rollback(registry, "Too many alerts")
    submit(registry)
    assert shown() == ["live, pinned", "rolled back", "refused", "held"]
    assert registry.read().tags["live"] == "version 1"
    assert registry.read().tags["pinned"].endswith("UTC: Too many alerts")
    promotion.unpin(registry)
    assert (shown()[0], registry.read().tags["pinned"]) == ("live", "no")
    registry.version(1).run().rename("train baseline")
    registry.client.delete_run(registry.version(2).run_id)
    promotion.promote(registry, 4)
    assert shown() == ["train baseline", "rolled back", "refused", "live"]
    assert registry.version(1).tags["reason"].startswith("Was live until")


def test_an_unpin_that_has_waited_lifts_no_later_pin(registry):
    submit(registry), submit(registry)
    now = dt.datetime.now(dt.UTC)
    promotion.rollback(registry)
    with pytest.raises(InputError, match="the champion has changed since"):
        promotion.unpin(registry, None, Request(now, now))
    assert promotion.status(registry).pinned


def test_a_rollback_skips_refused_versions_and_any_past_moment_has_one_champion(registry):
    moments = [dt.datetime.now(dt.UTC)]
    for step in (submit, submit, lambda r: submit(r, passed=False), promotion.rollback):
        step(registry)
        moments.append(dt.datetime.now(dt.UTC))
    assert states(registry) == ["champion", "rolled back", "refused"]
    changes = promotion.status(registry).history
    pasts = [History(tuple(c for c in changes if c.time <= moment)) for moment in moments]
    assert [past.champion for past in pasts] == [None, 1, 2, 2, 1]
    with pytest.raises(InputError, match="no earlier champion"):
        promotion.rollback(registry)


@pytest.mark.parametrize("release", [promotion.unpin, lambda r: promotion.promote(r, 2)])
def test_a_rollback_holds_until_a_person_releases_it(registry, release):
    submit(registry), submit(registry), promotion.rollback(registry, "Too many alerts")
    held = submit(registry, digest="tonight")
    assert (held.promoted, registry.champion_number()) == (False, 1)
    assert f"fbetacut promote 3 --model {registry.model}" in held.reason
    assert submit(registry, digest="tonight").verdict is None
    assert not release(registry).pinned
    assert submit(registry, digest="tonight").promoted
    assert "Too many alerts" in [change.reason for change in promotion.status(registry).history]


def test_a_rollback_that_names_its_version_can_be_repeated(registry):
    submit(registry), submit(registry), submit(registry)
    with pytest.raises(InputError, match="Version 2 is not the champion"):
        promotion.rollback(registry, from_version=2)
    assert [promotion.rollback(registry, from_version=3).champion for _ in range(2)] == [2, 2]
    assert states(registry) == ["retired", "champion", "rolled back"]
    promotion.promote(registry, 1)
    with pytest.raises(InputError, match="Version 3 is not the champion"):
        promotion.rollback(registry, from_version=3)


def click(hours_ago=0):
    time = dt.datetime.now(dt.UTC) - dt.timedelta(hours=hours_ago)
    return Request(time, time)


def test_a_rollback_goes_back_once_unless_the_next_names_its_version(registry):
    submit(registry), submit(registry), submit(registry)
    for request in [click(), click(), Request.now()]:
        result = promotion.rollback(registry, request=request)
        assert (result.champion, result.previous) == (2, 3)
    for later in (click(), Request.now(), None):
        with pytest.raises(InputError, match=r"rolled back already.*--from-version 2 "):
            promotion.rollback(registry, request=later)
    assert states(registry) == ["retired", "champion", "rolled back"]
    assert promotion.rollback(registry, from_version=2, request=click()).champion == 1


def test_a_rollback_after_an_unpin_is_a_new_one_but_a_queued_one_is_not(registry):
    submit(registry), submit(registry), submit(registry)
    queued = click()
    promotion.rollback(registry), promotion.unpin(registry)
    assert promotion.rollback(registry, request=queued).champion == 2
    assert promotion.rollback(registry, request=click()).champion == 1


@pytest.mark.parametrize("act", [promotion.rollback, partial(promotion.promote, number=1)])
@pytest.mark.parametrize("meanwhile", [submit, lambda registry: registry.set_champion(3)])
def test_a_queued_change_leaves_a_champion_that_its_person_never_saw(registry, act, meanwhile):
    submit(registry), submit(registry), submit(registry, passed=False)
    queued = click()
    meanwhile(registry)
    champion = registry.champion_number()
    with pytest.raises(InputError, match=f"has changed since, to version {champion}"):
        act(registry, request=queued)
    assert (registry.champion_number(), promotion.status(registry).pinned) == (champion, False)


@pytest.mark.parametrize("act", [promotion.rollback, partial(promotion.promote, number=1)])
def test_a_change_that_waited_for_days_is_refused(registry, act):
    submit(registry), submit(registry)
    with pytest.raises(InputError, match="waited over an hour"):
        act(registry, request=Request(dt.datetime.now(dt.UTC), click(hours_ago=48).due))
    queued = click()
    submit(registry, passed=False)  # which changes no champion
    assert act(registry, request=queued).champion == 1


def test_two_clicks_promote_once_and_the_second_undoes_no_rollback(registry):
    submit(registry), submit(registry, passed=False)
    first, second, third = click(), click(), click()
    assert [promotion.promote(registry, 2, None, r).champion for r in (first, second)] == [2, 2]
    assert [c.action for c in promotion.status(registry).history].count("promote") == 2
    promotion.rollback(registry)
    with pytest.raises(InputError, match="has changed since"):
        promotion.promote(registry, 2, request=third)


def test_runs_are_read_past_a_page(model, monkeypatch):
    monkeypatch.setattr(runs_module, "PAGE_SIZE", 2)
    for number in range(5):
        Run.start(model, "any", {}, {"model": model, "flow": "any", "number": str(number)})
    found = Run.tags_of(model, "tags.flow = 'any'")
    assert sorted(tags["number"] for tags in found) == [*"01234"]


@pytest.mark.parametrize("experiment", ["{}", "{} scoring", "{}-study"])
def test_a_dead_processs_run_is_closed_in_any_experiment_of_the_model(model, experiment):
    tags = {"model": model, "flow": "any", "process": dead_process()}
    run = Run.start(experiment.format(model), "any", {}, tags)
    close_dead_runs(ModelSettings(model=model))
    assert run.client.get_run(run.id).info.status == "KILLED"


def test_the_same_run_twice_is_one_version_unless_forced(registry):
    first, second = (submit(registry, digest="same") for _ in range(2))
    assert (first.promoted, second.promoted, second.refused) == (True, False, False)
    assert second.version.number == 1
    assert submit(registry, digest="same", forced=True).version.number == 2


def test_a_candidate_is_judged_again_if_the_champion_changed_meanwhile(registry):
    met = []

    def judge(champion):
        met.append(champion and champion.number)
        if champion is None:
            submit(registry)
        return Verdict("worse" if champion else "first", champion is None, "")

    assert not submit(registry, judge=judge).promoted
    assert (met, registry.champion_number()) == ([None, 1], 1)


@pytest.mark.parametrize(("writes", "champion"), [(0, 1), (1, 1), (2, 2)])
def test_a_promotion_cut_off_at_any_write_leaves_a_true_history(registry, writes, champion):
    class Dying(Registry):
        def tag(self, *arguments):
            spend(), super().tag(*arguments)

        def set_champion(self, number):
            spend(), super().set_champion(number)

    made = count()

    def spend():
        if next(made) >= writes:
            raise KeyboardInterrupt

    submit(registry)
    with pytest.raises(KeyboardInterrupt):
        submit(Dying(registry.model), digest="tonight")
    assert registry.champion_number() == promotion.status(registry).champion == champion
    assert states(registry)[1] == ("champion" if champion == 2 else "interrupted")
    submit(registry, digest="tonight")
    assert registry.champion().tags["digest"] == "tonight"
    assert all(change.done for change in promotion.status(registry).history)


def test_an_alias_moved_in_mlflow_enters_the_history(registry):
    submit(registry), submit(registry, passed=False)
    registry.set_champion(2)
    assert promotion.rollback(registry).champion == 1
    actions = [change.action for change in promotion.status(registry).history]
    assert actions == ["promote", "refuse", "find", "rollback"]


def test_versions_are_read_past_a_page(registry, monkeypatch):
    monkeypatch.setattr(registry_module, "PAGE_SIZE", 2)
    for _ in range(5):
        submit(registry)
    assert [*HistoryStore(registry).versions] == [1, 2, 3, 4, 5]


def test_the_lock_admits_one_at_a_time(registry):
    inside, most = [], []

    def enter(_):
        with lock.registry_lock(registry):
            inside.append(1), time.sleep(0.03), most.append(len(inside)), inside.pop()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(enter, range(8)))
    assert most == [1] * 8
    assert lock.claims(registry) == {}


def test_a_dead_processs_lock_is_broken_at_once(registry, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 1e9)
    registry.client.set_registered_model_tag(registry.model, "lock.dead", dead_process())
    assert submit(registry).promoted


def test_a_holder_that_stalls_past_its_lease_loses_its_turn_and_writes_nothing(
    registry, monkeypatch
):
    submit(registry), submit(registry)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.2)
    with open_history(registry) as stalled:
        promotion.rollback(registry)
        with pytest.raises(ServiceError, match="lost its turn"):
            stalled.move("promote", 2, "", 2, pinned=False)
    assert registry.champion_number() == 1


def test_a_pickled_model_is_refused_without_being_loaded(model, tmp_path):
    class Tripwire:
        def __reduce__(self):
            return Path.touch, (tmp_path / "loaded",)

    run, registry = Run.start(model, "foreign", {}, {}), Registry(model)
    manifest = "flavors: {python_function: {loader_module: mlflow.sklearn, model_path: model.pkl}}"
    run.log_files({"model/MLmodel": manifest, "model/model.pkl": pickle.dumps(Tripwire())})
    with pytest.raises(InputError, match="has no fbetacut model"):
        promotion.promote(registry, registry.register(run, {}).number)
    assert not (tmp_path / "loaded").exists()


def test_a_rollback_holds_after_the_bad_version_is_deleted(registry):
    submit(registry), submit(registry, digest="bad"), promotion.rollback(registry)
    assert [change.action for change in promotion.status(registry).history].count("rollback") == 1
    registry.client.delete_model_version(registry.model, "2")
    assert not submit(registry, digest="bad").promoted
    status = promotion.status(registry)
    assert (status.champion, status.pinned, states(registry)) == (1, True, ["champion", "held"])


def test_status_does_not_take_a_change_under_way_for_one_that_was_cut_off(registry, monkeypatch):
    submit(registry), submit(registry)
    set_champion, seen = Registry.set_champion, []
    with ThreadPoolExecutor(1) as reader:

        def slowly(self, number):
            seen.append(reader.submit(promotion.status, registry))
            time.sleep(0.3)
            set_champion(self, number)

        monkeypatch.setattr(Registry, "set_champion", slowly)
        promotion.rollback(registry)
    assert {change.action for change in seen[0].result().history} <= {"promote", "rollback"}


@pytest.mark.parametrize("run_id", [None, uuid4().hex], ids=["none", "collected"])
def test_a_version_without_its_run_is_refused_in_words(model, tmp_path, run_id):
    (registry := Registry(model)).create()
    registry.client.create_model_version(model, str(tmp_path), run_id)
    with pytest.raises(InputError, match="no run for version 1"):
        promotion.promote(registry, 1)


def test_a_lifted_pin_does_not_return_when_the_version_that_lifted_it_is_deleted(registry):
    submit(registry), submit(registry), promotion.rollback(registry), promotion.promote(registry, 2)
    registry.set_champion(1)
    registry.client.delete_model_version(registry.model, "2")
    assert submit(registry).promoted


def test_a_lifted_pin_does_not_return_when_the_pinned_version_is_deleted(registry):
    submit(registry), submit(registry), submit(registry)
    promotion.rollback(registry), submit(registry), promotion.unpin(registry)
    registry.set_champion(1)
    registry.client.delete_model_version(registry.model, "2")
    assert not promotion.status(registry).pinned
