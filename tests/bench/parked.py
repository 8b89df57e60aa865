"""Very many tasks that wait without a thread: what looking at them costs, and that they add up."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness import ROOT, Processes, cpu_seconds, run

TASKS, SECONDS = 100_000, 10


def score_crowd(scores, title, folder, quarter, program, *words):
    """A quarter of the tasks wait in one function."""
    with closing(Processes()) as processes:
        target = processes.workload(*words, "crowd", TASKS, program=program, stdin=subprocess.PIPE)
        line = ["-e off-cpu -s site --no-children -o", folder / "a.json", "--duration", SECONDS]
        profiler = processes.profiler(*line, "-p", target.pid)
        starting_s = cpu_seconds(profiler.pid)
        usage = os.wait4(profiler.pid, 0)[2]
    result = json.loads((folder / "a.json").read_text())
    periods = {row["site"]: row["period"] for row in result["events"][0]["rows"]}
    whole_pct = 100 * sum(periods.values()) / (TASKS * result["duration_s"] * 1e9)
    busy_pct = 100 * (usage.ru_utime + usage.ru_stime - starting_s) / SECONDS
    scores.figure(f"{title}: peak memory", usage.ru_maxrss / 1024, "MiB", at_most=128)
    scores.figure(f"{title}: of a core", busy_pct, "%", at_most=5)
    scores.figure(f"{title}: off the elapsed time", abs(whole_pct - 100), "%", at_most=5)
    quarter_pct = 100 * periods[quarter] / sum(periods.values())
    scores.figure(f"{title}: off a known share", abs(quarter_pct - 25), "points", at_most=3)


def goroutines(scores):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("go build -o", folder / "parked", ROOT / "tests/workloads/parked.go")
        score_crowd(scores, f"{TASKS:,} goroutines", folder, "main.onMutex", folder / "parked")


def asyncio_tasks(scores):
    script = ROOT / "tests/workloads/parked.py"
    with tempfile.TemporaryDirectory() as name:
        score_crowd(
            scores, f"{TASKS:,} tasks", Path(name), "on_timer", sys.executable, "-B", script
        )


BENCHMARKS = {"goroutines": goroutines, "asyncio": asyncio_tasks}
