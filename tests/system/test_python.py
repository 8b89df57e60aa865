"""Python's own functions, read by BPF. PMUTOP_PYTHONS lists the interpreters to try."""

import gzip
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from pytest import approx

import perf_tool
from harness import (
    IS_SANITIZED,
    PMUTOP,
    ROOT,
    finish,
    let_run,
    profile,
    report,
    run,
    share,
    wait_until,
)
from stacks import Stacks

SCRIPTS = ROOT / "tests/workloads/scripts.py"
PYTHONS = os.environ.get("PMUTOP_PYTHONS", sys.executable).split()


@pytest.fixture(autouse=True)
def bpf(root):
    if not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("this kernel has no BTF, which reading Python's frames needs")


@pytest.fixture(params=PYTHONS)
def python(request):
    return request.param


@pytest.fixture
def start(processes):
    def start_script(name, python=sys.executable):
        return processes.workload("-B", SCRIPTS, name, 60, program=python).pid

    return start_script


def line_of(mark):
    lines = SCRIPTS.read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith(f"# {mark}"))


def stacks_of(pid, *options):
    """Each class's name is dropped, as Python has it only from 3.11 on."""
    text = run(PMUTOP, "--format folded -e cpu-clock:u --duration 0.4 -p", pid, *options).stdout
    return Stacks(re.sub(r";[A-Z]\w*\.", ";", text))


def test_every_python_splits_its_time_by_function_and_by_line(python, start):
    pid = start("split", python)
    (event,) = profile("-e cpu-clock:u -F 5000 -s dso,symbol,srcline --duration 1.2 -p", pid)[
        "events"
    ]
    has_classes = run(python, "-c", ["import sys; print(sys.version_info >= (3, 11))"]).stdout
    ten = "Small.ten" if "True" in has_classes else "ten"
    for name, mark, percent in ("sixty", "sixty", 60), ("thirty", "thirty", 30), (ten, "ten", 10):
        lines = [f"scripts.py:{line_of(mark) + more}" for more in (0, 1)]
        assert share(event, name) == approx(percent, abs=3)
        assert sum(share(event, line, key="srcline") for line in lines) == approx(percent, abs=3)
    assert event["rows"][0]["dso"] == "[python]"


@pytest.mark.parametrize(
    "name, path",
    [
        ("deep", ["<module>;repeat;deep" + ";descend" * 200 + ";sixty"]),
        ("consumer", ["<module>;repeat;consumer;producer;sixty"]),
        ("event_loop", ["<module>;repeat;event_loop;run", "_run_once;_run", "outer;inner;sixty"]),
        ("called_back", ["repeat;called_back", "ffi_call", "qsort_r", "compare;thirty"]),
        ("forked", ["<module>;repeat;forked;repeat;thirty"]),
        ("計算", ["repeat;計算;größe;sixty"]),
    ],
)
def test_every_python_has_whole_stacks(python, start, name, path):
    stacks = stacks_of(start(name, python))
    assert stacks.share(*path) > 85, stacks
    assert stacks.share("[truncated]") < 2 and not stacks.share("_PyEval_EvalFrameDefault", "sixty")


def test_every_python_has_frames_for_threads_with_and_without_its_lock(python, start):
    stacks = stacks_of(start("threads", python))
    shares = [stacks.share("_bootstrap_inner;run;repeat;" + end) for end in ("sixty", "compress")]
    assert min(shares) > 2 and sum(shares) > 95, stacks


def test_every_python_has_lines_that_lie_far_apart(python, start):
    (event,) = profile(
        "-e cpu-clock:u -F 4000 -s srcline --duration 0.4 -p", start("far_lines", python)
    )["events"]
    lines = [share(event, f"far.py:{number}", key="srcline") for number in (1002, 2003)]
    assert lines == approx([50, 50], abs=10)


def test_every_python_tells_apart_code_that_had_one_address(python, start):
    stacks = stacks_of(start("generated", python), "-F 4000")
    odd, even = (stacks.share(f"generated;<module> ({name}.py);{name}") for name in ("odd", "evn"))
    assert odd + even > 85 and odd / (odd + even) == approx(0.75, abs=0.1)


