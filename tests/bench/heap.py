"""What watching the heap costs a program that allocates as fast as it can, beside heaptrack."""

import os
import statistics
import tempfile
import time
from contextlib import ExitStack, closing

from bench.live import peak_mib
from growing import HEAP, Grower, heap_of, held
from harness import Processes, maps_mib
from services.kinds import QuietRedis
from services.packages import PLACE, fetched_servers

ROUNDS = 10
# Its data is thrown away, which leaves out the process that would name and compress it.
HEAPTRACK = {
    "LD_PRELOAD": "/usr/lib/heaptrack/libheaptrack_preload.so",
    "DUMP_HEAPTRACK_OUTPUT": os.devnull,
}


class TrackedRedis(QuietRedis):
    def command(self):
        return ["env", *map("=".join, HEAPTRACK.items()), *super().command()]


def compare(scores, what, pid, speed, tracked_speed):
    """By the median of pairs of turns, in either order."""

    def watched_speed():
        with closing(Processes()) as processes:
            profiler = processes.profiler(HEAP, "-p", pid)
            time.sleep(0.5)
            result = speed()
            assert any(row["allocated_bytes"] for row in heap_of(profiler)["rows"])
        return result

    def percent_slower(other_speed, rounds):
        ratios = []
        for turn in range(rounds):
            speeds = {each: each() for each in (speed, other_speed)[:: 1 if turn % 2 else -1]}
            ratios.append(speeds[speed] / speeds[other_speed])
        return 100 * (statistics.median(ratios) - 1)

    scores.figure(f"{what}: slower by", percent_slower(watched_speed, ROUNDS), "%", at_most=5)
    print(f"  under heaptrack: slower by {percent_slower(tracked_speed, 3):.0f}%", flush=True)


def loop(scores):
    def speed_of(target):
        target.tell("g")
        before, began = target.tell("c"), time.monotonic()
        time.sleep(1.5)
        speed = (target.tell("c") - before) / (time.monotonic() - began)
        target.tell("s")
        return speed

    with closing(Processes()) as processes:
        plain, tracked = (Grower(processes, "busy", RATE=1, **env) for env in ({}, HEAPTRACK))
        speeds = [lambda each=each: speed_of(each) for each in (plain, tracked)]
        compare(scores, "a loop of malloc and free", plain.pid, *speeds)


def redis(scores):
    with ExitStack() as stack:
        debian = stack.enter_context(fetched_servers())
        servers = []
        for kind in QuietRedis, TrackedRedis:
            folder = stack.enter_context(tempfile.TemporaryDirectory(**PLACE))
            servers.append(stack.enter_context(closing(kind(folder, debian))))
            servers[-1].start()
        line = "-t set -c 8 -P 16 -r 100000 -d 100 -n 800000"
        speeds = [lambda each=each: each.benchmark(line) for each in servers]
        compare(scores, "Redis under redis-benchmark", servers[0].server.pid, *speeds)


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
