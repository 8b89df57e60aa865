"""pmutop record, read back by perf and by pmutop."""

import os
import re
import resource
import select
import shutil
import signal

import pytest

import perf_tool
import synthetic as made
from harness import PMUTOP, WORKLOAD, let_run, report, run, share, totals, wait_until, words

RECORD = [PMUTOP, "record", "-N"]
BURN = ["--", WORKLOAD, "burn", "0.2"]


@pytest.mark.parametrize(
    "options", ["-e cpu-clock", "-g -e cpu-clock,faults", "-e cpu-clock -c 500000"]
)
def test_perf_reads_the_same_totals(tmp_path, method, options):
    path = tmp_path / "a"
    script = f"{WORKLOAD} faults 0.2 & {WORKLOAD} split 0.3; wait"
    said = run(RECORD, method[1], options, "-o", path, "-- sh -c", [script]).stderr
    ours = totals(path)
    count = sum(event["samples"] for event in ours.values())
    assert ours == perf_tool.totals(path)
    assert f": {count:,} samples, 0 lost" in said
    script = run("perf script -G -i", path)
    assert (len(script.stdout.splitlines()), script.stderr) == (count, "")
    assert "three_quarters" in script.stdout


def test_a_process_that_ran_before_is_named_and_nothing_else_is_recorded(tmp_path, processes):
    target = processes.workload("split 60")
    other = processes.workload("burn 60")
    run(RECORD, "-g -e cpu-clock --duration 0.5 -o", tmp_path / "a", "-p", target.pid)
    event = report(tmp_path / "a")["events"][0]
    assert event["rows"][0]["symbol"] == "three_quarters"
    assert share(event, "split", "total_pct") > 95
    shown = run("perf script -G -F pid --show-task-events --show-mmap-events -i", tmp_path / "a")
    assert re.search(rf"\b{target.pid}\b", shown.stdout)
    assert not re.search(rf"\b{other.pid}\b", shown.stdout)


def test_a_whole_machine_is_read_by_perf(tmp_path, root):
    run(RECORD, "-a --native -e cpu-clock -o", tmp_path / "a", BURN)
    ours, theirs = totals(tmp_path / "a"), perf_tool.totals(tmp_path / "a")
    assert perf_tool.of_ours(ours) == perf_tool.of_ours(theirs)


@pytest.mark.parametrize("piped", [False, True])
def test_perf_decodes_the_fields_of_our_tracepoints(tmp_path, root, piped):
    path = tmp_path / "a"
    events = "-e sched:sched_switch,sched:sched_process_exit,cpu-clock"
    done = run(RECORD, events, "-o", "-" if piped else path, "-- sleep 0.01", text=False)
    if piped:
        path.write_bytes(done.stdout)
    assert "prev_comm=sleep" in run("perf script -i", path).stdout
    assert totals(path) == perf_tool.totals(path)


def test_the_file_is_private_and_the_earlier_one_is_kept(tmp_path):
    (tmp_path / "perf.data").write_text("earlier")
    run(RECORD, BURN, cwd=tmp_path)
    assert (tmp_path / "perf.data").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "perf.data.old").read_text() == "earlier"
    assert "burn_cpu" in run(PMUTOP, "report", cwd=tmp_path).stdout


@pytest.mark.parametrize("options, status", [("-- ./missing", 127), ("-e nonsense -- true", 2)])
def test_a_run_that_never_starts_leaves_the_earlier_file(tmp_path, options, status):
    (tmp_path / "perf.data").write_text("earlier")
    (tmp_path / "perf.data.old").write_text("earliest")
    run(RECORD, options, cwd=tmp_path, status=status)
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["earlier", "earliest"]


def test_the_status_of_the_command_is_passed_on(tmp_path):
    run(RECORD, "-o", tmp_path / "a", "-- sh -c", ["exit 7"], status=7)


def test_progress_is_shown_and_ctrl_c_finishes_the_file(tmp_path, terminal, processes):
    view = terminal(RECORD, "-o", tmp_path / "a", "-p", processes.workload("burn 60").pid)
    view.expect(r"\d{3} samples, 0 lost.*Ctrl-C")
    view.press("C-c")
    assert view.exit_status() == 0
    assert totals(tmp_path / "a") == perf_tool.totals(tmp_path / "a") != {}


