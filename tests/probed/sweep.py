"""Probes every function of some real libraries, a group at a time, while a program uses them."""

import json
import re
from collections import Counter
from pathlib import Path

from harness import run
from probed import HERE

LIBRARIES = ["libc", "libcrypto", "libz", "libsqlite3"]
GROUP_SIZE = 255


def build(folder):
    program = folder / "libraries"
    run("cc -O1 -fno-builtin -o", program, HERE / "libraries.c", "-pthread -lcrypto -lz -lsqlite3")
    return program


def path_of(program, library):
    return Path(re.search(rf"{library}\.so\S* => (\S+)", run("ldd", program).stdout)[1])


def function_starts(path):
    """As binutils sees them: the exported ones, and all that have unwind rules."""
    rules = re.findall(r" FDE .* pc=(\w+)\.\.", run("readelf -wN -wf", path).stdout)
    exported = re.findall(r"^(\w+) [TW] ", run("nm -D --defined-only", path).stdout, re.M)
    return sorted({int(address, 16) for address in rules + exported})


def check_library(shell, program, library):
    """Returns how many functions were accepted, run and refused, and the reasons for that."""
    expected = shell("libraries").stdout
    assert expected.endswith("done\n")
    starts = function_starts(path_of(program, library))
    tally, reasons = Counter(), Counter()
    for first in range(0, len(starts), GROUP_SIZE):
        group = starts[first : first + GROUP_SIZE]
        names = ",".join(f"{library}:{address:#x}" for address in group)
        line = f"pmutop calls --max-overhead 100 -o calls.json -f {names} -- libraries"
        assert shell(line).stdout == expected, f"{library}, from {group[0]:#x} on"
        report = json.loads(shell("cat calls.json").stdout)
        assert len(report["calls"]) + len(report["refused"]) == len(group)
        tally["accepted"] += len(report["calls"])
        tally["refused"] += len(report["refused"])
        tally["run"] += sum(row["count"] > 0 for row in report["calls"])
        tally["calls"] += sum(row["count"] for row in report["calls"])
        tally["timed"] += sum(row["timed"] for row in report["calls"])
        reasons.update(each["reason"].removeprefix(each["name"]) for each in report["refused"])
    print(library, dict(tally), *(f"\n  {count}{reason}" for reason, count in reasons.items()))
    assert tally["run"] > 20 and tally["accepted"] > 10 * tally["refused"]
    assert tally["timed"] > 0.7 * tally["calls"]  # SQLite's locks end in indirect tail calls
