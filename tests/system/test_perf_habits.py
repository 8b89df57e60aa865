"""Command lines that were written for perf, for `top`, `record`, `stat` and `list`."""

import json
import re
import signal
from pathlib import Path

import pytest
from pytest import approx

import perf_tool
from harness import PMUTOP, ROOT, WORKLOAD, counts, is_sampling, let_run, profile, report, run
from harness import share, totals, wait_until

HABITS = ROOT / "tests/system/perf-habits.txt"
BURN = ["--", WORKLOAD, "burn"]


@pytest.mark.parametrize("command", ["top", "record", "stat", "other"])
def test_every_habit_runs(tracefs, processes, tmp_path, command):
    data = tmp_path / "stacks"
    run(PMUTOP, "record -N -g -e cpu-clock -o", data, BURN, 0.1)
    pid = processes.workload("burn 60").pid if command != "other" else 0
    names = {"APP": f"{WORKLOAD} burn 0.02", "APPNAME": "workload", "FUNCTION": "burn_cpu"}
    names |= {"PID": pid, "DATA": data, "OUT": tmp_path / "out"}
    lines = [line for line in HABITS.read_text().splitlines() if line and line[0] != "#"]
    kinds = [re.match("top|record|stat|", line)[0] or "other" for line in lines]
    assert command in kinds
    for line in (line for line, kind in zip(lines, kinds) if kind == command):
        line = re.sub(r"\b[A-Z]{3,}\b", lambda word: str(names[word[0]]), line)
        done = run(tracefs, PMUTOP, line, "--duration 0.1" if command == "top" else "")
        assert command != "top" or re.search("burn_cpu|workload\n", done.stdout), line
        assert command != "record" or report(next(tmp_path.glob("out*")))["events"], line
        assert command != "other" or done.stdout or "libc" in line, line


@pytest.mark.parametrize(
    "line, advice",
    [
        ("sched record", "waits for a CPU"),
        ("lock contention", "who held them"),
        ("trace -s", "calls --syscalls"),
        ("mem record", "--mem-mode"),
        ("c2c report", "share"),
        ("probe -x a b", "uprobe:"),
        ("record -I -- true", "--intr-regs"),
        ("record --user-regs=ax -- true", "uprobe:"),
        ("record -k raw -- true", "mono"),
        ("record -D -1 -- true", "milliseconds"),
        ("record --switch-output=5 -- true", "30s"),
        ("record -e duration_time -- true", "only `pmutop stat`"),
        ("report -g graph,sideways", "caller or callee"),
        ("report -k vmlinux", "--kallsyms"),
        ("stat --metric-only true", "--format csv"),
        ("stat --all-user --all-kernel true", "not both"),
        ("stat --log-fd 77 true", "open for writing"),
        ("stat -i --per-thread true", "does not go with"),
        ("stat record true", "-o counts.json"),
        ("script report flamegraph", "flame.svg"),
        ("report -S file://names", "paste"),
        ("record -e cpu-clock/call-graph=no/ true", "all events"),
        ("diff -c wdiff:1,2 a b", "ratio or delta"),
    ],
)
def test_what_we_lack_names_the_nearest_thing(line, advice):
    assert advice in run(PMUTOP, line, status=2).stderr


def test_top_hides_rare_rows_and_prints_trees():
    (event,) = profile("-e cpu-clock -f 20", BURN, 0.2)["events"]
    assert [row["symbol"] for row in event["rows"]] == ["burn_cpu"]
    text = run(PMUTOP, "--stdio -e cpu-clock --call-graph fp,4,callee", BURN, 0.1).stdout
    fork = r"\n[ |]+--[\d.]+%--"  # after a sample in the prologue, or in an interrupt
    assert re.search(rf"--burn_cpu\n[ |]+({fork})?burn\n", text)


def record(folder, *parts):
    said = run(PMUTOP, "record -N -e cpu-clock -o", folder / "data", *parts).stderr
    return folder / "data", int(re.search(r"([\d,]+) samples", said)[1].replace(",", ""))


def test_a_compressed_recording_is_whole_for_both_tools(tmp_path):
    path, written = record(tmp_path, "-z -F 20000 --call-graph fp --", WORKLOAD, "stacks 0.3 64")
    assert totals(path) == perf_tool.totals(path)
    assert totals(path)["cpu-clock"]["samples"] == written > path.stat().st_size / 100


def test_a_delay_leaves_out_the_start(tmp_path):
    script = f"{WORKLOAD} faults 0.1; sleep 0.9; exec {WORKLOAD} burn 0.1"
    path, _ = record(tmp_path, "-D 800 -- sh -c", [script])
    assert share(report(path)["events"][0], "burn_cpu") > 80 and report(path)["duration_s"] < 0.8


