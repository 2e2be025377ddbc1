"""Register a run's model, and let it go live only if it should."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from prefect.runtime import flow_run

from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.labels import Classes, same_class
from fbetacut.core.features.spelling import match_names
from fbetacut.core.features.table import Table
from fbetacut.core.gate import verdict
from fbetacut.core.gate.contest import Candidate, Champion
from fbetacut.core.gate.verdict import Verdict
from fbetacut.core.screening.leaks import find_leaks
from fbetacut.errors import InputError
from fbetacut.partitions.source import Source
from fbetacut.registry import promotion
from fbetacut.registry.history import HistoryStore
from fbetacut.registry.origin import Origin
from fbetacut.registry.promotion import Promotion
from fbetacut.registry.runs import Run
from fbetacut.registry.version_data import load_champion
from fbetacut.registry.versions import Registry, Version
from fbetacut.runtime.step import io_step, run_time, say, step
from fbetacut.runtime.tracking import tag_inputs
from fbetacut.schemas.settings.flows import TrainSettings, VersionSettings
from fbetacut.schemas.tables.training import TrainingData
from fbetacut.tasks.fit import fit_recipe, solve_again
from fbetacut.tasks.outcomes import Trained
from fbetacut.tasks.pool import score_pool


def check_same_task(
    contract: FeatureContract,
    roles: Mapping[str, str],
    classes: Classes,
    data: TrainingData,
    settings: TrainSettings,
) -> None:
    """The first three are the champion's. Its messages continue "Not comparable: ..."."""
    same_target = match_names([roles["target"]], [settings.target])
    if not (same_target and same_class(classes.positive, data.classes.positive)):
        raise InputError(
            f"it flags {roles['target']!r} = {classes.positive!r}, and this run "
            f"{settings.target!r} = {data.classes.positive!r}."
        )
    for sample in filter(None, (data.sample, data.test)):
        try:
            contract.encode(sample.features.frame)
        except InputError as error:
            raise InputError(f"it cannot score these rows. {error}") from None


@io_step
def identify(
    run: Run,
    tables: Mapping[str, Table | Source],
    settings: VersionSettings,
    parent: Version | None = None,
) -> Origin:
    fingerprints = tag_inputs(run, tables)
    tags = None if parent is None else parent.tags
    return Origin.of(flow_run.flow_name, run.id, settings, run_time(settings), fingerprints, tags)


@io_step
def find_unchanged(origin: Origin) -> Promotion | None:
    """A version that still lacks its report needs this run's work, and is found again later."""
    found = promotion.find_unchanged(HistoryStore(Registry(origin.model)), origin)
    return None if found and found.version.run().lacks_report() else found


@io_step
def check_registry(model: str) -> None:
    """Before the fit, try the rights that the steps after it need."""
    (registry := Registry(model)).check_writable()
    with suppress(InputError):  # no champion yet; the gate speaks of one that cannot be read
        registry.resolve().load()
    registry.client.get_experiment_by_name(f"{model} audits")  # a search would pass over it


@step
def pass_gate(run: Run, origin: Origin, trained: Trained) -> Promotion:
    settings, cut = trained.settings, trained.cut
    refit = partial(fit_recipe, settings=settings)
    leaks = trained.data.screened.leaks
    candidate = Candidate(trained.fitted, trained.evaluation, cut.beta, refit, cut.limits, leaks)

    def judge(version: Version | None) -> Verdict:
        if version is None or leaks:
            return verdict.judge(candidate, None, settings.gate)
        say(f"Comparing with the champion, version {version.number}")
        try:
            champion = _as_rival(version, trained)
        except InputError as error:
            return verdict.incomparable(str(error))
        return _if_older(origin, version) or verdict.judge(candidate, champion, settings.gate)

    return promotion.submit(Registry(origin.model), run, origin, judge)


@step
def replace_threshold(run: Run, origin: Origin) -> Promotion:
    """The one way past the gate: η̂ is the champion's, and no label can vouch for the new θ̂."""

    def judge(version: Version | None) -> Verdict:
        if version is None or version.tags.get("trained_in") != origin.trained_in:
            return Verdict("older", False, "Another model went live while this run was working.")
        reason = f"It is version {version.number} with a new threshold, on a pool that passed."
        return _if_older(origin, version) or Verdict("new_threshold", True, reason)

    return promotion.submit(Registry(origin.model), run, origin, judge)


def _if_older(origin: Origin, champion: Version) -> Verdict | None:
    if date := origin.is_older_than(champion.tags):
        return Verdict("older", False, f"Its data is of {origin.date}, the champion's of {date}.")
    return None


def _as_rival(version: Version, trained: Trained) -> Champion:
    model, data, settings = version.load(), trained.data, trained.settings
    eta, threshold = model.rule.eta, None
    check_same_task(eta.contract, model.roles, model.classes, data, settings)
    if data.test is not None and data.pool.source.rows >= len(data.sample):
        with suppress(InputError):  # a column that the candidate dropped may have left the pool
            scores = score_pool.fn(eta, data.pool, settings)
            threshold = solve_again.fn(eta, scores, trained.cut.beta, trained.cut.limits).threshold
    # Its own scores would beat any honest model's.
    read = data.sample.under(eta.contract)
    dropped = eta.contract.inputs.keys() - data.sample.features.contract.inputs.keys()
    found = find_leaks(read, None, eta.contract.inputs.keys() - dropped)
    leaks = [leak.column for leak in found]  # that it was dropped is the proof
    return replace(load_champion(version, model), threshold=threshold, leaks=leaks)
