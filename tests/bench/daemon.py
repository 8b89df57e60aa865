"""What the daemon costs, and how soon its history opens."""

import os
import signal
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from harness import PMUTOP, Processes, Terminal, cgroup_root, cpu_seconds, maps_mib, run
from history import DAY, HOUR, MAKER, await_history, file_from, files_of, periods, replay
from history import start_daemon
from services.kinds import Gunicorn, Nginx, PostgreSQL, Redis
from services.packages import PLACE, fetched_servers

# With less than ten minutes, the store has no summary and its files are still short.
MINUTES = int(os.environ.get("PMUTOP_DAEMON_MINUTES", 12))


def memory_mib(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


@contextmanager
def busy_services(group):
    """Each in a cgroup of its own name below `group`, under a load that does not end."""
    with ExitStack() as stack:
        debian = stack.enter_context(fetched_servers())
        for kind in PostgreSQL, Redis, Nginx, Gunicorn:
            unit = group / f"{kind.__name__.lower()}.service"
            unit.mkdir(parents=True)
            stack.callback(unit.rmdir)
            folder = stack.enter_context(tempfile.TemporaryDirectory(**PLACE))
            service = stack.enter_context(closing(kind(folder, debian, load_s=60 * MINUTES + 300)))
            service.start()
            for pid in run("pgrep -P", service.server.pid, status=None).stdout.split():
                run(["sh", "-c", f"echo {pid} >{unit}/cgroup.procs"], status=None)  # some end
            (unit / "cgroup.procs").write_text(str(service.server.pid))
        yield
    group.rmdir()


def daemon(scores):
    group = cgroup_root() / f"pmutop-bench-{os.getpid()}"
    with busy_services(group), closing(Processes()) as processes:
        with tempfile.TemporaryDirectory(**PLACE) as store:
            own = start_daemon(processes, store, "-G", group.name)
            await_history(store, time.time() + 10)
            began, before_s, sizes = time.monotonic(), cpu_seconds(own.pid), []
            for _ in range(MINUTES):
                time.sleep(60)
                sizes.append(memory_mib(own.pid, "VmRSS"))
            used = (cpu_seconds(own.pid) - before_s) / (time.monotonic() - began)
            peak_mib = memory_mib(own.pid, "VmHWM") + maps_mib(own.pid)
            own.send_signal(signal.SIGTERM)
            own.wait()
            longest = max(files_of(store), key=lambda file: file[1] - file[0])
            stored = file_from(store, longest[0]).stat().st_size
            busy_s = (
                sum(periods(replay(store, "-s comm", time=longest), "cpu-time", "comm").values())
                / 1e9
            )
    third = len(sizes) // 3
    scores.figure("the daemon on four services: their CPUs", busy_s / (longest[1] - longest[0]), "")
    scores.figure("  its share of the machine", 100 * used / os.cpu_count(), "%", at_most=0.2)
    scores.figure("  peak memory, with BPF maps", peak_mib, "MiB", at_most=64)
    scores.figure(
        "  growth in the last third", max(sizes[-third:]) - max(sizes[:-third]), "MiB", at_most=2
    )
    scores.figure("  a busy CPU's day, in seconds", stored / busy_s * 86400 / 1e6, "MB", at_most=15)


def two_weeks(scores):
    """One hour is made by the daemon's code, and copied back over the others."""
    end = DAY + 14 * 24 * HOUR
    with tempfile.TemporaryDirectory(**PLACE) as folder, closing(Processes()) as processes:
        store = Path(folder, "store")
        line = f"cpus 64 chunk 5 add {end - HOUR} {end} repeat {14 * 24 - 1} 2"
        maker = processes.start(MAKER, store, line)
        maker.stdout.read()
        assert maker.wait() == 0
        began = time.monotonic()
        view = Terminal(folder, PMUTOP, "replay --store", store)
        view.expect("14 days to .*(\n.*)+handle_")
        first_s = time.monotonic() - began
        hours_s, keys_s = [], []
        for begin in DAY + 100 * HOUR, DAY + 200 * HOUR + 1234, end - 2 * HOUR - 1234, end - HOUR:
            began = time.monotonic()
            assert replay(store, "-E 50", time=(begin, begin + HOUR))["duration_s"] == HOUR
            hours_s.append(time.monotonic() - began)
        view.type("@-1s\n}}}}}}")
        view.expect(r" 1 h from")
        for _ in range(4):
            before = view.expect(r"1 h from .{15}")[0]
            began = time.monotonic()
            view.press("[")
            view.expect_gone(before)
            keys_s.append(time.monotonic() - began)
        peak_mib = memory_mib(view.pid, "VmHWM")
        view.close()
    scores.figure("14 days of 64 CPUs: the first screen", first_s, "s", at_most=1)
    scores.figure("  a report of an hour, at worst", 1000 * max(hours_s), "ms", at_most=200)
    scores.figure("  the hour before, on the screen", 1000 * max(keys_s), "ms", at_most=200)
    scores.figure("  peak memory", peak_mib, "MiB", at_most=128)


BENCHMARKS = {"daemon": daemon, "replay": two_weeks}
