"""Register a run's model, and let it go live only if it should."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from prefect.runtime import flow_run

from fbetacut.core import procedure
from fbetacut.core.features.labels import same_class
from fbetacut.core.features.spelling import match_names
from fbetacut.core.figures import Figures
from fbetacut.core.gate import verdict
from fbetacut.core.gate.contest import Champion
from fbetacut.core.gate.verdict import Verdict
from fbetacut.core.probability.eta import Eta
from fbetacut.core.result import Result
from fbetacut.core.screening.leaks import find_leaks
from fbetacut.core.threshold.cut import Cut, solve_cut
from fbetacut.errors import InputError
from fbetacut.registry import promotion
from fbetacut.registry.history import HistoryStore
from fbetacut.registry.origin import Origin
from fbetacut.registry.promotion import Promotion
from fbetacut.registry.run_figures import read_figures
from fbetacut.registry.runs import Run
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.version_data import load_champion
from fbetacut.registry.versions import Registry, Version
from fbetacut.runtime.step import io_step, run_time, say, step
from fbetacut.runtime.tracking import Input, tag_inputs
from fbetacut.schemas.settings.flows import TrainSettings, VersionSettings
from fbetacut.schemas.tables.training import TrainingData
from fbetacut.tasks.data import ValidData
from fbetacut.tasks.live_rule import live_rule
from fbetacut.tasks.pool import StoredPool, score_pool


@io_step
def identify(
    run: Run,
    tables: Mapping[str, Input],
    settings: VersionSettings,
    parent: Version | None = None,
) -> Origin:
    fingerprints = tag_inputs(run, tables)
    tags = None if parent is None else parent.tags
    return Origin.of(flow_run.flow_name, run.id, settings, run_time(settings), fingerprints, tags)


@io_step
def find_unchanged(origin: Origin) -> tuple[Promotion, Figures] | None:
    """A version that lacks its report or figures needs this run's work, and is found again."""
    found = promotion.find_unchanged(HistoryStore(Registry(origin.model)), origin)
    if found is None or (earlier := found.version.run()).lacks_report():
        return None
    return (found, figures) if (figures := read_figures(earlier)) else None


@io_step
def check_registry(model: str) -> None:
    """Before the fit, try the rights that the steps after it need."""
    (registry := Registry(model)).check_writable()
    with suppress(InputError):  # no champion yet; the gate speaks of one that cannot be read
        registry.resolve().load()
    registry.client.get_experiment_by_name(f"{model} audits")  # a search would pass over it


@step
def pass_gate(
    run: Run, origin: Origin, result: Result, data: ValidData, settings: TrainSettings
) -> Promotion:
    refit = procedure.fitter(settings)
    candidate = result.as_candidate(refit)

    def judge(version: Version | None) -> Verdict:
        if version is None or candidate.leaks:
            return verdict.judge(candidate, None, settings.gate)
        say(f"Comparing with the champion, version {version.number}")
        try:
            champion = _load_rival(version, result, data, settings)
        except InputError as error:
            return verdict.incomparable(str(error))
        return _if_older(origin, version) or verdict.judge(candidate, champion, settings.gate)

    return _submit(run, origin, result, judge, data.pool, settings)


@step
def replace_threshold(
    run: Run, origin: Origin, result: Result, pool: StoredPool, settings: VersionSettings
) -> Promotion:
    """The one way past the gate: η̂ is the champion's, and no label can vouch for the new θ̂."""

    def judge(version: Version | None) -> Verdict:
        if version is None or version.tags.get("trained_in") != origin.trained_in:
            return Verdict("older", False, "Another model went live while this run was working.")
        reason = f"It is version {version.number} with a new threshold, on a pool that passed."
        return _if_older(origin, version) or Verdict("new_threshold", True, reason)

    return _submit(run, origin, result, judge, pool, settings)


def _submit(
    run: Run,
    origin: Origin,
    result: Result,
    judge: promotion.Judge,
    pool: StoredPool,
    settings: VersionSettings,
) -> Promotion:
    registry, figures = Registry(origin.model), result.figures
    describe = partial(live_rule, pool=pool, settings=settings)
    return promotion.submit(registry, run, origin, figures.metrics(), judge, describe, figures)


def _if_older(origin: Origin, champion: Version) -> Verdict | None:
    if date := origin.is_older_than(champion.tags):
        return Verdict("older", False, f"Its data is of {origin.date}, the champion's of {date}.")
    return None


def _load_rival(
    version: Version, result: Result, data: ValidData, settings: TrainSettings
) -> Champion:
    model = version.load()
    eta = model.rule.eta
    _check_same_task(model, data, settings)
    # Its own scores would beat any honest model's.
    read = data.sample.under(eta.contract)
    dropped = eta.contract.inputs.keys() - data.sample.features.contract.inputs.keys()
    found = find_leaks(read, None, eta.contract.inputs.keys() - dropped)
    leaks = [leak.column for leak in found]  # that it was dropped is the proof
    rival = replace(load_champion(version, model), leaks=leaks)
    if cut := _solve_on_pool(eta, result, data, settings):
        return replace(rival, threshold=cut.threshold, gain_floor=cut.gain_floor)
    return rival


def _solve_on_pool(
    eta: Eta, result: Result, data: ValidData, settings: TrainSettings
) -> Cut | None:
    """The champion's θ̂ on this run's pool, for a comparison on the test set."""
    if data.test is None or data.pool.source.rows < len(data.sample):
        return None
    try:
        scores = score_pool.fn(eta, data.pool, settings)
        return solve_cut(eta, scores, result.cut.beta, 0, None, result.cut.limits)
    except InputError:  # a column that it needs has left the pool
        return None


def _check_same_task(champion: SavedModel, data: TrainingData, settings: TrainSettings) -> None:
    """Its messages continue "Not comparable: ..."."""
    target, positive = champion.roles["target"], champion.classes.positive
    same_target = match_names([target], [settings.target])
    if not (same_target and same_class(positive, data.classes.positive)):
        raise InputError(
            f"it flags {target!r} = {positive!r}, and this run "
            f"{settings.target!r} = {data.classes.positive!r}."
        )
    for sample in filter(None, (data.sample, data.test)):
        try:
            champion.rule.eta.contract.encode(sample.features.frame)
        except InputError as error:
            raise InputError(f"it cannot score these rows. {error}") from None
