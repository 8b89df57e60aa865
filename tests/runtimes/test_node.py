"""What is particular to V8."""

import os
import random
import re
import signal
from array import array
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from harness import PMUTOP, Processes, is_sampling, let_run, profile, run, share, wait_until
from languages import PROGRAMS, Node, builds_of
from stacks import Stacks

HARD = PROGRAMS / "hard.js"
CLOCK = "-e cpu-clock:u -F 5000"
BOTH_WAYS = pytest.mark.parametrize("way", ["", "--no-bpf"])
TIERS = {
    "interpreter": ["--no-sparkplug", "--no-opt", "--no-maglev"],
    "baseline": ["--always-sparkplug", "--no-opt", "--no-maglev"],
    "maglev": ["--no-opt"],
    "not inlined": ["--no-turbo-inlining"],
    "all": [],
}
CALLERS = {"first": "calls", "second": "first", "third": "second", "fourth": "second"}


@pytest.fixture(params=builds_of(Node), ids=str)
def build(request):
    return request.param


@pytest.fixture
def hard(build, start):
    return lambda mode, *options: start([build.path, *options, HARD], mode)


def stacks_of(pid, *options, seconds=0.4):
    """Of so much of its CPU time."""
    with closing(Processes()) as processes:
        profiler = processes.start(PMUTOP, "--format folded", CLOCK, *options, "-p", pid)
        wait_until(lambda: is_sampling(profiler.pid))
        let_run(pid, seconds)
        profiler.send_signal(signal.SIGINT)
        return Stacks(profiler.communicate(timeout=60)[0])


def callers(stacks, names):
    """The percent of the stacks in which each of these functions has each caller."""
    found = Counter()
    for path, weight in stacks.weights.items():
        frames = path.split(";")
        for caller, name in zip(frames, frames[1:]):
            if name in names:
                found[caller, name] += 100 * weight / stacks.weights.total()
    return found


def wrong_share(found, expected):
    return sum(percent for (caller, name), percent in found.items() if caller != expected[name])


def line_of(mark):
    lines = HARD.read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith(f"// {mark}"))


@pytest.mark.parametrize("tier", TIERS)
def test_every_tier_has_its_callers_and_its_lines(build, hard, tier):
    has_maglev = "--maglev " in run(build.path, "--v8-options").stdout
    pid = hard("calls", *[flag for flag in TIERS[tier] if has_maglev or "maglev" not in flag])
    for way in "", "--no-bpf":
        stacks = stacks_of(pid, way, seconds=0.2)
        found = callers(stacks, CALLERS)
        assert all(found[caller, name] > 1 for name, caller in CALLERS.items()), stacks
        assert wrong_share(found, CALLERS) < 0.5, found
        assert stacks.share("repeat;calls") > 90 and stacks.share("[unknown]") < 1, stacks
    (event,) = profile(CLOCK, "-g -s symbol,srcline --duration 0.25 -p", pid)["events"]
    for name in CALLERS:
        assert share(event, f"hard.js:{line_of(name)}", "total_pct", "srcline") > 1, event["rows"]
    assert share(event, f"hard.js:{line_of('first')}", "total_pct", "srcline") > 80
    assert not [
        row
        for row in event["rows"]
        if row["symbol"].startswith("Builtins_") and row["self_pct"] > 1
    ]


@BOTH_WAYS
def test_no_frame_is_false_while_code_is_given_up_moved_and_freed(hard, way):
    pid = hard("churn", "--expose-gc", "--compact-on-every-full-gc", "--max-semi-space-size=1")
    expected = {"oddInner": "oddOuter", "oddOuter": "callOdd", "callOdd": "churn"}
    expected |= {"evnInner": "evnOuter", "evnOuter": "callEvn", "callEvn": "churn"}
    stacks = stacks_of(pid, way, seconds=0.8)
    found = callers(stacks, expected)
    assert not [
        path
        for path in stacks.weights
        if re.search("(?i);(call)?odd", path) and re.search("(?i);(call)?evn", path)
    ]
    assert not [
        pair for pair in found if pair[0] not in (expected[pair[1]], "[unknown]", "[truncated]")
    ], found
    assert min(found["callOdd", "oddOuter"], found["callEvn", "evnOuter"]) > 1, stacks


def test_names_and_stacks_of_all_sorts(hard):
    stacks = stacks_of(hard("various"))
    for path in (
        "various;shop.cart.total;<anonymous>;計算𠮷;evaluated;spin",
        "various;calledBack;replacer;spin",
        "various;assembly;<wasm>;replacer;spin",
        "resumed;spin",
    ):
        assert stacks.share(path) > 5, stacks
    assert stacks.share("[truncated]") < 2, stacks


