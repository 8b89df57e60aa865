"""For the tests of the heap: a program that grows when told, and the rows of a report."""

import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

from harness import WORKLOADS, finish, wait_until

GROWS = WORKLOADS / "grows"
PAGE = os.sysconf("SC_PAGE_SIZE")
MB = 10**6
HEAP = "-e heap -s site --no-children"


def has_breakpoints(pid):
    """Whether its code differs from its files. Reading a page that it lacks would bring that in."""
    own_page, kind = 1 << 63, 1 << 63 | 1 << 61
    folder = Path(f"/proc/{pid}")
    code = re.findall(r"^(\w+)-(\w+) r-xp (\w+) .* (/.*)$", (folder / "maps").read_text(), re.M)
    with open(folder / "mem", "rb", 0) as memory, open(folder / "pagemap", "rb", 0) as pagemap:
        for *numbers, path in code:
            start, end, offset = (int(each, 16) for each in numbers)
            entries = os.pread(pagemap.fileno(), (end - start) // PAGE * 8, start // PAGE * 8)
            with open(path, "rb") as file:
                if any(
                    entry & kind == own_page
                    and not os.pread(memory.fileno(), PAGE, start + index * PAGE).startswith(
                        os.pread(file.fileno(), PAGE, offset + index * PAGE)
                    )
                    for index, entry in enumerate(memoryview(entries).cast("Q"))
                ):
                    return True
    return False


def held(event, known=None):
    """Bytes by site, of the rows that are known in that way, or of all."""
    sums = Counter()
    for row in event["rows"]:
        sums[row["site"]] += row["period"] * (known in (None, row["known"]))
    return sums


def heap_of(profiler):
    """Ends the profiler. Gives its event, with the report's notes."""
    result = finish(profiler, signal.SIGINT)
    return result["events"][0] | {"notes": result["notes"]}


class Grower:
    """workloads/grows.c, which is at rest until it is told to grow."""

    def __init__(self, processes, mode, program=GROWS, **settings):
        env = {name: str(value) for name, value in ({"RATE": 4 * MB} | settings).items()}
        self.process = processes.workload(mode, program=program, stdin=subprocess.PIPE, env=env)
        self.processes, self.pid = processes, self.process.pid

    def tell(self, command):
        """Returns the bytes that it holds."""
        print(command, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def grow(self, more=6 * MB):
        enough = self.tell("g") + more
        wait_until(lambda: self.tell("?") >= enough)
        return self.tell("s")

    def watch(self, *options):
        profiler = self.processes.profiler(HEAP, *options, "-p", self.pid)
        wait_until(lambda: has_breakpoints(self.pid))
        return profiler
