"""Sampling on the overflows of a PMU, under the kernel's own driver."""

from pytest import approx

from harness import share


def test_cycles_give_a_known_split_within_a_point_with_callchains(guest):
    (cycles,) = guest.profile("-e cycles -g -F 4000 -- workload split 1")["events"]
    assert cycles["samples"] > 3000 and cycles["lost"] == 0
    assert share(cycles, "three_quarters") == approx(75, abs=1)
    assert share(cycles, "one_quarter") == approx(25, abs=1)
    assert share(cycles, "left_caller", "total_pct") == approx(75, abs=1)
    assert share(cycles, "right_caller", "total_pct") == approx(25, abs=1)
    assert share(cycles, "main", "total_pct") > 99
