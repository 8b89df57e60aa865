"""Each kind of target, followed in each way."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PMUTOP, WORKLOAD, children_of, finish, let_run, profile, run, samples, share
from harness import wait_until


@pytest.mark.threaded
def test_a_known_split_comes_out_within_two_points(method):
    report = profile(method[1], "-e cpu-clock -F 4000 --", WORKLOAD, "split 2")
    event = report["events"][0]
    assert report["method"] == method[0]
    assert share(event, "three_quarters") == pytest.approx(75, abs=2)
    assert share(event, "one_quarter") == pytest.approx(25, abs=2)
    assert event["lost"] == 0


@pytest.mark.threaded
def test_threads_and_children_that_start_after_the_attach_are_seen(method, processes):
    processes.workload("burn 30")
    target = processes.workload("late 30")
    profiler = processes.profiler(method[1], "-e cpu-clock -s pid,sym -p", target.pid)
    target.send_signal(signal.SIGUSR1)
    (child,) = wait_until(lambda: children_of(target.pid))
    let_run(child, 0.3)
    let_run(target.pid, 0.3)
    event = finish(profiler, signal.SIGINT)["events"][0]
    assert share(event, "late_thread") > 15 and share(event, "late_child") > 15
    assert len({row["pid"] for row in event["rows"]}) == 2
    assert not samples(event, "burn_cpu"), "another process was sampled"


def test_bpf_takes_the_samples_due_from_short_threads(root):
    done = run(PMUTOP, "--format csv -e cpu-clock -F 999 --", WORKLOAD, "short-threads 2")
    due = float(re.search(r"seconds (\S+)", done.stderr)[1]) * 999
    taken = int(re.search(r",short_thread,(\d+)", done.stdout)[1])
    assert taken == pytest.approx(due, rel=0.15)


def test_inherited_events_warn_when_short_threads_go_unseen():
    notes = profile("--no-bpf -e cpu-clock -F 99 --", WORKLOAD, "short-threads 3")["notes"]
    assert any("samples explain only" in note for note in notes)


def test_attaching_amid_short_threads_never_fails(method, processes):
    target = processes.workload("short-threads 30")
    for _ in range(8):
        assert profile(method[1], "--duration 0.02 -p", target.pid)["events"]


def test_a_thousand_threads_work_under_a_low_soft_limit(method, processes):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if method[0] == "inherit" and hard < 2100 * os.cpu_count():
        pytest.skip("the hard limit on descriptors is too low for this many CPUs")
    target = processes.workload("many-threads 30 1000")
    limited = ["prlimit", "--nofile=256:", PMUTOP]
    report = profile(method[1], "-e cpu-clock --duration 0.5 -p", target.pid, program=limited)
    assert report["events"][0]["rows"][0]["symbol"] == "burn_cpu"


def test_a_command_is_measured_from_its_first_instruction(method):
    report = profile(method[1], "-e faults -c 1 -s comm,sym --", WORKLOAD, "count-faults 0 3000")
    event = report["events"][0]
    assert samples(event, "touch_pages") == pytest.approx(3000, abs=3)
    assert {row["comm"] for row in event["rows"]} == {"workload"}
    assert any(row["symbol"].startswith(("_start", "_dl_start", "fn@")) for row in event["rows"])


def test_short_children_keep_their_names(method):
    script = f"for i in $(seq 40); do {WORKLOAD} count-faults 0 100; done"
    event = profile(method[1], "-e faults -c 1 -s pid,sym -- sh -c", [script])["events"][0]
    assert [row["samples"] for row in event["rows"] if row["symbol"] == "touch_pages"] == [100] * 40


def test_a_process_is_found_by_name(processes):
    name = f"pmutop{os.getpid()}"
    processes.workload("named 30", name)
    event = profile("--duration 0.3 -s comm -p", name)["events"][0]
    assert [row["comm"] for row in event["rows"]] == [name]


def test_one_thread_is_sampled_alone(processes):
    target = processes.workload("two-threads 30")
    helper = next(int(t) for t in os.listdir(f"/proc/{target.pid}/task") if int(t) != target.pid)
    event = profile("--duration 0.5 -s tid,comm,sym -t", helper)["events"][0]
    assert {(row["tid"], row["comm"]) for row in event["rows"]} == {(helper, "helper")}
    assert share(event, "late_thread") > 80


def test_the_whole_machine_includes_what_ran_before(root, processes):
    target = processes.workload("burn 30")
    profiler = processes.profiler("-a --native -s pid,sym")
    let_run(target.pid, 0.3)
    event = finish(profiler, signal.SIGINT)["events"][0]
    row = next(row for row in event["rows"] if row["pid"] == target.pid)
    assert row["symbol"] == "burn_cpu" and row["samples"] > 100


def test_chosen_cpus_are_sampled_alone(root, method, processes):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    targets = [processes.workload("burn 30") for _ in range(2)]
    for target, cpu in zip(targets, cpus):
        os.sched_setaffinity(target.pid, {cpu})
    both = f"{targets[0].pid},{targets[1].pid}"
    event = profile(method[1], "--duration 0.3 -s cpu,pid -C", cpus[1], "-p", both)["events"][0]
    assert [(row["cpu"], row["pid"]) for row in event["rows"]] == [(cpus[1], targets[1].pid)]


def test_a_user_is_sampled_alone(user, method, processes):
    processes.workload("split 30")
    theirs = processes.workload("burn 30", program=user.workload)
    event = profile(method[1], "--duration 0.4 -s pid -u", user.id)["events"][0]
    assert [row["pid"] for row in event["rows"]] == [theirs.pid]


def test_a_cgroup_is_sampled_alone(cgroup, processes):
    processes.workload("split 30")
    (cgroup / "cgroup.procs").write_text(str(processes.workload("burn 30").pid))
    event = profile("--duration 0.4 -s pid,sym -G", cgroup.name)["events"][0]
    assert event["rows"][0]["symbol"] == "burn_cpu" and not samples(event, "three_quarters")


def test_bpf_follows_the_ids_of_a_pid_namespace(root):
    inside = ["unshare", "--pid", "--fork", "--mount-proc", PMUTOP]
    report = profile("-s pid,sym -- sh -c", [f"{WORKLOAD} burn 0.4; true"], program=inside)
    top = report["events"][0]["rows"][0]
    assert report["method"] == "bpf" and top["symbol"] == "burn_cpu" and top["pid"] < 20


def test_a_report_ends_when_the_target_exits(processes):
    target = processes.workload("burn 30")
    profiler = processes.profiler("-p", target.pid)
    let_run(target.pid, 0.2)
    target.kill()
    assert finish(profiler)["events"][0]["rows"][0]["symbol"] == "burn_cpu"


def test_a_command_ends_with_the_duration_and_gets_our_own_limits():
    script = "ulimit -Sn; echo $$; exec sleep 60"
    done = run("prlimit --nofile=300:", PMUTOP, "--duration 0.3 -- sh -c", [script])
    limit, pid = done.stderr.split()[:2]
    assert limit == "300" and not Path(f"/proc/{pid}").exists()


@pytest.mark.threaded
def test_samples_that_a_stopped_profiler_loses_are_counted(processes):
    target = processes.workload("burn 30")
    profiler = processes.profiler("-e cpu-clock -F 5000 -m 1 -p", target.pid)
    profiler.send_signal(signal.SIGSTOP)
    let_run(target.pid, 0.5)
    profiler.send_signal(signal.SIGCONT)
    report = finish(profiler, signal.SIGTERM)
    assert report["events"][0]["lost"] > 500
    assert any("were lost" in note for note in report["notes"])


def test_mappings_are_read_again_after_lost_metadata(processes, tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    script = f"read go < {gate}; for i in $(seq 2500); do /bin/true; done; exec {WORKLOAD} burn 30"
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    target = processes.start(pinned, "sh -c", [script])
    profiler = processes.profiler("-e cpu-clock --max-memory 2M -p", target.pid)
    profiler.send_signal(signal.SIGSTOP)
    gate.write_text("go\n")
    assert target.stdout.readline() == "ready\n"
    profiler.send_signal(signal.SIGCONT)
    let_run(target.pid, 1.2)
    report = finish(profiler, signal.SIGINT)
    assert any("process events were lost" in note for note in report["notes"])
    assert samples(report["events"][0], "burn_cpu") > 300


def test_an_ordinary_user_sees_their_own_processes_old_and_new(user, processes):
    processes.workload("phases 30")
    first = processes.workload("burn 30", program=user.workload)
    profiler = processes.profiler(program=user.pmutop)
    late_login = ["sh", "-c", 'read go; exec "$@"', "sh", *user.workload]
    newcomer = processes.start(late_login, "split 30", stdin=subprocess.PIPE)
    let_run(first.pid, 1.2)  # so that a scan meets the newcomer while it is still root's
    newcomer.stdin.close()
    let_run(newcomer.pid, 2.5)
    report = finish(profiler, signal.SIGINT)
    event = report["events"][0]
    assert event["name"].endswith(":u") and report["target"] == "your processes"
    assert samples(event, "burn_cpu") and samples(event, "three_quarters")
    assert not samples(event, "first_phase")
    assert any("only your processes, in user space" in n and "sudo" in n for n in report["notes"])
    assert "context-switches" not in [event["name"] for event in report["events"]]
