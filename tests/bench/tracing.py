"""What counting system calls, probing a call and tracing a wait cost, beside other tools."""

import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import closing

from bench.live import peak_mib
from harness import PMUTOP, WORKLOADS, Processes, finish, maps_mib, run
from services.kinds import PostgreSQL
from services.packages import PLACE, fetched_servers

CALLS = WORKLOADS / "calls"
ROUNDS = 5
TRACEFS = ["unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "-"]

CALL_SCRIPT = """
uprobe:{0}:{1} {{ @began[tid] = nsecs; @calls = count(); }}
uretprobe:{0}:{1} /@began[tid]/ {{
    $ns = nsecs - @began[tid]; @times = hist($ns); @total = sum($ns); @longest = max($ns);
    delete(@began[tid]);
}}
"""
# The waiter's stacks and the waker's, by frame pointers.
WAIT_SCRIPT = """
tracepoint:sched:sched_switch {{
    if (pid == {0}) {{ @since[tid] = nsecs; @kernel[tid] = kstack; @user[tid] = ustack; }}
    $next = (uint64)args->next_pid;
    if (@since[$next]) {{
        @waits[$next, @kernel[$next], @user[$next], @waker[$next]] = sum(nsecs - @since[$next]);
        delete(@since[$next]);
    }}
}}
tracepoint:sched:sched_waking /@since[(uint64)args->pid]/ {{ @waker[(uint64)args->pid] = ustack; }}
"""


def system_call_ns(*tool):
    done = run(*tool, CALLS, "system 30000")
    return float(re.search(r"(\d+) ns\n", done.stdout + done.stderr)[1])


def system_calls(scores):
    tools = [], [PMUTOP, "calls --syscalls -o /dev/null --"], ["strace -c -o /dev/null"]
    rounds = [[system_call_ns(*tool) for tool in tools] for _ in range(ROUNDS)]
    bare, ours, theirs = map(statistics.median, zip(*rounds))
    scores.figure("a system call, alone", bare, "ns")
    scores.ratio("added to it by counting", ours - bare, theirs - bare, "ns", 20, "strace")


def step_ns(letter, tool):
    """The target has one CPU, so that a round trip is two switches and no idle time."""
    with closing(Processes()) as processes:
        cpu = max(os.sched_getaffinity(0))
        line = ["-c", str(cpu), CALLS, "cost", "10000"]
        target = processes.workload(line, program="taskset", stdin=subprocess.PIPE)
        tracer = tool and processes.start(*tool(target.pid), stderr=subprocess.PIPE)
        time.sleep(2 if tool else 0)
        assert not tool or tracer.poll() is None, tracer.stderr.read()
        print(letter * 5, end="", file=target.stdin, flush=True)
        best = min(float(target.stdout.readline()) for _ in range(5))
        if tool:
            tracer.send_signal(signal.SIGINT)
            tracer.communicate()
        return best


def compare(scores, what, letter, ours, theirs, steps=1):
    rounds = [[step_ns(letter, tool) for tool in (None, ours, theirs)] for _ in range(3)]
    bare, own, other = (ns / steps for ns in map(statistics.median, zip(*rounds)))
    scores.ratio(what, own - bare, other - bare, "ns", 1, "bpftrace")


def probes(scores):
    for what, letter, name in [
        ("a probed call that only computes", "s", "square"),
        ("a probed call that calls a library", "p", "passes_through"),
    ]:
        compare(
            scores,
            what,
            letter,
            lambda pid: [PMUTOP, f"calls --max-overhead 100 -f {name} -p {pid}"],
            lambda pid: [TRACEFS, f"bpftrace -p {pid} -e", [CALL_SCRIPT.format(CALLS, name)]],
        )


def waits(scores):
    for what, stacks in ("a traced wait, by frame pointers", "fp"), ("the same, unwound", "dwarf"):
        compare(
            scores,
            what,
            "w",
            lambda pid: [PMUTOP, f"--stdio -e off-cpu --call-graph {stacks} -p {pid}"],
            lambda pid: [TRACEFS, "bpftrace -e", [WAIT_SCRIPT.format(pid)]],
            steps=2,
        )


class BusyPostgreSQL(PostgreSQL):
    """With no load but that of throughput()."""

    def prepare(self):
        super().prepare()
        self.pgbench.kill()

    def keep_asking(self):
        pass

    def await_answers(self, count):
        pass

    def throughput(self, load, is_timed):
        with closing(Processes()) as processes:
            line = f"-e off-cpu -s wait,site,waker -p {self.server.pid}"
            profiler = is_timed and processes.profiler(line)
            said = self.client(self.connected("pgbench"), "-n -c 8 -j 2 -T 3", load)
            assert not is_timed or finish(profiler, signal.SIGINT)["events"][0]["samples"]
        return float(re.search(r"tps = ([\d.]+)", said)[1])


def waits_of_postgresql(scores):
    """Its commits do not wait for the disk, which would hide the cost."""
    with fetched_servers() as debian, tempfile.TemporaryDirectory(**PLACE) as folder:
        with closing(BusyPostgreSQL(folder, debian, ["fsync = off"])) as server:
            server.start()
            for what, load in ("updates", "-b tpcb-like"), ("selects", "-b select-only"):
                kept = []
                for turn in range(2 * ROUNDS):
                    order = (False, True) if turn % 2 else (True, False)
                    rates = {is_timed: server.throughput(load, is_timed) for is_timed in order}
                    kept.append(rates[True] / rates[False])
                lost = 100 * (1 - statistics.median(kept))
                scores.figure(f"pgbench's {what}: throughput lost", lost, "%", at_most=5)


def crowd(scores):
    count = 10000
    with closing(Processes()) as processes:
        target = processes.workload(f"asleep {count}", program=WORKLOADS / "crowd")
        began = time.monotonic()
        profiler = processes.profiler(f"-s site -p {target.pid}")
        ready_s = time.monotonic() - began
        time.sleep(5)
        memory_mib = peak_mib(profiler.pid) + maps_mib(profiler.pid)
        result = finish(profiler, signal.SIGINT)
    rows = [row for row in result["events"][0]["rows"] if row["site"].startswith("sleep_")]
    counted = sum(row["period"] for row in rows) / count / result["duration_s"] / 1e7
    scores.figure("10,000 sleepers: until they are timed", ready_s, "s", at_most=1)
    scores.figure("  peak memory, with BPF maps", memory_mib, "MiB", at_most=128)
    scores.figure("  elapsed time found under their callers", counted, "%", at_least=99)


BENCHMARKS = {
    "syscalls": system_calls,
    "probes": probes,
    "waits": waits,
    "pgbench": waits_of_postgresql,
    "sleepers": crowd,
}
