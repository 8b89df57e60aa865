"""What only some CPUs and kernels write: precise samples, deferred stacks, times on a counter."""

import json
import platform
import re

import pytest

import synthetic as made
from harness import PMUTOP, STANDIN, WORKLOAD, WORKLOADS, report, run
from synthetic import CALLCHAIN, DEFERRED, IP, KERNEL, TID, USER, chain, record, task, words

PROGRAM = WORKLOADS / "workload-fixed"
BASE, IN_KERNEL = 0x400000, 0xFFFFFFFF81000000
PRECISE = 2 << 15


@pytest.fixture(scope="module")
def at():
    """The first address of each function, and under its name and a plus the one in its middle."""
    rows = [line.split() for line in run("nm -S", PROGRAM).stdout.splitlines()]
    found = {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}
    starts = {name: start for name, (start, _) in found.items()}
    return starts | {name + "+": start + size // 2 for name, (start, size) in found.items()}


def show(tmp_path, form, *records):
    (tmp_path / "data").write_bytes(made.piped(*records))
    return run(PMUTOP, "report --symfs / --no-inline --format", form, "-i", tmp_path / "data")


def stacks_of(done):
    lines = [line.rpartition(" ")[0].split(";")[1:] for line in done.stdout.splitlines()]
    return sorted([frame for frame in line if frame != "[truncated]"] for line in lines)


@pytest.mark.parametrize(
    "kernel_part, interrupted",
    [
        ([], ["left_caller+"]),
        ([], ["burn_cpu+", "left_caller+"]),
        ([], ["touch_pages+", "burn_cpu+", "left_caller+"]),
        ([], []),
        ([KERNEL, IN_KERNEL], ["burn_cpu+", "left_caller+"]),
    ],
    ids=["a bit later", "in a callee", "two calls later", "after the return", "in the kernel"],
)
def test_a_precise_sample_has_its_own_callers_wherever_the_interrupt_came(
    tmp_path, at, kernel_part, interrupted
):
    entries = [*kernel_part, USER, *(at[name] for name in [*interrupted, "split+", "main+"])]
    done = show(
        tmp_path,
        "folded",
        made.event(IP | TID | CALLCHAIN, kind=0, flags=PRECISE),
        made.mapping(BASE, 1 << 20, PROGRAM),
        record(9, words(at["left_caller"] + 4) + task(1) + chain(*entries)),
    )
    assert stacks_of(done) == [["main", "split", "left_caller"]]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the registers are those of x86-64")
def test_a_copied_stack_is_unwound_from_where_its_registers_were_taken(tmp_path, at):
    """The precise address is at the start of a function that has returned since. The top of the
    stack holds a stale return address, which its rule would take for its caller."""
    top = 0x7000_0000
    stack = words(at["left_caller+"], 0, top + 32, at["split+"], top + 1000, at["main+"])
    registers = words(2, top + 16, top, at["burn_cpu"])  # the ABI, and then bp, sp and ip
    sample_type = IP | TID | CALLCHAIN | made.REGS_USER | made.STACK_USER
    walked = chain(USER, at["right_caller+"], at["split+"], at["main+"])
    copy = words(len(stack)) + stack + words(len(stack))
    done = show(
        tmp_path,
        "folded",
        made.event(sample_type, kind=0, flags=PRECISE, registers=0x1C0),
        made.mapping(BASE, 1 << 20, PROGRAM),
        record(9, words(at["burn_cpu"]) + task(1) + walked + registers + copy),
    )
    assert stacks_of(done) == [["main", "split", "right_caller", "burn_cpu"]]


def test_deferred_user_stacks_join_their_samples_and_a_missing_one_is_told(tmp_path, at):
    def sample(tid, leaf, cookie):
        return record(9, words(at[leaf]) + task(tid) + chain(DEFERRED, cookie))

    def deferred(tid, cookie, *names):
        return record(22, words(cookie) + chain(*(at[name] for name in names)) + task(tid))

    done = show(
        tmp_path,
        "folded",
        made.event(IP | TID | CALLCHAIN, flags=made.SAMPLE_ID_ALL),
        made.mapping(BASE, 1 << 20, PROGRAM, task(1)),
        sample(1, "burn_cpu+", 7),
        sample(2, "burn_cpu+", 7),
        sample(1, "touch_pages+", 8),
        deferred(2, 7, "burn_cpu+", "right_caller+"),
        deferred(1, 7, "burn_cpu+", "left_caller+", "main+"),
    )
    assert stacks_of(done) == [
        ["main", "left_caller", "burn_cpu"],
        ["right_caller", "burn_cpu"],
        ["touch_pages"],
    ]
    assert "lacks the deferred user stacks of 1 sample" in done.stderr


def test_a_record_of_a_newer_kernel_is_not_dropped_in_silence(tmp_path):
    done = show(tmp_path, "text", made.event(), record(9, words(1) + task(1)), record(40, b""))
    assert "records of type 40" in done.stdout + done.stderr


@pytest.mark.parametrize("thread, running_pct", [(-1, 25), (1, 50)], ids=["CPUs", "a thread"])
def test_running_time_comes_from_the_times_that_samples_carry(tmp_path, thread, running_pct):
    """Two CPUs' counters, each enabled for 1000 ns. For a thread, that is the same 1000 ns."""
    times = [(5, 500, 100), (6, 1000, 300), (5, 1000, 200)]
    done = show(
        tmp_path,
        "json",
        made.event(IP | TID | made.READ, kind=0, read_format=7, ids=[5, 6]),
        record(73, words(1, thread % 2**64, 0, 0)),
        *(record(9, words(1) + task(1) + words(on, all, on, id)) for id, all, on in times),
    )
    (event,) = json.loads(done.stdout)["events"]
    assert event["running_pct"] == running_pct and "running_measured" not in event


def test_a_recording_without_times_does_not_claim_to_know_them(tmp_path):
    done = show(tmp_path, "json", made.event(kind=0), record(9, words(1) + task(1)))
    assert json.loads(done.stdout)["events"][0]["running_measured"] is False


def test_our_recordings_keep_the_times_and_perf_still_reads_them(tmp_path):
    run(STANDIN, "record -e cycles -o", tmp_path / "data", "--", WORKLOAD, "burn 0.2")
    (event,) = report(tmp_path / "data")["events"]
    assert event["running_pct"] == 100 and "running_measured" not in event
    assert "burn_cpu" in run("perf report --stdio -i", tmp_path / "data").stdout


def test_our_recording_of_an_event_that_took_turns_is_scaled_and_marked(tmp_path):
    """The stand-in always has its counter, so the times at the file's end are changed."""
    whole, quarter = tmp_path / "whole", tmp_path / "quarter"
    run(STANDIN, "record -N -e cycles -o", whole, "--", WORKLOAD, "burn 0.2")
    data = bytearray(whole.read_bytes())
    times = list(re.finditer(rb"\x08\0{5}[\x40-\x60]\0{9}", data))[-1].end() + 8
    data[times : times + 16] = words(4000, 1000)
    quarter.write_bytes(data)
    (before,), (after,) = report(whole)["events"], report(quarter)["events"]
    assert (after["samples"], after["running_pct"]) == (before["samples"], 25)
    assert after["period"] == 4 * before["period"]
    assert after["rows"][0]["period"] == 4 * before["rows"][0]["period"]
    assert "ran 25% of the time; the period is scaled" in run(PMUTOP, "report -i", quarter).stdout
    for files in [quarter, whole], [whole, quarter]:
        assert report(*files)["events"][0]["period"] == 5 * before["period"]
