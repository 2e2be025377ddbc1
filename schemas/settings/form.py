"""The order and the groups of a run form's fields.

Prefect's form shows every parameter, and its command line takes only those. So a setting stays a
parameter of its own, and its group is in its label.
"""

from fbetacut.core.base.section import Section
from fbetacut.schemas.settings.flow_table import FLOWS
from fbetacut.schemas.settings.markers import Fixed, PathRole, marked

_TABLES, _OTHER, _FIXED = "Tables", "Advanced", "Set in the job file"
_GROUPS = {
    _TABLES: ("read",),
    "Columns": (
        *("target", "positive", "id", "time", "group", "weight", "segment", "score_column"),
        *("drop", "label_time"),
    ),
    "Labels": ("label_wait", "positives_only", "random_labels", "min_class_rows"),
    "Model": ("beta", "seed", "segment_thresholds", "min_segment_rows", "learning", "limits"),
    "Output": ("overwrite", "max_rejected", "unreviewed_only", "reasons"),
    "Checks": ("gate", "pool_check", "min_pool_rows", "min_pool_positives", "tolerance"),
    _OTHER: (),
    _FIXED: (),
}


def field_groups(flow: str) -> dict[str, str | None]:
    """Each setting with its group, in the form's order. Those that come first have none."""
    kind = FLOWS[flow].settings
    first = dict.fromkeys(FLOWS[flow].first or kind.needed(()))
    rest = {name: _group(kind, name) for name in kind.fields_in_order() if name not in first}
    order = [*_GROUPS]
    return first | dict(sorted(rest.items(), key=lambda each: order.index(each[1])))


def _group(kind: type[Section], name: str) -> str:
    if name in marked(kind, Fixed):
        return _FIXED
    if role := marked(kind, PathRole).get(name):
        return {PathRole.INPUT: _TABLES, PathRole.OUTPUT: "Output"}.get(role, _OTHER)
    return next((group for group, names in _GROUPS.items() if name in names), _OTHER)
