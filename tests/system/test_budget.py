"""Debug data and BPF maps stay within --max-memory."""


import pytest

from harness import (
    PMUTOP,
    ROOT,
    maps_mib,
    profile,
    profile_with_peak,
    run,
    share,
    wait_until,
)

PADDING_MIB = 100
LINES = "--format json -e cpu-clock:u -g -s srcfile --max-memory 32M --"


@pytest.fixture(scope="module")
def bloated(tmp_path_factory):
    """A program with much DWARF that says nothing, as most of a large program's does to us."""
    folder = tmp_path_factory.mktemp("bloated")
    padding = f'.section .debug_addr\n.zero {PADDING_MIB << 20}\n.section .note.GNU-stack,""\n'
    (folder / "padding.s").write_text(padding)
    run("cc -O2 -g", ROOT / "tests/workloads/matrix.c", "padding.s -o whole", cwd=folder)
    return folder / "whole"


def packed(program, folder, how):
    if run(f"objcopy --compress-debug-sections={how}", program, folder / "app", status=None).stderr:
        pytest.skip("this objcopy lacks " + how)
    return folder / "app"


@pytest.mark.plain_build
@pytest.mark.parametrize("how", ["none", "zlib", "zlib-gnu", "zstd"])
def test_a_large_debug_file_gives_its_lines_without_being_held(bloated, tmp_path, how):
    program = packed(bloated, tmp_path, how)
    result, peak_mib = profile_with_peak(PMUTOP, LINES, program, "columns 60 3")
    assert share(result["events"][0], "matrix.c", key="srcfile") > 30
    assert peak_mib < PADDING_MIB


def test_a_debug_file_that_fits_nowhere_is_named(bloated, tmp_path):
    program = packed(bloated, tmp_path, "zlib")
    result = profile(LINES, program, "columns 60 3", env={"TMPDIR": "/no/such/folder"})
    (note,) = [note for note in result["notes"] if note.startswith("app has no source lines")]
    assert f"{PADDING_MIB + 1} MiB" in note and "TMPDIR" in note and "--max-memory" in note


@pytest.mark.parametrize("budget_mib", [128, 512])
def test_the_maps_of_a_view_stay_within_their_shares(bpf, terminal, processes, budget_mib):
    target = processes.workload("naps 60")
    view = terminal(PMUTOP, f"-d 0.2 -e cpu-clock,off-cpu --max-memory {budget_mib} -p", target.pid)
    view.expect("Calls")
    view.press("S")
    view.expect(r"errors(.*\n)+.*nanosleep")
    view.press("p")
    view.expect("counts a second")
    shares_mib = budget_mib * (10 + 12 + 4) / 128
    assert shares_mib / 4 < maps_mib(view.pid) < shares_mib


def test_the_maps_of_calls_follow_the_budget(bpf, processes):
    target = processes.workload("naps 60")
    line = "calls --syscalls -e page-faults --max-memory 24M -p"
    profiler = processes.start(PMUTOP, line, target.pid)
    wait_until(lambda: maps_mib(profiler.pid) > 5)
    wait_until(
        lambda: "prog_id"
        in run("sh -c", [f"cat /proc/{profiler.pid}/fdinfo/*"], status=None).stdout
    )
    assert maps_mib(profiler.pid) < 12
