"""How soon the screen answers a key, with 100,000 distinct stacks."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from pathlib import Path

from harness import PMUTOP, WORKLOAD, run, words

ROUNDS = 5
# Each changes the screen, and together they lead back to the first one.
KEYS = [
    ("next event", "\t"),
    ("next event", "\t"),
    ("callers", "\r"),
    ("move", "\033OA"),
    ("walk to a caller", "\r"),
    ("annotate", "a"),
    ("disassembly", "a"),
    ("flame graph", "F"),
    ("move", "\033OB"),
    ("zoom", "\r"),
    ("invert", "r"),
    ("hotspots", "o"),
    ("baseline", "b"),
    ("baseline", "B"),
    # A range of most of the recording, moved to and fro in each view of stacks.
    ("narrow the time", "{"),
    *[("move the time", key) for key in "]["],
    ("callers", "\r"),
    *[("move the time: callers", key) for key in "]["],
    ("flame graph", "F"),
    *[("move the time: flame graph", key) for key in "]["],
    ("lanes", "L"),
    *[("move the time: lanes", key) for key in "]["],
    ("hotspots", "o"),
    ("peak", "^"),
    ("all of the time", "w"),
]


def drain(terminal, quiet_s):
    """Returns when the last output came."""
    last = None
    while select.select([terminal], [], [], quiet_s)[0]:
        os.read(terminal, 1 << 16)
        last = time.monotonic()
    return last


def answer_ms(terminal, key):
    began = time.monotonic()
    os.write(terminal, key.encode())
    assert select.select([terminal], [], [], 10)[0], f"no answer to {key!r}"
    return 1000 * (drain(terminal, 0.2) - began)


def keys(scores):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "perf.data"
        line = "record -N --call-graph fp -e cpu-clock,task-clock -F 20000 -o"
        run(PMUTOP, line, path, "--", WORKLOAD, "stacks 8 1000000")
        distinct = len(run(PMUTOP, "report --format folded -i", path).stdout.splitlines())
        scores.figure("keys: distinct stacks", distinct, "", at_least=100_000)
        terminal, other_end = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        settings = os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        view = subprocess.Popen(
            words(PMUTOP, "report -i", path), stdin=other_end, stdout=other_end, env=settings
        )
        drain(terminal, 3)
        times = {}
        for name, key in KEYS * ROUNDS:
            times.setdefault(name, []).append(answer_ms(terminal, key))
        os.write(terminal, b"q")
        view.wait()
    for name, each in times.items():
        scores.figure(f"keys: {name}", statistics.median(each), "ms", at_most=50)


BENCHMARKS = {"keys": keys}
