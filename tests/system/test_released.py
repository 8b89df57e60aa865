"""What earlier releases wrote opens whole, and their programs run as they are."""

import json
import platform

import pytest
from pytest import approx

from harness import BUILD, PMUTOP, ROOT, counts, report, run

RELEASED = ROOT / "tests/released"
# The options of the report that lies beside each recording.
REPORTS = {
    "stacks": ["--sort", "comm,dso"],
    "python": ["--no-children", "--dsos", "[python]", "--sort", "symbol,srcline"],
    "waits": ["--no-children", "--sort", "wait"],
}


@pytest.fixture(params=sorted(RELEASED.glob("[0-9]*")), ids=lambda path: path.name)
def release(request):
    return request.param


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


def has_recorded_libraries(recording):
    listed = [line.split() for line in run("perf buildid-list -i", recording).stdout.splitlines()]
    return all(
        build_id in run("readelf -n", [path], status=None).stdout
        for build_id, path in (line for line in listed if len(line) == 2)
        if path.startswith("/usr/")
    )


def test_a_recording_gives_the_report_that_it_gave(release):
    recordings = list(release.glob("*.data"))
    assert recordings
    for path in recordings:
        result = report(path.name, REPORTS[path.stem], cwd=release)
        stored = json.loads(path.with_suffix(".json").read_text())
        # A stack is known to be whole by the name of its root, which only the recorded C library
        # has. A system that has updated that library cannot tell.
        for event, then in zip(result["events"], stored["events"]):
            if "truncated_pct" in then and not has_recorded_libraries(path):
                assert event["truncated_pct"] >= then.pop("truncated_pct")
        assert_holds(result, stored | {"notes": result["notes"]}, path.name)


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
