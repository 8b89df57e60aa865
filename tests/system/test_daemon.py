"""The daemon on live programs, and through what happens to a machine."""

import json
import os
import signal
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest
from pytest import approx

from harness import PMUTOP, WORKLOADS, cpu_seconds, profile, report, run, wait_until
from history import await_history, end_of, files_of, make_up, periods, replay, start_daemon

BUSY = "split 60"
CLOCK_SHIM = """#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time) {
    char step[32] = "";
    int result = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && readlink(getenv("STEP"), step, sizeof step - 1) > 0)
        time->tv_sec += atol(step);
    return result;
}"""


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def stop(daemon):
    daemon.send_signal(signal.SIGTERM)
    said = daemon.stdout.read()
    assert daemon.wait() == 0, said
    return said


def gaps(store):
    files = files_of(store)
    return [(one[1], other[0]) for one, other in zip(files, files[1:]) if one[1] < other[0]]


@pytest.mark.threaded
def test_a_killed_daemon_leaves_whole_stacks_for_one_group_and_no_secret(root, processes, store):
    secret = {**os.environ, "TOKEN": "hush-in-the-environment"}
    target = processes.workload(BUSY, "hush-in-an-argument", env=secret)
    began = time.time()
    daemon = start_daemon(processes, store, "-p", target.pid)
    assert (
        "another pmutop daemon" in run(PMUTOP, "daemon --store", store, "-- true", status=1).stderr
    )
    await_history(store, began + 5)
    daemon.kill()
    assert time.time() - end_of(store) < 10
    result = replay(store, "--children")
    assert datetime.fromisoformat(result["start"]).timestamp() == approx(began + 1, abs=3)
    rows = {row["symbol"]: row for row in result["events"][0]["rows"]}
    assert rows["three_quarters"]["samples"] > rows["one_quarter"]["samples"] > 0
    assert rows["_start"]["total_pct"] == 100
    assert store.stat().st_mode & 0o777 == 0o750
    for path in store.glob("*.pmutop"):
        assert path.stat().st_mode & 0o777 == 0o640
        plain = run("zstd -dc", path, text=False).stdout
        assert b"hush" not in plain and b"cpu-time" in plain


def test_the_configuration_turns_copying_off_and_a_removed_store_starts_afresh(
    root, processes, tmp_path
):
    target = processes.workload(BUSY)
    (tmp_path / "config").write_text("[daemon]\nstacks = fp\n")
    for method, options in ("fp", ["--config", tmp_path / "config"]), ("dwarf", []):
        start_daemon(processes, tmp_path / method, options, "-p", target.pid)
    for method in "fp", "dwarf":
        await_history(tmp_path / method, 1)
        head = run("zstd -dc", next((tmp_path / method).glob("1s-*")), text=False).stdout
        head = json.loads(head.split(b"\n")[0])
        assert head["stacks"] == method
        assert bool(head["events"][0]["sample_type"] & 1 << 13) == (method == "dwarf")
    run("rm -r", tmp_path / "fp")
    await_history(tmp_path / "fp", 1)
    (tmp_path / "config").write_text("[daemon]\nstacks = maybe\n")
    done = run(PMUTOP, "daemon --config", tmp_path / "config", status=2)
    assert "line 2: [daemon] takes stacks = dwarf or stacks = fp" in done.stderr


WORKER = """import os, sys, time
held = bytearray(b"x") * 80_000_000
print("ready", flush=True)
sys.stdin.readline()
for _ in range(3):
    if not os.fork():
        end = time.process_time() + 0.1
        while time.process_time() < end: pass
        os.write(os.open("/dev/null", os.O_WRONLY), held[:7_000_000])
        os._exit(0)
    os.wait()
print("done", flush=True)
sys.stdin.readline()"""


def test_a_process_has_its_memory_its_childrens_work_and_its_throttling(quota, processes, store):
    worker = processes.workload(["-c", WORKER], program=sys.executable, stdin=-1)
    quota(worker.pid)
    daemon = start_daemon(processes, store, "-p", worker.pid)
    await_history(store, 1)
    before_s = cpu_seconds(worker.pid)
    print(file=worker.stdin, flush=True)
    assert worker.stdout.readline() == "done\n"
    await_history(store, time.time())
    stop(daemon)
    stat = Path(f"/proc/{worker.pid}/stat").read_text().split()
    used_s = cpu_seconds(worker.pid) - before_s + (int(stat[15]) + int(stat[16])) / 100
    result = replay(store, "-s pid")
    assert sum(periods(result, "cpu-time", "pid").values()) / 1e9 == approx(used_s, abs=0.05)
    assert sum(periods(result, "written", "pid").values()) == approx(21_000_000, abs=100)
    assert 80e6 < periods(result, "memory", "pid")[worker.pid] / result["duration_s"] < 100e6
    assert sum(periods(result, "throttled", "pid").values()) > 1e9
    assert "<module>" in periods(replay(store, "--children"))


