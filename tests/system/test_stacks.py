"""Stacks of code that keeps no frame pointers."""

import re
import sys
from collections import Counter

import pytest

import perf_tool
from harness import PMUTOP, ROOT, WORKLOAD, profile, report, run, share
from stacks import FRAMES, Stacks, folded

SOURCE = ROOT / "tests/workloads/frames.c"


def line_marked(mark):
    lines = SOURCE.read_text().splitlines()
    return "frames.c:%d" % next(n for n, text in enumerate(lines, 1) if f"/* {mark} */" in text)


def build(folder, flags, compiler="cc"):
    line = [compiler, "-O2", "-D_GNU_SOURCE", "-pthread", "-o", "frames", SOURCE]
    if run(line, flags, cwd=folder, status=None).returncode:
        pytest.skip(f"{compiler} here cannot build with {flags}")
    return folder / "frames"


def test_main_is_in_the_stacks_that_pass_through_qsort(method, processes):
    target = processes.start(FRAMES, "sort 60")
    target.stdout.readline()
    stacks = folded(method[1], "--duration 1 -p", target.pid)
    assert stacks.share("_start", "main;sort_numbers") >= 99
    assert stacks.share("sort_numbers", "compare") > 5
    assert stacks.share("[truncated]") < 1


def test_frame_pointers_alone_mark_those_stacks_and_name_the_fix():
    result = profile("-e cpu-clock --call-graph fp --", FRAMES, "sort 0.3")
    assert result["events"][0]["truncated_pct"] > 80
    assert any("[truncated]" in note and "--call-graph dwarf" in note for note in result["notes"])
    invented = [row for row in result["events"][0]["rows"] if row["dso"] == "[unknown]"]
    assert not invented


def test_whole_frame_pointer_stacks_are_not_marked():
    event = profile("-e cpu-clock --call-graph fp --", WORKLOAD, "split 0.3")["events"][0]
    assert event["truncated_pct"] < 5


@pytest.mark.parametrize(
    "mode, path",
    [
        ("signals", ["main;take_signals", "handle;burn"]),
        ("clock", ["main;read_clock"]),
        ("thread", ["run_thread;realign;burn"]),
        ("no-return", ["main;ends_in_call;never_returns;burn"]),
        ("recurse 60", ["main;recurse" + ";descend" * 61 + ";burn"]),
    ],
)
def test_stacks_pass_through(mode, path):
    name, *rest = mode.split()
    stacks = folded("--no-inline --", FRAMES, name, "0.5", rest)
    assert stacks.share(*path) > 90
    assert stacks.share("[truncated]") < 2


@pytest.mark.parametrize(
    "flags",
    [
        "-fuse-ld=lld",
        "-fuse-ld=gold",
        "-fuse-ld=lld -no-pie -Wl,--image-base=0x7000000,-z,max-page-size=0x200000",
        "-static",
        "-static-pie",
        "-Wl,-z,noseparate-code,--no-eh-frame-hdr",
        "-g -fno-asynchronous-unwind-tables",
        "-g -gz -fno-asynchronous-unwind-tables",
    ],
)
def test_any_layout_is_unwound_and_named(tmp_path, flags):
    stacks = folded("--no-inline --", build(tmp_path, flags), "clock 0.6")
    assert stacks.share("main;read_clock") > 97


def test_recursion_counts_once():
    event = profile("-g -e cpu-clock --", FRAMES, "recurse 0.3 20")["events"][0]
    assert 95 < share(event, "descend", "total_pct") <= 100


def test_totals_of_many_functions_agree_with_the_folded_stacks(tmp_path):
    script = "import asyncio, decimal, json, unittest\nfor n in range(9999): json.dumps([n] * 99)"
    path = tmp_path / "perf.data"
    run(PMUTOP, "record -N -g -e cpu-clock -F 9999 -o", path, [sys.executable, "-c", script])
    stacks = Stacks(run(PMUTOP, "report --format folded --no-inline -i", path).stdout)
    rows = report(path, "-s symbol --no-inline")["events"][0]["rows"]
    names = Counter(row["symbol"] for row in rows)
    rows = [row for row in rows if names[row["symbol"]] == 1 and row["symbol"].isidentifier()]
    assert len(rows) > 100
    for row in rows:
        assert row["total_pct"] == pytest.approx(stacks.share(row["symbol"])), row


def test_a_stack_deeper_than_the_copy_is_marked_and_a_larger_copy_mends_it():
    deep = ["--", FRAMES, "recurse", "0.3", "200"]
    assert folded("--call-graph dwarf,4096", deep).share("[truncated];descend") > 95
    assert folded("--call-graph dwarf,65528", deep).share("main;recurse") > 95


