"""pmutop stat, against perf stat and against workloads whose counts are known."""

import csv
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from harness import PMUTOP, STANDIN, WORKLOAD, WORKLOADS, run, wait_until

FAMILY = WORKLOADS / "family"
CPUS = sorted(os.sched_getaffinity(0))
KERNEL = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])
# What a forked child faults in besides the pages that it touches.
OVERHEAD = 80


def stat(*parts, program=PMUTOP, **options):
    return json.loads(run(program, "stat --format json -o -", *parts, **options).stdout)


def value(holder, event, field="counters"):
    return next(each["value"] for each in holder[field] if each["event"].split(":u")[0] == event)


def by_name(counts):
    return {process["comm"]: process for process in counts["processes"]}


def columns(*parts):
    lines = run(*parts).stderr.splitlines()
    return [line.split(",") for line in lines if not line.startswith("#")]


def need_exit_records():
    if stat("--no-bpf --per-process -e faults true")["method"] == "births":
        pytest.skip("this kernel reports no counts at an exit")


@pytest.fixture
def census(method):
    """Each exact way of counting for each task, as its name and its option."""
    if method[0] != "bpf":
        need_exit_records()
    return "bpf" if method[0] == "bpf" else "exits", method[1]


def test_page_faults_agree_with_perf_within_a_percent():
    line = ["stat -x, -e page-faults,minor-faults --", FAMILY, "children 5000 7000"]
    for ours, theirs in zip(columns(PMUTOP, *line), columns("perf", *line), strict=True):
        assert ours[2] == theirs[2]
        assert int(ours[0]) == approx(int(theirs[0]), rel=0.01) and int(ours[0]) > 12000


@pytest.mark.parametrize("split", ["", "--per-process", "--per-process --no-bpf"])
def test_time_and_switches_agree_with_perf_on_the_same_run(root, split):
    """perf runs under pmutop, so the totals hold its own work too; the shell's subtree does not."""
    events = "-e task-clock,context-switches,page-faults"
    script = f"{FAMILY} naps 2000; {FAMILY} children 30000; {FAMILY} loop 1500000000"
    done = run(
        PMUTOP,
        "stat --format json -o -",
        split,
        events,
        "-- perf stat -x,",
        events,
        ["sh", "-c", script],
    )
    theirs = [float(line.split(",")[0]) for line in done.stderr.splitlines()]
    theirs[0] *= 1e6
    counts = json.loads(done.stdout)
    if counts.get("method") == "exits" and KERNEL < (6, 12):
        pytest.skip("before Linux 6.12, a command that counts for itself mixes up exit records")
    if split:
        ours = [each["value"] for each in by_name(counts)["sh"]["subtree"]]
        # A fork's few steps before its exec are in our tree, and not in perf's count.
        assert ours == approx(theirs, rel=0.01)
    else:
        ours = [each["value"] for each in counts["counters"]]
        assert all(one >= other for one, other in zip(ours, theirs))
        assert ours == approx(theirs, rel=0.25)


def test_short_children_each_get_their_own_page_faults(census):
    pages = [100, 1500, 400, 3000, 1]
    counts = stat(census[1], "--per-process -e page-faults --", FAMILY, "children", pages)
    parent, *children = counts["processes"]
    assert counts["method"] == census[0]
    assert [child["comm"] for child in children] == [str(count) for count in pages]
    extra = [value(child, "page-faults") - count for child, count in zip(children, pages)]
    assert 0 < min(extra) and max(extra) < OVERHEAD and max(extra) - min(extra) < 10
    assert {child["ppid"] for child in children} == {parent["pid"]}
    whole = sum(value(process, "page-faults") for process in counts["processes"])
    assert value(parent, "page-faults", "subtree") == value(counts, "page-faults") == whole


def test_a_thousand_children_of_a_millisecond_are_all_there(census):
    counts = stat(census[1], "--per-process -e faults,cs --", FAMILY, "children", [100] * 1000)
    faults = [value(child, "faults") for child in counts["processes"][1:]]
    assert len(faults) == 1000 and 100 < min(faults) and max(faults) < 100 + OVERHEAD


