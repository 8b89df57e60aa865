"""Few descriptors, small rings, a crowded CPU, and programs that may not be watched."""

import json
import os
import shutil
import signal

import pytest

from harness import PMUTOP, STANDIN, WORKLOAD, let_run, profile, run, share, wait_until


def test_under_every_limit_on_descriptors_there_are_names_or_the_limit_is_named(processes, method):
    target = processes.workload("many-threads 60 3")
    worked = 0
    for limit in range(12, 200):
        arguments = f"--format json {method[1]} -e cpu-clock --duration 0.2 -p {target.pid}"
        done = run(f"prlimit --nofile={limit}", PMUTOP, arguments, status=None)
        if done.returncode:
            assert "open files" in done.stderr
            continue
        report = json.loads(done.stdout)
        assert share(report["events"][0], "burn_cpu") > 50, limit
        assert not [note for note in report["notes"] if "hides its addresses" in note]
        if (worked := worked + 1) == 6:
            return
    pytest.skip("this machine has too many CPUs for these limits")


def test_a_ring_that_is_asked_too_small_for_stack_copies_is_enlarged_and_says_so():
    report = profile("-e cpu-clock -m 1 -g --", WORKLOAD, "burn 0.5")
    assert report["events"][0]["samples"] > 10 * report["events"][0]["lost"] + 50
    assert any("would hold too few stack copies" in note for note in report["notes"])


def test_the_collector_runs_ahead_of_a_crowd_and_nothing_else_does(root, processes):
    profiler = processes.profiler("-e cpu-clock -p", processes.workload("idle 60").pid)
    threads = f"/proc/{profiler.pid}/task"

    def niceness():
        names = {tid: open(f"{threads}/{tid}/comm").read().strip() for tid in os.listdir(threads)}
        return {name: os.getpriority(os.PRIO_PROCESS, int(tid)) for tid, name in names.items()}

    if os.nice(0) or run("nice -n -1 nice").stdout != "-1\n":
        pytest.skip("priorities cannot be raised here")
    wait_until(lambda: (niceness()["pmutop-collect"], niceness()["pmutop"]) == (-20, 0))


def test_the_hardware_events_of_a_cpu_share_one_ring(root, processes):
    profiler = processes.profiler("-p", processes.workload("idle 60").pid, program=STANDIN)
    rings = open(f"/proc/{profiler.pid}/maps").read().count("[perf_event]")
    assert rings == 2 * os.cpu_count(), "one for samples, and one for what processes do"


def test_losses_in_a_shared_ring_go_to_the_event_that_lost(root, processes):
    events = "-e cpu-clock/freq=20000/,sched:sched_process_fork -m 1 --no-bpf -p"
    target = processes.workload("burn 60")
    profiler = processes.profiler(events, target.pid)
    profiler.send_signal(signal.SIGSTOP)
    let_run(target.pid, 0.2)
    profiler.send_signal(signal.SIGCONT)
    profiler.terminate()
    clock, forks = json.load(profiler.stdout)["events"]
    assert clock["lost"] > 0 and forks["lost"] == 0


@pytest.mark.parametrize("mode", [0o4755, 0o2755, 0o711], ids=["setuid", "setgid", "unreadable"])
@pytest.mark.parametrize("command", ["top", "stat", "stat through a shell"])
def test_a_program_that_the_kernel_shields_gets_a_note(user, mode, command):
    shielded = shutil.copy(WORKLOAD, user.folder / "shielded")
    os.chown(shielded, user.id + 1, user.id + 1)
    os.chmod(shielded, mode)
    if mode > 0o777 and os.statvfs(shielded).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    shell = ["sh", "-c", '"$@"; :', "-"] if "shell" in command else []
    done = run(user.pmutop, command.split()[0], "--", shell, shielded, "burn 1")
    assert "setuid" in done.stdout + done.stderr and "idle" not in done.stdout


def test_an_ordinary_program_gets_none(user):
    for command in ["top", "stat"]:
        done = run(user.pmutop, command, "-- sh -c", [f"true; {user.workload_path} burn 0.3; :"])
        assert "setuid" not in done.stdout + done.stderr
