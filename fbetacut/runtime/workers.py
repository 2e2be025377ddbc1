"""Who works on a run's partitions: this machine's threads, or a Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from prefect import Task
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from fbetacut.core.base.extras import require
from fbetacut.core.base.findings import has_errors
from fbetacut.core.base.threads import thread_count
from fbetacut.core.features.contract import FeatureContract
from fbetacut.io.storage.store import Store
from fbetacut.partitions.source import Source
from fbetacut.partitions.work import PartitionWork, WorkPlan
from fbetacut.partitions.workspace import Workspace, check_work_folder, open_workspace
from fbetacut.reports.progress import Progress
from fbetacut.runtime.step import io_step, run_time, say
from fbetacut.schemas.settings.flows import PartitionSettings
from fbetacut.schemas.settings.locations import MEMORY
from fbetacut.schemas.settings.markers import path_settings
from fbetacut.schemas.tables.tally import Tally

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each costs about 150 MB. Further cores share the scoring of their chunks.
_MOST_LOCAL_PARTITIONS = 2


class Executor(Protocol):
    """`submit` records a task run and `call` does not. Both return a way to await the result."""

    def slots(self) -> int: ...
    def threads_each(self, partitions: int) -> int: ...
    def submit(self, task: Task[..., Any], work: Callable[[], Any]) -> Callable[[], Any]: ...
    def call(self, work: Callable[[], Any]) -> Callable[[], Any]: ...
    def check_reach(self, store: Store, path: str) -> None: ...


class _Threads:
    def __init__(self, held: ExitStack) -> None:
        self._cores = thread_count()
        self._runner: Any = held.enter_context(ThreadPoolTaskRunner(self.slots()))
        self._pool = ThreadPoolExecutor(self.slots())
        held.callback(self._pool.shutdown, cancel_futures=True)

    def slots(self) -> int:
        return min(self._cores, _MOST_LOCAL_PARTITIONS)

    def threads_each(self, partitions: int) -> int:
        return self._cores // min(self.slots(), partitions or 1)

    def submit(self, task: Task[..., Any], work: Callable[[], Any]) -> Callable[[], Any]:
        return self._runner.submit(task, {"work": work}).result

    def call(self, work: Callable[[], Any]) -> Callable[[], Any]:
        return self._pool.submit(work).result

    def check_reach(self, store: Store, path: str) -> None:
        """Threads see what this process does."""


class Workers:
    def __init__(self, executor: Executor, workspace: Workspace) -> None:
        self._executor, self.workspace = executor, workspace
        self._finished: set[str] = set()

    def run(
        self,
        job: PartitionWork,
        source: Source,
        contract: FeatureContract,
        doing: str,
        max_rejected: float = 0,
    ) -> Tally:
        """One task run for each partition. Stops as soon as the table is sure to be refused."""
        plan, progress = WorkPlan.of(job, source, contract, self.workspace), Progress(doing, say)
        threads = self._executor.threads_each(len(source.partitions))
        work = [partial(plan.carry_out, each, threads) for each in source.partitions]
        total = Tally(findings=list(source.notes))
        with closing(self._in_order(partial(self._executor.submit, partition), work)) as tallies:
            for tally in tallies:
                total += tally
                progress.advance(tally.rows, total.rows / plan.rows, tally.resumed)
                if has_errors(total.findings) or total.rejected / plan.rows > max_rejected:
                    break
        if plan.key in self._finished:  # by this very run, as where two versions score alike
            return total.model_copy(update={"resumed": 0})
        self._finished.add(plan.key)
        if total.resumed:
            say(f"Resumed: an earlier attempt had finished {total.resumed:,} rows")
        return total

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """For work that takes less time than recording a task run would."""
        return self._in_order(self._executor.call, [partial(function, item) for item in items])

    def check_reach(self, store: Store, path: str) -> None:
        """Refuses a file that some worker cannot see."""
        self._executor.check_reach(store, path)

    def _in_order(
        self, start: Callable[[Any], Callable[[], Any]], work: Sequence[Callable[[], Any]]
    ) -> Generator[Any, None, None]:
        """Only a few results wait at any time. `Task.map` would start all, and keep all."""
        waiting: deque[Callable[[], Any]] = deque()
        for each in work:
            waiting.append(start(each))
            while len(waiting) > 3 * self._executor.slots():
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()


@io_step
def partition(work: Callable[[], Tally]) -> Tally:
    return work()


@io_step
def try_work_folder(folder: str, settings: PartitionSettings) -> None:
    check_work_folder(folder, settings.storage)


@contextmanager
def open_workers(settings: PartitionSettings) -> Iterator[Workers]:
    """A run of the same flow on the same paths finds the parts that an interrupted one left."""
    named = settings.model_dump(include={"model", *path_settings(type(settings))})
    job = f"{flow_run.flow_name} {sorted(named.items())}"
    day = run_time(settings).date()
    run = f"{day} {settings.model_dump_json(exclude={'date', 'force', 'scheduler'})}"
    if settings.work_folder:
        try_work_folder(settings.work_folder, settings)
    # A frame's rows were never on disk, and are not left there for a later run to resume.
    may_stay = not any(str(path).startswith(MEMORY) for path in named.values())
    with ExitStack() as held:
        opening = open_workspace(
            settings.work_folder, settings.storage, job, run, may_stay=may_stay
        )
        workspace = held.enter_context(opening)
        if settings.scheduler is None:
            yield Workers(_Threads(held), workspace)
            return
        require("distributed", "dask", "A Dask scheduler")
        from fbetacut.runtime.dask_cluster import Cluster

        yield Workers(Cluster(settings.scheduler, workspace, held), workspace)