def test_both_ways_give_the_same_numbers(root):
    need_exit_records()
    line = ["--per-process -e page-faults --", FAMILY, "chain 300 500 700"]
    # Random addresses add some faults. Those of setarch's own start are random, so it comes first.
    pmutop = ["setarch", "-R", PMUTOP]

    def fewest_faults(option):
        """Of three runs, as the state of the page cache can add some."""
        runs = [by_name(stat(option, *line, program=pmutop)) for _ in range(3)]
        return {name: min(value(each[name], "page-faults") for each in runs) for name in runs[0]}

    with_bpf = fewest_faults("")
    assert with_bpf.keys() == {"family", "300", "500", "700"}
    assert with_bpf == approx(fewest_faults("--no-bpf"), abs=3)


def test_a_subtree_holds_grandchildren_and_a_process_its_exited_threads(census):
    script = f"{FAMILY} chain 300 500 700; exec {FAMILY} threads 10 200"
    counts = stat(census[1], "--per-process -e page-faults --", ["sh", "-c", script])
    middle = by_name(counts)["500"]
    assert middle["ppid"] == by_name(counts)["300"]["pid"]
    assert 1200 < value(middle, "page-faults", "subtree") < 1200 + 2 * OVERHEAD
    assert 2000 < value(counts["processes"][0], "page-faults") < 2000 + 4 * OVERHEAD


def test_what_still_runs_at_the_end_is_not_counted_for_the_first_process(tmp_path):
    need_exit_records()
    script = (
        f"{FAMILY} children 300; mkfifo ready; "
        '/usr/bin/python3 -c \'import os, select; x = b"1" * 30_000_000; open("ready", "w"); '
        'select.select([os.pidfd_open(int(os.environ["COUNTER"]))], [], [])\' >&- 2>&- & '
        "cat ready"
    )
    line = ["sh", "-c", f"cd {tmp_path}; export COUNTER=$PPID; {script}"]
    counts = stat("--no-bpf --per-process -e faults --", line)
    named = by_name(counts)
    assert 300 < value(named["300"], "faults") < 300 + OVERHEAD
    assert value(named["sh"], "faults") is None is value(named["python3"], "faults")
    assert value(named["[several]"], "faults") > 500
    assert value(named["sh"], "faults", "subtree") == value(counts, "faults")


def test_tasks_that_are_cut_short_have_their_own_counts_from_their_births():
    script = f"{FAMILY} children 1 1 1; exec {FAMILY} zoo"
    counts = stat("--no-bpf --per-thread -e task-clock --duration 0.6 --", ["sh", "-c", script])
    times = {thread["comm"]: value(thread, "task-clock") for thread in counts["threads"]}
    assert counts["method"] == "births"
    assert [thread["comm"] for thread in counts["threads"]].count("1") == 3
    assert times["spinner"] > 3 * times["helper"] > 0
    assert sum(filter(None, times.values())) == approx(value(counts, "task-clock"), rel=0.1)


@pytest.mark.parametrize("options", ["", "--no-bpf", "--no-bpf --duration 60", "--no-bpf -I 500"])
def test_a_counted_command_can_still_be_traced(options):
    trace_me = "import ctypes; exit(ctypes.CDLL(None).ptrace(0, 0, 0, 0))"
    run(PMUTOP, "stat --per-process", options, "-- /usr/bin/python3 -c", [trace_me])


def test_threads_that_end_together_each_get_their_own(census):
    counts = stat(census[1], "--per-thread --", FAMILY, "together 600 20")
    faults = [value(thread, "page-faults") for thread in counts["threads"][1:]]
    assert len(faults) == 600 and None not in faults and 20 <= min(faults) <= max(faults) < 40


@pytest.mark.parametrize("options", ["", "--duration 60"])
@pytest.mark.parametrize("script", ["{} exec 300; true", "exec {} exec 300"])
def test_a_thread_that_calls_exec_goes_on_as_its_process(options, script):
    line = ["sh", "-c", script.format(FAMILY)]
    counts = stat("--no-bpf --per-process -e faults", options, "--", line)
    assert "[several]" not in by_name(counts)
    assert value(by_name(counts)["exe"], "faults") > 40 < value(counts["processes"][0], "faults")


