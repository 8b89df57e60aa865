"""This build beside an earlier one, whose build folder is in EARLIER.

Where it can be done, both watch the same process at the same time, so that a change in the
machine's speed meets both alike. Otherwise they take turns.
"""

import os
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import perf_tool
from bench.live import peak_mib
from bench.recordings import cost
from harness import BUILD, WORKLOAD, Processes, Terminal, cpu_seconds, run
from stacks import FRAMES

ROUNDS = 4
WARM_UP_S = 3
WINDOW_S = 6


def side_by_side(builds, options, keys):
    """For each build: CPU in percent, and peak MiB."""
    with ExitStack() as stack:
        views = []
        for build in builds:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            view = Terminal(folder, build / "pmutop", options, size=(120, 40))
            views.append(stack.enter_context(closing(view)))
            view.expect("burn_cpu")
            view.press(*keys)
        time.sleep(WARM_UP_S)
        before = [cpu_seconds(view.pid) for view in views]
        time.sleep(WINDOW_S)
        return [
            (100 * (cpu_seconds(view.pid) - spent) / WINDOW_S, peak_mib(view.pid))
            for view, spent in zip(views, before)
        ]


def in_either_order(measure, builds, rounds):
    """The results of each round, this build's first."""
    return [measure(builds[::step])[::step] for step in ([1, -1] * rounds)[:rounds]]


def judge(scores, what, pairs, unit, at_most):
    ours, theirs = map(statistics.median, zip(*pairs))
    ratios = [one / other for one, other in pairs]
    detail = f"times ({ours:.3f} and {theirs:.3f} {unit}; {min(ratios):.2f} to {max(ratios):.2f})"
    scores.figure(f"earlier: {what}", statistics.median(ratios), detail, at_most=at_most)


def live(scores, builds):
    cases = [
        ("view", "burn 1000", "-F 25000", ""),
        ("view with stacks", "stacks 1000 4096", "-F 25000 --call-graph fp --no-children", ""),
        ("view with unwinding", "burn 1000", "-F 4000 -g", ""),
        ("dashboard", "burn 1000", "", "p"),
    ]
    for name, workload, options, keys in cases:
        with closing(Processes()) as processes:
            line = f"{options} -p {processes.workload(workload).pid}"
            rounds = in_either_order(lambda two: side_by_side(two, line, keys), builds, ROUNDS)
        for column, (what, unit) in enumerate([("CPU", "%"), ("memory", "MiB")]):
            pairs = [(ours[column], theirs[column]) for ours, theirs in rounds]
            judge(scores, f"{name}, {what}", pairs, unit, 1.1)


def one_shot(scores, builds):
    def compare(what, measure, unit, rounds):
        pairs = in_either_order(lambda two: [measure(each) for each in two], builds, rounds)
        judge(scores, what, pairs, unit, 1.05)

    for mode in ("plain", "stacks"):
        compare(
            f"rings, {mode}",
            lambda b: 1e3 / float(run(b / "tests/bench/rings", mode).stdout),
            "ns",
            9,
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "perf.data"
        for what, recording, options in [
            ("report", ["-g -F 25000 --", WORKLOAD, "stacks 12.2 4096"], "--no-children"),
            (
                "dwarf-report",
                ["--call-graph dwarf -F 4000 --", FRAMES, "sort 5"],
                "--children --no-inline",
            ),
        ]:
            perf_tool.record(path, "-e cpu-clock", *recording)
            compare(
                what, lambda b: cost(b / "pmutop", "report --stdio -i", path, options)[0], "s", 31
            )


def earlier(scores):
    if not os.environ.get("EARLIER"):
        print("earlier: skipped, as EARLIER names no other build")
        return
    builds = [BUILD, Path(os.environ["EARLIER"])]
    live(scores, builds)
    one_shot(scores, builds)


BENCHMARKS = {"earlier": earlier}
