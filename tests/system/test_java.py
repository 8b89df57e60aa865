"""Asking a JVM for the names of its code, and leaving alone what must not be asked."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PMUTOP, ROOT, WORKLOADS, let_run, profile, report, run, share, wait_until
from stacks import Stacks


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    if not shutil.which("javac") or int(re.search(r"\d+", run("javac -version").stdout)[0]) < 17:
        pytest.skip("no JDK of version 17 or later is installed")
    folder = tmp_path_factory.mktemp("classes")
    run("javac -d", folder, ROOT / "tests/workloads/Spin.java")
    return folder


@pytest.fixture
def start(classes, processes):
    started = []

    def start_java(flags=""):
        line = [flags, "-cp", classes, "Spin 60"]
        started.append(processes.workload(*line, program="java", stdin=subprocess.PIPE))
        return started[-1]

    yield start_java
    for java in started:
        java.terminate()
        assert java.stdout.read() == "", "no dump of its threads"
        java.stdin.close()
        map_of(java.pid).unlink(missing_ok=True)


def map_of(pid):
    return Path(f"/tmp/perf-{pid}.map")


@pytest.mark.threaded
def test_a_jvm_without_flags_is_named_and_so_is_what_it_compiles_later(start, terminal):
    java = start()
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock -p", java.pid)
    view.expect(f"attached to the JVM {java.pid}")
    view.expect_top("Spin.early")
    print(file=java.stdin, flush=True)
    view.expect_top("Spin.late")
    view.expect(re.escape("Spin.late(long, java.lang.String[])"))
    assert not Path(f"/tmp/.attach_pid{java.pid}").exists()


def test_a_jvm_on_a_whole_machine_is_asked_only_on_a_zoom(root, start, terminal):
    java = start()
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock -s pid,dso --dsos", [f"[JIT] tid {java.pid}"])
    view.expect_cursor(str(java.pid))
    let_run(java.pid, 0.5)
    assert not map_of(java.pid).exists()
    view.press("Enter")
    view.expect("Spin.early")


@pytest.mark.parametrize(
    "flags, options, note",
    [
        ("", "--no-jvm-attach", "jcmd {} Compiler.perfmap"),
        ("-XX:+DisableAttachMechanism", "", "JVM {} gives no names: attaching to it is disabled"),
        ("-XX:-UsePerfData", "", "run once: jcmd {} Compiler.perfmap"),
    ],
)
def test_a_jvm_that_may_not_be_asked_is_left_alone(start, flags, options, note):
    java = start(flags)
    result = profile(options, "-e cpu-clock --duration 0.3 -p", java.pid)
    assert note.format(java.pid) in " ".join(result["notes"])
    assert java.poll() is None and not map_of(java.pid).exists()


def test_a_jvm_that_handles_no_signals_is_asked_without_one(start):
    (event,) = profile("-e cpu-clock --duration 0.4 -p", start("-Xrs").pid)["events"]
    assert share(event, "Spin.early") > 30


def test_a_program_that_is_only_called_java_comes_to_no_harm(processes, tmp_path):
    target = processes.start(shutil.copy(WORKLOADS / "jit", tmp_path / "java"), "- 60")
    target.stdout.readline()
    result = profile("-e cpu-clock --duration 0.3 -p", target.pid)
    assert target.poll() is None and "JVM" not in " ".join(result["notes"])


def test_a_launched_jvm_has_whole_stacks_and_names_to_its_end(classes):
    done = run(PMUTOP, "--format folded -e cpu-clock -- java -cp", classes, "Spin 0.6")
    for pid in re.findall(r"JVM (\d+)", done.stderr):
        map_of(pid).unlink()
    stacks = Stacks(done.stdout)
    assert "JAVA_TOOL_OPTIONS=-XX:+PreserveFramePointer" in done.stderr
    assert stacks.share("JavaMain", "Spin.early") == stacks.share("Spin.early") > 20


def test_a_recording_of_a_jvm_has_its_names(start, tmp_path):
    run(PMUTOP, "record -N -e cpu-clock --duration 0.4 -o", tmp_path / "a", "-p", start().pid)
    assert share(report(tmp_path / "a")["events"][0], "Spin.early") > 30


def test_a_recording_asks_again_for_what_is_compiled_later(start, processes, tmp_path):
    java = start()
    recorder = processes.start(PMUTOP, "record -N -e cpu-clock -o", tmp_path / "a", "-p", java.pid)
    first = wait_until(lambda: map_of(java.pid).exists() and map_of(java.pid).stat().st_mtime)
    print(file=java.stdin, flush=True)
    wait_until(lambda: "Spin.late" in map_of(java.pid).read_text())
    assert map_of(java.pid).stat().st_mtime - first < 10, "the pause for code that has a name"
    recorder.terminate()
    recorder.wait()
    assert share(report(tmp_path / "a")["events"][0], "Spin.late") > 0
