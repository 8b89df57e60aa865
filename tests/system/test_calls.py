"""Counting and timing calls of functions and system calls, and doing the target no harm."""

import csv
import json
import re
import shutil
import signal
from pathlib import Path

import pytest
from pytest import approx

from harness import PMUTOP, ROOT, WORKLOADS, counts, let_run, profile, run, share, wait_until

CALLS = WORKLOADS / "calls"
PATIENT = "--max-overhead 100"


pytestmark = pytest.mark.usefixtures("bpf")


def measure(*parts):
    """The rows by name, the whole report, and what the command said."""
    done = run(PMUTOP, "calls --format json", *parts)
    result = json.loads(done.stdout)
    return {row["name"]: row for row in result["calls"]}, result, done.stderr


def tallies(rows):
    return {name: (row["count"], row["timed"]) for name, row in rows.items()}


def test_a_thousand_calls_have_their_count_and_their_percentiles():
    rows, _, said = measure("-f nap --", CALLS, "timed")
    p50, p99 = map(int, re.search(r"p50 (\d+) p99 (\d+)", said).groups())
    assert tallies(rows) == {"nap": (1000, 1000)}
    assert rows["nap"]["p50_ns"] == approx(p50, rel=0.1) and p50 > 1e6
    assert rows["nap"]["p99_ns"] == approx(p99, rel=0.1) and p99 > 20e6
    assert sum(bar["count"] for bar in rows["nap"]["histogram"]) == 1000


def test_threads_recursion_tail_calls_longjmp_and_coroutines_give_right_counts():
    names = "square,passes_on,descends,spins,may_leap,yields,touches"
    rows, _, said = measure(PATIENT, "-e page-faults -f", names, "--", CALLS, "shapes")
    assert "done" in said and tallies(rows) == {
        "square": (220, 220),
        "passes_on": (20, 20),
        "descends": (100, 100),
        "spins": (10, 10),
        "may_leap": (30, 20),
        "yields": (10, 9),
        "touches": (10, 10),
    }
    assert "10 calls have no time" in rows["may_leap"]["remark"]
    assert rows["touches"]["counters"]["page-faults"] == approx(80, abs=4)


def test_exceptions_are_caught_and_cxx_names_are_found_as_written(tmp_path):
    run("c++ -O2 -o", tmp_path / "throws", ROOT / "tests/workloads/throws.cc")
    rows, _, said = measure("-f Cart::add --", tmp_path / "throws")
    assert "caught 10" in said and tallies(rows) == {
        "shop::Cart::add(int)": (30, 20),
        "shop::Cart::add(int, double)": (5, 5),
    }
    rows, _, _ = measure("-f", ["add(int, double),libc:put?"], "--", tmp_path / "throws")
    assert rows["shop::Cart::add"]["count"] == 5 and rows["puts"]["dso"].startswith("libc")


@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_a_sleeping_function_is_not_charged_for_what_its_cpu_does_meanwhile(processes):
    processes.workload("faults 60")
    rows, _, _ = measure("-f nap -e page-faults,task-clock --", CALLS, "timed")
    assert rows["nap"]["counters"]["page-faults"] < 50


def test_go_survives_with_stacks_that_grow(tmp_path, tmp_path_factory):
    cache = {"GOCACHE": str(tmp_path_factory.getbasetemp() / "go"), "GOFLAGS": ""}
    source = ROOT / "tests/workloads/grows.go"
    run("go build -ldflags=-s -o", tmp_path / "grows", source, env=cache)
    rows, _, said = measure(PATIENT, "-f main.dive -e page-faults --", tmp_path / "grows")
    assert rows["main.dive"]["counters"] == {"page-faults": None}, "goroutines share a thread"
    assert said.count("20100") == 8 and tallies(rows) == {"main.dive": (1600, 1600)}


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("-f melts", 1, "melts is inlined in calls, so it has no calls to probe"),
        ("-f no_such_function", 1, "no function matches"),
        ("-f libnope:main", 1, "the target has no file called 'libnope'"),
        ("-f /no/such/file:main", 1, "cannot read /no/such/file"),
        ("-f *", 2, "narrow the pattern"),
        ("-f nap,", 2, "name is empty"),
        ("-a -f nap", 2, "needs its file"),
        ("", 2, "name functions with -f, or give --syscalls"),
        ("--syscalls --format svg", 2, "text, json, csv"),
    ],
)
def test_what_cannot_be_measured_is_refused_with_its_reason(options, status, message):
    done = run(PMUTOP, "calls", options, "--", CALLS, "shapes", status=status)
    assert message in done.stderr and "ready" not in done.stderr


