"""What earlier releases wrote opens whole, and their programs run as they are."""

import json
import platform

import pytest
from pytest import approx

from harness import BUILD, PMUTOP, ROOT, counts, report, run

RELEASES = sorted((ROOT.parent / "shared/released").glob("[0-9]*")) or [
    pytest.param(None, marks=pytest.mark.skip(reason="../shared/released is absent"))
]
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path and path.name)


def documents(text):
    """One, or one on each line."""
    return [json.loads(each) for each in text.replace('}\n{"schema"', '}\0{"schema"').split("\0")]


def assert_holds(new, old, where="the file"):
    """Fields may have been added."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert name in new, f"{where} has lost {name}"
            assert_holds(new[name], value, f"{where}: {name}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(new, old)):
            assert_holds(*pair, f"{where}: {index}")
    else:
        assert new == (approx(old) if isinstance(old, float) else old), where


def test_a_recording_gives_the_report_that_it_gave(release):
    result = report("stacks.data --sort comm,dso", cwd=release)
    stored = json.loads((release / "stacks.json").read_text())
    assert_holds(result, stored | {"notes": result["notes"]})


@pytest.mark.parametrize("name", ["processes.json", "intervals.json", "regions.json"])
def test_saved_counts_keep_every_field(release, name):
    again = run(PMUTOP, "report --format json -i", release / name).stdout
    assert_holds(documents(again), documents((release / name).read_text()))


@pytest.mark.parametrize("format", ["text", "csv", "html"])
def test_a_metric_of_the_users_own_needs_no_configuration(release, format):
    shown = run(PMUTOP, "report --format", format, "-i", release / "intervals.json").stdout
    assert "faults_per_ms" in shown


def test_a_configuration_gives_its_set_and_its_metric(release):
    result = counts("--config", release / "config", "-e memory,task-clock -M own true")
    faults, _, clock = [counter["value"] for counter in result["counters"]]
    assert result["metrics"]["faults_per_ms"] == approx(faults / clock * 1e6)


@pytest.mark.plain_build
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86-64")
def test_a_program_runs_with_todays_libraries(release, tmp_path):
    done = run(release / "client", env={"LD_LIBRARY_PATH": str(BUILD)}, cwd=tmp_path)
    assert list(map(int, done.stdout.split())) == approx([100, 200], abs=20)
