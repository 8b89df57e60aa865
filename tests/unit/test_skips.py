"""The rule of tests/skips.py, on a test run of its own."""

import sys

import pytest

from harness import ROOT, run

UNLISTED = [
    "def test_it(): pytest.skip('it rains')",
    "@pytest.mark.skip(reason='it rains')\ndef test_it(): pass",
    "@pytest.mark.xfail(reason='it rains')\ndef test_it(): assert False",
    "pytest.skip('it rains', allow_module_level=True)",
]
LISTED = "def test_it(): pytest.skip('this machine has hardware counters')"


def passes(folder, source, **settings):
    (folder / "test_it.py").write_text(f"import pytest\n{source}\n")
    (folder / "test_other.py").write_text("def test_other(): pass\n")
    line = ["-B", "-m", "pytest", "-p", "no:cacheprovider", "-p", "conftest", "--rootdir", folder]
    rules = [f"{name}={value}" for name, value in settings.items()] + [f"PYTHONPATH={ROOT}/tests"]
    done = run("env -u CI -u PMUTOP_SKIPS", rules, sys.executable, line, folder, status=None)
    assert bool(done.returncode) == ("may not skip here" in done.stdout), done.stdout + done.stderr
    return not done.returncode


@pytest.mark.parametrize("source", UNLISTED, ids=["call", "mark", "xfail", "module"])
def test_a_skip_that_is_not_listed_fails_in_ci_alone(tmp_path, source):
    assert passes(tmp_path, source) and not passes(tmp_path, source, CI="true")


def test_a_listed_skip_passes_unless_the_target_allows_none(tmp_path):
    assert passes(tmp_path, LISTED, CI="true")
    assert not passes(tmp_path, LISTED, PMUTOP_SKIPS="none")
