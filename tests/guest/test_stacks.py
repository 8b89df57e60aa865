"""Unwinding on arm64."""

import pytest

from harness import share


@pytest.mark.parametrize(
    "mode, callers",
    [
        ("sort 0.2", ["sort_numbers", "main"]),
        ("signals 0.2", ["handle", "take_signals", "main"]),
        ("clock 0.05", ["read_clock", "main"]),
        ("thread 0.2", ["realign", "run_thread"]),
        ("jit 0.2 no-map", ["compile", "main"]),
    ],
)
def test_stacks_without_frame_pointers_are_whole(guest, mode, callers):
    line = f"-e cycles:u -g --no-inline -F 4000 -- frames {mode}"
    (cycles,) = guest.profile(line)["events"]
    assert cycles["truncated_pct"] < 2
    for caller in callers:
        assert share(cycles, caller, "total_pct") > 95


def test_a_whole_machine_is_unwound_only_when_asked(guest):
    """Only some samples get a copy of their stack, so a total is an estimate."""
    line = "-a -e cycles --comms frames --no-inline -F 4000 {} -- frames sort 0.2"
    (asked,) = guest.profile(line.format("--call-graph dwarf"))["events"]
    (unasked,) = guest.profile(line.format("-g"))["events"]
    for event, least, most in [(asked, 0.85, 1.15), (unasked, 0, 0.6)]:
        own = sum(row["self_pct"] for row in event["rows"])
        assert least <= share(event, "main", "total_pct") / own <= most


def test_assembly_without_rules_has_its_caller(guest):
    (cycles,) = guest.profile("-e cycles:u -g --no-inline -F 4000 -- bare 0.1")["events"]
    assert share(cycles, "direct_caller", "total_pct") > 97 - share(cycles, "odd")
    assert cycles["truncated_pct"] == pytest.approx(share(cycles, "odd"), abs=2)


@pytest.mark.parametrize("mode", ["context", "clone", "called", "planted", "zero"])
def test_a_stack_of_the_programs_own_is_whole(guest, mode):
    (cycles,) = guest.profile(f"-e cycles:u -g --no-inline -F 4000 -- roots {mode} 0.05")["events"]
    assert share(cycles, "use_library", "total_pct") > 90 and cycles["truncated_pct"] < 2
