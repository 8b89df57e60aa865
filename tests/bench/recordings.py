"""pmutop's report and script beside perf's."""

import os
import statistics
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import perf_tool
from bench.peers import peers
from harness import PMUTOP, WORKLOAD, report, words

RUNS = 5


def cost(*command):
    """Seconds and peak MiB."""
    began = time.monotonic()
    process = subprocess.Popen(
        words(*command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.monotonic() - began, usage.ru_maxrss / 1024


def compare(scores, what, line, target, only_for_perf=""):
    tools = {"pmutop": [PMUTOP, line]}
    tools |= {name: [perf, line, only_for_perf] for name, perf in peers().items()}
    rounds = [[cost(*command)[0] for command in tools.values()] for _ in range(RUNS)]
    medians = dict(zip(tools, map(statistics.median, zip(*rounds))))
    scores.beside_best(what, medians.pop("pmutop"), medians, "s", target)


def samples_in(path):
    return report(path, "-E 1 --no-children")["events"][0]["samples"]


def repeat(source, path, times):
    """A recording with the same records over and over, and so no more distinct stacks."""
    with open(source, "rb") as old, open(path, "wb") as new:
        start, size = struct.unpack_from("QQ", old.read(56), 40)
        old.seek(0)
        header = bytearray(old.read(start))
        struct.pack_into("Q", header, 48, size * times)
        header[72:104] = bytes(32)
        new.write(header)
        for _ in range(times):
            new.flush()
            os.sendfile(new.fileno(), old.fileno(), start, size)


def speed(scores):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "perf.data"
        perf_tool.record(path, "-g -e cpu-clock -F 25000 --", WORKLOAD, "stacks 12.2 4096")
        scores.figure("report: recorded", samples_in(path), "samples", at_least=300_000)
        line = f"report --stdio -i {path}"
        compare(scores, "report: self, perf with -g none", f"{line} --no-children", 5, "-g none")
        compare(
            scores, "report: --children, perf with -g none", f"{line} --children", 15, "-g none"
        )
        compare(scores, "report: with trees of callers", f"{line} --no-children -g", None)
        compare(scores, "script", f"script -i {path}", 10)


def memory(scores):
    with tempfile.TemporaryDirectory() as folder:
        path, large = Path(folder) / "perf.data", Path(folder) / "large"
        perf_tool.record(path, "-g -e cpu-clock -F 25000 --", WORKLOAD, "stacks 4 4096")
        peaks = []
        for wanted in (1_000_000, 10_000_000):
            repeat(path, large, -(-wanted // samples_in(path)))
            peaks.append(cost(PMUTOP, "report --stdio -i", large)[1])
            scores.figure(f"report: peak memory, {samples_in(large):,} samples", peaks[-1], "MiB")
        scores.figure("report: growth of memory", peaks[1] / peaks[0], "times", at_most=1.2)


BENCHMARKS = {"report": speed, "report-memory": memory}
