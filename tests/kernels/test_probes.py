"""Probes under the kernels that get some instructions wrong."""

import pytest

import probed
from kernels.machine import KernelGuest


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return probed.build(tmp_path_factory.mktemp("probed"))


@pytest.fixture(scope="module")
def shell(kernel, programs):
    booted = KernelGuest(kernel, files=programs)
    yield booted.run
    booted.close()


def test_hazards_compute_the_same_and_are_counted_or_refused(shell):
    probed.check_hazards(shell)


def test_an_event_has_the_same_plan(shell):
    probed.check_hazards_as_events(shell)


def test_brief_children_are_counted_from_their_first_call(shell):
    probed.check_brief_children(shell)


def test_threads_that_end_leave_their_process_its_probes(shell):
    probed.check_brief_threads_of_a_child(shell)


def test_recursion_tail_calls_and_coroutines_have_their_counts(shell):
    report, _ = probed.measure(shell, "square,passes_on,descends,spins,yields", "calls shapes")
    assert probed.tallies(report) == {
        "square": (220, 220),
        "passes_on": (20, 20),
        "descends": (100, 100),
        "spins": (10, 10),
        "yields": (10, 9),
    }


def test_system_calls_are_counted(guest):
    calls = guest.json("pmutop calls --format json --syscalls -- calls system 70")["calls"]
    assert {row["name"]: row["count"] for row in calls}["getppid"] == 70