def minor_of(python):
    return int(run(python, "-c", ["import sys; print(sys.version_info[1])"]).stdout)


def rows_after(processes, pid, ticks):
    """Until the process and its children have had that much of the CPU, however busy that is."""

    def used():
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:17]))

    profiler = processes.profiler("-e cpu-clock:u -F 4000 -g -s symbol,srcline -p", pid)
    enough = used() + ticks
    wait_until(lambda: used() >= enough)
    (event,) = finish(profiler, signal.SIGINT)["events"]
    return [row for row in event["rows"] if row["total_pct"] > 8]


def test_every_python_tells_apart_the_files_of_forked_workers(python, start, processes):
    rows = rows_after(processes, start("plugins", python), 50)
    paths = [row["path"][:3] for row in rows if row["symbol"] == "handle"]
    assert sorted(paths) == ["/p0", "/p1", "/p2", "/p3"]


def test_every_python_tells_apart_methods_that_had_one_address(python, start, processes):
    rows = rows_after(processes, start("classes", python), 50)
    names = {f"Job{number}.run" for number in range(4)} if minor_of(python) >= 11 else {"run"}
    assert {row["symbol"] for row in rows} >= names


def test_every_python_has_the_frames_of_each_interpreter(python, start):
    stacks = stacks_of(start("second_interpreter", python))
    assert stacks.share("repeat;second_interpreter;hand_over", "innermost") > 50, stacks
    if minor_of(python) >= 11:
        stacks = stacks_of(start("third_interpreter", python))
        assert stacks.share("run;hand_over", "between", "innermost") > 50, stacks


def test_a_greenlets_stack_has_c_functions_in_their_places(start):
    if run(sys.executable, "-c", ["import greenlet"], status=None).returncode:
        pytest.skip("greenlet is not installed")
    stacks = stacks_of(start("in_greenlet"))
    assert stacks.share("called_back", "ffi_call", "qsort_r", "compare;thirty") > 85, stacks
    inside = [path for path in stacks.weights if ";compare;thirty;" in path]
    assert {path.split(";")[1] for path in inside} == {"called_back"}


def test_every_python_counts_its_own_compiled_code_as_the_function(python, start, monkeypatch):
    """Builds without a JIT compiler ignore the variable."""
    monkeypatch.setenv("PYTHON_JIT", "1" if minor_of(python) >= 14 else "0")
    pid = start("split", python)
    (event,) = profile("-e cpu-clock:u -F 5000 --duration 0.3 -p", pid)["events"]
    assert share(event, "sixty") == approx(60, abs=6) and share(event, "[unknown]") < 1
    stacks = stacks_of(pid)
    assert stacks.share("<module>;repeat;split") > 95 and stacks.share("[unknown]") < 1, stacks
    stacks = stacks_of(start("called_back", python))
    assert stacks.share("called_back", "qsort_r", "compare;thirty") > 10, stacks


def test_functions_of_one_name_stay_apart_where_names_are_all_there_is(start, tmp_path):
    path = tmp_path / "perf.data"
    run(PMUTOP, "record -N -g -e cpu-clock:u --duration 0.4 -o", path, "-p", start("namesakes"))
    names = ["load (users/models.py:1)", "load (users/models.py:3)", "load (orders/models.py)"]
    stacks = Stacks(run(PMUTOP, "report --format folded -i", path).stdout)
    pprof = gzip.decompress(run(PMUTOP, "report --format pprof -i", path, text=False).stdout)
    for name in names:
        assert stacks.share(f"<module>;repeat;namesakes;{name};thirty") == approx(33, abs=10)
        assert name.encode() in pprof


def test_a_comparison_keeps_apart_functions_of_one_name_whose_folder_has_changed(tmp_path):
    for side, folder in enumerate(["v1", "v2"]):
        script = f"""for name in 'users', 'orders':
            exec(compile('\\n' * {side} + 'def load():\\n for n in range(6000000): pass\\nload()',
                 '/{folder}/%s.py' % name, 'exec'))"""
        line = ["-o", tmp_path / folder, "--", sys.executable, "-c", script]
        run(PMUTOP, "record -N -e cpu-clock:u", line)
    text = run(PMUTOP, "diff --format json", tmp_path / "v1", tmp_path / "v2").stdout
    assert json.loads(text) and text.count("load (users.py)") == text.count("load (orders.py)") == 1


