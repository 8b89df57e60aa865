"""The installed perf, as the reference for recordings."""

import re
from collections import Counter

from harness import run

# It would otherwise look at the BPF programs of other tests, which come and go.
RECORD = "perf record -q --no-bpf-event"


def record(path, *parts, **options):
    run(RECORD, "-o", path, *parts, **options)
    return path


def of_ours(events):
    """Leaves out the rows of other programs, whose names can be anything."""
    ours = ("workload", "swapper")
    return {
        name: event | {"rows": {key: n for key, n in event["rows"].items() if key[0] in ours}}
        for name, event in events.items()
    }


def totals(path, before=(), **options):
    """For each event with samples: their number, their period, and their number by row."""
    line = "perf report --stdio --no-children -g none -n -t | --sort comm,dso -i"
    events = {}
    for text in run(before, line, path, **options).stdout.splitlines():
        if found := re.match(r"# Samples: .* of events? '(.*)'", text):
            event = events[found[1]] = {"samples": 0, "period": 0, "rows": Counter()}
        elif found := re.match(r"# Event count \(approx.\): (\d+)", text):
            event["period"] = int(found[1])
        elif text and not text.startswith("#"):
            _, count, comm, dso = (field.strip() for field in text.split("|", 3))
            event["samples"] += int(count)
            event["rows"][comm, dso] += int(count)
    return {name: event for name, event in events.items() if event["samples"]}
