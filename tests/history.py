"""Stores of history: made-up ones, a running daemon, and what they hold."""

import json
import re
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

from harness import BUILD, PATIENCE_S, PMUTOP, run, wait_until

MAKER = BUILD / "tests/made_up_history"
# 2026-10-24 00:00 UTC. In Berlin, the clocks go back 25 hours later.
DAY = 1792800000
HOUR = 3600
SAMPLE_NS = 50_000_000


def make_up(store, *words):
    """tests/made_up_history.c says what the words mean, and what the store then has."""
    run(MAKER, store, *words)
    return store


def steady_ns(begin, end):
    return sum(2 * SAMPLE_NS + second % 7 for second in range(begin, end))


def files_of(store, level="1s"):
    """As the seconds at which each begins and ends, in order."""
    names = [
        re.fullmatch(rf"{level}-([1-9]\d*)-(\d+)-\d+\.pmutop", p.name)
        for p in Path(store).glob("*")
    ]
    return sorted((int(name[1]), int(name[2])) for name in names if name)


def file_from(store, begin):
    (path,) = Path(store).glob(f"1s-{begin}-*")
    return path


def end_of(store):
    return max((end for _, end in files_of(store)), default=0)


def await_history(store, end):
    """Until the store has all before that second."""
    wait_until(lambda: end_of(store) >= end, lambda: str(files_of(store)))


def replay(store, *options, time=None, **more):
    times = [f"--since=@{time[0]}", f"--until=@{time[1]}"] if time else []
    line = [PMUTOP, "replay --format json --no-children", *times, *options, "--store", store]
    return json.loads(run(*line, **more).stdout)


def periods(result, event="cpu-clock", key="symbol"):
    (found,) = [each for each in result["events"] if each["name"] == event]
    return {row[key]: row["period"] for row in found["rows"]}


def start_daemon(processes, store, *options, before=(), **more):
    daemon = processes.start(
        *before, PMUTOP, "daemon --store", store, *options, stderr=subprocess.STDOUT, **more
    )
    while "keeping the history" not in (line := daemon.stdout.readline()):
        assert line.startswith("pmutop: note"), line
    return daemon


def start_server(processes, *options, program=(PMUTOP,)):
    """Returns it, with its address in `url`."""
    server = processes.start(program, "serve", *options, stderr=subprocess.STDOUT)
    line = server.stdout.readline()
    assert "listening on" in line, line
    server.url = line.split()[-1]
    return server


def fetch(url, method="GET", **headers):
    """The status and the body."""
    request = urllib.request.Request(url, headers=headers, method=method)
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=PATIENCE_S) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()