def test_the_totals_have_what_came_before_a_tasks_own_counters():
    line = ["--no-bpf --duration 60 -e faults -- setarch -R", FAMILY, "children", [20] * 200]
    total, with_rows = (value(stat(split, *line), "faults") for split in ("", "--per-process"))
    assert with_rows == approx(total, rel=0.02)


@pytest.mark.parametrize("options", ["", "--duration 60"])
def test_a_setuid_child_that_loses_its_counters_gets_a_note(root, tmp_path, options):
    program = shutil.copy(FAMILY, tmp_path)

    def is_noted():
        line = ["sh", "-c", f"{program} loop 1500000000; true"]
        notes = stat("--no-bpf --per-process -e task-clock", options, "--", line)["notes"]
        return any("were counted" in note for note in notes)

    assert not is_noted()
    shutil.chown(program, "nobody")
    os.chmod(program, 0o4755)
    assert is_noted()


def test_each_short_thread_gets_its_own(census):
    counts = stat(census[1], "--per-thread -e page-faults --", FAMILY, "threads 20 250")
    faults = [value(thread, "page-faults") for thread in counts["threads"][1:]]
    assert len(faults) == 20 and 250 <= min(faults) and max(faults) < 260


def test_the_threads_of_a_running_process_are_told_apart(method, processes):
    zoo = processes.workload("zoo", program=FAMILY)
    children = Path(f"/proc/{zoo.pid}/task/{zoo.pid}/children").read_text().split()
    wait_until(lambda: len(os.listdir(f"/proc/{children[0]}/task")) == 2)
    counts = stat(method[1], "--per-thread -e task-clock --duration 0.6 -p", children[0])
    time = {thread["comm"]: value(thread, "task-clock") for thread in counts["threads"]}
    assert time.keys() == {"spinner", "helper"} and time["spinner"] > 3 * time["helper"] > 0
    assert sum(time.values()) == approx(value(counts, "task-clock"), rel=0.1)
    assert counts["peak_memory_bytes"] > 0


def test_an_ordinary_user_gets_the_tree_and_is_told_what_is_missing(user):
    need_exit_records()
    family = shutil.copy(FAMILY, user.folder)
    counts = stat("--per-process --", family, "children 300 900", program=user.pmutop)
    assert counts["domain"] == "user" and counts["method"] == "exits"
    assert any("needs root" in note for note in counts["notes"])
    assert 900 < value(by_name(counts)["900"], "page-faults") < 900 + OVERHEAD
    switches = next(each for each in counts["counters"] if each["event"] == "context-switches")
    assert switches["value"] is None and "perf_event_paranoid" in switches["reason"]
    assert "whole CPUs" in run(user.pmutop, "stat -a true", status=1).stderr


def test_in_a_pid_namespace_the_ids_are_those_seen_there(root, census):
    inside = ["unshare", "--pid", "--fork", "--mount-proc", PMUTOP]
    counts = stat(census[1], "--per-process --", FAMILY, "chain 10 20", program=inside)
    assert counts["method"] == census[0]
    pids = [each["pid"] for each in counts["processes"]]
    assert len(pids) == 3 and pids[0] == 2 and max(pids) < 8
    assert [each["ppid"] for each in counts["processes"]] == [1, *pids[:2]]


def test_a_full_table_is_reported(root):
    counts = stat(
        "--per-thread --max-memory 1M -e",
        [",".join(["faults"] * 30)],
        "--",
        FAMILY,
        "threads 5000 1",
    )
    assert counts["method"] == "bpf" and len(counts["threads"]) < 5001
    assert any("was full" in note and "--max-memory" in note for note in counts["notes"])


def test_descriptors_do_not_grow_with_threads_under_bpf(root, processes):
    processes.workload("crowd 200", program=FAMILY)
    limited = ["prlimit", f"--nofile={40 + 2 * os.cpu_count()}", PMUTOP]
    counts = stat("-a --per-thread -e cs,faults --duration 2.5", program=limited)
    assert counts["method"] == "bpf"
    assert sum(thread["comm"] == "crowd" for thread in counts["threads"]) >= 10


