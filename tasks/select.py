"""The steps of a selection."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from fbetacut.core.base.findings import Finding, counted, raise_on_errors
from fbetacut.core.base.hashing import Hashes, HashSet, hash_text
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.table import Table
from fbetacut.core.labeling.learning import Chooser
from fbetacut.errors import InputError
from fbetacut.io.home import Home
from fbetacut.labeling.known import (
    Known,
    choosing_version,
    find_naming,
    provisional_rule,
    request_of,
)
from fbetacut.labeling.selections import Selections
from fbetacut.labeling.sheet import Sheet
from fbetacut.labeling.shortlist import IdWork, ShortlistWork, Taken, merged
from fbetacut.labeling.to_measure import decisions_on, draw_sample, in_order_of
from fbetacut.labeling.unmatched import unmatched_verdicts
from fbetacut.partitions.by_id import IdSearch
from fbetacut.partitions.pieces import read_pieces
from fbetacut.partitions.shared_model import SharedModel
from fbetacut.partitions.source import Source
from fbetacut.registry.runs import Run
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.version_data import VersionData
from fbetacut.registry.versions import Version
from fbetacut.reports.selection import selection_summary
from fbetacut.runtime.run_page import show_summary
from fbetacut.runtime.step import io_step, run_time, say, say_findings, step
from fbetacut.runtime.workers import Workers
from fbetacut.schemas.results.commands import SelectResult
from fbetacut.schemas.settings.labels import SelectSettings
from fbetacut.schemas.tables.record import as_ids
from fbetacut.schemas.tables.selection import Chosen, Selection
from fbetacut.tasks.destination import job_paths

_NO_CONTRACT = FeatureContract(())


@dataclass(frozen=True)
class Start:
    """What there is before any row is read."""

    settings: SelectSettings
    sheet: Sheet
    earlier: list[Chosen]
    version: Version | None
    model: SavedModel | None

    @property
    def contract(self) -> FeatureContract:
        if self.model is None:
            return _NO_CONTRACT
        read = self.settings.read
        return self.model.rule.eta.contract.stated(read.notations, read.missing)


@dataclass(frozen=True)
class Plan:
    """`repeated` is an earlier run's selection, if this one only asks for it again."""

    selection: Selection
    known: Known
    repeated: Chosen | None


@dataclass(frozen=True)
class Choice:
    """`chances` are those of all decisions that a sample to measure speaks of."""

    chosen: Chosen
    findings: list[Finding]
    chances: pd.Series | None = None


@contextmanager
def one_at_a_time(model: str) -> Iterator[None]:
    """Two runs at once would offer the same rows."""
    with Home.find().create().lock(f"select-{model}"):
        yield


@io_step
def prepare(settings: SelectSettings) -> Start:
    sheet, selections = Sheet(settings, run_time(settings).date()), Selections.of(settings)
    sheet.check(job_paths(), earlier := selections.read())
    selections.record.check_writable()
    if (version := choosing_version(settings)) is None:
        return Start(settings, sheet, earlier, None, None)
    say(f"Using {version}")
    return Start(settings, sheet, earlier, version, version.load())


@io_step
def plan_round(run: Run, start: Start, source: Source) -> Plan:
    settings, earlier, today = start.settings, start.earlier, start.sheet.date
    naming = find_naming(settings, start.model, earlier, _head(source))
    say_findings((known := Known.read(settings, naming, earlier, today)).findings)
    version = start.version.number if start.version else None
    selection = Selection(
        round=earlier[-1].selection.round + 1 if earlier else 1,
        request=request_of(settings, start.sheet.out, source.fingerprint, version, naming),
        purpose=settings.purpose,
        date=today,
        run_id=run.id,
        source=source.name,
        out=start.sheet.out,
        naming=naming,
        version=version,
    )
    same = [each for each in earlier if each.selection.request == selection.request]
    is_open = same and not known.reviewed.holds(hash_text(same[-1].draws["id"])).any()
    return Plan(selection, known, same[-1] if is_open else None)


@step
def choose_to_learn(start: Start, plan: Plan, source: Source, workers: Workers) -> Choice:
    settings, known, contract = start.settings, plan.known, start.contract
    rule, search, findings = start.model and start.model.rule, IdSearch(source, workers.map), []
    if rule is None and (len(known.reviewed) or known.labeled is not None):
        rule, why = provisional_rule(
            settings, known.naming, _head(source), start.sheet.date, search.find
        )
        contract = rule.eta.contract if rule else contract
        how = "by a first fit to the labels" if rule else f"at random, for want of a model. {why}"
        findings.append(Finding("note" if rule else "warning", f"The rows are chosen {how}"))

    seeds = (settings.seed, plan.selection.round)
    chooser = Chooser(
        settings.count, rule.threshold if rule else None, seeds, rule.beta if rule else 1
    )
    taken = _taken(start, known, contract, search)
    findings += _unused_labels(start, taken, source) + _unmatched(start, known, search)
    work = ShortlistWork(
        chooser, taken, SharedModel.of(rule.eta, workers.workspace) if rule else None
    )
    tally = workers.run(work, source, contract, "Choosing", max_rejected=1)
    raise_on_errors(findings := findings + tally.findings)
    if tally.rejected:
        first = f" {tally.faults[0].message}" if tally.faults else ""
        message = f"Passed over, as unreadable or without an id: {counted(tally.rejected, 'row')}."
        is_all = tally.rejected >= tally.rows
        raise_on_errors(
            findings := [
                *findings,
                Finding("error" if is_all else "warning", message + first, source.name),
            ]
        )
    ranks, rows = merged(tally, chooser, workers.workspace)
    findings += _too_few(len(ranks), settings.count, source)
    positions, chances = chooser.choose(ranks)
    draws = {"chance": chances, "score": ranks["score"].to_numpy()[positions], "day": np.nan}
    return Choice(_chosen(plan.selection, rows.iloc[positions], draws), findings)