@pytest.mark.parametrize("name, circles", [("bad_code", 0), ("circle", 100)])
def test_every_python_with_corrupt_memory_has_cut_stacks(python, start, name, circles):
    stacks = stacks_of(start(name, python))
    assert stacks.share("[truncated]" + ";circle" * circles, "overwrite;sixty") > 80, stacks


@pytest.mark.threaded
@pytest.mark.parametrize("wrapper", ["", "sh -c"])
def test_a_launched_python_is_read_from_its_start(wrapper):
    """It runs on while its symbols are read, which a sanitizer makes ten times as slow."""
    command = f"{sys.executable} {SCRIPTS} split {5 if IS_SANITIZED else 1}"
    words = [wrapper, ["$COMMAND"]] if wrapper else [command]
    (event,) = profile("-e cpu-clock:u --", *words, env={"COMMAND": command})["events"]
    assert event["rows"][0]["symbol"] == "sixty"
    assert share(event, "[python]", key="dso") > (50 if wrapper else 85)


def test_page_faults_go_to_the_python_line_above_the_c_library(start):
    (event,) = profile("-e page-faults -g -s srcline --duration 0.3 -p", start("touch"))["events"]
    assert share(event, f"scripts.py:{line_of('touch')}", "total_pct", "srcline") > 95


def test_a_tracepoint_has_python_frames(tracefs, start):
    line = "--format folded -e syscalls:sys_enter_write --duration 0.2 -p"
    stacks = Stacks(run(tracefs, PMUTOP, line, start("write")).stdout)
    assert stacks.share("<module>;repeat;write") > 50


def test_a_cgroup_has_python_frames_by_frame_pointers_too(start, cgroup):
    (cgroup / "cgroup.procs").write_text(str(start("consumer")))
    done = run(PMUTOP, "--format folded -e cpu-clock:u --duration 1.5 -G", cgroup.name)
    assert ";<module>;repeat;consumer;producer;sixty " in done.stdout


def test_a_python_in_a_container_under_another_name_is_read(processes, tmp_path):
    inside = f"mount -t tmpfs none {tmp_path} && cp {sys.executable} {tmp_path}/app"
    line = f"{inside} && PYTHONHOME={sys.base_prefix} exec {tmp_path}/app -B {SCRIPTS} split 60"
    outer = processes.workload("-m --pid --fork --kill-child sh -c", [line], program="unshare")
    pid = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text()
    assert stacks_of(pid).share("<module>;repeat;split") > 90


def test_a_static_and_stripped_python_is_read(start, tmp_path):
    version = "%d.%d" % sys.version_info[:2]
    archives = list(Path("/usr/lib").glob(f"*/libpython{version}.a"))
    (tmp_path / "main.c").write_text("int main(int n, char **w) { return Py_BytesMain(n, w); }")
    line = ["cc", "-w", "-static", "-s", "main.c", *archives, "-lexpat", "-lz", "-lm", "-o", "app"]
    if sys.version_info < (3, 10) or run(line, cwd=tmp_path, status=None).returncode:
        pytest.skip("no static libpython of 3.10 or later is installed")
    assert stacks_of(start("split", tmp_path / "app")).share("<module>;repeat;split") > 90


WAIT_KEYS = "-s wait,site,waker --no-children"


def check_waits(result):
    """How long a thread is runnable depends on the machine's other work."""
    (event,) = result["events"]
    blocked = [row for row in event["rows"] if row["wait"] != "runnable"]
    rows = sorted(blocked, key=lambda row: -row["period"])[:3]
    waits = {row["site"]: (row["wait"], row["waker"]) for row in rows}
    assert waits.keys() == {"await_forever", "await_turn", "give_turn"}, rows
    assert waits["await_turn"] == ("lock", "give_turn")
    assert waits["give_turn"] == ("sleep", "[interrupt]")


def test_every_python_has_frames_in_waits_that_are_old_and_new(python, start):
    pid = start("waiting", python)
    check_waits(profile(WAIT_KEYS, "--duration 0.5 -p", pid))
    stacks = Stacks(run(PMUTOP, "--format folded -e off-cpu --duration 0.3 -p", pid).stdout)
    assert stacks.share("<module>;repeat;waiting;give_turn") > 15, stacks
    assert stacks.share("await_forever", "do_futex") > 25, stacks