@pytest.mark.threaded
def test_each_file_of_a_switched_output_names_its_code(processes, tmp_path):
    target = processes.workload("burn 60")
    line = "record -qN -e cpu-clock --switch-output --switch-max-files 3 -o"
    recorder = processes.start(PMUTOP, line, tmp_path / "data", "-p", target.pid)
    wait_until(lambda: is_sampling(recorder.pid) and (tmp_path / "data").exists())
    seen = set()
    for count in 1, 2, 3:
        let_run(target.pid, 0.1)
        recorder.send_signal(signal.SIGUSR2)
        wait_until(lambda: seen.update(tmp_path.glob("data." + "[0-9]" * 16)) or len(seen) == count)
    let_run(target.pid, 0.1)
    recorder.terminate()
    recorder.wait()
    kept = sorted(tmp_path.iterdir())
    assert len(kept) == 3 and kept[:2] == sorted(seen)[1:]
    for path in kept:
        assert share(report(path)["events"][0], "burn_cpu") > 80
        assert totals(path) == perf_tool.totals(path)


def test_a_size_switches_the_output_or_ends_it(tmp_path):
    _, written = record(tmp_path, "-F 10000 --switch-output=20K --max-size 200K", BURN, 60)
    parts = [totals(path).get("cpu-clock", {"samples": 0}) for path in tmp_path.iterdir()]
    assert len(parts) > 1 and sum(part["samples"] for part in parts) == written


def test_switches_are_recorded_for_perf(method, tmp_path):
    path, _ = record(tmp_path, method[1], "--switch-events -- sh -c", ["sleep 0.01; true"])
    text = run("perf script --show-switch-events -i", path).stdout
    assert re.search(r"sleep .*SWITCH OUT", text) and re.search(r"sleep .*SWITCH IN", text)
    assert "warning" not in run(PMUTOP, "report --stdio -i", path).stdout


def both_lines(*parts):
    return [
        [line for line in run(tool, "stat", *parts).stderr.splitlines() if line[0] != "#"]
        for tool in (PMUTOP, "perf")
    ]


@pytest.mark.parametrize(
    "options", ["", "-r 2", "-I 1000", "-aA", "-a --per-core", "-a --per-die", "-a --per-node"]
)
def test_the_lines_for_scripts_are_those_of_perf(root, options):
    # perf prints no interval for a command that has ended when it first looks.
    line = f"{options} -e page-faults,task-clock -- {'sleep 0.3' if '-I' in options else 'true'}"
    ours, theirs = ([json.loads(each) for each in lines] for lines in both_lines("-j", line))
    measured = ["counter-value", "event-runtime", "interval", "variance", "metric-value"]
    for own, other in zip(ours, theirs, strict=True):
        assert own.keys() >= other.keys() - {"metric-threshold"}
        for key in other.keys() - {"metric-unit", "metric-threshold"}:
            assert isinstance(own[key], type(other[key])) and (
                key in measured or own[key] == other[key]
            )
    ours, theirs = (
        [re.sub(r"\b(?<![DSCN])[\d.]+", "0", each).split(",")[:-1] for each in lines]
        for lines in both_lines("-x,", line)
    )
    assert ours == theirs


def test_cores_of_two_dies_and_nodes_stay_apart(root, tmp_path):
    if not Path("/sys/devices/system/cpu/cpu1").exists():
        pytest.skip("needs two CPUs")
    for cpu in 0, 1:
        (tmp_path / f"cpu{cpu}/node{cpu + 4}").mkdir(parents=True)
        (tmp_path / f"cpu{cpu}/topology").mkdir()
        for name, number in ("physical_package_id", 1), ("die_id", cpu + 2), ("core_id", 0):
            (tmp_path / f"cpu{cpu}/topology" / name).write_text(f"{number}\n")
    (tmp_path / "online").write_text("0-1\n")
    script = f'mount --bind {tmp_path} /sys/devices/system/cpu && exec "$@"'
    inside = ["unshare", "-m", "sh", "-c", script, "sh", PMUTOP]
    for split, labels in ("core", "S1-D2-C0 S1-D3-C0"), ("die", "S1-D2 S1-D3"), ("node", "N4 N5"):
        line = f"stat -a --per-{split} -e task-clock"
        assert (
            re.findall(r"^([\w-]+),1,", run(inside, line, "-x, true").stderr, re.M)
            == labels.split()
        )
        run(inside, line, "-o", tmp_path / "saved.json", "true")
        assert labels.split()[1] in run(PMUTOP, "report -i", tmp_path / "saved.json").stdout