@pytest.mark.parametrize("split", ["", "--per-process", "--per-process --no-bpf"])
def test_a_user_is_counted_apart_from_the_others(user, processes, split):
    processes.workload("zoo", program=FAMILY)
    own = processes.workload("burn 60", program=user.workload)
    counts = stat(split, f"-u {user.id} -e task-clock,faults --duration 0.5")
    assert value(counts, "task-clock") > 1e7 and value(counts, "faults") < 400
    assert [each["pid"] for each in counts.get("processes", [])] == [own.pid] * bool(split)


def test_one_thread_is_counted_without_its_siblings(method, processes):
    zoo = processes.workload("zoo", program=FAMILY)
    spinner = Path(f"/proc/{zoo.pid}/task/{zoo.pid}/children").read_text().split()[0]
    (helper,) = wait_until(lambda: set(os.listdir(f"/proc/{spinner}/task")) - {spinner})
    counts = stat(method[1], "--per-thread -e task-clock --duration 0.5 -t", helper)
    assert [each["tid"] for each in counts["threads"]] == [int(helper)]
    assert 0 < value(counts["threads"][0], "task-clock") < 0.1e9
    assert 0 < value(counts, "task-clock") < 0.1e9


def test_an_uncore_event_opens_on_its_cpumask_with_its_scale_and_unit(root, tmp_path):
    """A PMU that sysfs describes as uncore, and whose event is the software clock."""
    files = {
        "type": "1",
        "cpumask": str(CPUS[-1]),
        "format/event": "config:0-7",
        "events/time": "event=0",
        "events/time.scale": "1e-9",
        "events/time.unit": "Joules",
    }
    for name, text in files.items():
        (tmp_path / "meter" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "meter" / name).write_text(text + "\n")
    script = f'mount --bind {tmp_path} /sys/bus/event_source/devices && exec "$@"'
    inside = ["unshare", "--mount", "sh", "-c", script, "sh", PMUTOP]
    counts = stat("-A -e meter/time/,faults sleep 0.5", program=inside)
    assert counts["counters"][0]["unit"] == "Joules"
    assert value(counts, "meter/time/") == approx(counts["elapsed_s"], rel=0.1)
    assert [cpu["cpu"] for cpu in counts["cpus"] if len(cpu["counters"]) == 2] == [CPUS[-1]]
    assert any("whole sockets" in note for note in counts["notes"])


def test_what_cannot_be_counted_is_null_with_a_reason():
    lacking = {"STANDIN_LACKS": "all"}
    counts = stat("-e cycles,instructions,faults true", program=STANDIN, env=lacking)
    assert counts["counters"][0]["value"] is None and value(counts, "faults") > 0
    assert "no hardware counters" in counts["counters"][0]["reason"]
    assert counts["metrics"]["ins_per_cycle"] is None and counts["metric_reasons"]["ins_per_cycle"]
    text = run(STANDIN, "stat -e cycles true", env=lacking).stderr
    assert re.search(r"<not supported> +cycles +# .*no hardware counters", text)
    (switches,) = stat("-e cs:u true")["counters"]
    assert switches["value"] is None and "only in the kernel" in switches["reason"]


def test_metrics_are_ratios_of_the_counts_beside_them():
    events = "-e cache-misses,cpu-cycles,instructions,cache-references,task-clock --"
    counts = stat(events, FAMILY, "children 2000", program=STANDIN)
    misses, cycles, instructions, references, clock = (c["value"] for c in counts["counters"])
    expected = {
        "ins_per_cycle": instructions / cycles,
        "cache_miss_pct": 100 * misses / references,
        "cache_misses_per_1k_ins": 1000 * misses / instructions,
        "cpus_utilized": clock / 1e9 / counts["elapsed_s"],
        "ghz": cycles / clock,
    }
    assert {name: counts["metrics"][name] for name in expected} == approx(expected)


def test_no_ratio_mixes_user_and_kernel(root):
    metrics = stat("-e cycles:u,instructions:k true", program=STANDIN)["metrics"]
    assert not {"ins_per_cycle", "cycles_per_ins", "mips_cycles"} & set(metrics)


def test_each_d_adds_cache_events():
    sizes = [len(stat(flag, "true")["counters"]) for flag in ("", "-d", "-dd", "-ddd")]
    assert sizes == [8, 12, 18, 20]


