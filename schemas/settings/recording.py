"""What is kept of the rows that are scored."""

from pydantic import Field

from fbetacut.core.base.section import Section, Words


class Recording(Section):
    """What scoring with an id column adds to the decision record."""

    enabled: bool = Field(True, description="Keep each decision, for `explain` and `audit`.")
    inputs: bool = Field(True, description="Keep the features too, which `explain` needs.")
    columns: Words = Field([], description="Other columns to keep, such as an audit's segment.")
    keep_days: int | None = Field(
        None, ge=1, description="Delete batches that are older than this. Empty: keep them all."
    )
    download: bool | None = Field(
        None,
        description="Copy a deployed run's small output to MLflow, for a link. Empty: only to the "
        "embedded one.",
    )
