"""Fails if a folder includes from its own row or a later one, or a library leaves its home."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROWS = [
    ["base"],
    ["event"],
    ["symbolize", "bpf"],
    ["count"],
    ["metric", "roof"],
    ["sample"],
    ["profile"],
    ["format", "check"],
    ["ui", "lib"],
    ["cli"],
]
RANK = {folder: rank for rank, row in enumerate(ROWS) for folder in row}
HOMES = {"elfutils/": "symbolize", "bpf/": "bpf", "perfmon/": "event", "curses.h": "ui"}


def faults_in(path):
    folder = path.parent.name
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
    return 1 if faults or not files else 0


if __name__ == "__main__":
    sys.exit(main())
