"""Reading Python's frames: its cost, and its answers, beside py-spy's."""

import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from harness import CONDA, PMUTOP, Processes, is_sampling, let_run, run, wait_until

SPY = shutil.which(CONDA / "py-spy/bin/py-spy") or shutil.which("py-spy")
SECONDS = 10
# Prints how long its fastest round of work took since it was last asked, on a stack 30 deep.
TARGET = """import select, sys, time
def descend(depth):
    if depth: return descend(depth - 1)
    began = time.perf_counter()
    for number in range(400000): number % 97
    return time.perf_counter() - began
print("ready", flush=True)
times = []
while True:
    times.append(descend(28))
    if select.select([0], [], [], 0)[0]:
        sys.stdin.readline(); print(min(times), flush=True); times.clear()"""
REAL = """import difflib, tokenize, argparse, time
print("ready", flush=True)
lines = open(argparse.__file__).readlines()
while True:
    list(tokenize.generate_tokens(iter(lines).__next__))
    list(difflib.ndiff(lines[:300], [line.replace("e", "E", 1) for line in lines[:300]]))"""


def ours(pid, options=""):
    return [PMUTOP, f"--format folded -e cpu-clock -F 1000 {options} -p", pid]


def theirs(pid, path, rate=1000):
    return [[SPY], f"record -r {rate} -f raw --nolineno -o", path, "-p", pid]


def cpu_of(*line):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*line)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def round_time(target, line):
    """While pmutop runs with that line; or alone, for None."""
    with closing(Processes()) as processes:
        if line:
            profiler = processes.start(*line, stdout=subprocess.DEVNULL)
            wait_until(lambda: is_sampling(profiler.pid))
        print(file=target.stdin, flush=True)
        target.stdout.readline()
        let_run(target.pid, 0.6)
        print(file=target.stdin, flush=True)
        return float(target.stdout.readline())


def cost(scores):
    with closing(Processes()) as processes, tempfile.TemporaryDirectory() as folder:
        target = processes.workload("-c", [TARGET], program=sys.executable, stdin=subprocess.PIPE)
        lines = {"alone": None, "python": ours(target.pid), "native": ours(target.pid, "--native")}
        rounds = [
            {name: round_time(target, line) for name, line in lines.items()} for _ in range(25)
        ]
        slower = {
            name: 100 * statistics.median(each[name] / each["alone"] - 1 for each in rounds)
            for name in ("python", "native")
        }
        scores.figure("Python: the target is slower, with --native", slower["native"], "%")
        limit = round(max(2, slower["native"] + 1), 2)
        scores.figure("Python: the target is slower", slower["python"], "%", at_most=limit)
        own = cpu_of(*ours(target.pid), "--duration", SECONDS)
        if not SPY:
            print("Python: py-spy is not installed, so there is nothing to compare with")
            return
        other = cpu_of(*theirs(target.pid, Path(folder) / "raw"), "-d", SECONDS)
        scores.ratio(f"Python: CPU in {SECONDS} s at 1,000 Hz", own, other, "s", 10, "py-spy")


def shares(weights):
    whole = sum(weights.values())
    return Counter({name: 100 * weight / whole for name, weight in weights.items()})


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
    own, other = shares(own), shares(other)
    for name, percent in other.most_common(10):
        print(f"  {name:30} pmutop {own[name]:5.1f}%  py-spy {percent:5.1f}%")
    tens = [{name for name, _ in each.most_common(10)} for each in (own, other)]
    scores.figure("Python: top ten shared with py-spy", len(tens[0] & tens[1]), "", at_least=9)
    gap = max(abs(own[name] - other[name]) for name in tens[0] | tens[1])
    scores.figure("Python: largest difference", gap, "points", at_most=3)


BENCHMARKS = {"python": cost, "python-ranks": agreement}
