"""The live view beside perf top, and the decoder alone."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench.peers import peers
from harness import BUILD, PMUTOP, WORKLOAD, Processes, Terminal, cpu_seconds, run

WARM_UP_S = 5
WINDOW_S = 10
RUNS = 3


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def watch(*command, first_row="burn_cpu"):
    """Runs a tool on a terminal, and returns what it cost."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        with closing(Terminal(folder, *command, size=(120, 40))) as view:
            view.expect(first_row)
            first_row_s = time.monotonic() - began
            time.sleep(began + WARM_UP_S - time.monotonic())
            warm, warmed = cpu_seconds(view.pid), time.monotonic()
            time.sleep(WINDOW_S)
            spent, ended = cpu_seconds(view.pid), time.monotonic()
            lost = re.search(r"lost:? ([\d,]+)", view.screen())
            figures = {
                "first row": first_row_s,
                "cpu": 100 * (spent - warm) / (ended - warmed),
                "whole run": 100 * spent / (ended - began),
                "memory": peak_mib(view.pid),
                "lost": int(lost[1].replace(",", "")),
            }
            view.press("q")
            view.exit_status()
    return figures


def compare(workload, options):
    """Our runs, and the medians of each tool. They take turns on one busy process."""
    tools = {"pmutop": [PMUTOP]} | {name: [*line, "top"] for name, line in peers().items()}
    with closing(Processes()) as processes:
        common = ["-F", "25000", "-p", processes.workload(workload).pid, *options.split()]
        rounds = [[watch(line, common) for line in tools.values()] for _ in range(RUNS)]
    runs = dict(zip(tools, zip(*rounds)))
    return runs["pmutop"], {
        name: {key: statistics.median(each[key] for each in own) for key in own[0]}
        for name, own in runs.items()
    }


def floor(workload, mode):
    with closing(Processes()) as processes:
        return float(
            run(BUILD / "tests/bench/floor", mode, processes.workload(workload).pid).stdout
        )


def top(scores):
    cases = [
        ("no stacks", "burn 1000", "", (14, 8, 2.5), ["plain"]),
        (
            "stacks",
            "stacks 1000 4096",
            "--call-graph fp --no-children",
            (20, 18, 4),
            ["whole", "fingerprint"],
        ),
    ]
    for name, workload, options, targets, floors in cases:
        own_runs, medians = compare(workload, options)
        ours = medians.pop("pmutop")
        for what, key, unit, target in [
            ("CPU", "cpu", "%", targets[0]),
            ("CPU with the start-up", "whole run", "%", targets[1]),
            ("peak memory", "memory", "MiB", targets[2]),
            ("launch to the first named row", "first row", "s", 5),
        ]:
            theirs = {peer: figures[key] for peer, figures in medians.items()}
            scores.beside_best(f"{name}: {what}", ours[key], theirs, unit, target)
        scores.figure(f"{name}: with the start-up, the first run", own_runs[0]["whole run"], "%")
        scores.figure(f"{name}: lost", sum(each["lost"] for each in own_runs), "samples", at_most=0)
        for mode in floors:
            theirs = {peer: figures["cpu"] for peer, figures in medians.items()}
            scores.beside_best(f"{name}: a bare loop, {mode}", floor(workload, mode), theirs, "%")


def rings(scores):
    for mode, target in [("plain", 10), ("stacks", None)]:
        rates = [float(run(BUILD / "tests/bench/rings", mode).stdout) for _ in range(RUNS)]
        what = f"decoder and histogram, 256 CPUs, {mode}"
        scores.figure(what, statistics.median(rates), "million samples/s", at_least=target)


def large(scores):
    shares = [float(run(BUILD / "tests/bench/large").stdout) for _ in range(RUNS)]
    what = "256 CPUs at 4 kHz, through to the table"
    scores.figure(what, statistics.median(shares), "% of a core", at_most=15)


def stall(scores):
    lost, cpu_pct = map(float, run(BUILD / "tests/bench/stall").stdout.split())
    scores.figure("256 CPUs, fork storm, 200 ms stalls: lost", lost, "records", at_most=0)
    scores.figure("256 CPUs, fork storm: the collector takes", cpu_pct, "% of a CPU")


def day(scores):
    output = subprocess.check_output(BUILD / "tests/bench/day")
    budget, peak, timeline, steps, fine_s, oldest_s = map(float, output.split())
    scores.figure("a day at 64 busy CPUs: peak memory", peak, "MiB", at_most=budget)
    scores.figure("a day at 64 busy CPUs: the timeline", timeline, f"MiB, in {steps:.0f} steps")
    scores.figure("a day at 64 busy CPUs: 100 ms steps go back", fine_s, "s")
    scores.figure("a day at 64 busy CPUs: the oldest step is", oldest_s, "s long")


def crowd(scores):
    """The collector must get its turn among threads that all want the CPU."""
    line = f"-e cpu-clock -g --format json -- {WORKLOAD} busy-threads 4 {100 * os.cpu_count()}"
    (event,) = json.loads(run(PMUTOP, line).stdout)["events"]
    lost_pct = 100 * event["lost"] / (event["lost"] + event["samples"])
    scores.figure("100 busy threads a CPU, stacks: lost", lost_pct, "% of samples", at_most=2)


def passes_a_second(tool):
    """Of a program that the tool watches, in its default view, from the second second on."""
    with closing(Processes()) as processes, tempfile.TemporaryDirectory() as folder:
        target = processes.workload("pace 1000", stdin=subprocess.PIPE)
        with closing(Terminal(folder, tool or "sleep 1000", tool and ["-p", target.pid])) as view:
            view.expect("burn_cpu" if tool else "")
            time.sleep(1)
            target.stdin.write("\n")
            target.stdin.flush()
            return float(target.stdout.readline())


def slowdown(scores):
    tools = ["", PMUTOP, "perf top"]
    rounds = [[passes_a_second(tool) for tool in tools] for _ in range(5)]
    for name, column in (("pmutop", 1), ("perf top", 2)):
        percents = [100 * (each[0] / each[column] - 1) for each in rounds]
        spread = f"% (from {min(percents):.2f} to {max(percents):.2f})"
        scores.figure(f"a program is slower under {name} by", statistics.median(percents), spread)


BENCHMARKS = {
    "top": top,
    "rings": rings,
    "large": large,
    "stall": stall,
    "day": day,
    "crowd": crowd,
    "slowdown": slowdown,
}
