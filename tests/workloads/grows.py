"""Leaks as many bytes as each line of its input says, at 2 MB a second, in objects of one size."""

import sys
import time

SIZE = int(sys.argv[1])
kept = []


def borrow():
    return len(b"b" * SIZE)


def leak():
    kept.append(b"k" * SIZE)  # the line that leaks


print("ready", flush=True)
for line in sys.stdin:
    began, held = time.monotonic(), 0
    while held < int(line):
        borrow()
        leak()
        held += sys.getsizeof(kept[-1])
        if (early := began + held / 2e6 - time.monotonic()) > 0.001:
            time.sleep(early)
    print("done", flush=True)