def test_a_worker_thread_has_frames(hard):
    stacks = stacks_of(hard("worker"))
    assert stacks.share("repeat;calls;first;second") > 70, stacks


def test_a_huge_script_has_lines_within_a_small_budget(hard):
    (event,) = profile(CLOCK, "--max-memory 32M -s symbol,srcline --duration 0.4 -p", hard("far"))[
        "events"
    ]
    assert (event["rows"][0]["symbol"], event["rows"][0]["srcline"]) == ("faraway", "far.js:200009")


def test_a_wait_in_the_library_goes_to_the_module_that_called_it(build, processes, tmp_path):
    (tmp_path / "a ü.mjs").write_text(
        "import fs from 'fs'; import child from 'child_process'; fs.writeSync(1, 'ready\\n');\n"
        "for (;;) child.execFileSync('sleep', ['0.05']);\n"
    )
    pid = processes.workload(tmp_path / "a ü.mjs", program=[build.path]).pid
    (event,) = profile("-e off-cpu --no-inherit -s site --duration 0.3 -p", pid)["events"]
    assert share(event, "<module>", key="site") > 1, event["rows"]
    (event,) = profile("-e off-cpu --no-inherit -s symbol,srcline --duration 0.3 -p", pid)["events"]
    (row,) = [row for row in event["rows"] if row.get("srcline") == "a ü.mjs:2"]
    assert row["path"] == str(tmp_path / "a ü.mjs")


def read_words(pid, start, end):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return array("Q", os.pread(memory.fileno(), end - start, start))


def overwrite(pid, start, end, step, chance):
    """Some words become others from nearby, which look like objects, and some become noise."""
    words = read_words(pid, start, end)
    for at in range(chance.randrange(step), len(words), step):
        words[at] = chance.choice([chance.choice(words), chance.getrandbits(64), start + 8 * at])
    with open(f"/proc/{pid}/mem", "wb", buffering=0) as memory:
        os.pwrite(memory.fileno(), words.tobytes(), start)


def anonymous_pages(pid):
    """V8 puts its pages at random, far below those of the C library."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    found = re.findall(r"^(\w+[048c]0000)-(\w+) rw-p 0+ 00:00 0 +$", maps, re.M)
    return [
        (int(start, 16), int(end, 16)) for start, end in found if 1 < int(start, 16) >> 32 < 0x5000
    ]


def recursion_in(pid):
    """Where the stack has the same object most often."""
    start, end = re.search(
        r"^(\w+)-(\w+) .*\[stack]", Path(f"/proc/{pid}/maps").read_text(), re.M
    ).groups()
    words = read_words(pid, int(start, 16), int(end, 16))
    pages = anonymous_pages(pid)
    objects = Counter(
        word for word in words if word % 8 == 1 and any(a < word < b for a, b in pages)
    )
    last = len(words) - words[::-1].index(objects.most_common(1)[0][0])
    return int(start, 16) + 8 * last - 2048, int(start, 16) + 8 * last


def test_corrupt_memory_gives_cut_stacks(hard):
    pid = hard("endless", "--single-threaded")
    let_run(pid, 0.05)
    for way in "", "--no-bpf":
        assert (
            stacks_of(pid, way, "--call-graph dwarf,32768 -F 1000", seconds=0.1).share(
                "endless;" * 100 + "pbkdf2Sync"
            )
            > 90
        )
    chance = random.Random(1)
    overwrite(pid, *recursion_in(pid), 1, chance)
    assert stacks_of(pid, seconds=0.1).share("[truncated]", "endless;pbkdf2Sync") > 90
    for way, step in ("", 40), ("--no-bpf", 20):
        for page in anonymous_pages(pid):
            overwrite(pid, *page, step, chance)
        assert stacks_of(pid, way, seconds=0.1).weights


def test_an_unknown_version_has_one_note(tmp_path):
    (tmp_path / "old.c").write_text(
        "int _ZN2v88internal7Version6major_E = 9, _ZN2v88internal7Version6minor_E = 4;"
        "int main(void) { for (;;) continue; }"
    )
    run("cc -rdynamic -o node old.c", cwd=tmp_path)
    (note,) = profile("-e cpu-clock:u --duration 0.5 --", tmp_path / "node")["notes"]
    assert "V8 9.4" in note and "--perf-basic-prof" in note
