"""pmutop on a machine where things go wrong."""

import fcntl
import json
import os
import pty
import re
import resource
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from harness import PMUTOP, ROOT, WORKLOAD, children_of, finish, let_run, process_state, profile
from harness import run, samples, share, wait_until, words
from stacks import FRAMES


@pytest.fixture
def bare_terminal(processes):
    """The view on a terminal that nobody reads but the test."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", 60, 200, 0, 0))

    def start(*options):
        view = processes.start(
            PMUTOP,
            *options,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | {"TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        assert os.read(ours, 1)
        return view

    with open(ours, "rb+", buffering=0) as terminal:
        yield start, terminal, theirs
    os.close(theirs)


def test_the_view_shows_what_was_lost_while_it_was_stopped(terminal, processes):
    """timeout stands between, or the shell would see the stop and take the terminal back."""
    target = processes.workload("burn 60").pid
    view = terminal("timeout --foreground 60", PMUTOP, "-d 0.2 -e cpu-clock -m 1 -p", target)
    view.expect_top("burn_cpu")
    (pid,) = children_of(view.pid)
    os.kill(pid, signal.SIGSTOP)
    let_run(target, 1)
    os.kill(target, signal.SIGSTOP)  # so that no later sample brings word of the loss
    os.kill(pid, signal.SIGCONT)
    assert int(view.expect(r"lost ([1-9][\d,]*)")[1].replace(",", "")) > 500
    view.press("q")
    assert view.exit_status() == 0


def test_a_stalled_terminal_loses_no_sample(bare_terminal, processes, tmp_path):
    start, terminal, device = bare_terminal
    target = processes.workload("burn 60").pid
    view = start("-d 0.1 -e cpu-clock -m 8 -p", target)
    wait_until(lambda: not termios.tcgetattr(device)[3] & termios.ICANON)
    termios.tcflow(device, termios.TCOOFF)
    let_run(target, 2)  # over twice what a ring holds
    termios.tcflow(device, termios.TCOON)
    os.set_blocking(terminal.fileno(), False)
    terminal.write(b"w")

    def saved():
        path = tmp_path / "a.json"
        path.unlink(missing_ok=True)
        terminal.write(f"P\x15{path}\r".encode())
        wait_until(lambda: not terminal.read(1 << 20) and path.exists())
        (event,) = json.loads(path.read_text())["events"]
        return event["samples"] > 1500 and event

    assert wait_until(saved)["lost"] == 0
    assert view.poll() is None


def test_a_stalled_terminal_does_not_keep_it_from_ending(bare_terminal, processes):
    start, _, device = bare_terminal
    view = start("-d 0.1 -p", processes.workload("burn 60").pid)
    termios.tcflow(device, termios.TCOOFF)
    wait_until(lambda: Path(f"/proc/{view.pid}/wchan").read_text() == "wait_woken")  # in write
    view.terminate()
    wait_until(lambda: view.poll() is not None)


def test_a_terminal_that_closes_ends_it_and_its_command(bare_terminal):
    start, terminal, _ = bare_terminal
    view = start("--", WORKLOAD, "burn 60")
    (child,) = children_of(view.pid)
    terminal.close()
    wait_until(lambda: view.poll() is not None and not process_state(child))
    assert view.returncode == 0


@pytest.mark.parametrize("name", ["no-such-terminal", "xterm-kitty-9", ""])
def test_an_unknown_terminal_type_still_gets_the_view(terminal, name):
    view = terminal(PMUTOP, "-d 0.2 --", WORKLOAD, "burn 60", env={"TERM": name})
    view.expect("burn_cpu")


@pytest.mark.parametrize("command", ["top", "stat"])
def test_a_full_disk_is_named_and_fails_the_run(command):
    done = run(PMUTOP, command, "-o /dev/full --", WORKLOAD, "burn 0.05", status=1)
    assert "No space left" in done.stderr


def test_a_report_that_does_not_fit_leaves_the_earlier_one(tmp_path):
    (tmp_path / "a.json").write_text("earlier")
    line = ["prlimit", "--fsize=200", PMUTOP, "-o", tmp_path / "a.json", "--", "true"]
    run(line, status=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def check_clean_end(done):
    assert done.returncode in (0, 1, 127), done.stderr
    assert done.returncode == 0 or done.stderr.strip(), "it must say why"
    return done.returncode == 0


@pytest.mark.plain_build
@pytest.mark.parametrize("command", ["-g --format svg", "stat --per-process", "record -N -g -o a"])
def test_with_any_number_of_descriptors_it_works_or_says_why(command, tmp_path):
    line = words(PMUTOP, command, "--", WORKLOAD, "burn 0.02")
    ends = [run(f"prlimit --nofile={n}", line, status=None, cwd=tmp_path) for n in range(4, 64, 2)]
    ends.append(run(line, cwd=tmp_path))
    assert set(map(check_clean_end, ends)) == {False, True}


@pytest.mark.plain_build
@pytest.mark.parametrize("command", ["-g -s srcline", "stat --per-process", "record -N -g -o a"])
def test_with_any_amount_of_memory_it_works_or_says_why(command, tmp_path):
    line = words(PMUTOP, command, "--", WORKLOAD, "burn 0.02")
    limits = [int(8e6 * 1.2**step) for step in range(26)]
    ends = [run(f"prlimit --as={limit}", line, status=None, cwd=tmp_path) for limit in limits]
    assert set(map(check_clean_end, ends)) == {False, True}


def test_a_recording_that_is_cut_while_it_is_read_gives_what_is_left(processes, tmp_path):
    whole, path = tmp_path / "whole", tmp_path / "cut"
    run(
        PMUTOP,
        "record -N --call-graph fp -e cpu-clock -F 20000 -o",
        whole,
        WORKLOAD,
        "stacks 1 999",
    )

    def cut_in_time():
        path.write_bytes(whole.read_bytes())
        reader = processes.start(PMUTOP, "report --format json -i", path)
        maps = Path(f"/proc/{reader.pid}/maps")
        while process_state(reader.pid) != "Z" and str(path) not in maps.read_text():
            pass
        os.truncate(path, 8192)
        return any("damaged" in note for note in finish(reader)["notes"])

    wait_until(cut_in_time)


@pytest.mark.plain_build
def test_running_out_of_memory_gives_the_terminal_back(terminal, processes):
    target = processes.workload("stacks 60 10000000")
    view = terminal(PMUTOP, "-d 0.1 --call-graph fp -F 10000 -p", target.pid)
    view.expect("burn_cpu")
    resource.prlimit(view.pid, resource.RLIMIT_DATA, (1, 1))
    assert view.exit_status() == 1
    view.expect("out of memory")
    assert view.is_restored()


@pytest.mark.parametrize("options", ["", "-p"])
def test_with_hidepid_a_user_sees_their_own_processes(user, processes, options):
    target = processes.workload("burn 60", program=user.workload)
    script = 'mount -t proc -o hidepid=2 proc /proc && exec "$@"'
    hidden = ["unshare", "-m", "sh", "-c", script, "sh", *user.pmutop]
    result = profile("--duration 0.3", options and f"-p {target.pid}", program=hidden)
    assert result["events"][0]["rows"][0]["symbol"] == "burn_cpu"
    assert "no such process" in run(hidden, "-p", os.getpid(), status=1).stderr


def test_a_target_that_execs_is_named_before_and_after(method, processes):
    script = "echo ready; read line; i=0; while [ $i -lt 99999 ]; do i=$((i+1)); done"
    script += f"; exec {FRAMES} sort 0.3"
    target = processes.start("sh -c", [script], stdin=subprocess.PIPE)
    target.stdout.readline()
    profiler = processes.profiler(method[1], "-e cpu-clock:u -s comm,dso -p", target.pid)
    target.stdin.close()
    event = finish(profiler)["events"][0]
    rows = {(row["comm"], row["dso"]) for row in event["rows"]}
    assert {("frames", "frames"), ("sh", Path("/bin/sh").resolve().name)} <= rows
    assert share(event, "[unknown]", key="dso") == 0


def test_a_stranger_that_gets_a_members_id_stays_out(root, method, tmp_path):
    """In a PID namespace of its own, where nothing else takes the id."""
    script = f"""mkfifo go id reaped end
        sh -c 'read x <go; {WORKLOAD} burn 0.2 & echo $! >id; wait; echo >reaped; read x <end' &
        target=$!
        {PMUTOP} {method[1]} -e cpu-clock:u -o out.json -p $target & profiler=$!
        until grep -qs collect /proc/$profiler/task/*/comm; do sleep 0.02; done
        echo >go; read member <id; read x <reaped
        {sys.executable} reuse.py $member; echo >end; wait $profiler"""
    (tmp_path / "reuse.py").write_text(
        f"""import ctypes, os, struct, sys
wanted = ctypes.c_int(int(sys.argv[1]))
request = struct.pack("11Q", 0, 0, 0, 0, 17, 0, 0, 0, ctypes.addressof(wanted), 1, 0)
child = ctypes.CDLL(None).syscall(435, request, len(request))
if not child:
    os.execv("{WORKLOAD}", ["workload", "split", "0.3"])
assert child == wanted.value
os.wait()"""
    )
    done = run("unshare --pid --kill-child --mount-proc sh -c", [script], cwd=tmp_path)
    event = json.loads((tmp_path / "out.json").read_text())["events"][0]
    assert "Error" not in done.stderr
    assert samples(event, "burn_cpu") and not samples(event, "three_quarters")


def bpf_ids(pid):
    texts = run("cat", *Path(f"/proc/{pid}/fdinfo").iterdir(), status=None).stdout  # some close
    return set(re.findall(r"prog_id:\s+(\d+)", texts))


def test_sigkill_leaves_no_bpf_program_and_the_target_unharmed(root, terminal, processes):
    target = processes.workload("naps 60")
    view = terminal(PMUTOP, "-d 0.2 -g -e cpu-clock,off-cpu -p", target.pid)
    view.press("p")
    view.expect("workload.*\n(.*\n)*.*counts a second")
    ids = bpf_ids(view.pid)
    assert len(ids) >= 4
    os.kill(view.pid, signal.SIGKILL)
    view.exit_status()
    bpftool = run(ROOT / ".make/packages", "bpftool").stdout.strip()
    wait_until(lambda: all(run(bpftool, "prog show id", id, status=None).returncode for id in ids))
    assert process_state(target.pid) in "RS"


class TestCapabilities:
    def able(self, user, *names):
        caps = ",".join("+" + name for name in names)
        return user.become + [f"--inh-caps={caps}", f"--ambient-caps={caps}", user.pmutop[-1]]

    @pytest.fixture
    def target(self, user, processes):
        """Root's, with a program that others may read."""
        return processes.workload("system-calls 60", program=user.workload_path)

    def test_four_of_them_stand_in_for_root(self, user, target):
        program = self.able(user, "perfmon", "bpf", "sys_ptrace", "syslog")
        result = profile("-g --duration 0.4 -p", target.pid, program=program)
        assert result["method"] == "bpf"
        assert share(result["events"][0], "vfs_read", "total_pct") > 30
        assert share(result["events"][0], "main", "total_pct") > 90
        assert "page-faults" in run(program, "stat --per-process -- true").stderr

    def test_perfmon_alone_sees_the_machine_and_says_what_is_missing(self, user, target):
        result = profile(
            "-a --native -s comm,dso,sym --duration 0.4", program=self.able(user, "perfmon")
        )
        assert samples(result["events"][0], "workload", key="comm") > 10
        assert "CAP_SYSLOG" in " ".join(result["notes"])

    def test_without_ptrace_another_users_mappings_are_explained(self, user, processes):
        target = processes.workload("burn 60", program=user.workload_path)
        program = self.able(user, "perfmon", "bpf", "syslog")
        result = profile("-e cpu-clock:u --duration 0.4 -p", target.pid, program=program)
        event = result["events"][0]
        assert event["samples"] > 50
        if run(program[:-1], "cat", f"/proc/{target.pid}/maps", status=None).returncode:
            assert share(event, "[unknown]", key="dso") > 90
            assert "CAP_SYS_PTRACE" in " ".join(result["notes"])
        else:  # some kernels open the mappings to CAP_PERFMON
            assert event["rows"][0]["symbol"] == "burn_cpu"
