"""The demo beside the same work in a bare script."""

from collections.abc import Iterator

from benchmarks.demo import compare
from benchmarks.scale.timing import Line


def demo() -> Iterator[Line]:
    ours, bare = costs = compare().values()
    shown = [f"{cost.seconds:.1f} s ({cost.cpu_seconds:.1f} s CPU)" for cost in costs]
    result = f"{ours.seconds / bare.seconds:.2f} of the time"
    is_met = ours.seconds <= bare.seconds
    yield Line("A warm `fbetacut demo`", shown[0], f"bare script: {shown[1]}", result, "1", is_met)