def test_times_are_events():
    result = counts("-e duration_time,page-faults,user_time,system_time", BURN, 0.1)
    duration, faults, user, system = (each["value"] for each in result["counters"])
    assert [duration, user, system] == approx(
        [1e9 * result[name] for name in ("elapsed_s", "user_s", "system_s")], abs=1
    )
    ours, theirs = both_lines("-x, -e duration_time true")
    assert faults and ours[0].split(",")[1:3] == theirs[0].split(",")[1:3] == [
        "ns",
        "duration_time",
    ]


def test_a_summary_is_the_sum_of_the_intervals():
    lines = run(PMUTOP, "stat -x, -I 50 --summary -e page-faults --", WORKLOAD, "faults 0.2").stderr
    *intervals, summary = re.findall(r"^ *([\w.]+),(\d+),", lines, re.M)
    assert summary == ("summary", str(sum(int(count) for _, count in intervals)))


def faults_of(options, script):
    return counts(options, "-e page-faults -- sh -c", [script])["counters"][0]["value"]


def test_a_delay_or_no_inheriting_leaves_counts_out():
    early = f"{WORKLOAD} count-faults 0 5000"
    assert faults_of("", f"{early}; true") > 5000 > 1000 > faults_of("-i", f"{early}; true")
    assert 5000 < faults_of("-D 700", f"{early}; sleep 0.8; {early}") < 10000


def test_one_level_for_all_events_keeps_their_names():
    line = "-e page-faults,page-faults:u,page-faults:k -- true"
    for option, like in ("--all-user", 1), ("--all-kernel", 2):
        found = counts(option, line)["counters"]
        assert found[0]["event"] == "page-faults" and found[0]["value"] == found[like]["value"]


def test_commands_around_each_run_and_a_table_of_the_runs(tmp_path):
    around = ["--pre", "echo a >> log", "--post", "echo c >> log"]
    line = ["sh", "-c", "echo b >> log"]
    text = run(PMUTOP, "stat -n -r 2 --table --log-fd 1", around, line, cwd=tmp_path).stdout
    assert Path(tmp_path, "log").read_text().split() == list("abcabc")
    assert len(re.findall(r"\([+-]0\.\d+\)", text)) == 2 and "task-clock" not in text
    assert "'false' ended with status 1" in run(PMUTOP, "stat --pre false true", status=1).stderr


def test_metrics_go_by_the_names_of_perf_unless_the_user_has_defined_those(tmp_path):
    text = run(PMUTOP, "stat -x, -M insn_per_cycle,tma_memory_bound,frontend_bound true").stderr
    assert all(name in text for name in ["ins_per_cycle", "memory_bound_pct", "frontend_bound_pct"])
    (tmp_path / "config").write_text("[metrics]\nfrontend_bound = 0 * page-faults + 7\n")
    found = counts("--config", tmp_path / "config", "-M frontend_bound true")["metrics"]
    assert found["frontend_bound"] == 7


def test_list_takes_several_kinds():
    text = run(PMUTOP, "list hw sw --no-desc").stdout
    assert "Hardware events" in text and "Software events" in text and "Cache events" not in text
    assert "page-faults" in run(PMUTOP, "list --raw-dump sw").stdout.split()


def test_script_prints_one_event_of_a_default_recording_as_perf_would_have(tmp_path):
    def events(options, reading=""):
        run(PMUTOP, "record -N -o", tmp_path / "data", options, BURN, 0.1)
        text = run(PMUTOP, "script -F event -i", tmp_path / "data", reading).stdout
        return set(text.split())

    assert len(events("")) == 1 < len(events("", "--all-events"))
    assert len(events("-ge cpu-clock,page-faults")) == 2


def test_a_recording_in_a_pipe_comes_before_an_old_file(tmp_path):
    run(PMUTOP, "record -N -e page-faults true", cwd=tmp_path)
    for writer, event in (f"{PMUTOP} record -N -e cs -o - true", "cs"), ("echo", "page-faults"):
        listed = run(["sh", "-c", f"{writer} | {PMUTOP} evlist"], cwd=tmp_path).stdout
        assert listed.split()[0].split(":")[0] == event


def test_a_run_that_ends_within_the_delay_is_not_counted():
    assert "<not counted>,,cs," in run(PMUTOP, "stat -x, -e cs -D 60000 true").stderr


def test_choosing_by_cpu_needs_the_samples_to_have_one(tmp_path):
    perf_tool.record(tmp_path / "data", "-e cpu-clock", BURN, 0.05)
    for command in "report --stdio", "script":
        assert "--sample-cpu" in run(PMUTOP, command, "-C 0 -i", tmp_path / "data", status=1).stderr


def test_the_signal_to_switch_files_does_not_end_a_plain_recording(tmp_path):
    line = ["sh", "-c", f"kill -USR2 $PPID; {WORKLOAD} burn 0.1"]
    path, samples = record(tmp_path, "--", line)
    assert samples > 20 and [each.name for each in tmp_path.glob("data*")] == [path.name]