def test_without_rights_the_command_and_the_view_say_what_they_need(user, terminal):
    assert "needs BPF" in run(user.pmutop, "calls --syscalls -- true", status=1).stderr
    view = terminal(user.pmutop, "--", user.workload_path, "burn 60")
    view.expect_top("burn_cpu")
    view.press("u")
    view.expect("measuring calls needs BPF.*sudo")


def test_probes_that_cost_too_much_are_taken_off_and_the_others_stay(processes):
    target = processes.workload("hot 60", program=CALLS)
    rows, result, _ = measure("-f square,tick --duration 0.9 -p", target.pid)
    assert rows["square"]["taken_off"] and not rows["tick"]["taken_off"]
    assert re.search("square was taken off.*% of the target's time", " ".join(result["notes"]))
    assert rows["tick"]["count"] > 0 and rows["tick"]["probe_ns"] > 50


def code_of(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    line = next(line for line in lines if " r-xp " in line and line.endswith("calls"))
    start, end = (int(word, 16) for word in line.split()[0].split("-"))
    with open(f"/proc/{pid}/mem", "rb") as memory:
        memory.seek(start)
        return memory.read(end - start)


def defined_uprobes(tracefs):
    return run(tracefs, "cat /sys/kernel/tracing/uprobe_events").stdout


@pytest.mark.parametrize("line", ["calls -f tick", f"stat -e uprobe:{CALLS}:tick"])
def test_nothing_stays_behind_after_sigkill(processes, tracefs, line):
    target = processes.workload("hot 60", program=CALLS)
    before = code_of(target.pid)
    measurer = processes.start(PMUTOP, line, "-p", target.pid)
    wait_until(lambda: code_of(target.pid) != before)
    measurer.send_signal(signal.SIGKILL)
    wait_until(lambda: code_of(target.pid) == before)
    wait_until(lambda: f"probe_{measurer.pid}_" not in defined_uprobes(tracefs))
    let_run(target.pid, 0.05)
    assert target.poll() is None


def test_children_have_their_probes_from_their_first_call():
    rows, result, _ = measure(PATIENT, f"-f {CALLS}:square -- sh -c", [f"{CALLS} shapes; " * 3])
    assert tallies(rows) == {"square": (660, 660)} and not result["notes"]


def test_without_inheritance_a_child_is_neither_counted_nor_probed():
    script = f"{CALLS} shapes; true"
    rows, _, _ = measure(PATIENT, f"--no-inherit -f {CALLS}:square -- sh -c", [script])
    assert rows["square"]["count"] == 0 and rows["square"]["probe_ns"] == 0


def test_a_template_is_found_by_its_bare_name():
    rows, _, _ = measure("-f median --duration 0.2 --", CALLS.with_name("solver"))
    assert [name for name in rows if "median<double>" in name]


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_system_calls_are_those_that_strace_counts(tmp_path):
    command = [CALLS, "system", "500"]
    run("strace -f -c -U name,calls,errors -o", tmp_path / "counted", command)
    table = re.findall(r"^(\w+) +(\d+) *(\d*)$", (tmp_path / "counted").read_text(), re.M)
    expected = {name: (int(calls), int(errors or 0)) for name, calls, errors in table}
    rows, _, _ = measure("--syscalls --", command)
    del expected["total"]
    assert {name: (row["count"], row["errors"]) for name, row in rows.items()} == expected
    assert rows["getppid"]["count"] >= 500


def test_text_and_csv_have_the_same_calls_and_the_command_keeps_its_status():
    line = ["--syscalls", "--", "sh", "-c", f"{CALLS} system 70; exit 3"]
    text = run(PMUTOP, "calls", line, status=3).stdout
    assert re.search(r"^ +7\d .* fcntl", text, re.M) and "(ENOENT 7" in text
    rows = csv.DictReader(run(PMUTOP, "calls --format csv", line, status=3).stdout.splitlines())
    assert {row["name"]: int(row["count"]) for row in rows}["getppid"] in (70, 71)


@pytest.mark.threaded
def test_a_key_measures_the_calls_of_a_row_and_another_the_system_calls(processes, terminal):
    target = processes.workload("hot 60", program=CALLS)
    before = code_of(target.pid)
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock --symbols tick -p", target.pid)
    view.expect_top("tick")
    view.press("u")
    view.expect(r"^▸.* us .* tick\n(.*\n)+ tick +[\d,]+ calls.*page-faults each\n +from ")
    view.expect("probes cost .* a call")
    assert json.loads(view.save("a.json").read_text())["calls"][0]["name"] == "tick"
    view.press("u")
    view.expect("Press u on a function")
    assert code_of(target.pid) == before
    busy = terminal(PMUTOP, "-d 0.2 --", CALLS, "system 1e9")
    busy.expect("Calls")
    busy.press("S")
    busy.expect(r"errors(.*\n)+.* getppid")


def test_a_filter_keeps_some_hits_of_a_tracepoint():
    line = ["-e", "syscalls:sys_enter_fcntl", "--filter", "fd == 1 && (cmd == 1 || cmd == 9)"]
    line += ["-e", "syscalls:sys_enter_fcntl", "--filter", "fd == 2", "--", CALLS, "system", "50"]
    assert [counter["value"] for counter in counts(line)["counters"]] == [50, 0]
    assert [event["samples"] for event in profile(line)["events"]] == [50, 0]


@pytest.mark.parametrize(
    "line, message",
    [
        ("-e syscalls:sys_enter_fcntl --filter nothing==1", "rejects the filter 'nothing==1'"),
        ("-e cpu-clock --filter fd==1", "only a tracepoint takes a filter"),
        ("--filter fd==1", "goes after the -e"),
        ("-e uprobe:main", "write uprobe:./app:parse"),
        ("-e uprobe:libc:malloc", "takes the path"),
        ("-e uretprobe:/bin/sh:main", "pmutop calls -f"),
    ],
)
def test_a_wrong_filter_or_uprobe_names_its_cause(line, message):
    assert message in run(PMUTOP, "stat", line, "-- true", status=2).stderr


def test_a_uprobe_inside_an_instruction_is_refused():
    code = run("objdump -dF --disassemble=main", CALLS).stdout
    start = int(re.search(r"(\w+):\t(\w\w ){4}", code)[1], 16)
    said = run(PMUTOP, f"stat -e uprobe:{CALLS}:{start + 1:#x} -- true", status=2).stderr
    assert f"begins at {start:#x}" in said
    assert counts(f"-e uprobe:{CALLS}:{start:#x} --", CALLS, "system 1")["counters"]


def test_a_uprobe_is_an_event_for_all_threads_and_children():
    event = f"uprobe:{CALLS}:square"
    command = ["--", "sh", "-c", f"{CALLS} shapes; true"]
    assert counts(f"-e {event},page-faults", command)["counters"][0]["value"] == 220
    (sampled,) = profile("-g -e", event, command)["events"]
    assert sampled["name"] == event and share(sampled, "squares", "total_pct") == approx(200 / 2.2)
