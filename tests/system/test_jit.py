"""Names for code that a process makes as it runs."""

import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from pytest import approx

from harness import PMUTOP, WORKLOADS, finish, let_run, profile, report, run, share
from stacks import FRAMES

JIT = WORKLOADS / "jit"
DUMPING = WORKLOADS / "dumping"
SPIN = "function spin(x) { for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0; return x }"


def remove_map(pid):
    with suppress(FileNotFoundError):
        os.remove(f"/tmp/perf-{pid}.map")


def jit_names(result):
    return [row["symbol"] for row in result["events"][0]["rows"] if row["dso"].startswith("[JIT]")]


def test_code_compiled_after_the_attach_is_named_as_the_map_grows(processes, terminal):
    target = processes.workload("jit 60 map", program=FRAMES)
    try:
        view = terminal(PMUTOP, "-d 0.2 -p", target.pid)
        first = int(view.expect(r"compiled (\d+)")[1])
        view.expect(f"compiled {first + 3}")
    finally:
        remove_map(target.pid)


def test_a_map_outlives_its_process_and_serves_a_recording(tmp_path):
    run(PMUTOP, "record -N -e cpu-clock -o", tmp_path / "a", "--", FRAMES, "jit 0.6 map")
    text = run(PMUTOP, "report -i", tmp_path / "a").stdout
    remove_map(re.search(r"tid (\d+)", text)[1])
    assert "compiled 0" in text and "compiled 1" in text


def test_the_map_of_an_earlier_process_is_not_used(processes):
    target = processes.workload("jit 60 no-map", program=FRAMES)
    stale = Path(f"/tmp/perf-{target.pid}.map")
    ranges = re.findall(r"^(\w+)-\w+ rwxp", Path(f"/proc/{target.pid}/maps").read_text(), re.M)
    stale.write_text("".join(f"{int(start, 16) - 0x100000:x} 200000 old\n" for start in ranges))
    os.utime(stale, (0, 0))
    result = profile("-e cpu-clock --duration 0.3 -p", target.pid)
    stale.unlink()
    assert jit_names(result) == ["[unknown]"]


def node(processes, flags):
    script = (
        SPIN
        + """
        process.on('SIGUSR2', () => {
            for (let x = 0, end = Date.now() + 700; Date.now() < end;) x = spin(x)
            console.log('done') })
        console.log('ready'); setTimeout(() => {}, 6e4)"""
    )
    target = processes.workload(flags, "-e", [script], program="node")
    profiler = processes.profiler("-e cpu-clock -p", target.pid)
    target.send_signal(signal.SIGUSR2)
    target.stdout.readline()
    result = finish(profiler, signal.SIGINT)
    remove_map(target.pid)
    return result


