"""The versions of perf that pmutop is measured beside: the installed one, and Debian's newest."""

import functools
import os
from pathlib import Path

from harness import ROOT, run

# As it is before the benchmarks get a home of their own.
CACHE = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))


@functools.cache
def newest_perf():
    line = [ROOT / "tests/guest/fetch", "amd64", "trixie-backports", "linux-perf"]
    root = Path(run(line, env={"XDG_CACHE_HOME": CACHE}).stdout.strip())
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, root / "usr/bin/perf"]


@functools.cache
def peers():
    """Each one's command, by a name such as "perf 6.1"."""
    commands = [["perf"], newest_perf()]
    versions = [run(command, "version").stdout.split()[2].split(".") for command in commands]
    return {f"perf {each[0]}.{each[1]}": command for each, command in zip(versions, commands)}