@pytest.mark.parametrize(
    "options",
    ["", "-r 2", "-I 100", "-a -A", "-a --per-core", "-a --per-socket", "-I 100 -a -A", "-C 0"],
)
def test_separated_columns_are_in_perfs_order(root, options):
    def shape(program):
        lines = columns(program, "stat -x, -e cpu-clock,faults", options, "-- sleep 0.15")
        number = re.compile(r"^ *[\d.]+|^<not counted>")
        return list(dict.fromkeys(tuple(number.sub("N", f) for f in each[:-2]) for each in lines))

    assert shape(PMUTOP) == shape("perf")


def test_the_cpus_add_up_and_a_pinned_command_is_on_its_own(root):
    cpu = CPUS[-1]
    counts = stat(f"-A -e faults -- taskset -c {cpu}", FAMILY, "children 5000")
    faults = {each["cpu"]: value(each, "faults") for each in counts["cpus"]}
    assert sum(faults.values()) == value(counts, "faults") < 5400 and faults[cpu] > 5000
    sockets = stat("-a --per-socket -e cpu-clock --duration 0.5")
    for socket in sockets["sockets"]:
        seconds = value(socket, "cpu-clock") / 1e9
        assert seconds == approx(socket["cpu_count"] * sockets["elapsed_s"], rel=0.1)


def test_intervals_add_up_to_the_whole():
    script = f"{FAMILY} children 3000; sleep 0.3; {FAMILY} children 4000"
    done = run(PMUTOP, "stat -I 50 --format json -e faults --", ["sh", "-c", script])
    intervals = [json.loads(line) for line in done.stderr.splitlines()]
    assert len(intervals) > 3 and 7000 < sum(value(each, "faults") for each in intervals) < 7600
    assert sum(each["elapsed_s"] for each in intervals) == approx(intervals[-1]["time_s"])
    assert len(columns(PMUTOP, "stat -x, -I 20 --interval-count 3 -e faults sleep 100")) == 3


def test_repeats_give_the_mean_and_its_standard_error(tmp_path):
    pages = [10000, 20000, 60000]
    (tmp_path / "left").write_text("".join(f"{count}\n" for count in pages))
    script = f"read n < left; sed -i 1d left; exec {FAMILY} children $n"
    counts = stat("-r 3 -e faults --", ["sh", "-c", script], cwd=tmp_path)
    (faults,) = counts["counters"]
    assert counts["runs"] == 3 and faults["value"] == approx(30000, rel=0.02)
    standard_error = statistics.stdev(pages) / 3**0.5
    assert faults["spread_pct"] == approx(100 * standard_error / faults["value"], rel=0.005)


def test_peak_memory_is_the_commands():
    peak = stat("--", FAMILY, "children 20000")["peak_memory_bytes"]
    assert peak == approx(20000 * os.sysconf("SC_PAGESIZE"), rel=0.05)


def test_the_report_goes_to_standard_error_and_the_status_is_passed_on(tmp_path):
    done = run(PMUTOP, "stat --", ["sh", "-c", "echo mine; exit 7"], status=7)
    assert done.stdout == "mine\n" and "page-faults" in done.stderr
    assert run(PMUTOP, "stat -o", tmp_path / "a.json", "true").stderr == ""
    assert json.loads((tmp_path / "a.json").read_text())["exit_status"] == 0
    assert "not found" in run(PMUTOP, "stat no-such-program", status=127).stderr
    run(PMUTOP, "stat --", ["sh", "-c", "kill -9 $$"], status=137)
    run(PMUTOP, "stat --duration 0.1 sleep 100")
    for _ in range(2):
        run(PMUTOP, "stat -x, -e faults --append -o", tmp_path / "log", "true")
    assert (tmp_path / "log").read_text().count("faults") == 2


def test_an_interrupt_still_gives_the_report(processes):
    counter = processes.start(PMUTOP, "stat --", WORKLOAD, "burn 60", stderr=subprocess.STDOUT)
    assert counter.stdout.readline() == "ready\n"
    counter.send_signal(signal.SIGINT)
    assert "task-clock" in counter.stdout.read() and counter.wait() == 130


