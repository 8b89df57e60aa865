"""Tasks that wait without a thread. PMUTOP_GOS and PMUTOP_PYTHONS list the runtimes to try."""

import os
import re
import shutil
import struct
import subprocess
import sys
from collections import Counter

import pytest
from pytest import approx

from harness import PMUTOP, ROOT, finish, profile, report, run, share
from stacks import Stacks
from stuck import CONDITION, LOCK, NETWORK, REQUEST, SLEEP

GOS = os.environ.get("PMUTOP_GOS", "go").split()
PYTHONS = os.environ.get("PMUTOP_PYTHONS", sys.executable).split()
BY_SITE = "-s wait,site --no-children"

pytestmark = pytest.mark.usefixtures("bpf")


@pytest.fixture(scope="module", params=GOS)
def build_go(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parked")

    def build(mode="exe", source=ROOT / "tests/workloads/parked.go"):
        cache = os.environ.get("GOCACHE", str(tmp_path_factory.getbasetemp() / "go"))
        env = {"GOCACHE": cache, "GOFLAGS": "", "GOROOT": ""}
        flags = [f"-buildmode={mode}", "-ldflags=-s -w", "-o", folder / mode]
        if not (folder / mode).exists():
            run(request.param, "build", flags, source, env=env)
        return folder / mode

    return build


@pytest.fixture
def start(processes):
    return lambda program, *words: processes.workload(
        *words, program=program, stdin=subprocess.PIPE
    )


def waits_of(target, *options, seconds=0.6):
    return profile("-e off-cpu --duration", seconds, "-p", target.pid, *options)


def stacks_of(target, seconds=0.6):
    line = ["--format folded -e off-cpu --duration", seconds, "-p", target.pid]
    return Stacks(run(PMUTOP, *line).stdout)


def tasks_by_site(result, pattern, unit):
    """How many wait in each function, given that there is one in the function `unit`."""
    found = Counter()
    for row in result["events"][0]["rows"]:
        if match := re.fullmatch(pattern, row["site"]):
            found[match[1], row["wait"]] += row["period"]
    unit_ns = sum(period for (name, _), period in found.items() if name == unit)
    assert unit_ns, result
    return {key: round(period / unit_ns, 1) for key, period in found.items()}


def record(target, path):
    """Returns how many stacks of each kind a look has, for each that sleeps. Reports would merge
    some kinds, so this goes by the file's format."""
    run(PMUTOP, "record -e off-cpu --duration 0.6 -p", target.pid, "-o", path)
    recording, found, seen_parked = path.read_bytes(), Counter(), 5
    at, size = struct.unpack_from("QQ", recording, 40)
    end = at + size
    while at < end:
        kind, _, length, first = struct.unpack_from("IHH8s", recording, at)
        if kind == 78 and first == b"pmutop\0\3":
            wait, ending = struct.unpack_from("II", recording, at + 24)
            found[wait] += ending == seen_parked
        at += length
    return {wait: count / found[SLEEP] for wait, count in found.items() if count}


GO_PLACES = {
    ("onMutex", "lock"): 5,
    ("onTable", "lock"): 1,
    ("onChannel", "lock"): 3,
    ("onSelect", "lock"): 1,
    ("onGroup", "lock"): 1,
    ("onCondition", "lock"): 1,
    ("onTimer", "sleep"): 1,
    ("onServer", "network"): 2,
    ("onClient", "network"): 1,
    ("onListener", "network"): 1,
}


def test_a_go_command_may_be_loaded_anywhere(build_go, tmp_path):
    """It imports nothing, as each package would have to be compiled anew for this."""
    (tmp_path / "pie.go").write_text(
        """package main
        func stuck(never chan int) { <-never }
        func main() { go stuck(make(chan int)); for {} }"""
    )
    program = build_go("pie", tmp_path / "pie.go")
    stacks = Stacks(run(PMUTOP, "--format folded -e off-cpu --duration 0.7 --", program).stdout)
    assert stacks.share("main.stuck", "runtime.gopark") > 5


def test_stripped_goroutines_are_counted_by_where_and_why_they_wait(build_go, start, tmp_path):
    """Four more have overwritten their stacks, and are left out."""
    target = start(build_go(), "places")
    kinds = record(target, tmp_path / "a.data")
    assert kinds == {LOCK: 2, CONDITION: 4, SLEEP: 1, NETWORK: 2, REQUEST: 2}
    result = report(tmp_path / "a.data", BY_SITE)
    assert tasks_by_site(result, r"main\.(on\w+)", "onTimer") == GO_PLACES


def test_the_wall_clock_has_only_threads(build_go, start):
    target = start(build_go(), "places")
    text = run(PMUTOP, "--format folded -e wall-clock --duration 0.3 -p", target.pid).stdout
    assert "main.main" in text and "main.onMutex" not in text


def test_the_shares_of_two_locks_are_those_of_the_block_profile(build_go, start):
    target = start(build_go(), "ledger")
    rows = waits_of(target, BY_SITE, seconds=1.5)["events"][0]["rows"]
    own, witness = Counter(), Counter()
    for row in rows:
        own[row["site"]] += row["period"] * (row["wait"] == "lock")
    for record in target.communicate("\n")[0].split("\n\n"):
        if handler := re.search(r"main\.update\w+", record):
            witness[handler[0]] += int(re.search(r"^(\d+) \d+ @", record, re.M)[1])

    def ledger_pct(waits):
        ledger, audit = waits["main.updateLedger"], waits["main.updateAudit"]
        return 100 * ledger / (ledger + audit)

    assert ledger_pct(own) == approx(ledger_pct(witness), abs=10)


def test_goroutines_that_run_and_move_never_give_a_false_stack(build_go, start):
    paths = stacks_of(start(build_go(), "restless"), 1).weights
    parked = [path for path in paths if path.endswith("time.Sleep;runtime.gopark;")]
    deep = [path for path in parked if "main.left" in path or "main.right" in path]
    whole = r"exe;runtime\.goexit;main\.restless[.\w]+;(main\.(left|right);)\1*time\.Sleep;.*"
    assert len(deep) > 10 and [path for path in deep if not re.fullmatch(whole, path)] == []


@pytest.fixture(params=PYTHONS)
def script(request, start):
    return lambda words: start(request.param, "-B", ROOT / "tests/workloads/parked.py", words)


def test_every_python_has_its_tasks_counted_by_where_and_why_they_wait(script, tmp_path):
    kinds = record(script("places"), tmp_path / "a.data")
    assert kinds == {LOCK: 1, CONDITION: 1.5, SLEEP: 1, NETWORK: 1, REQUEST: 0.5}  # two sleep
    assert tasks_by_site(report(tmp_path / "a.data", BY_SITE), r"(on_\w+)", "on_timer") == {
        ("on_lock", "lock"): 5,
        ("on_semaphore", "lock"): 1,
        ("on_queue", "lock"): 3,
        ("on_future", "lock"): 1,
        ("on_timer", "sleep"): 1,
        ("on_generator", "sleep"): 1,
        ("on_server", "network"): 1,
        ("on_peer", "network"): 1,
        ("on_client", "network"): 1,
    }


def test_every_python_shows_a_handler_that_awaits_a_slow_socket(script, processes):
    """The handlers time a number of their own steps, from when they are told to."""
    target = script("slow")
    profiler = processes.profiler("-e off-cpu -s symbol -p", target.pid)
    asking_s, resting_s = map(float, target.communicate("\n")[0].split())
    event = finish(profiler)["events"][0]
    asking, resting = (share(event, name, "total_pct") for name in ("ask_backend", "back_off"))
    assert asking / (asking + resting) == approx(asking_s / (asking_s + resting_s), abs=0.1)


def test_every_python_gives_no_false_stack_for_tasks_that_run_or_await_rubbish(script):
    stacks = stacks_of(script("restless"))
    assert stacks.share("on_timer") and not stacks.share("scribbled;scribbled")
    paths = [path for path in stacks.weights if ";alternate;" in path]
    parked = [path for path in paths if path.split(";")[1] == "alternate"]
    whole = r"[^;]+;alternate;((left|right);)\1*sleep;"
    assert len(parked) > 10 and [path for path in parked if not re.fullmatch(whole, path)] == []


def test_every_python_has_a_crowd_of_tasks_weighed_from_a_few(script):
    result = waits_of(script("crowd 2000"), BY_SITE, seconds=1)
    assert tasks_by_site(result, r"(on_\w+)", "on_timer")["on_future", "lock"] == approx(3, abs=1)
    total_ns = sum(row["period"] for row in result["events"][0]["rows"])
    assert 0.6 < total_ns / 2000e9 / result["duration_s"] < 1.2


def test_a_note_says_that_promises_are_not_seen(start):
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    target = start("node", ["-e", "console.log('ready'); process.stdin.resume()"])
    assert any("promises" in note for note in waits_of(target)["notes"])


def test_a_note_says_that_the_tasks_of_tokio_are_not_seen(tmp_path):
    """The program stands in for one with tokio: it has such a path as cargo leaves for panics."""
    (tmp_path / "app.c").write_text(
        """#ident "rustc version 1.80.0"
        #include <unistd.h>
        const char path[] = "registry/src/tokio-1.40.0/src/runtime/park.rs";
        int main(void) { pause(); }"""
    )
    run("cc -o", tmp_path / "app", tmp_path / "app.c")
    notes = profile("-e off-cpu --duration 0.5 --", tmp_path / "app")["notes"]
    assert any("async Rust" in note for note in notes)
