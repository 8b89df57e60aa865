"""Bad input and missing rights: each names its cause and its fix."""

import errno
import re
import sys

import pytest

from harness import BUILD, PMUTOP, STANDIN, WORKLOAD, profile, run


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("-e cylces", "unknown event 'cylces'.*\n.*nearest name is cycles"),
        ("-e page-fault", "page-faults"),
        ("-s colour", "'colour'.*\n.*comm, pid, tid, .*cpu, dso, symbol"),
        ("-F fast", "'fast' for -F"),
        ("-F 0", "'0' for -F"),
        ("-c -5", "'-5' for -c"),
        ("-F 10 -c 10", "not both"),
        ("--duration 3x", "'3x' for --duration"),
        ("--percent-limit 101", "'101'"),
        ("-m lots", "'lots'"),
        ("--call-graph lbs", "'lbs'"),
        ("--format xml", "'xml'.*\n.*text, json, csv"),
        ("-C 3-1", "'3-1'"),
        ("-t abc", "'abc'"),
        ("-u no-such-user", "'no-such-user'"),
        ("-p 1 -u 0", "only one of"),
        ("--sotr sym", "'--sotr'.*\n.*--sort"),
        ("-F", "needs a value"),
        ("--stdio --", "no command"),
        ("tpo", "unknown command 'tpo'"),
    ],
)
def test_wrong_usage_exits_2(arguments, message):
    done = run(PMUTOP, arguments, status=2)
    assert re.search(message, done.stderr) and not done.stdout


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("-p 4194305", "no such process: 4194305"),
        ("-p no-such-program", "none is called 'no-such-program'"),
        ("-t 4194305", "no such thread"),
        ("-G no/such/group", "cgroup 'no/such/group'"),
        ("-C 8000", "CPU 8000.*not online"),
        ("-- no-such-program", "command not found"),
        ("-F 999999999 -- true", "above the kernel's limit\n.*perf_event_max_sample_rate"),
        ("-o /no/such/folder/out -- true", "cannot write"),
        ("-o /dev/full -- true", "No space left"),
    ],
)
def test_what_cannot_be_measured_exits_1(arguments, message):
    assert re.search(message, run(PMUTOP, arguments, status=1).stderr)


def test_a_command_does_not_run_when_it_cannot_be_measured(tmp_path):
    run(PMUTOP, "-F 999999999 -- touch", tmp_path / "ran", status=1)
    assert not (tmp_path / "ran").exists()


def test_running_out_of_descriptors_names_the_limit(processes):
    target = processes.workload("many-threads 30 300")
    done = run("prlimit --nofile=200:200", PMUTOP, "--no-bpf -p", target.pid, status=1)
    assert "limit of 200 open files" in done.stderr and "ulimit" in done.stderr


def test_rings_shrink_to_the_locked_memory_until_none_is_left(user):
    limited = ["prlimit", "--memlock=0:0"] + user.pmutop
    report = profile("-m 4096 --", user.workload_path, "burn 0.3", program=limited)
    assert report["events"][0]["rows"][0]["symbol"] == "burn_cpu"

    many = ",".join(["faults"] * 200)
    done = run(limited, "-e", many, "-- true", status=1)
    assert "locked memory" in done.stderr and "ulimit -l" in done.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("-a", "whole CPUs: kernel.perf_event_paranoid is 2\n.*perf_event_paranoid=0"),
        ("-e cpu-clock:k -- true", "in the kernel.*\n.*perf_event_paranoid=1"),
        ("-e context-switches -- true", "in the kernel"),
        ("-e sched:sched_switch -- true", "tracefs|in the kernel"),
    ],
)
def test_an_ordinary_user_is_told_what_would_allow_it(user, arguments, message):
    assert re.search(message, run(user.pmutop, arguments, status=1).stderr)


def test_another_users_process_is_refused(user, processes):
    target = processes.workload("idle 30")
    assert "another user" in run(user.pmutop, "-p", target.pid, status=1).stderr


def test_a_seccomp_filter_is_named_with_the_containers_fix():
    done = run(WORKLOAD.parent / "confined", PMUTOP, "-- true", status=1)
    assert "seccomp" in done.stderr and "--cap-add PERFMON" in done.stderr


def test_a_kernel_without_perf_events_is_named():
    done = run(STANDIN, "-- true", env={"STANDIN_ERRNO": str(errno.ENOSYS)}, status=1)
    assert re.search("CONFIG_PERF_EVENTS|seccomp", done.stderr)


def test_a_closed_pipe_is_no_failure():
    script = f"{PMUTOP} -- true | {sys.executable} -c 'import os; os.close(0)'"
    assert run("bash -o pipefail -c", [script]).stderr == ""


def test_help_lists_the_options_within_100_columns():
    lines = run(BUILD / "pmutop", "--help").stdout.splitlines()
    assert any("--call-graph" in line for line in lines) and max(map(len, lines)) <= 100