def test_a_killed_recorder_leaves_named_samples(tmp_path, processes):
    path = tmp_path / "a"
    recorder = processes.start(RECORD, "-o", path, "-p", processes.workload("burn 60").pid)
    wait_until(lambda: path.exists() and path.stat().st_size > 20000)
    recorder.send_signal(signal.SIGKILL)
    recorder.wait()
    result = report(path)
    assert result["events"][0]["rows"][0]["symbol"] == "burn_cpu"
    assert "unfinished" in result["notes"][0]


def check_cut_short(path, done):
    assert "cannot write to" in done.stderr
    ours = totals(path)
    assert ours["cpu-clock:u"]["samples"] > 500
    assert ours == perf_tool.totals(path)


def test_a_full_disk_leaves_a_readable_file(tmp_path, root):
    (tmp_path / "disk").mkdir()
    script = f"""mount -t tmpfs -o size=64k none disk && {PMUTOP} record -N -e cpu-clock:u \
        -F 9999 -o disk/a -- {WORKLOAD} burn 60; status=$?; cp disk/a a; exit $status"""
    done = run("unshare -m sh -c", [script], cwd=tmp_path, status=1)
    assert "No space left" in done.stderr
    check_cut_short(tmp_path / "a", done)


def test_a_limit_on_file_size_leaves_a_readable_file(tmp_path):
    done = run(
        RECORD + ["-e", "cpu-clock:u", "-F", "9999", "-o", tmp_path / "a", WORKLOAD, "burn", "60"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60001, 60001)),
        status=1,
    )
    check_cut_short(tmp_path / "a", done)


def test_the_sampled_files_are_kept_for_both_tools(tmp_path):
    program = shutil.copy(WORKLOAD, tmp_path / "app")
    run(PMUTOP, "record -e cpu-clock:u -o", tmp_path / "a", "--", program, "burn 0.2")
    os.remove(program)
    assert report(tmp_path / "a")["events"][0]["rows"][0]["symbol"] == "burn_cpu"
    assert "burn_cpu" in run("perf report --stdio -i", tmp_path / "a").stdout


def test_a_second_signal_gives_up_on_a_stalled_pipe(processes):
    target = processes.workload("burn 60")
    recorder = processes.start(RECORD, "-q -F 20000 -o - -p", target.pid)
    wait_until(lambda: select.select([recorder.stdout], [], [], 0)[0])
    let_run(target.pid, 0.5)  # many times what a pipe holds
    wait_until(lambda: recorder.send_signal(signal.SIGTERM) or recorder.poll() is not None)
    assert recorder.returncode == 1


@pytest.mark.parametrize("options", ["-s comm,dso,sym,srcline", "--children", "--format folded"])
def test_a_live_run_and_the_report_of_a_recording_agree(tmp_path, options):
    """Every page fault is sampled, so that two runs have the same samples."""
    sampling = "-e faults:u -c 1 -g"
    command = words("-- sh -c", [f"{WORKLOAD} count-faults 9 70; {WORKLOAD} count-faults 9 30"])
    options = words("--symbols touch_pages --format csv", options)
    run(RECORD, sampling, "-o", tmp_path / "a", command)
    outputs = [run(PMUTOP, sampling, options, command).stdout]
    outputs.append(run(PMUTOP, "report -i", tmp_path / "a", options).stdout)
    live, recorded = [re.sub(r",[\d.]+,[\d.]+$", "", each, flags=re.M) for each in outputs]
    assert live == recorded
    assert re.search(r"touch_pages.*[ ,]100$", live, re.M)


def test_a_task_that_has_lost_its_id_is_named_as_in_a_live_run(tmp_path):
    run(PMUTOP, "record -N -e cpu-clock -o", tmp_path / "a", "-- true")
    assert "[exiting]:-1/-1" in run("perf script --show-task-events -i", tmp_path / "a").stdout

    name = made.record(3, made.words(2**64 - 1) + b"[exiting]".ljust(16, b"\0"))
    sample = made.record(9, made.words(0x1000) + made.task(2**32 - 1))
    (tmp_path / "b").write_bytes(made.piped(made.event(), name, sample))
    assert share(report(tmp_path / "b", "-s comm")["events"][0], "[exiting]", key="comm") == 100
