"""Stacks that switch, and code without unwind rules."""

import os
import platform
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import BUILD, ROOT, WORKLOADS, run
from stacks import folded

CALL = r"call|blr?\s"


def test_assembly_without_rules_has_its_caller_or_is_marked_as_cut():
    stacks = folded("--", WORKLOADS / "bare", "0.4")
    for name in "frameless", "pushing", "framed":
        assert stacks.share("_start", f"main;direct_caller;{name}") == stacks.share(name) > 15
    assert stacks.share("[truncated];odd") == pytest.approx(stacks.share("odd"), abs=0.5)


def test_stripped_assembly_without_rules_skips_no_caller(tmp_path):
    program = shutil.copy(WORKLOADS / "bare", tmp_path)
    run("strip -K main -K direct_caller", program)
    stacks = folded("--", program, "1.5")
    assert stacks.share("main;direct_caller") > 70, stacks
    assert stacks.share("main") == pytest.approx(stacks.share("main;direct_caller"), abs=0.5)


def outermost(stacks):
    """The share of each run of frames before the workload's use_library."""
    found = Counter()
    for path, weight in stacks.weights.items():
        if ";use_library;" in path:
            found[path.split(";", 1)[1].split(";use_library;")[0]] += weight
    return {path: 100 * weight / sum(stacks.weights.values()) for path, weight in found.items()}


def assert_begins(program, mode, pattern):
    stacks = folded("--no-inline --", program, mode, "0.1")
    shares = outermost(stacks)
    assert all(re.fullmatch(pattern, path) for path in shares), shares
    assert sum(shares.values()) > 95, stacks


@pytest.mark.parametrize(
    "mode, pattern",
    [
        ("context", r"(__start_?context|fn@0x\w+);in_coroutine"),
        ("clone", r"_*clone;in_clone"),
        ("called", "trampoline;in_coroutine"),
        ("planted", "coroutine_end;in_coroutine"),
        ("zero", "in_coroutine"),
        ("damaged", r"\[truncated\];in_coroutine"),
    ],
)
def test_a_stack_of_the_programs_own_ends_where_it_begins(mode, pattern):
    assert_begins(WORKLOADS / "roots", mode, pattern)


@pytest.mark.parametrize(
    "flags, stripped",
    [("-pie", False), ("-static", False), ("-static -fno-asynchronous-unwind-tables", True)],
)
def test_stacks_through_musl_are_whole(tmp_path, flags, stripped):
    program = tmp_path / "roots"
    run("musl-gcc -O2 -D_GNU_SOURCE", flags, "-o", program, ROOT / "tests/workloads/roots.c")
    if stripped:
        run("strip -w -K main -K use_library -K in_*", program)
    one = r"[^;\[]+;"
    assert_begins(program, "main", f"({one}){{2}}main")
    assert_begins(program, "thread", f"({one}){{2}}in_thread")
    assert_begins(program, "clone", r"(\w*clone|0x\w+);in_clone")
    assert_begins(program, "signal", f"({one}){{2}}main;({one}){{2,3}}in_handler")


def test_a_page_that_a_frame_never_touches_cuts_only_the_first_stacks():
    stacks = folded("--no-inline --", WORKLOADS / "roots", "sparse 0.6")
    assert stacks.share("in_sparse_thread;sparse") > 50, stacks


@pytest.mark.parametrize("machine", sorted({platform.machine(), "aarch64"}))
def test_rules_inferred_from_code_are_those_that_the_compiler_stated(tmp_path, machine):
    tools = "" if machine == platform.machine() else f"{machine}-linux-gnu-"
    if not shutil.which(f"{tools}gcc"):
        pytest.skip(f"no {tools}gcc")
    library = os.path.realpath(run(f"{tools}gcc -print-file-name=libc.so.6").stdout.strip())
    bare = tmp_path / "bare.so"
    sections = ".eh_frame .eh_frame_hdr .note.gnu.build-id .gnu_debuglink .dynsym".split()
    contents = Path(library).read_bytes()
    for line in run("readelf -SW", library).stdout.splitlines():
        name, _, _, offset, size, *_ = line.partition("]")[2].split() + 5 * [""]
        if name in sections:
            offset, size = int(offset, 16), int(size, 16)
            contents = contents[:offset] + bytes(size) + contents[offset + size :]
    bare.write_bytes(contents)
    listing = run(f"{tools}objdump -d -j .text --no-show-raw-insn", library).stdout
    code = re.findall(r"^ +(\w+):\t(.*)", listing, re.M)
    calls = [after for (_, text), (after, _) in zip(code, code[1:]) if re.match(CALL, text)]
    running = [place for place, text in code[::7] if not re.search(r"nop|xchg +%ax", text)]
    # What is wrong lies on the way to a call that never returns, such as a failed assertion's.
    for places, after_call, most_wrong in (running, 0, 0.008), (calls, 1, 0.025):
        questions = "".join(f"{place} {after_call}\n" for place in places)
        answers = run(BUILD / "tests/inferred", machine, library, bare, input=questions).stdout
        verdicts = Counter(answers.split())
        assert verdicts["right"] > 0.85 * len(places) > 5000, verdicts
        assert verdicts["wrong"] < most_wrong * len(places), verdicts


def test_go_has_its_callers_above_c_and_above_the_system_stack(tmp_path):
    cache = {"GOCACHE": os.environ.get("GOCACHE", str(WORKLOADS / "go-cache")), "CGO_ENABLED": "1"}
    run("go build -o", tmp_path / "switches", ROOT / "tests/workloads/switches.go", env=cache)
    stacks = folded("--", tmp_path / "switches")
    for caller, callee in ("main.crossOver", "c_loop"), ("main.launch", "runtime.newproc1"):
        assert stacks.share("main.main", caller, callee) > 0.9 * stacks.share(callee) > 0, stacks