def test_a_wait_that_began_before_python_was_found_gets_its_frames():
    check_waits(profile(WAIT_KEYS, "--", sys.executable, "-B", SCRIPTS, "waiting_a_while 0.0001"))


def test_a_long_wait_keeps_its_frames_when_known_code_is_forgotten(start):
    pid = start("waiting_beside_new_code")
    (event,) = profile("-s site --no-children --max-memory 32M --duration 2 -p", pid)["events"]
    assert share(event, "await_forever", key="site") > 40, event["rows"]


def test_a_recording_keeps_both_forms_of_a_wait(start, tmp_path):
    path = tmp_path / "perf.data"
    run(PMUTOP, "record -N -g -e off-cpu --duration 0.5 -o", path, "-p", start("waiting"))
    check_waits(report(path, WAIT_KEYS))
    native = run(PMUTOP, "report --native --format folded -i", path).stdout
    assert "_PyEval_EvalFrameDefault" in native and "give_turn" not in native


def test_native_shows_the_interpreter(start):
    result = profile("-e cpu-clock --native --duration 0.3 -p", start("split"))
    assert share(result["events"][0], "_PyEval_EvalFrameDefault") > 10
    assert not share(result["events"][0], "[python]", key="dso")


def test_a_recording_keeps_both_forms_and_perf_opens_it(start, tmp_path):
    path = tmp_path / "perf.data"
    run(PMUTOP, "record -N -g -e cpu-clock:u --duration 0.4 -o", path, "-p", start("called_back"))
    stacks = Stacks(run(PMUTOP, "report --format folded -i", path).stdout)
    assert stacks.share("repeat;called_back", "qsort_r", "compare;thirty") > 85
    (native,) = report(path, "--native")["events"]
    assert share(native, "_PyEval_EvalFrameDefault") > 10
    assert perf_tool.totals(path)["cpu-clock:u"]["samples"] == native["samples"]


@pytest.mark.threaded
def test_annotate_shows_the_python_source(start, terminal):
    pid = start("split")
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock -p", pid)
    view.expect("sixty")
    let_run(pid, 0.4)  # among the first few samples, another function can still overtake it
    view.expect_top("sixty")
    view.expect(r"scripts\.py:\d+")
    view.press("a")
    view.expect(rf"\d%\s+{line_of('sixty') + 1} +total = \(total \+ number % 97\)")


def test_without_the_rights_a_note_says_what_would_work(user):
    script = shutil.copy(SCRIPTS, user.folder)
    result = profile("-e cpu-clock --", sys.executable, script, "split 0.3", program=user.pmutop)
    assert any("run with sudo" in note and "-X perf" in note for note in result["notes"])


def test_an_unknown_version_is_named_and_left_alone(processes, tmp_path):
    """The tag that tells its version only names its compiled files."""
    tag = sys.implementation.cache_tag.encode()
    program = tmp_path / "python"
    program.write_bytes(Path(sys.executable).read_bytes().replace(tag, b"cpython-399"[: len(tag)]))
    program.chmod(0o755)
    settings = {**os.environ, "PYTHONHOME": sys.base_prefix}
    script = ["print('ready', flush=True)\nwhile True: pass"]
    pid = processes.workload("-BSc", script, program=program, env=settings).pid
    if "libpython" in Path(f"/proc/{pid}/maps").read_text():
        pytest.skip("this Python is a library")
    result = profile("-e cpu-clock --duration 0.2 -p", pid)
    assert any("Python 3.9" in note and "3.8 to 3.14" in note for note in result["notes"])
    assert not share(result["events"][0], "[python]", key="dso")


def test_an_event_without_stacks_does_not_cut_those_of_another(start, cgroup):
    (cgroup / "cgroup.procs").write_text(str(start("split")))
    line = "--format folded -e cpu-clock:u -F 8000 --call-graph dwarf --duration 0.6 -G"
    assert Stacks(run(PMUTOP, line, cgroup.name).stdout).share("<module>;repeat") > 99
