"""Lua's interpreter, as a real program for a compiler to build."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, run

SCRIPT = ROOT / "tests/workloads/mixed.lua"
LINES = "-gline-tables-only -fdebug-info-for-profiling"


def sources():
    folder = Path(run(ROOT / "tests/guest/fetch-source", "lua5.4 src").stdout.strip())
    return sorted(path for path in folder.glob("*.c") if path.name != "luac.c")


def build(folder, *flags):
    folder.mkdir()

    def compile_one(source):
        run("clang -O2 -DLUA_USE_POSIX -c", *flags, source, cwd=folder)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, sources()))
    run("clang -Wl,--build-id -o lua", *flags, sorted(folder.glob("*.o")), "-lm", cwd=folder)
    return folder / "lua"
