"""What reading a runtime's frames costs pmutop and the target, in each language."""

import os
import resource
import statistics
import subprocess
from collections import Counter
from contextlib import closing

from harness import PMUTOP, Processes, is_sampling, let_run, run, wait_until
from runtimes.languages import BUILDS

SECONDS = 10


def ours(pid, options=""):
    return [PMUTOP, f"--format folded -e cpu-clock -F 1000 {options} -p", pid]


def cpu_of(*line):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*line)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def printed_times(target):
    """Since the last call. The lines at both ends may be cut."""
    return [float(line) for line in os.read(target.stdout.fileno(), 1 << 20).split()[1:-1]]


def round_time(target, line):
    """The fastest while pmutop runs with that line; or alone, for None."""
    with closing(Processes()) as processes:
        if line:
            profiler = processes.start(*line, stdout=subprocess.DEVNULL)
            wait_until(lambda: is_sampling(profiler.pid))
        printed_times(target)
        let_run(target.pid, 0.4)
        return min(printed_times(target))


def slowdown(scores, title, target):
    """Of a process that prints the seconds of each round of its work."""
    lines = {"alone": None, "frames": ours(target.pid), "native": ours(target.pid, "--native")}
    rounds = [{name: round_time(target, line) for name, line in lines.items()} for _ in range(15)]
    slower = {
        name: 100 * statistics.median(each[name] / each["alone"] - 1 for each in rounds)
        for name in ("frames", "native")
    }
    scores.figure(f"{title}: the target is slower, with --native", slower["native"], "%")
    limit = round(slower["native"] + 1, 2)
    scores.figure(f"{title}: the target is slower", slower["frames"], "%", at_most=limit)


def shares(weights):
    whole = sum(weights.values())
    return Counter({name: 100 * weight / whole for name, weight in weights.items()})


def compare_ranks(scores, title, own, other, witness, fewest_shared):
    own, other = shares(own), shares(other)
    tens = [[name for name, _ in each.most_common(10)] for each in (other, own)]
    names = dict.fromkeys(tens[0] + tens[1])
    for name in names:
        print(f"  {name[-50:]:50} pmutop {own[name]:5.1f}%  {witness} {other[name]:5.1f}%")
    scores.figure(f"{title}: top ten shared with {witness}", 20 - len(names), "", fewest_shared)
    gap = max(abs(own[name] - other[name]) for name in names)
    scores.figure(f"{title}: largest difference", gap, "points", at_most=3)


def score_stacks(scores, title, stacks):
    unnamed = sum(weight for path, weight in stacks.weights.items() if path.endswith("unknown];"))
    scores.figure(f"{title}: named", 100 - 100 * unnamed / stacks.weights.total(), "%", 95)
    scores.figure(f"{title}: whole stacks", 100 - stacks.share("[truncated]"), "%", 95)


def cost(scores):
    """On the newest build of each language."""
    for build in {type(each): each for each in BUILDS}.values():
        with closing(Processes()) as processes:
            program, *options = build.command()
            target = processes.start(program, options, "timed 600")
            wait_until(lambda: target.stdout.readline() == "ready\n")
            slowdown(scores, str(build), target)
            for way in ["", "--no-bpf"] if build.works_without_bpf else [""]:
                used = []
                for seconds in 1, 1 + SECONDS:
                    printed_times(target)  # a full pipe would stop it
                    used.append(cpu_of(*ours(target.pid, way), "--duration", seconds))
                percent = 100 * (used[1] - used[0]) / SECONDS
                scores.figure(f"{build}: CPU at 1,000 Hz {way}", percent, "% of a core", at_most=2)
                scores.figure("  and for its start, first second and report", used[0], "s")


BENCHMARKS = {"runtimes": cost}
