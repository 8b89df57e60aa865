"""Programs that a careless probe would harm or miscount, and what is right for them under every
kernel. The checks take a `shell`, which runs a script with pmutop and the programs on its PATH."""

import json
from pathlib import Path

from harness import run

HERE = Path(__file__).parent

# Calls, and those of them that have a time.
MEASURED = {
    "vector_first": (20, 20),
    "enters_midway": (20, 20),
    "locks_first": (20, 20),
    "exchanges_first": (20, 20),
    "long_nop_first": (20, 20),
    "loops_and_vanishes": (20, 0),
    "table_after_return": (20, 20),
    "table_after_abort": (20, 20),
    "table_after_ruled_abort": (20, 20),
    "table_after_framed_abort": (20, 20),
    "table_after_jump": (20, 0),
    "overlaps": (20, 10),
    "switches": (20, 20),
    "splits": (20, 20),
    "interrupted": (60, 60),
}
REFUSED = {
    "vector_then_shared": "an AVX instruction",
    "reads_flags_first": "not known to run faithfully",
    "repeats_first": "not known to run faithfully",
    "only_data": "prove that it is code",
    "splits.cold": "only a piece of a function",
    "_start": "is never called",
}


def build(folder):
    """Returns the programs."""
    for name, more in ("hazards", [HERE / "hazards.S"]), ("copies", []), ("brood", []):
        flags = "-O2 -D_GNU_SOURCE -fcf-protection=none -pthread"
        run("cc", flags, "-o", folder / name, HERE / f"{name}.c", more)
    return [folder / name for name in ("hazards", "copies", "brood")]


def measure(shell, functions, command):
    """The report, and what the command printed."""
    options = f"--max-overhead 100 -o calls.json -f '{functions}'"
    printed = shell(f"pmutop calls {options} -- {command}").stdout
    return json.loads(shell("cat calls.json").stdout), printed


def tallies(report):
    return {row["name"]: (row["count"], row["timed"]) for row in report["calls"]}


def count_event(shell, place, command):
    """The count, and what the command printed."""
    printed = shell(f"pmutop stat -o counts.json -e uprobe:{place} -- {command}").stdout
    return json.loads(shell("cat counts.json").stdout)["counters"][0]["value"], printed


def check_hazards(shell):
    names = ",".join(f"hazards:{name}" for name in [*MEASURED, *REFUSED])
    report, printed = measure(shell, names, "hazards")
    assert printed == shell("hazards").stdout and printed.count("\n") == 20
    assert tallies(report) == MEASURED
    reasons = {each["name"]: each["reason"] for each in report["refused"]}
    assert reasons.keys() == REFUSED.keys()
    assert all(REFUSED[name] in reason for name, reason in reasons.items()), reasons


def check_hazards_as_events(shell):
    expected = shell("hazards").stdout
    for name in "vector_first", "locks_first":
        assert count_event(shell, f"$(which hazards):{name}", "hazards") == (20, expected)
    for name, reason in ("vector_then_shared", "AVX"), ("loops_and_vanishes", "its rounds"):
        done = shell(f"pmutop stat -e uprobe:$(which hazards):{name} -- hazards", status=1)
        assert reason in done.stderr and not done.stdout


def check_brief_children(shell):
    assert tallies(measure(shell, "work", "brood children")[0]) == {"work": (50, 50)}
    assert count_event(shell, "$(which brood):work", "brood children")[0] == 50


def check_brief_threads_of_a_child(shell):
    """Before Linux 6.12, those of its first moments can lose their hits."""
    major, minor = map(int, shell("uname -r").stdout.split(".")[:2])
    fewest = 1100 if (major, minor) >= (6, 12) else 1000
    assert fewest <= tallies(measure(shell, "work", "brood threads")[0])["work"][0] <= 1100
    assert fewest <= count_event(shell, "$(which brood):work", "brood threads")[0] <= 1100