@pytest.mark.parametrize(
    "options, message",
    [
        ("-r 2 -I 10 true", "-r or -I"),
        ("-r 2", "needs a command"),
        ("-r 2 --per-process true", "each run has others"),
        ("-A --per-core true", "only one of"),
        ("-x, --format json true", "not both"),
        ("--format folded true", "text, json, csv"),
        ("-I 0 true", "above 0"),
        ("-e page-fault true", "page-faults"),
    ],
)
def test_wrong_usage_is_named(options, message):
    assert message in run(PMUTOP, "stat", options, status=2).stderr


def test_csv_has_a_line_for_each_process_and_event(tmp_path):
    (tmp_path / "=a,b").symlink_to(FAMILY)
    done = run(
        PMUTOP, "stat --per-process -e faults --format csv -o -", tmp_path / "=a,b", "chain 500"
    )
    total, parent, child = csv.DictReader(done.stdout.splitlines())
    assert (total["scope"], parent["comm"], child["ppid"]) == ("total", "'=a,b", parent["pid"])
    assert int(parent["subtree"]) == int(parent["value"]) + int(child["value"])


@pytest.mark.parametrize("options", ["", "-r 2", "--per-process", "--per-thread", "-A", "-I 30"])
def test_saved_counts_come_back_as_they_were(tmp_path, options):
    saved = tmp_path / "counts.json"
    run(PMUTOP, "stat -o", saved, options, "--", ["sh", "-c", f"{FAMILY} chain 9 8; sleep 0.1"])
    assert run(PMUTOP, "report --format json -i -", input=saved.read_text()).stdout.count(
        '"schema"'
    ) == saved.read_text().count('"schema"')
    again = run(PMUTOP, "report --format json -i", saved).stdout

    def rounded(text):
        return re.sub(r"\d+\.\d+(e-\d+)?", lambda found: f"{float(found[0]):.8g}", text)

    assert rounded(again) == rounded(saved.read_text())


SMALLEST = """{"schema": 1, "elapsed_s": 1.2,
 "machine": {"clock_mhz": 2445.4, "l1_line_bytes": 64, "l2_line_bytes": 64},
 "counters": [{"event": "page-faults", "value": 60210, "running_pct": 100.0},
   {"event": "cycles", "value": null, "reason": "this machine exposes no hardware counters"}],
 "metrics": {"ins_per_cycle": null},
 "processes": [{"pid": 12, "ppid": 11, "comm": "cc1", "counters": []}]}
"""


@pytest.mark.parametrize("text", [SMALLEST, "\ufeff\r\n" + SMALLEST.replace("\n", "\r\n")])
def test_a_file_with_only_the_promised_fields_opens(text):
    report = run(PMUTOP, "report -i -", input=text).stdout
    assert re.search(r"60,210 +page-faults +# +50\.175 K/s elapsed", report)
    assert re.search(r"cycles +# this machine exposes no", report) and " 12 cc1" in report


def test_saved_counts_mark_multiplexing_and_cannot_act_on_the_terminal():
    counters = [
        {"event": "cycles", "value": 4000, "running_pct": 50},
        {"event": "instructions", "value": 1000},
        {"event": "\033[2J", "value": 1},
    ]
    report = run(PMUTOP, "report -i -", input=json.dumps({"counters": counters})).stdout
    assert re.search(r"4,000 +cycles +\(50\.00%\)", report) and "0.25 insn per cycle" in report
    assert "\033" not in report


@pytest.mark.parametrize(
    "text, message",
    [
        (SMALLEST[:150], "line 3 is not valid JSON"),
        (SMALLEST + "ready\n", "line 7 is not valid JSON"),
        (SMALLEST.replace('"schema": 1', '"schema": 2'), "a later pmutop"),
        (SMALLEST.replace("60210", '"60,210"'), '"value" of page-faults is not a number'),
        (SMALLEST.replace("60210", "-1"), "from 0 up"),
        (SMALLEST.replace("[]", '[{"event": "cs"}]'), "'cs' is missing from the totals"),
        ('{"schema": 1, "events": []}', "holds no saved counts"),
        ('{"counters": [{"value": 1}]}', 'has no "event"'),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    done = run(PMUTOP, "report -i -", input=text, status=1)
    assert message in done.stderr and done.stdout == ""