def test_jit_frames_are_crossed_by_their_frame_pointers():
    stacks = folded("--no-inline --", FRAMES, "jit 0.4 no-map")
    assert stacks.share("main;compile;[unknown]") > 95
    assert stacks.share("main;compile;[unknown];burn") > 5


@pytest.mark.parametrize("method", ["-g", "--call-graph fp"])
def test_an_ordinary_user_gets_stacks(user, method):
    line = [user.pmutop, "--format folded", method, "--", user.workload_path, "burn 0.3"]
    assert Stacks(run(*line).stdout).share("main", "burn_cpu") > 90


def test_kernel_and_user_stacks_are_joined(root):
    stacks = folded("--", WORKLOAD, "system-calls 0.3")
    assert stacks.share("_start", "main", "vfs_read") > 40


def test_a_dwarf_recording_of_perf_is_unwound(tmp_path):
    path = tmp_path / "a"
    perf_tool.record(path, "-N -e cpu-clock -F 1000 --call-graph dwarf --", FRAMES, "sort 0.5")
    assert Stacks(run(PMUTOP, "report --format folded -i", path).stdout).share("main") > 98


def test_our_recording_has_whole_stacks_for_perf_and_no_stack_memory(tmp_path):
    path = tmp_path / "a"
    run(PMUTOP, "record -N -g -e cpu-clock -o", path, "--", FRAMES, "sort 0.5")
    event = report(path)["events"][0]
    assert share(event, "main", "total_pct") > 98
    assert path.stat().st_size < 400 * event["samples"] + 20000
    script = run("perf script --no-inline -i", path)
    assert len(re.findall(r" main\+", script.stdout)) > 0.98 * event["samples"]
    assert not script.stderr


@pytest.mark.parametrize(
    "compiler, flags",
    [("cc", "-g"), ("cc", "-gdwarf-4 -gz"), ("cc", "-g -gsplit-dwarf"), ("clang", "-g")],
)
def test_lines_and_inlined_functions_are_found(tmp_path, compiler, flags):
    path = tmp_path / "a"
    program = build(tmp_path, flags, compiler)
    run(PMUTOP, "record -N -g -e cpu-clock -o", path, "--", program, "inlined 0.3")
    lines = report(path, "-s srcline")["events"][0]
    assert lines["rows"][0]["srcline"] == line_marked("hot")
    for mark in ("inlined call", "real call"):
        assert share(lines, line_marked(mark), "total_pct", "srcline") > 90
    assert report(path, "-s srcfile")["events"][0]["rows"][0]["srcfile"] == "frames.c"
    line = [PMUTOP, "report", "--format", "folded", "-i", path]
    inlined = "use_inlined;has_inlined;outer_inlined;inner_inlined"
    assert Stacks(run(line).stdout).share(inlined) > 90
    assert "inner_inlined" not in run(line, "--no-inline").stdout


def test_the_view_shows_lines(terminal):
    view = terminal(PMUTOP, "-d 0.2 -s srcline,sym --", FRAMES, "inlined 60", size=(140, 30))
    view.expect(rf"^▸.*has_inlined.*{line_marked('hot')}")


def test_the_view_copies_stacks_for_whichever_event_is_ranked(terminal):
    line = "-d 0.2 -g -e cpu-clock,task-clock --"
    view = terminal(PMUTOP, line, FRAMES, "sort 60", size=(120, 50))
    view.expect(r"(99|100)\.\d%.* main ")
    view.press("2")
    view.expect(r"\[2 task-clock")
    view.expect(r"(99|100)\.\d%.* main ")


def test_on_a_whole_machine_a_zoom_to_one_process_unwinds_it(root, terminal, processes):
    target = processes.start(FRAMES, "sort 60")
    view = terminal(PMUTOP, "-a --native -g -d 0.2 -e cpu-clock -s pid", size=(120, 50))
    view.type(f"/{target.pid}:frames")
    view.press("Enter")
    view.expect_cursor(f"{target.pid}:frames")
    view.expect("truncated")
    view.press("Enter")
    view.expect(r"(99|100)\.\d%.* main ")


def test_files_of_one_name_are_told_apart(tmp_path):
    for folder in ("left", "right"):
        (tmp_path / folder).mkdir()
        loop = "for (volatile int i = 0; i < 90000000; i++);"
        (tmp_path / folder / "util.c").write_text(f"void {folder}(void) {{ {loop} }}")
    (tmp_path / "main.c").write_text("void left(), right(); int main() { left(); right(); }")
    run("cc -g main.c left/util.c right/util.c", cwd=tmp_path)
    rows = profile("-e cpu-clock:u -s srcfile --", tmp_path / "a.out")["events"][0]["rows"][:2]
    assert {row["srcfile"] for row in rows} == {"left/util.c", "right/util.c"}
    assert all(row["path"] == str(tmp_path / row["srcfile"]) for row in rows)
