"""The columns that a model will read: the labeled table's features, or the user's own scores."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fbetacut.core.base.findings import Finding, InvalidDataError, quoted
from fbetacut.core.features import values
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.inference import infer_contract, without_texts
from fbetacut.core.features.reading import read_features
from fbetacut.core.features.table import Table
from fbetacut.schemas.settings.flows import RecipeSettings
from fbetacut.schemas.tables import checks


def contract_of_features(
    rows: pd.DataFrame, settings: RecipeSettings, index: Collection[str] = ()
) -> tuple[FeatureContract, list[Finding]]:
    """`index` names the columns that were a frame's index."""
    roles = [column for role, column in settings.roles.items() if role != "segment"]
    not_features = [*roles, *settings.drop, settings.score_column]
    candidates = rows.drop(columns=not_features, errors="ignore")
    contract, findings = infer_contract(candidates, settings.read, index)
    if settings.learning.estimator != "lightgbm":
        contract, on_texts = without_texts(contract, "a local polynomial")
        findings += on_texts
    if settings.text_encoder and not contract.texts:
        message = "text_encoder is not used, since no column is text. State one under read.columns."
        findings.append(Finding("warning", message))
    if not contract.features:
        findings.append(Finding("error", "No column is left to learn from. Add features."))
    return contract, findings


def contract_of_scores(
    rows: pd.DataFrame, settings: RecipeSettings, table: Table
) -> tuple[FeatureContract, list[Finding]]:
    """`rows` are the table's labeled ones."""
    name = str(settings.score_column)

    def refusal(message: str) -> InvalidDataError:
        return InvalidDataError([*table.findings, Finding("error", message, table.name)])

    if name not in rows:
        raise refusal(checks.missing_column(name, "your own scores", table))
    as_number = settings.read.model_copy(update={"columns": {name: "number"}})
    contract, findings = infer_contract(rows[[name]], as_number)
    read = read_features(Table(rows[[name]], table.name), contract)
    scores = read.read[name]
    if not np.isfinite(scores).any() and read.faults:
        words = quoted(values.as_text(rows[name]).dropna().unique(), 4)
        raise refusal(
            f"Column {name!r} must hold scores as numbers, but holds {words}. Write grades as "
            "numbers in their order, or leave out --score-column to learn from them."
        )
    if not read.faults and len(np.unique(scores[np.isfinite(scores)])) < 2:
        raise refusal(
            f"Column {name!r} has one score or none for all labeled rows, so there is nothing to "
            "cut. Export the scores again, with more digits if they were rounded."
        )
    if blank := int(np.isnan(scores).sum()) if not read.faults else 0:
        message = (
            f"Column {name!r} is blank in {blank:,} of the labeled rows. A row without a score "
            "gets their share of positives."
        )
        findings.append(Finding("warning", message))
    return contract, findings
