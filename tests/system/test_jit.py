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

import perf_tool
from harness import PMUTOP, WORKLOAD, WORKLOADS, finish, let_run, profile, report, run, share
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


def test_capital_u_hides_what_it_does_in_perf(tmp_path):
    """That is code without a name in report, and user space in top."""
    command = ["-e cpu-clock:u -- sh -c", [f"{JIT} - 0.1; {WORKLOAD} burn 0.4"]]
    run(PMUTOP, "record -N -o", tmp_path / "a", *command)
    assert jit_names(report(tmp_path / "a")) == ["[unknown]"]
    shown = report(tmp_path / "a", "-U")
    assert not jit_names(shown) and share(shown["events"][0], "burn_cpu") > 20
    assert profile("-U", *command)["events"][0]["rows"] == []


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
    profiler = processes.profiler("--native -e cpu-clock -p", target.pid)
    target.send_signal(signal.SIGUSR2)
    target.stdout.readline()
    result = finish(profiler, signal.SIGINT)
    remove_map(target.pid)
    return result


def test_native_node_is_named_by_its_map(processes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "spin" in jit_names(node(processes, "--perf-basic-prof"))[0]


def test_native_node_without_a_map_is_given_its_line(processes, tmp_path):
    (tmp_path / "a b.js").write_text(f"console.log('ready'); {SPIN}; for (;;) spin(1)")
    pid = processes.workload(["a b.js", "7"], program="node", cwd=tmp_path).pid
    notes = profile("--native -e cpu-clock --duration 0.4 -p", pid)["notes"]
    line = f"process {pid} has names if it is started as: node --perf-basic-prof 'a b.js' 7"
    assert line in " ".join(notes)


def test_a_launched_node_is_left_as_it_is_and_its_line_gives_native_names(tmp_path):
    script = f"{SPIN}; for (let end = Date.now() + 900; Date.now() < end;) spin(1)"
    (tmp_path / "a.js").write_text(script + "; console.log(process.pid, process.execArgv.length)")
    done = run(PMUTOP, "--native --format json -e cpu-clock -- node a.js", cwd=tmp_path)
    pid, flags = done.stderr.split()[:2]
    assert flags == "0" and os.listdir(tmp_path) == ["a.js"]
    assert not Path(f"/tmp/perf-{pid}.map").exists()
    line = re.search(r"started as: ([^\"]*)", done.stdout)[1]
    done = run(PMUTOP, "--native --format json -e cpu-clock --", line, cwd=tmp_path)
    remove_map(done.stderr.split()[0])
    assert "spin" in jit_names(json.loads(done.stdout))[0]


@pytest.mark.parametrize("command", ["top", "record -N -q -o a"])
def test_a_script_that_speaks_of_runtimes_has_our_own_environment(tmp_path, command):
    (tmp_path / "java").write_text("#!/bin/sh\n: node npm java mvn dotnet pwsh\nenv -0 > $1\n")
    (tmp_path / "java").chmod(0o755)
    (tmp_path / "java.runtimeconfig.json").write_text("{}")
    run("./java alone dotnet", cwd=tmp_path)
    run(PMUTOP, command, "-e cpu-clock -- ./java watched dotnet", cwd=tmp_path)
    assert (tmp_path / "watched").read_text() == (tmp_path / "alone").read_text()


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
@pytest.mark.parametrize("recorder", [None, [PMUTOP, "record"], f"{perf_tool.RECORD} -k mono"])
def test_a_jitdump_gives_each_owner_of_an_address_its_time_and_lines(recorder, tmp_path):
    command = ["-e cpu-clock:u -F 2000 --", DUMPING, "0.2"]
    if recorder:
        run(recorder, "-N -o a", *command, cwd=tmp_path)
    keys = "-s symbol,srcline"
    result = report(tmp_path / "a", keys) if recorder else profile(keys, *command, cwd=tmp_path)
    rows = {(row["symbol"], row["srcline"]): row["self_pct"] for row in result["events"][0]["rows"]}
    assert [rows["first", "one.js:10"], rows["second", "two.js:20"]] == approx([25, 75], abs=5)


@pytest.mark.plain_build
@pytest.mark.parametrize("how", ["", "FRESH", "MAP", "MAP FRESH", "FRESH recorded"])
def test_dead_code_takes_no_room_and_sampled_code_keeps_its_name(how, tmp_path):
    """The dead code's names alone are 46 MiB."""
    settings = {"DEAD": "160000"} | {word: "1" for word in how.split()}
    command = ["-e cpu-clock:u -F 2000 -- env", *map("=".join, settings.items()), DUMPING, "0.2"]
    if "recorded" in how:
        run(PMUTOP, "record -N -o a", *command, cwd=tmp_path)
    line = ["report -i a"] if "recorded" in how else ["top"]
    line += ["--max-memory 32M -s dso,symbol,srcline -o out.json"]
    line += [] if "recorded" in how else command
    run(PMUTOP, "stat -e task-clock -o peak.json --", PMUTOP, *line, cwd=tmp_path)
    peak_mib = json.loads((tmp_path / "peak.json").read_text())["peak_memory_bytes"] / 2**20
    remove_map(next(tmp_path.glob("jit-*.dump")).stem[4:])
    (event,) = json.loads((tmp_path / "out.json").read_text())["events"]
    rows = [row for row in event["rows"] if row["dso"].startswith("[JIT]")]
    whole = sum(row["period"] for row in rows)
    shares = {(row["symbol"], row["srcline"]): 100 * row["period"] / whole for row in rows}
    lines = ["[unknown]"] * 2 if "MAP" in how else ["one.js:10", "two.js:20"]
    assert shares == approx(dict(zip(zip(["first", "second"], lines), [25, 75])), abs=8)
    assert peak_mib < 32


def test_the_screen_names_the_sampled_code_of_a_dump_that_is_too_large(tmp_path, terminal):
    command = ["-- env DEAD=20000 FRESH=1", DUMPING, "0.1"]
    run(PMUTOP, "record -N -e cpu-clock:u -o a", *command, cwd=tmp_path)
    view = terminal(PMUTOP, "report --max-memory 8M -i", tmp_path / "a")
    view.expect(r"\bsecond\b(.*\n)+.*\bfirst\b")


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
