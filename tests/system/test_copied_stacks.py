"""Copying stacks on more than a process, which these tests do only in a cgroup of their own."""

import pytest
from pytest import approx

from harness import PMUTOP, WORKLOAD, profile, share
from stacks import FRAMES, Stacks


@pytest.fixture
def join(cgroup, processes):
    def start(line, program):
        (cgroup / "cgroup.procs").write_text(str(processes.workload(line, program=program).pid))
        return ["-G", cgroup.name]

    return start


def test_every_leaf_is_kept_and_a_subset_of_stacks_stands_for_all(join):
    target = join("split 60", WORKLOAD)
    result = profile("-e cpu-clock -F 10000 --call-graph dwarf --duration 1", target)
    (event,) = result["events"]
    assert event["period"] == approx(event["samples"] * 100000, rel=0.01) and not event["lost"]
    assert share(event, "three_quarters") == approx(75, abs=3)
    assert share(event, "main", "total_pct") == approx(100, abs=2)
    assert any("subset" in note for note in result["notes"])


def test_a_low_rate_has_every_stack(join):
    line = "-e cpu-clock -F 1 --call-graph dwarf --duration 0.1"
    assert not profile(line, join("split 60", WORKLOAD))["notes"]


@pytest.mark.threaded
def test_the_flame_graph_tells_what_is_cut_and_a_key_copies_stacks(join, terminal):
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock -F 10000", join("sort 60", FRAMES))
    view.press("F")
    view.expect(r"\d\d% of the stacks are cut for want of frame pointers; C copies stacks")
    view.press("C")
    view.expect("sort_numbers")
    view.expect_gone("are cut|truncated")
    view.expect("subset")
    assert Stacks(view.save("a.folded").read_text()).share("main;sort_numbers") > 95
