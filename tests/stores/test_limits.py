import psutil
import pytest

from fbetacut.stores.tables import limits


@pytest.mark.parametrize(("stated", "is_limited"), [("max", False), (2**63, False), (None, True)])
def test_a_containers_limit_counts_as_the_machines_memory(
    stated, is_limited, tmp_path, monkeypatch
):
    spare = 50 * 2**20
    (file := tmp_path / "memory.max").write_text(
        f"{stated or psutil.Process().memory_info().rss + spare}\n"
    )
    monkeypatch.setattr(limits, "_CONTAINER_LIMITS", (tmp_path / "absent", file))
    assert (0 < limits.free_memory() < 2 * spare) == is_limited
