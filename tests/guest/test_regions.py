"""libpmutop on a PMU."""

import pytest
from pytest import approx


@pytest.mark.parametrize("user_access", [0, 1])
def test_a_region_around_a_known_loop_gives_its_instructions(boot, user_access):
    counts = boot().json(
        f"echo {user_access} >/proc/sys/kernel/perf_user_access && "
        "PMUTOP_EVENTS=instructions:u,cycles:u PMUTOP_OUTPUT=- inside loop 5000000"
    )
    assert counts["regions"][0]["counters"][0]["value"] == approx(10_000_000, rel=1e-3)
    assert counts["regions"][0]["metrics"]["ins_per_cycle"] == approx(1, rel=1e-2)
