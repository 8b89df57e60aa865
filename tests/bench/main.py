"""Measures pmutop beside perf: main.py BUILD WORKLOADS [NAME...]

Each figure is a ratio taken in this run. The exit status is 1 if a target is missed.
"""

import os
import sys
from pathlib import Path

os.environ["PMUTOP_BUILD"], os.environ["PMUTOP_WORKLOADS"] = sys.argv[1:3]
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from bench import live  # noqa: E402
from bench.scores import Scores  # noqa: E402

BENCHMARKS = {"top": live.top, "rings": live.rings}


def main():
    scores = Scores()
    for name in sys.argv[3:] or BENCHMARKS:
        BENCHMARKS[name](scores)
    return 1 if scores.missed else 0


if __name__ == "__main__":
    sys.exit(main())
