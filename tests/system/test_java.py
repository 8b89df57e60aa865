"""A JVM is left alone, and the line that a note gives makes its code have names."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PMUTOP, ROOT, let_run, report, run, share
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

    def start_java(program="java"):
        line = ["-cp", classes, "Spin 60"]
        started.append(processes.workload(*line, program=program, stdin=subprocess.PIPE))
        return started[-1]

    yield start_java
    for java in started:
        java.terminate()
        assert java.stdout.read() == "", "no dump of its threads"
        java.stdin.close()
        java.wait()
        map_of(java.pid).unlink(missing_ok=True)


def map_of(pid):
    return Path(f"/tmp/perf-{pid}.map")


def was_asked(pid):
    return map_of(pid).exists() or Path(f"/tmp/.java_pid{pid}").exists()


@pytest.mark.threaded
def test_the_view_takes_each_map_that_the_user_asks_for(start, terminal):
    java = start()
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock -p", java.pid, size=(80, 30))
    line = view.expect(rf"jcmd {java.pid} Compiler.perfmap")[0]
    let_run(java.pid, 0.5)
    assert not was_asked(java.pid)
    run(line)
    view.expect_top("Spin.early")
    print(file=java.stdin, flush=True)
    view.expect_top("[unknown]")
    run(line)
    view.expect_top("Spin.late")
    view.expect(re.escape("Spin.late(long, java.lang.String[])"))


def test_the_line_that_record_gives_names_the_recording(start, tmp_path):
    java = start()
    done = run(PMUTOP, "record -N -e cpu-clock --duration 0.5 -o", tmp_path / "a", "-p", java.pid)
    line = f"jcmd {java.pid} Compiler.perfmap"
    assert line in done.stderr and line in " ".join(report(tmp_path / "a")["notes"])
    assert not was_asked(java.pid)
    run(line)
    assert share(report(tmp_path / "a")["events"][0], "Spin.early") > 30


def test_a_program_that_embeds_a_jvm_is_not_sent_to_jcmd(start, tmp_path):
    """Its SIGQUIT may mean something else to such a program."""
    home = Path(shutil.which("java")).resolve().parent.parent
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(home / "lib")
    server = start(Path(shutil.copy(home / "bin/java", tmp_path / "bin/server")))
    text = run(PMUTOP, "-e cpu-clock --duration 0.5 -p", server.pid).stdout
    assert "JAVA_TOOL_OPTIONS=" in text and "jcmd" not in text
    assert not was_asked(server.pid)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_launched_jvm_is_left_as_it_is_and_its_line_gives_names(classes, tmp_path, is_recorded):
    done = run(PMUTOP, "--format json -e cpu-clock -- java Spin 0.9", cwd=classes)
    assert [line for line in done.stderr.splitlines() if line[:7] != "pmutop:"] == ["ready"]
    pid, line = re.search(r'process (\d+) .* started as: ([^"]*)', done.stdout).groups()
    assert not was_asked(pid)
    if is_recorded:
        run(PMUTOP, "record -N -e cpu-clock -o", tmp_path / "a", "--", line, cwd=classes)
        result = report(tmp_path / "a")
    else:
        result = json.loads(run(PMUTOP, "--format json -e cpu-clock --", line, cwd=classes).stdout)
    map_of(re.search(r"\[JIT\] tid (\d+)", str(result))[1]).unlink()
    assert share(result["events"][0], "Spin.early") > 20


def test_a_line_that_is_too_long_for_the_screen_is_one_key_away(classes, terminal):
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock -- java -cp", classes, "Spin 60", size=(80, 30))
    view.expect("x has the rest")
    view.press("x")
    view.expect(r"-XX:\+DumpPerfMapAtExit")


def test_a_jvm_with_frame_pointers_has_whole_stacks(classes):
    flags = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer"
    command = ["sh", "-c", f"echo $$; exec java {flags} Spin 0.6"]
    done = run(PMUTOP, "--format folded -e cpu-clock --", command, cwd=classes)
    map_of(done.stderr.split()[0]).unlink()
    stacks = Stacks(done.stdout)
    assert stacks.share("JavaMain", "Spin.early") == stacks.share("Spin.early") > 20
