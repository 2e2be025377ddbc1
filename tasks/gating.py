"""Register a run's model, and let it go live only if it should."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from prefect.runtime import flow_run

from fbetacut.core.columns.table import Table
from fbetacut.core.judging import gate
from fbetacut.core.judging.contest import Candidate, Champion
from fbetacut.core.judging.gate import Policy, Verdict
from fbetacut.core.screening.leaks import find_leaks
from fbetacut.errors import InputError
from fbetacut.schemas.origin import Origin
from fbetacut.schemas.rivalry import check_same_task
from fbetacut.schemas.settings import VersionSettings
from fbetacut.stores import promotion
from fbetacut.stores.dossier import load_champion
from fbetacut.stores.ledger import Ledger
from fbetacut.stores.promotion import Decision
from fbetacut.stores.registry import Registry, Version
from fbetacut.stores.runs import Run
from fbetacut.stores.work.source import Source
from fbetacut.tasks.outcomes import Trained
from fbetacut.tasks.pool import score_pool
from fbetacut.tasks.procedure import fit_recipe, solve_again
from fbetacut.tasks.step import io_step, run_time, say, step
from fbetacut.tasks.tracking import tag_inputs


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
def find_unchanged(origin: Origin) -> Decision | None:
    """A version that still lacks its report needs this run's work, and is found again later."""
    found = promotion.find_unchanged(Ledger(Registry(origin.model)), origin)
    return None if found and found.version.run().lacks_report() else found


@io_step
def check_registry(model: str) -> None:
    """Before the fit, try the rights that the steps after it need."""
    (registry := Registry(model)).check_writable()
    with suppress(InputError):  # no champion yet; the gate speaks of one that cannot be read
        registry.resolve().load()
    registry.client.get_experiment_by_name(f"{model} audits")  # a search would pass over it


@step
def pass_gate(run: Run, origin: Origin, trained: Trained) -> Decision:
    settings, cut = trained.settings, trained.cut
    refit = partial(fit_recipe, settings=settings)
    leaks = trained.data.screened.leaks
    candidate = Candidate(trained.fitted, trained.evaluation, cut.beta, refit, cut.limits, leaks)
    policy = Policy(**settings.gate.model_dump())

    def judge(version: Version | None) -> Verdict:
        if version is None or leaks:
            return gate.judge(candidate, None, policy)
        say(f"Comparing with the champion, version {version.number}")
        try:
            champion = _as_rival(version, trained)
        except InputError as error:
            return gate.incomparable(str(error))
        return _if_older(origin, version) or gate.judge(candidate, champion, policy)

    return promotion.submit(Registry(origin.model), run, origin, judge)


@step
def replace_threshold(run: Run, origin: Origin) -> Decision:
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
    read = replace(data.sample, features=data.sample.features.under(eta.contract))
    dropped = eta.contract.inputs.keys() - data.sample.features.contract.inputs.keys()
    found = find_leaks(read, None, eta.contract.inputs.keys() - dropped)
    leaks = [leak.column for leak in found]  # that it was dropped is the proof
    return replace(load_champion(version, model), threshold=threshold, leaks=leaks)
