"""Builds a workload with a compiler of the test's choice."""

import shutil
from pathlib import Path

import pytest

from harness import ROOT, run

SOURCES = ROOT / "tests/workloads"
REAL_HOME = str(Path.home())  # where rustup keeps its compilers


def build(folder, compiler, source):
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"{compiler} is not installed")
    run(
        compiler, "-g -o", folder / "program", SOURCES / source, cwd=folder, env={"HOME": REAL_HOME}
    )
    return folder / "program"
