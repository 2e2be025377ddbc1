"""What the parent of the forked commands imports, once."""

import gc
import pkgutil
from contextlib import suppress
from importlib import import_module

gc.disable()
import_module("fbetacut.cli.main")
import_module("fbetacut.runtime.first_look")
for _flow in pkgutil.iter_modules(import_module("fbetacut.flows").__path__):
    import_module(f"fbetacut.flows.{_flow.name}")
# The libraries load these on first use. One that has moved only costs time.
for _name in """
    alembic.command anyio._backends._asyncio hypothesis lightgbm matplotlib.backends.backend_agg
    mlflow.store.model_registry.sqlalchemy_store mlflow.store.tracking.sqlalchemy_store
    pandera.backends.pandas.container pandera.strategies.pandas_strategies prefect.flow_engine
    prefect.task_engine prefect.utilities.visualization pyarrow.dataset pytest
    sklearn.linear_model sklearn.neighbors sqlalchemy.dialects.sqlite
""".split():  # noqa: SIM905
    with suppress(ImportError):
        import_module(_name)
import_module("sqlalchemy.orm").configure_mappers()
# MLflow looks through every installed package when a process first saves or loads a model.
import_module("mlflow.utils.requirements_utils").warn_dependency_requirement_mismatches(["mlflow"])
gc.freeze()
gc.enable()
