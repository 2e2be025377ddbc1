"""Hold a pool, a test set or a table to score to the feature contract of training."""

import pandera.pandas as pa

from fbetacut.core.base.findings import Finding, quoted
from fbetacut.core.features.contract import FeatureContract
from fbetacut.core.features.reading import ReadTable, read_features
from fbetacut.core.features.table import Table
from fbetacut.schemas.tables import checks

_MOST_MISSING_ONE_BY_ONE = 5


def feature_findings(read: ReadTable, *, with_faults: bool = True) -> list[Finding]:
    """All but those on unseen categories, which are counted over the whole table."""
    table, inputs = read.table, read.contract.inputs
    missing = [name for name in inputs if name not in table.frame]
    if len(missing) > _MOST_MISSING_ONE_BY_ONE:
        message = (
            f"The model needs {len(missing)} columns that are not there: {quoted(missing)}. "
            f"It has {quoted(table.frame.columns)}. Check the file and its header."
        )
        return [Finding("error", message, table.name)]
    rules: dict[str, list[pa.Check]] = {name: [] for name in missing}
    for fault in read.faults if with_faults else []:
        check = checks.flagged(fault.rows, fault.fault, fault.remedy)
        rules.setdefault(fault.column, []).append(check)
    columns = {n: checks.column(*own, purpose="a feature of the model") for n, own in rules.items()}
    return [*checks.run(pa.DataFrameSchema(columns), table), *read.remarks]


def check_features(table: Table, contract: FeatureContract) -> list[Finding]:
    read = read_features(table, contract)
    return [*table.findings, *feature_findings(read), *read.unseen_remarks()]
