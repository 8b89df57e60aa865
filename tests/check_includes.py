"""Fails if a folder is crowded or includes from no earlier row, or a library leaves its home."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROWS = [
    ["base"],
    ["perf"],
    ["event", "tasks"],
    ["symbolize", "bpf", "count"],
    ["maps", "accounts", "metric", "roof", "mpi"],
    ["unwind", "python", "stat", "calls"],
    ["sample"],
    ["profile", "perfdata"],
    ["query"],
    ["session"],
    ["report", "check"],
    ["ui", "lib"],
    ["cli"],
]
MOST_FILES = 32
RANK = {folder: rank for rank, row in enumerate(ROWS) for folder in row}
HOMES = {"elfutils/": "symbolize", "bpf/": "bpf", "perfmon/": "event", "curses.h": "ui"}


def faults_in(path):
    folder = next(part for part in path.relative_to(ROOT).parts if part != "src")
    for quote, header in re.findall(r'^#\s*include ([<"])([^>"]+)', path.read_text(), re.M):
        if quote == "<":
            if any(header.startswith(start) and home != folder for start, home in HOMES.items()):
                yield header
        elif "/" in header:
            other = header.split("/")[0]
            if other != folder and RANK.get(other, len(ROWS)) >= RANK[folder]:
                yield header


def main():
    files = [p for top in ("src", "symbolize", "bpf", "ui") for p in (ROOT / top).rglob("*.[ch]")]
    faults = [(path, header) for path in files for header in faults_in(path)]
    for path, header in faults:
        print(f"{path.relative_to(ROOT)} may not include {header}")
    crowded = {path.parent for path in files if len(list(path.parent.glob("*.[ch]"))) > MOST_FILES}
    for folder in crowded:
        print(f"{folder.relative_to(ROOT)} has over {MOST_FILES} files: it has several jobs")
    return 1 if faults or crowded or not files else 0


if __name__ == "__main__":
    sys.exit(main())
