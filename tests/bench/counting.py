"""The Processes dashboard and per-thread counting, beside perf stat, among 2,000 processes."""

import resource
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from harness import PMUTOP, WORKLOADS, Processes, Terminal, cpu_seconds

FAMILY = WORKLOADS / "family"
CROWD = 2000
EVENTS = "task-clock,page-faults,major-faults,context-switches,cpu-migrations"
# The sampler, which runs under the dashboard, reads the mappings of each process that it meets.
WARM_UP_S = 15
WINDOW_S = 10
RUNS = 5


@contextmanager
def dashboard():
    with tempfile.TemporaryDirectory() as folder:
        with closing(Terminal(folder, PMUTOP, "-a --native", size=(120, 40))) as view:
            view.expect("Hotspots")
            view.press("p")
            view.expect(r"[2-9],\d\d\d processes")
            assert "without BPF" not in view.screen(), "this benchmark needs BPF"
            yield view.pid


@contextmanager
def per_thread(program):
    """perf needs a descriptor for each thread and event, so it needs the highest limit."""
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with closing(Processes()) as processes:
        counter = processes.start(
            f"prlimit --nofile={hard_limit}",
            program,
            f"stat -a --per-thread -I 1000 -e {EVENTS} -o /dev/null",
            stderr=subprocess.PIPE,
        )
        time.sleep(1)
        yield counter.pid
        assert counter.poll() is None, counter.stderr.read()
        counter.send_signal(signal.SIGINT)
        counter.communicate()


def spent_seconds(pid):
    """By the whole process, and by its first thread."""
    first_ns = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
    return cpu_seconds(pid), first_ns / 1e9


def percents_of_a_core(tool):
    with tool as pid:
        time.sleep(WARM_UP_S)
        before, began = spent_seconds(pid), time.monotonic()
        time.sleep(WINDOW_S)
        after, elapsed = spent_seconds(pid), time.monotonic() - began
        return [100 * (end - start) / elapsed for start, end in zip(before, after)]


def crowd(scores):
    with closing(Processes()) as processes:
        processes.workload(f"crowd {CROWD}", program=FAMILY)
        ours, first_thread = percents_of_a_core(dashboard())
        stat, _ = percents_of_a_core(per_thread(PMUTOP))
        theirs, _ = percents_of_a_core(per_thread("perf"))
    scores.figure("dashboard, 2,000 processes", ours, "% of a core", at_most=1)
    scores.figure("the same, without the sampler's threads", first_thread, "% of a core")
    scores.ratio("dashboard beside stat -a --per-thread", ours, theirs, "%")
    scores.ratio("stat -a --per-thread -I 1000", stat, theirs, "%")


def switch_ns(tool):
    """The pair runs before the tool starts, as perf counts only the threads that it finds."""
    with closing(Processes()) as processes:
        pair = processes.start(FAMILY, "switches 100000", stdin=subprocess.PIPE)
        with tool:
            pair.stdin.write("x" * RUNS)
            pair.stdin.close()
            return statistics.median(float(pair.stdout.readline()) for _ in range(RUNS))


def switches(scores):
    with closing(Processes()) as processes:
        processes.workload(f"crowd {CROWD}", program=FAMILY)
        rounds = [
            [switch_ns(tool) for tool in (nullcontext(), dashboard(), per_thread("perf"))]
            for _ in range(3)
        ]
    bare, ours, theirs = map(statistics.median, zip(*rounds))
    scores.figure("a context switch through a pipe, alone", bare, "ns")
    scores.ratio("added to it by the dashboard", max(ours - bare, 1), theirs - bare, "ns")


BENCHMARKS = {"dashboard": crowd, "switches": switches}