@step
def choose_to_measure(start: Start, plan: Plan, source: Source, workers: Workers) -> Choice:
    assert start.version is not None
    assert start.model is not None
    settings, naming = start.settings, plan.known.naming
    if naming.makes_ids:
        raise InputError(
            "Only decisions that have an id are recorded, and can be measured. Give the table an "
            "id column, and name it with --id when you score and when you select."
        )
    taken = plan.known.taken(start.earlier, [], HashSet.of(), _NO_CONTRACT, settings.read.missing)
    tally = workers.run(IdWork(taken), source, _NO_CONTRACT, "Reading the ids")
    raise_on_errors(findings := tally.findings)
    ids = partial(read_pieces, tally.pieces["ids"], workers.workspace)
    labeled = HashSet.of(taken.ids.hashes, *(each["key"][each["has_label"]] for each in ids()))
    keys, record = HashSet.of(*(each["key"] for each in ids())), Selections.of(settings).record
    decisions = decisions_on(keys, start.version, record, source.name)

    def fetch(keys: Hashes) -> tuple[pd.DataFrame, Hashes]:
        _too_few(len(keys), 1, source)
        found = IdSearch(source, workers.map).find(naming, HashSet.of(keys))
        return in_order_of(keys, found, naming, start.contract, settings.read)

    seeds, beta = (settings.seed, plan.selection.round), start.model.rule.beta
    rows, draws, chances = draw_sample(
        decisions, labeled, start.earlier, settings.count, beta, seeds, fetch
    )
    findings += _too_few(len(rows), settings.count, source)
    findings += _unmatched(start, plan.known, IdSearch(source, workers.map))
    return Choice(_chosen(plan.selection, rows, dict(draws)), findings, chances)


@io_step
def keep_selection(start: Start, choice: Choice) -> None:
    """Before the sheet is written, so that no row leaves without its entry."""
    say_findings(choice.findings)
    start.sheet.try_out(choice.chosen)
    Selections.of(start.settings).add(choice.chosen, choice.chances)


@io_step
def write_sheet(start: Start, chosen: Chosen) -> list[Finding]:
    say_findings(findings := start.sheet.write(chosen, [*start.earlier, chosen]))
    return findings


@io_step
def report_selection(
    run: Run, start: Start, plan: Plan, choice: Choice, remarks: list[Finding]
) -> SelectResult:
    selection = choice.chosen.selection
    result = SelectResult(
        model=start.settings.model,
        selected=len(choice.chosen.rows),
        out=selection.out,
        version=selection.version,
        purpose=selection.purpose,
        round=selection.round,
        repeated=plan.repeated is not None,
        id=selection.naming.id,
        target=selection.naming.target,
        warnings=[str(each) for each in (*plan.known.findings, *choice.findings, *remarks)],
        run_id=run.id,
    )
    run.rename(f"round {result.round} to {result.purpose}" + " again" * result.repeated)
    run.log_metrics(result.model_dump(include={"selected", "round", "version"}, exclude_none=True))
    show_summary(selection_summary(result))
    return result


def _head(source: Source) -> Table:
    return next(source.partitions[0].chunks())


def _taken(start: Start, known: Known, contract: FeatureContract, search: IdSearch) -> Taken:
    """The table is searched only for verdicts on rows whose features no selection has kept."""
    trained_on = HashSet.of()
    if start.version is not None:
        with suppress(InputError):  # choosing needs the model alone
            rows = VersionData.of(start.version).training_rows
            trained_on = HashSet.of(rows.keys, rows.owners)
    others = search.find(known.naming, known.elsewhere) if len(known.elsewhere) else []
    return known.taken(start.earlier, others, trained_on, contract, start.settings.read.missing)


def _unmatched(start: Start, known: Known, search: IdSearch) -> list[Finding]:
    in_tables, record = (
        partial(known.keys_among, find=search.find),
        Selections.of(start.settings).record,
    )
    return unmatched_verdicts(known.verdicts, start.earlier, in_tables, record, search.source.name)


def _unused_labels(start: Start, taken: Taken, source: Source) -> list[Finding]:
    """Such rows would be neither offered nor learned from."""
    settings, target = start.settings, taken.naming.target
    if settings.labeled or settings.verdicts == settings.table:
        return []
    is_trained_elsewhere = start.model is not None and not settings.verdicts
    if is_trained_elsewhere or not taken.has_label(_head(source).calling([target]).frame).any():
        return []
    message = (
        f"Rows with a label in column {target!r} are passed over. To learn from them too, name "
        "this table as the labeled one (labeled, or --labeled)."
    )
    return [Finding("note", message, source.name)]


def _chosen(selection: Selection, rows: pd.DataFrame, draws: dict[str, object]) -> Chosen:
    rows = rows.drop(columns=selection.naming.target, errors="ignore").reset_index(drop=True)
    columns = {name: np.asarray(each) for name, each in draws.items()}
    return Chosen(
        selection, rows, pd.DataFrame({"id": as_ids(rows[selection.naming.id]), **columns})
    )


def _too_few(found: int, count: int, source: Source) -> list[Finding]:
    why = "a label, waits for one or is a copy of such a row"
    if not found:
        raise InputError(f"{source.name}: each row has {why}. Pass a table with other rows.")
    message = f"Only {found:,} of the {count:,} rows could be chosen. Each other one has {why}."
    return [Finding("warning", message, source.name)] if found < count else []
