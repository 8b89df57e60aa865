"""The event heap names the code that holds a process's growth."""

import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from compiling import SOURCES, build
from growing import GROWS, HEAP, MB, Grower, has_breakpoints, heap_of, held
from harness import PMUTOP, children_of, is_sampling, report, run, wait_until

ALLOCATED, TOUCHED = "allocated by", "first touched by"


def line_that_leaks(name):
    lines = (SOURCES / name).read_text().splitlines()
    return f"{name}:{next(n for n, line in enumerate(lines, 1) if 'line that leaks' in line)}"


def assert_holds(event, site, truth, known=ALLOCATED):
    assert held(event, known)[site] > 0.85 * event["period"], event
    assert event["period"] == approx(truth, rel=0.2), event


@pytest.fixture
def grower(bpf, processes):
    return lambda *parts, **settings: Grower(processes, *parts, **settings)


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "musl"])
def test_a_leak_is_told_from_a_borrower_of_the_same_size(grower, allocator, tmp_path):
    program, preloaded = GROWS, allocator
    if allocator == "musl":
        program, preloaded = (
            build(tmp_path, "musl-gcc -O2 -D_GNU_SOURCE -fno-builtin", "grows.c"),
            "",
        )
    # A heap at a random address may grow into the next 2 GiB, for which tcmalloc clears 2 MiB more.
    program = ["setarch", "-R", program]
    target = grower("leak", program=program, LD_PRELOAD=preloaded, SIZE=4000, RATE=2 * MB)
    profiler = target.watch("-s site,srcline")
    truth = target.grow()
    event = heap_of(profiler)
    assert_holds(event, "leak", truth)
    assert event["rows"][0]["srcline"] == line_that_leaks("grows.c")
    assert event["heap_method"] == "allocator" and not event["rows"][0]["few_samples"]
    assert any(row["allocated_bytes"] for row in event["rows"] if row["site"] == "borrow")


def test_a_program_that_allocates_too_fast_for_probes_has_them_in_bursts(grower):
    target = grower("leak", SIZE=256, RATE=8 * MB)
    profiler = target.watch()
    truth = target.grow(24 * MB)
    event = heap_of(profiler)
    # The first touches of a path that no burst has met stay what they are.
    assert set(+held(event, ALLOCATED)) == {"leak"} and event["period"] == approx(truth, rel=0.2)
    assert all(row["allocated_at_least"] for row in event["rows"] if row["allocated_bytes"])


def test_blocks_in_a_buffer_that_was_left_do_not_claim_its_successor(grower):
    target = grower("append", RATE=3 * MB, MALLOC_MMAP_THRESHOLD_=30 * MB)
    profiler = target.watch()
    truth = target.grow(12 * MB)
    event = heap_of(profiler)
    assert held(event, ALLOCATED)["leak"] < 1.25 * truth, event
    assert held(event)["append"] > 0.75 * truth, event


def test_first_touches_say_so_in_a_page_and_in_a_comparison(processes, tmp_path):
    target = Grower(processes, "cache")
    saved = tmp_path / "run.pmutop"
    profiler = processes.start(PMUTOP, "--no-bpf -e heap -o", saved, "-p", target.pid)
    wait_until(lambda: is_sampling(profiler.pid))
    target.grow(3 * MB)
    profiler.send_signal(signal.SIGINT)
    assert profiler.wait() == 0
    page = run(PMUTOP, "report --format html -s site -i", saved).stdout
    assert re.search(r"[\d.]+MB<td[^<]*<td[^>]*>first touched by<td[^>]*>fill_cache", page)
    compared = run(PMUTOP, "diff -s site", saved, saved).stdout
    assert re.search(r"[\d.]+MB .* fill_cache \(first touched\)$", compared, re.M), compared


@pytest.mark.parametrize(
    "mode, site, known",
    [
        ("realloc", "lengthen", ALLOCATED),
        ("threads", "leak", ALLOCATED),
        ("mmap", "map_more", "mapped by"),
        ("brk", "move_break", "mapped by"),
        ("huge", "map_more", "mapped by"),
        ("shared", "[shared memory]", None),
    ],
)
def test_each_way_to_grow_has_its_row(grower, mode, site, known):
    """A huge page is one fault, and only one fault in three is sampled."""
    target = grower(mode, RATE=(48 if mode == "huge" else 3) * MB)
    profiler = target.watch()
    truth = target.grow((120 if mode == "huge" else 6) * MB)
    assert_holds(heap_of(profiler), site, truth, known)


