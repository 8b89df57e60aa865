"""Measures pmutop beside perf: main.py BUILD WORKLOADS [NAME...]

Each figure is a ratio taken in this run. The exit status is 1 if a target is missed.
"""

import multiprocessing
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

os.environ["PMUTOP_BUILD"], os.environ["PMUTOP_WORKLOADS"] = sys.argv[1:3]
sys.path[0] = str(Path(__file__).resolve().parent.parent)

from bench.scores import Scores  # noqa: E402


def find_benchmarks():
    """Each module beside this one may have a dictionary of them."""
    found = {}
    for path in sorted(Path(__file__).parent.glob("*.py")):
        if path.stem != "main":
            found.update(getattr(import_module(f"bench.{path.stem}"), "BENCHMARKS", {}))
    return found


def is_met(benchmark):
    """In a process of its own. A child's peak of memory starts at its parent's size, so one
    benchmark's data would count in the figures of the later ones."""

    def measure():
        scores = Scores()
        benchmark(scores)
        sys.exit(scores.missed > 0)

    process = multiprocessing.get_context("fork").Process(target=measure)
    process.start()
    process.join()
    return process.exitcode == 0


def main():
    benchmarks = find_benchmarks()
    with tempfile.TemporaryDirectory() as home:  # for the caches of both tools
        os.environ["HOME"] = home
        verdicts = [is_met(benchmarks[name]) for name in sys.argv[3:] or benchmarks]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