@pytest.mark.plain_build
def test_a_clock_that_leaps_makes_a_gap_and_deletes_nothing(root, processes, store, tmp_path):
    """A suspend looks the same: the date moves on, and the samples' clock does not."""
    year = 365 * 86400
    run("cc -shared -fPIC -xc - -o", tmp_path / "clock.so", input=CLOCK_SHIM)
    env = {**os.environ, "LD_PRELOAD": str(tmp_path / "clock.so"), "STEP": str(tmp_path / "step")}
    daemon = start_daemon(processes, store, "-p", processes.workload(BUSY).pid, env=env)
    await_history(store, 1)
    first = files_of(store)[0]
    (tmp_path / "step").symlink_to(str(year))
    await_history(store, first[1] + year)
    (tmp_path / "step").unlink()
    back = time.time()
    wait_until(lambda: any(back < end < back + year / 2 for _, end in files_of(store)))
    stop(daemon)
    assert files_of(store)[0][0] == first[0] and len(gaps(store)) == 2
    result = replay(store)
    assert result["duration_s"] < 30 and "nothing was sampled" in str(result["notes"])
    assert 0.1 < result["events"][0]["period"] / 1e9 / result["duration_s"] < 1.2


def test_a_full_disk_makes_a_gap_and_is_told_once(root, processes, tmp_path):
    mount = [
        "unshare",
        "-m",
        "sh",
        "-c",
        'mount -t tmpfs -o size=1M none "$0"; exec "$@"',
        tmp_path,
    ]
    target = processes.workload(BUSY)
    daemon = start_daemon(processes, tmp_path / "store", "-p", target.pid, before=[mount])
    disk = Path(f"/proc/{daemon.pid}/root{tmp_path}")
    await_history(disk / "store", 1)
    run("dd if=/dev/zero", f"of={disk}/filler", status=1)
    assert "No space left" in daemon.stdout.readline()
    (disk / "filler").unlink()
    await_history(disk / "store", time.time())
    assert len(gaps(disk / "store")) == 1
    assert "nothing was sampled for 5 s" in str(replay(disk / "store")["notes"])
    assert "No space" not in stop(daemon)


@pytest.mark.parametrize(
    "options, status, text",
    [
        ("--keep 14", 2, "a time with its unit"),
        ("--keep forever", 2, "a time with its unit"),
        ("--max-disk 1K", 2, "at least 64K"),
        ("--store /proc/store", 1, "cannot make the store /proc/store"),
        ("--store one --store other", 2, "one store"),
    ],
)
def test_a_wrong_request_names_its_cause(options, status, text):
    assert text in run(PMUTOP, "daemon", options, "-- true", status=status).stderr


def test_the_screen_follows_a_store_that_grows(store, terminal):
    begin = int(time.time()) // 3600 * 3600 - 3600
    view = terminal(PMUTOP, "replay --store", make_up(store, f"add {begin} {begin + 30}"))
    view.expect("30 s to ")
    make_up(store, f"burst {begin} {begin + 99} add {begin + 30} {begin + 70}")
    view.expect("70 s to ")
    view.expect_top("rehash")


def test_a_live_view_of_the_machine_goes_back_into_the_store(root, store, terminal):
    burst = int(time.time()) // 60 * 60 - 600
    make_up(store, f"burst {burst} {burst + 30} add {burst - 60} {burst + 60}")
    view = terminal(PMUTOP, "--native -d 0.2 --store", store)
    view.expect("recent")
    view.type(f"@@{burst}\n")
    view.expect(" history ")
    view.expect_top("rehash")
    view.type("w")
    view.expect("recent")
    view.expect_gone("rehash")


def test_runs_and_recordings_have_their_time_of_day(tmp_path, terminal):
    line = ["-e cpu-clock:u --", WORKLOADS / "workload", "split 0.2"]
    began = time.time()
    run(PMUTOP, "record -o", tmp_path / "run.data", *line)
    results = [report(tmp_path / "run.data"), profile(*line)]
    starts = [datetime.fromisoformat(result["start"]) for result in results]
    assert began - 0.01 < starts[0].timestamp() < starts[1].timestamp() < time.time()
    view = terminal(PMUTOP, "report -i", tmp_path / "run.data")
    view.expect(starts[0].strftime(r"^ +%T "))