def test_growth_without_faults_is_not_given_to_any_code(grower, processes):
    target = grower("populate")
    profiler = target.watch()
    truth = target.grow(10 * MB)
    event = heap_of(profiler)
    assert held(event)["[not attributed]"] > 0.95 * event["period"], event
    assert event["period"] == approx(truth, rel=0.3)


def test_a_forked_child_is_followed(grower):
    target = grower("fork", RATE=2 * MB)
    profiler = target.watch("-s pid,site")
    target.grow(MB)
    (child,) = children_of(target.pid)
    wait_until(lambda: has_breakpoints(child))
    truth = target.grow()
    event = heap_of(profiler)
    assert_holds(event, "leak", truth)
    assert event["rows"][0]["pid"] == child


def test_a_program_that_does_not_grow_has_no_culprit(grower):
    target = grower("level")
    profiler = target.watch()
    target.tell("g")
    wait_until(lambda: target.tell("c") > 2000)
    event = heap_of(profiler)
    rows = {row["site"]: row for row in event["rows"]}
    resident = int(Path(f"/proc/{target.pid}/statm").read_text().split()[1]) * 4096
    assert event["period"] == 0 and rows["replace_oldest"]["allocated_bytes"] > MB
    assert rows["[already there]"]["earlier_bytes"] == approx(resident, rel=0.4)


def test_a_cache_that_is_emptied_held_its_bytes_only_until_then(grower, terminal):
    target = grower("cache")
    view = terminal(PMUTOP, "-d 0.2 -p", target.pid)
    view.expect(r"\[Hotspots\]")
    view.press("H")
    wait_until(lambda: has_breakpoints(target.pid))
    truth = target.grow()
    view.expect(r"[6-9]\.\d+MB .*allocated by fill_cache")
    full_s = json.loads(view.save("full.json").read_text())["duration_s"]
    target.tell("e")
    view.expect(r"^. *(9\d|100)\.\d%.*\[kept by the allocator\]")
    saved = view.save("run.pmutop")
    (after,) = [each for each in report(saved, "-s site")["events"] if each["name"] == "heap"]
    assert_holds(after, "[kept by the allocator]", truth, None)
    part = f"0%-{100 * full_s / report(saved)['duration_s'] - 8:.0f}%"
    before = report(saved, "-s site --time", part)["events"][-1]
    assert held(before)["fill_cache"] > max(0.85 * before["period"], truth / 4), before


def test_without_the_rights_for_probes_rows_say_who_touched_first(user, processes):
    program = shutil.copy(GROWS, user.folder)
    target = Grower(processes, "cache", program=[*user.become, program])
    profiler = processes.profiler(HEAP, "-p", target.pid, program=user.pmutop)
    truth = target.grow()
    event = heap_of(profiler)
    assert_holds(event, "fill_cache", truth, TOUCHED)
    assert event["heap_method"] == "faults"
    assert any("first touched" in note and "sudo" in note for note in event["notes"])


@pytest.mark.parametrize("size, known", [(4000, ALLOCATED), (200, TOUCHED)])
def test_python_has_its_own_lines(bpf, processes, size, known):
    script = [SOURCES / "grows.py", size]
    target = processes.workload(script, program=sys.executable, stdin=subprocess.PIPE)
    profiler = processes.profiler(HEAP, "-s site,srcline -p", target.pid)
    wait_until(lambda: has_breakpoints(target.pid))
    print(6 * MB, file=target.stdin, flush=True)
    assert target.stdout.readline() == "done\n"
    event = heap_of(profiler)
    assert any("512 bytes" in note for note in event["notes"])
    if known == ALLOCATED:
        assert_holds(event, "leak", 6 * MB)
        assert event["rows"][0]["srcline"] == line_that_leaks("grows.py")
    else:  # the borrower is the first on each page, and is never said to own it
        assert held(event, TOUCHED).total() > 0.85 * event["period"] > 4 * MB
        assert not held(event, ALLOCATED)["borrow"]


def test_rust_has_its_own_line_and_not_the_librarys(bpf, processes, tmp_path):
    target = processes.workload(
        program=build(tmp_path, "rustc -O", "hoards.rs"), stdin=subprocess.PIPE
    )
    profiler = processes.profiler(HEAP, "-s site,srcline -p", target.pid)
    wait_until(lambda: has_breakpoints(target.pid))
    print(file=target.stdin, flush=True)
    assert target.stdout.readline() == "done\n"
    event = heap_of(profiler)
    assert_holds(event, "hoards::leak", 4 * MB)
    assert event["rows"][0]["srcline"] == line_that_leaks("hoards.rs")


