"""The costs of a read, of the MPI wrapper, and of merging ranks."""

import tempfile
import time
from pathlib import Path

from harness import PMUTOP, report, run
from library_tools import SOURCES, build, install, write_ranks


def middle_turn(first, second, turns):
    """Each prints nanoseconds last. They take turns, and the turn with the median ratio counts."""
    pairs = [
        [float(run(each).stdout.split()[-1]) for each in (first, second)] for _ in range(turns)
    ]
    return sorted(pairs, key=lambda pair: pair[0] / pair[1])[turns // 2]


def read(scores):
    with tempfile.TemporaryDirectory() as folder:
        prefix, source = install(Path(folder)), SOURCES / "papi_program.c"
        programs = [[build(prefix, source, name), "time"] for name in ("pmutop-papi", "papi")]
        scores.ratio(
            "PAPI_read of two software events", *middle_turn(*programs, 101), "ns", 1, "PAPI"
        )


def wrapper(scores):
    with tempfile.TemporaryDirectory() as folder:
        program = [Path(folder) / "ranks", "time"]
        run("mpicc.mpich -O2", SOURCES / "ranks.c", "-o", program[0])
        bare, wrapped = middle_turn(program, [PMUTOP, "stat", "--mpi", "--", *program], 5)
    scores.figure("added to an MPI call", wrapped - bare, "ns", at_most=200)


def merge(scores):
    with tempfile.TemporaryDirectory() as folder:
        names = write_ranks(Path(folder), 10_000, 48)
        began = time.monotonic()
        assert report(names, cwd=folder)["job"]["ranks"] == 10_000
        scores.figure("merging 10,000 ranks", time.monotonic() - began, "s", at_most=5)


BENCHMARKS = {"library-read": read, "mpi-wrapper": wrapper, "mpi-merge": merge}
