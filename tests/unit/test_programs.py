"""Runs each cmocka program of this folder."""

from pathlib import Path

import pytest

from harness import BUILD, run

PROGRAMS = sorted(path.stem for path in Path(__file__).parent.glob("test_*.c"))


@pytest.mark.threaded
@pytest.mark.parametrize("name", PROGRAMS)
def test_unit_program(name):
    done = run(BUILD / "tests/unit" / name, status=None)
    assert done.returncode == 0 and "PASSED" in done.stderr, done.stdout + done.stderr
