"""Fails if a folder is crowded or includes from no earlier row, or a library leaves its home,
or if a view or a report looks behind the source of its session, or the core names a runtime."""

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
    ["unwind", "runtime", "stat", "calls"],
    ["sample"],
    ["profile", "perfdata"],
    ["query", "chunk"],
    ["history"],
    ["session"],
    ["report", "check", "serve"],
    ["ui", "lib"],
    ["cli"],
]
MOST_FILES = 32
RANK = {folder: rank for rank, row in enumerate(ROWS) for folder in row}
HOMES = {
    "elfutils/": "symbolize",
    "bpf/": "bpf",
    "perfmon/": "event",
    "curses.h": "ui",
    "microhttpd.h": "serve",
}

SAMPLER = re.compile(r"\bsampler(_\w+|\.h)|->(sampler|wanted\.)|SESSION_SAMPLING|= &\w+_source\b")
CORE = ("src/sample", "src/profile", "src/query", "src/session", "ui")
RUNTIME_NAMES = re.compile(
    r"(?i:python|py::|(?<![a-z])_?py_|PyEval|java|jvm|jdk|node\.?js|libnode|(?<![a-z])v8"
    r"|dotnet|coreclr|golang|goroutine|ruby|php)|\.NET\b|\bGo\b(?! [a-z])"
    r'|"runtime\.|"runtime/(?!looks/)\w+/'
)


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
    shown = [path for path in files if {"ui", "report"} & set(path.relative_to(ROOT).parts)]
    prying = [path for path in shown if SAMPLER.search(path.read_text())]
    for path in prying:
        print(f"{path.relative_to(ROOT)} must ask session/source.h, and not the sampler")
    crowded = {path.parent for path in files if len(list(path.parent.glob("*.[ch]"))) > MOST_FILES}
    for folder in crowded:
        print(f"{folder.relative_to(ROOT)} has over {MOST_FILES} files: it has several jobs")
    core = [path for path in files if any(ROOT / folder in path.parents for folder in CORE)]
    named = [(path, name) for path in core for name in RUNTIME_NAMES.findall(path.read_text())]
    for path, name in named:
        print(f"{path.relative_to(ROOT)} names a runtime ({name}), which belongs in src/runtime")
    return 1 if faults or prying or named or crowded or not files else 0


if __name__ == "__main__":
    sys.exit(main())
