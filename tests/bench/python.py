"""Reading Python's frames: its cost, and its answers, beside py-spy's."""

import json
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from bench.runtimes import SECONDS, compare_ranks, cpu_of, ours, slowdown
from harness import CONDA, PMUTOP, Processes, run

SPY = shutil.which(CONDA / "py-spy/bin/py-spy") or shutil.which("py-spy")
# Prints how long each round of work took, on a stack 30 deep.
TARGET = """import time
def descend(depth):
    if depth: return descend(depth - 1)
    began = time.perf_counter()
    for number in range(400000): number % 97
    return time.perf_counter() - began
print("ready", flush=True)
while True: print(descend(28), flush=True)"""
REAL = """import difflib, tokenize, argparse, time
print("ready", flush=True)
lines = open(argparse.__file__).readlines()
while True:
    list(tokenize.generate_tokens(iter(lines).__next__))
    list(difflib.ndiff(lines[:300], [line.replace("e", "E", 1) for line in lines[:300]]))"""


def theirs(pid, path, rate=1000):
    return [[SPY], f"record -r {rate} -f raw --nolineno -o", path, "-p", pid]


def cost(scores):
    with closing(Processes()) as processes, tempfile.TemporaryDirectory() as folder:
        target = processes.workload("-c", [TARGET], program=sys.executable)
        slowdown(scores, "Python", target)
        own = cpu_of(*ours(target.pid), "--duration", SECONDS)
        if not SPY:
            print("Python: py-spy is not installed, so there is nothing to compare with")
            return
        other = cpu_of(*theirs(target.pid, Path(folder) / "raw"), "-d", SECONDS)
        scores.ratio(f"Python: CPU in {SECONDS} s at 1,000 Hz", own, other, "s", 10, "py-spy")


def agreement(scores):
    """py-spy gives all of a function's time in C to that function, and knows no classes."""
    if not SPY:
        return
    with closing(Processes()) as processes, tempfile.TemporaryDirectory() as folder:
        pid = processes.workload("-c", [REAL], program=sys.executable).pid
        rows = json.loads(run(PMUTOP, "--format json -e cpu-clock --duration 10 -p", pid).stdout)
        own = Counter()
        for row in rows["events"][0]["rows"]:
            own[row["symbol"].rpartition(".")[2]] += row["period"] * (row["dso"] == "[python]")
        run(*theirs(pid, Path(folder) / "raw", 500), "-d 20")
        other = Counter()
        for line in (Path(folder) / "raw").read_text().splitlines():
            path, weight = line.rsplit(" ", 1)
            other[path.rpartition(";")[2].split(" (")[0]] += int(weight)
    compare_ranks(scores, "Python", own, other, "py-spy", 9)


BENCHMARKS = {"python": cost, "python-ranks": agreement}