def test_node_is_named(processes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "spin" in jit_names(node(processes, "--perf-basic-prof"))[0]


def test_node_without_a_map_is_given_its_line(processes, tmp_path):
    (tmp_path / "a b.js").write_text(f"console.log('ready'); {SPIN}; for (;;) spin(1)")
    pid = processes.workload(["a b.js", "7"], program="node", cwd=tmp_path).pid
    notes = profile("-e cpu-clock --duration 0.4 -p", pid)["notes"]
    line = f"process {pid} has names if it is started as: node --perf-basic-prof 'a b.js' 7"
    assert line in " ".join(notes)


def test_a_launched_node_is_given_its_flag_and_leaves_no_log(tmp_path):
    script = f"{SPIN}; for (let i = 0; i < 2000; i++) spin(i); console.log(process.pid)"
    done = run(PMUTOP, "--format json -e cpu-clock -- node -e", [script], cwd=tmp_path)
    remove_map(done.stderr.split()[0])
    result = json.loads(done.stdout)
    assert "spin" in jit_names(result)[0] and not list(tmp_path.iterdir())
    assert "NODE_OPTIONS=--perf-basic-prof" in " ".join(result["notes"])


@pytest.mark.parametrize(
    "word, before, expected",
    [
        ("other", {}, "||"),
        ("npm", {"NODE_OPTIONS": "--x"}, "--perf-basic-prof --x||"),
        ("node", {"NODE_OPTIONS": "--perf-prof"}, "--perf-prof||"),
        ("/opt/bin/java", {}, "|-XX:+PreserveFramePointer|"),
        ("dotnet", {}, "||1"),
    ],
)
def test_a_script_that_starts_a_runtime_gets_its_variable(tmp_path, word, before, expected):
    names = ["NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "DOTNET_PerfMapEnabled"]
    (tmp_path / "start").write_text(f"#!/bin/sh\n: {word}\nenv -0 > {tmp_path}/env\n")
    (tmp_path / "start").chmod(0o755)
    run(
        "env",
        [f"-u{name}" for name in names],
        [f"{k}={v}" for k, v in before.items()],
        PMUTOP,
        "-e cpu-clock --",
        tmp_path / "start",
    )
    found = dict(each.split("=", 1) for each in (tmp_path / "env").read_text().split("\0")[:-1])
    assert "|".join(found.get(name, "") for name in names) == expected


@pytest.mark.parametrize("name", ["doublemapper", "vmem", "{}/deleted"])
def test_code_in_shared_memory_is_named_by_the_map(name, tmp_path):
    settings = {"SHARED": name.format(tmp_path)}
    done = run(PMUTOP, "record -N -e cpu-clock:u -o", tmp_path / "a", JIT, "made 0.1", env=settings)
    recorded = report(tmp_path / "a")
    remove_map(done.stdout.split()[0])
    done = run(PMUTOP, "--format json -e cpu-clock:u --", JIT, "made 0.1", env=settings)
    remove_map(done.stderr.split()[0])
    assert jit_names(recorded) == jit_names(json.loads(done.stdout)) == ["made"]


@pytest.mark.threaded
@pytest.mark.parametrize("recorder", [None, [PMUTOP, "record"], "perf record -k mono"])
def test_a_jitdump_gives_each_owner_of_an_address_its_time_and_lines(recorder, tmp_path):
    command = ["-e cpu-clock:u -F 2000 --", DUMPING, "0.2"]
    if recorder:
        run(recorder, "-N -o a", *command, cwd=tmp_path)
    keys = "-s symbol,srcline"
    result = report(tmp_path / "a", keys) if recorder else profile(keys, *command, cwd=tmp_path)
    rows = {(row["symbol"], row["srcline"]): row["self_pct"] for row in result["events"][0]["rows"]}
    assert [rows["first", "one.js:10"], rows["second", "two.js:20"]] == approx([25, 75], abs=5)


def test_a_damaged_jitdump_names_what_came_before_and_says_so(tmp_path):
    result = profile("-e cpu-clock:u --", DUMPING, "0.05 damaged", cwd=tmp_path)
    assert sorted(jit_names(result)) == ["[unknown]", "first"]
    assert ".dump is damaged" in " ".join(result["notes"])


def test_without_bpf_python_functions_come_from_its_map():
    pythons = [shutil.which(f"python3.{minor}") for minor in range(12, 20)]
    usable = [each for each in pythons if each and not run(each, "-V", status=None).returncode]
    if not usable:
        pytest.skip("no Python 3.12 or later is installed")
    script = "import os\ndef spin():\n sum(range(20000000))\nprint(os.getpid())\nspin()"
    done = run(
        PMUTOP, "--format folded --no-bpf -e cpu-clock --", usable[0], "-X perf -c", [script]
    )
    remove_map(done.stderr.split()[0])
    plain = run(
        PMUTOP, "--no-bpf -e cpu-clock --", usable[0], "-c", ["for i in range(9999999): pass"]
    )
    assert "-X perf" in plain.stdout
    assert re.search(r"py::<module>.*py::spin", done.stdout.splitlines()[0])


def test_a_program_that_executes_another_keeps_its_own_names(method):
    done = run(PMUTOP, method[1], "--format json -e cpu-clock:u --", JIT, "first 0.8 second 1.6")
    remove_map(done.stderr.split()[0])
    (event,) = json.loads(done.stdout)["events"]
    assert (share(event, "first"), share(event, "second")) == approx((33, 67), abs=4)


def test_a_recording_never_gives_a_program_the_names_of_the_next(tmp_path):
    done = run(PMUTOP, "record -N -e cpu-clock:u -o", tmp_path / "a", JIT, "first 0.2 second 0.4")
    result = report(tmp_path / "a")
    remove_map(done.stdout.split()[0])
    assert share(result["events"][0], "second") == approx(67, abs=6)
    assert "belongs to a later program" in " ".join(result["notes"])


@pytest.mark.parametrize("second, expected", [("second", "second"), ("-", "[unknown]")])
def test_a_process_that_gets_a_dead_ones_id_does_not_get_its_names(root, second, expected):
    """In a PID namespace, where the id is free. Outside it is ours, so no one else has its map."""
    script = f"""import ctypes, os, struct
wanted = ctypes.c_int({os.getpid()})
request = struct.pack("11Q", 0, 0, 0, 0, 17, 0, 0, 0, ctypes.addressof(wanted), 1, 0)
for name in "first", "{second}":
    if not ctypes.CDLL(None).syscall(435, request, len(request)):
        os.execv("{JIT}", ["jit", name, "0.8"])
    os.wait()"""
    inside = ["unshare", "--pid", "--fork", "--mount-proc", PMUTOP]
    result = profile("-e cpu-clock:u --", sys.executable, "-Sc", [script], program=inside)
    remove_map(os.getpid())
    (event,) = result["events"]
    assert (share(event, "first"), share(event, expected)) == approx((50, 50), abs=5)


def test_the_map_of_a_dead_process_is_left_alone(terminal, processes):
    """The map lacks the code, so it is worth reading again while its process lives."""
    script = f"read go; : > /tmp/perf-$$.map; exec {JIT} - 60"
    target = processes.start("sh -c", [script], stdin=subprocess.PIPE)
    clock = processes.workload("burn 60").pid
    view = terminal(PMUTOP, "-d 0.1 -e cpu-clock -p", f"{target.pid},{clock}")
    view.expect("burn_cpu")
    target.stdin.close()
    view.expect(r"\[unknown\] +\[JIT\]")
    view.press("w")
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as openings:
        libc.inotify_add_watch(openings.fileno(), b"/tmp/perf-%d.map" % target.pid, 0x20)
        let_run(clock, 1.2)
        assert openings.read()
        target.kill()
        target.wait()
        let_run(clock, 1.5)
        openings.read()
        let_run(clock, 1.5)
        assert not openings.read()
    remove_map(target.pid)
