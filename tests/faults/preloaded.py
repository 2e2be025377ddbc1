"""What the parent of the forked commands imports, once."""

import gc
from contextlib import suppress
from importlib import import_module

gc.disable()
for _name in (
    "fbetacut.cli.main",
    "fbetacut.runtime.deployments",
    "fbetacut.flows.train",
    "fbetacut.flows.score",
    "fbetacut.flows.rethreshold",
    "tests.faults.launching",
):
    import_module(_name)
# The libraries load these on first use. One that has moved only costs time.
for _name in """
    alembic.command anyio._backends._asyncio hypothesis matplotlib.backends.backend_agg
    mlflow.store.model_registry.sqlalchemy_store mlflow.store.tracking.sqlalchemy_store
    pandera.backends.pandas.container pandera.strategies.pandas_strategies prefect.flow_engine
    prefect.task_engine prefect.utilities.visualization pyarrow.dataset pytest
    sqlalchemy.dialects.sqlite
""".split():  # noqa: SIM905
    with suppress(ImportError):
        import_module(_name)
import_module("sqlalchemy.orm").configure_mappers()
gc.freeze()
gc.enable()
