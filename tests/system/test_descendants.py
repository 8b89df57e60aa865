"""-p takes in the descendants that already run, and --no-inherit leaves out all descendants."""

import json
import shutil
import signal
import subprocess

import pytest

from harness import PMUTOP, WORKLOAD, WORKLOADS, counts, finish, let_run, profile, report, run
from harness import share


class Server:
    def __init__(self, processes, program=WORKLOADS / "master"):
        self.process = processes.workload(program=program, stdin=subprocess.PIPE)
        self.pid = self.process.pid
        self.workers = {int(word) for word in self.process.stdout.readline().split()}

    def add_worker(self):
        print(file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


@pytest.fixture
def server(processes):
    started = Server(processes)
    yield started
    started.process.stdin.close()


def pids(event):
    return {row["pid"] for row in event["rows"]}


@pytest.mark.parametrize("event", ["cpu-clock", "context-switches", "off-cpu"])
def test_running_and_later_workers_are_sampled(root, method, server, processes, event):
    option = "" if event == "off-cpu" else method[1]
    profiler = processes.profiler(option, "-e", event, "-s pid -p", server.pid)
    late = server.add_worker()
    let_run(late, 0.3)
    result = finish(profiler, signal.SIGINT)
    assert pids(result["events"][0]) - {server.pid} == server.workers | {late}
    assert result["target"] == f"master (pid {server.pid}, with 2 descendants)"


@pytest.mark.parametrize("event", ["cpu-clock", "context-switches", "off-cpu"])
def test_no_inherit_leaves_out_both(root, method, server, processes, event):
    option = "" if event == "off-cpu" else method[1]
    profiler = processes.profiler(option, "--no-inherit -e", event, "-s pid -p", server.pid)
    let_run(server.add_worker(), 0.6)
    result = finish(profiler, signal.SIGINT)
    assert pids(result["events"][0]) <= {server.pid}
    assert result["target"] == f"master (pid {server.pid})"


def test_no_inherit_keeps_the_new_threads_of_a_sampled_process(method, processes):
    target = processes.workload("late 30")
    profiler = processes.profiler(method[1], "-i -e cpu-clock -p", target.pid)
    target.send_signal(signal.SIGUSR1)
    let_run(target.pid, 1.5)
    (event,) = finish(profiler, signal.SIGINT)["events"]
    assert share(event, "late_thread") > 15 and not share(event, "late_child")


def test_no_inherit_leaves_out_the_children_of_a_command(method):
    script = f"{WORKLOAD} burn 0.3; exec {WORKLOAD} split 0.3"
    (event,) = profile(method[1], "-i -e cpu-clock -- sh -c", [script])["events"]
    assert share(event, "three_quarters") > 50 and not share(event, "burn_cpu")


def test_a_recording_names_them_and_says_how_many(method, server, tmp_path):
    path = tmp_path / "a"
    done = run(
        PMUTOP, "record -N -e cpu-clock --duration 0.4", method[1], "-o", path, "-p", server.pid
    )
    (event,) = report(path, "-s pid,sym")["events"]
    assert "2 running descendants" in done.stderr
    assert pids(event) == server.workers and share(event, "serve") > 50


@pytest.mark.parametrize("split", ["", "--per-process", "--per-thread"])
def test_they_are_counted_unless_left_out(method, server, split):
    command = [method[1], split, "-e task-clock --duration 0.5 -p", server.pid]
    whole, alone = counts(*command), counts("-i", *command)
    assert "with 2 descendants" in whole["target"]
    assert whole["counters"][0]["value"] > 100 * (alone["counters"][0]["value"] or 0)
    assert whole["counters"][0]["value"] > 0
    assert not split or all(str(pid) in json.dumps(whole) for pid in server.workers)


def test_their_calls_are_timed_unless_left_out(root, server):
    command = [PMUTOP, "calls --syscalls --duration 0.4 -p", server.pid]
    assert "nanosleep" in run(*command).stdout
    assert "nanosleep" not in run(*command, "--no-inherit").stdout


def test_the_screen_says_how_many_and_its_dashboard_lists_them(method, server, terminal):
    view = terminal(PMUTOP, method[1], "-d 0.2 -e cpu-clock -p", server.pid)
    view.expect("with 2 descendants")
    view.expect_top("serve")
    view.press("p")
    for pid in server.workers:
        view.expect(rf"\b{pid}\b")


def test_pmutop_and_its_own_command_are_no_descendants(method):
    script = (
        f"{PMUTOP} {method[1]} --format json -e cpu-clock -s comm -p $$ -- {WORKLOAD} burn 0.5; :"
    )
    result = json.loads(run("sh -c", [script]).stdout)
    assert "descendant" not in result["target"] and result["events"][0]["rows"] == []


def test_an_ordinary_user_has_them_too(user, processes):
    program = user.become + [shutil.copy(WORKLOADS / "master", user.folder)]
    server = Server(processes, program)
    result = profile("-e cpu-clock -s pid --duration 0.4 -p", server.pid, program=user.pmutop)
    server.process.stdin.close()
    assert pids(result["events"][0]) == server.workers
