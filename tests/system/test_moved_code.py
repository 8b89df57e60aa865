"""Code that a program has moved to other memory, as loaders of huge pages do."""

import pytest

from harness import PMUTOP, ROOT, WORKLOADS, profile, report, run, share
from stacks import Stacks, folded

MOVER = WORKLOADS / "mover"
LINES = (ROOT / "tests/workloads/mover.c").read_text().splitlines()
HOT = "mover.c:%d" % next(n for n, text in enumerate(LINES, 1) if "/* hot */" in text)


def assert_named(stacks):
    assert stacks.share("_start", "main;run;moved") > 80, stacks


@pytest.mark.parametrize("how", ["remap", "anonymous", "memfd", "shared"])
def test_code_that_was_moved_before_we_came_has_names_and_stacks(processes, how):
    pid = processes.workload(how, "60", program=MOVER).pid
    assert_named(folded("--no-inline --duration 0.15 -p", pid))


@pytest.mark.parametrize("how, seconds", [("remap", 0.1), ("memfd", 0.3), ("late", 0.3)])
def test_code_that_moves_while_we_watch_has_them_too(how, seconds):
    assert_named(folded("--no-inline --", MOVER, how, seconds))


def test_a_program_that_is_gone_before_we_look_keeps_its_names():
    assert folded("--no-inline --", MOVER, "anonymous 0.02").share("main;run;moved") > 50


@pytest.mark.parametrize("attached", [False, True])
def test_a_recording_of_moved_code_has_names_lines_and_stacks(tmp_path, processes, attached):
    target = ["--", MOVER, "shared", "0.2"]
    if attached:
        target = ["--duration", "0.2", "-p", processes.workload("remap 60", program=MOVER).pid]
    run(PMUTOP, "record -g -e cpu-clock -o", tmp_path / "data", target)
    processes.close()
    assert_named(Stacks(run(PMUTOP, "report --format folded -i", tmp_path / "data").stdout))
    assert share(report(tmp_path / "data", "-s srcline")["events"][0], HOT, key="srcline") > 80


def test_a_librarys_moved_code_is_named(tmp_path, processes):
    source = tmp_path / "a.c"
    source.write_text(
        "__attribute__((aligned(65536))) void work(volatile long n) { while (n--) continue; }"
    )
    run("cc -O1 -shared -fPIC -o", tmp_path / "a.so", source)
    pid = processes.workload("anonymous 60", tmp_path / "a.so", "work", program=MOVER).pid
    assert folded("--duration 0.15 -p", pid).share("main;run;work") > 80


@pytest.mark.parametrize("attached", [False, True])
def test_other_code_at_a_files_addresses_does_not_get_its_names(processes, attached):
    target = ["--", MOVER, "other", "0.5"]
    if attached:
        target = ["--duration", "0.15", "-p", processes.workload("other 60", program=MOVER).pid]
    (event,) = profile("-e cpu-clock", target)["events"]
    assert share(event, "[unknown]") > 80 and not share(event, "moved")
