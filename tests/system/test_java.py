"""A JVM is left alone. Its frames are tested in tests/runtimes; here are its perf maps."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import perf_tool
from harness import PMUTOP, ROOT, let_run, report, run, share


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    if not shutil.which("javac") or int(re.search(r"\d+", run("javac -version").stdout)[0]) < 17:
        pytest.skip("no JDK of version 17 or later is installed")
    folder = tmp_path_factory.mktemp("classes")
    run("javac -d", folder, ROOT / "tests/workloads/Spin.java")
    return folder


@pytest.fixture
def java(classes, processes):
    started = processes.workload("-cp", classes, "Spin 60", program="java", stdin=subprocess.PIPE)
    yield started
    started.terminate()
    assert started.stdout.read() == "", "no dump of its threads"
    started.stdin.close()
    started.wait()
    map_of(started.pid).unlink(missing_ok=True)


def map_of(pid):
    return Path(f"/tmp/perf-{pid}.map")


def was_asked(pid):
    return map_of(pid).exists() or Path(f"/tmp/.java_pid{pid}").exists()


@pytest.mark.threaded
def test_the_view_names_code_as_it_comes_and_asks_for_nothing(java, terminal, method):
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock", method[1], "-p", java.pid, size=(80, 30))
    view.expect_top("Spin.early")
    print(file=java.stdin, flush=True)
    view.expect_top("Spin.late")
    assert not was_asked(java.pid)


@pytest.mark.threaded
def test_the_native_view_takes_each_map_that_the_user_asks_for(java, terminal):
    view = terminal(PMUTOP, "--native -d 0.2 -e cpu-clock -p", java.pid, size=(80, 30))
    view.expect("x has the rest")
    view.press("x")
    view.expect(r"-XX:\+DumpPerfMapAtExit")
    view.press("Escape")
    let_run(java.pid, 0.5)
    run("jcmd", java.pid, "Compiler.perfmap")
    view.expect_top("Spin.early")
    print(file=java.stdin, flush=True)
    view.expect_top("[unknown]")
    run("jcmd", java.pid, "Compiler.perfmap")
    view.expect_top("Spin.late")
    view.expect(re.escape("Spin.late(long, java.lang.String[])"))


def test_a_map_names_a_recording_of_perf(java, tmp_path):
    perf_tool.record(tmp_path / "a", "-N -e cpu-clock -p", java.pid, "-- sleep 0.5")
    assert str(map_of(java.pid)) in " ".join(report(tmp_path / "a")["notes"])
    run("jcmd", java.pid, "Compiler.perfmap")
    assert share(report(tmp_path / "a")["events"][0], "Spin.early") > 30


def test_a_launched_jvm_is_left_as_it_is(classes):
    done = run(PMUTOP, "-e cpu-clock -- java Spin 0.5", cwd=classes)
    assert done.stderr == "ready\n" and "note:" not in done.stdout
    assert not was_asked(re.search(r"pid (\d+)", done.stdout)[1])