def test_a_stripped_go_program_agrees_with_its_own_heap_profile(processes, tmp_path):
    built = {"CGO_ENABLED": "0", "GOFLAGS": "-buildvcs=false"}
    run("go build -ldflags=-s -o", tmp_path / "hoards", SOURCES / "hoards.go", env=built)
    own = tmp_path / "own.pb.gz"
    line = ["--format json", HEAP, "-o", tmp_path / "ours.json", "--", tmp_path / "hoards"]
    profiler = processes.start(PMUTOP, *line, stdin=subprocess.PIPE)
    assert profiler.stdout.readline() == "ready\n"
    print(own, file=profiler.stdin, flush=True)
    assert profiler.stdout.readline() == "done\n"
    profiler.send_signal(signal.SIGINT)
    profiler.wait()
    result = json.loads((tmp_path / "ours.json").read_text())
    assert not any("malloc" in note for note in result["notes"])
    ours = held(result["events"][0], ALLOCATED)
    top = run("go tool pprof -top -unit=B", own).stdout
    for name in "main.leak", "main.leakLess":
        theirs = int(re.search(rf"^ *(\d+)B .* {name}$", top, re.M)[1])
        assert ours[name] == approx(theirs, rel=0.05)
    assert ours["main.borrow"] < 0.05 * ours.total()


def test_sqlite_agrees_with_heaptrack(bpf, processes, tmp_path):
    """By the library's function through which the memory was asked for."""
    fill = """create table t(a integer primary key, b);
        with recursive n(x) as (select 1 union all select x + 1 from n where x < 40000)
        insert into t select x, randomblob(900) from n; select 'done';\n"""
    run("heaptrack -o", tmp_path / "theirs", "sqlite3 :memory:", input=fill)
    peak = "--flamegraph-cost-type peak -F"
    run("heaptrack_print -f", next(tmp_path.glob("theirs.*")), peak, tmp_path / "folded")
    target = processes.start("sqlite3 :memory:", stdin=subprocess.PIPE)
    print("select 'ready';", file=target.stdin, flush=True)
    target.stdout.readline()
    profiler = processes.start(PMUTOP, "--format folded -e heap -p", target.pid)
    wait_until(lambda: is_sampling(profiler.pid) and has_breakpoints(target.pid))
    print(fill, file=target.stdin, flush=True)
    assert target.stdout.readline() == "done\n"
    profiler.send_signal(signal.SIGINT)

    def through_insert(folded):
        stacks = [line.rsplit(" ", 1) for line in folded.splitlines()]
        return sum(int(count) for stack, count in stacks if "sqlite3BtreeInsert" in stack)

    theirs = through_insert((tmp_path / "folded").read_text())
    assert through_insert(profiler.stdout.read()) == approx(theirs, rel=0.25) and theirs > 30 * MB


def test_the_view_leads_from_a_process_to_the_line_and_takes_its_probes_away(grower, terminal):
    target = grower("leak", SIZE=4000, RATE=2 * MB)
    view = terminal(PMUTOP, "-d 0.2 -p", target.pid, size=(80, 24))
    view.expect(r"\[Hotspots\]")
    view.press("p")
    view.expect(r"^. *\d+ .*grows")
    header = view.expect(r"^.* (growth) ")
    view.click(header.start(1) - header.start(), header.string[: header.start()].count("\n"))
    view.expect("growth▼")
    view.press("Enter")
    wait_until(lambda: has_breakpoints(target.pid))
    view.expect("It has not grown so far")
    target.grow(3 * MB)
    view.expect(r"^▸.*MB .*allocated by leak")
    view.expect(r"MB .*\[already there\]")
    view.expect(r"^ +[\d.]+MB +[ ▁-█]+$")
    pprof = view.save("heap.pb.gz")
    view.press("a")
    view.expect(r"^▸ *[\d.]+% .*malloc\(size\)")
    view.press("Escape", "b")
    view.expect("counted from here")
    target.grow(2 * MB)
    view.press("F")
    view.expect(r"leak \d+\.\d% \+[\d.]+MB")
    view.press("Escape")
    view.expect(r"\[Heap\]")
    view.press("Escape")
    wait_until(lambda: not has_breakpoints(target.pid))
    for column, name in ("inuse_space", "leak"), ("alloc_space", "borrow"):
        top = run(f"go tool pprof -top -sample_index={column}", pprof).stdout
        assert re.search(rf"^ *[\d.]+[kM]B .* {name}$", top, re.M), top


def test_a_recording_cannot_hold_it_and_it_cannot_be_counted(tmp_path):
    assert "FILE.pmutop" in run(PMUTOP, "record -e heap -- true", cwd=tmp_path, status=2).stderr
    assert "pmutop -e heap" in run(PMUTOP, "stat -e heap -- true", status=None).stderr
