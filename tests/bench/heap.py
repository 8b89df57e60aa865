"""What watching the heap costs a program that allocates as fast as it can, beside heaptrack."""

import os
import re
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing

from bench.live import peak_mib
from growing import HEAP, Grower, heap_of, held
from harness import Processes, maps_mib, run
from services.kinds import QuietRedis
from services.packages import PLACE, fetched_servers

SECONDS = 10
# Its data is thrown away, which leaves out the process that would name and compress it.
HEAPTRACK = {
    "LD_PRELOAD": "/usr/lib/heaptrack/libheaptrack_preload.so",
    "DUMP_HEAPTRACK_OUTPUT": os.devnull,
}


class TrackedRedis(QuietRedis):
    def command(self):
        return ["env", *map("=".join, HEAPTRACK.items()), *super().command()]


def speed_ratio(count, plain, other, seconds):
    """The twins share one CPU, so that whatever the host does to it, it does to both."""
    time.sleep(2)
    before = count(plain), count(other)
    time.sleep(seconds)
    return (count(plain) - before[0]) / (count(other) - before[1])


def compare(scores, what, start, count):
    """`start` gives a target under load, and its process's id."""
    figures = {}
    for way in "alone", "watched", "tracked":
        with ExitStack() as stack:
            processes = stack.enter_context(closing(Processes()))
            (plain, plain_pid), (other, pid) = (
                start(stack, processes, each) for each in (False, way == "tracked")
            )
            for each in plain_pid, pid:
                run("taskset -apc 0", each)
            # About one start in a hundred gives a loop that is a quarter slower for good.
            usual = 1 if way == "tracked" else speed_ratio(count, plain, other, SECONDS / 2)
            profiler = way == "watched" and processes.profiler(HEAP, "-p", pid)
            figures[way] = 100 * (speed_ratio(count, plain, other, SECONDS) / usual - 1)
            assert not profiler or any(row["allocated_bytes"] for row in heap_of(profiler)["rows"])
    scores.figure(f"{what}: slower by", figures["watched"], "%", at_most=5)
    print(f"  under heaptrack {figures['tracked']:.0f}%, and alone {figures['alone']:.1f}%")


def loop(scores):
    def start(stack, processes, is_tracked):
        target = Grower(processes, "busy", RATE=1, **(HEAPTRACK if is_tracked else {}))
        target.tell("g")
        return target, target.pid

    compare(scores, "a loop of malloc and free", start, lambda target: target.tell("c"))


def redis(scores):
    def start(stack, processes, is_tracked):
        folder = stack.enter_context(tempfile.TemporaryDirectory(**PLACE))
        kind = TrackedRedis if is_tracked else QuietRedis
        service = stack.enter_context(closing(kind(folder, debian)))
        service.start()
        load = f"-q -p {service.port} -t set -c 8 -P 16 -r 100000 -d 100 -n 1000000000"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": service.env}
        processes.start("taskset -c 1", debian / "usr/bin/redis-benchmark", load, **quiet)
        return service, service.server.pid

    def commands(service):
        with socket.create_connection(("127.0.0.1", service.port)) as connection:
            connection.sendall(b"INFO stats\r\n")
            return int(re.search(rb"total_commands_processed:(\d+)", connection.recv(4096))[1])

    with fetched_servers() as debian:
        compare(scores, "Redis under redis-benchmark", start, commands)


def large(scores):
    with closing(Processes()) as processes:
        target = Grower(processes, "leak", SIZE=4000, RATE=500 * 10**6)
        profiler = target.watch()
        target.tell("g")
        while target.tell("?") < 10 * 2**30:
            time.sleep(0.1)
        truth = target.tell("s")
        memory_mib = peak_mib(profiler.pid) + maps_mib(profiler.pid)
        found = held(heap_of(profiler), "allocated by")["leak"]
    scores.figure("growth by 10 GiB: memory, with BPF maps", memory_mib, "MiB", at_most=128)
    scores.figure("  found under the function that leaks", 100 * found / truth, "%", at_least=85)


BENCHMARKS = {"heap-loop": loop, "heap-redis": redis, "heap-large": large}
