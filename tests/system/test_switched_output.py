"""The files of one `record --switch-output` are one timeline, and other runs lie over it."""

import shutil
import struct

import pytest
from pytest import approx

import perf_tool
from harness import PMUTOP, WORKLOAD, report, run, wait_until

PART_MARK = struct.pack("Q", 0x0500706F74756D70)
SECONDS = 4
BURN = ["--", "timeout", str(SECONDS), WORKLOAD, "burn", "60"]


def record_parts(folder, recorder):
    """The parts that one command line gives, with "data" as their common name."""
    tool = perf_tool.RECORD if recorder == "perf" else [PMUTOP, "record", "-q"]

    def record():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        run(tool, "-N -e cpu-clock --switch-output=1s -o data", BURN, cwd=folder, status=None)
        parts = sorted(folder.glob("data." + "[0-9]" * 16))
        return parts if len(parts) >= SECONDS else []

    # A perf that takes a second to start misses its first alarm, and then never switches.
    parts = wait_until(record) if recorder == "perf" else record()
    for part in parts if recorder == "unmarked" else []:  # as release 0.2.0 wrote them
        assert PART_MARK in part.read_bytes()
        part.write_bytes(part.read_bytes().replace(PART_MARK, bytes(7) + b"\1"))
    assert parts
    return parts


@pytest.fixture(scope="module", params=["pmutop", "unmarked", "perf"])
def runs(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return [record_parts(folder / name, request.param) for name in ("one", "other")]


def times(parts):
    """Of the samples, as perf reads them."""
    lines = (run("perf script -F time -i", part, status=None).stdout for part in parts)
    return sorted(float(word.rstrip(":")) for text in lines for word in text.split())


def span(parts):
    return (found := times(parts))[-1] - found[0]


def test_the_parts_last_as_long_as_their_run_in_any_order(runs):
    parts = runs[0]
    samples = sum(each["samples"] for part in parts for each in perf_tool.totals(part).values())
    for order in parts, parts[::-1]:
        result = report(*order)
        assert result["duration_s"] == approx(span(parts), abs=0.001)
        assert result["events"][0]["samples"] == samples
        assert "missing" not in " ".join(result["notes"])


@pytest.mark.parametrize("key", ["pid", "tid"])
def test_a_task_is_one_row_in_all_parts(runs, key):
    (event,) = report(*runs[0][::-1], "-s", key)["events"]
    assert event["rows"][0]["self_pct"] > 90


def test_separate_runs_of_one_command_line_lie_over_each_other(runs):
    result = report(*runs[0], *runs[1])
    assert result["duration_s"] == approx(max(map(span, runs)), abs=0.001)


def test_shares_of_time_are_those_of_the_whole_run(runs):
    found = times(runs[0])
    result = report(*runs[0], "--time 0%-50%")
    middle = (found[0] + found[-1]) / 2
    assert result["duration_s"] == approx(middle - found[0], abs=0.001)
    assert result["events"][0]["samples"] == approx(sum(time < middle for time in found), abs=2)
    assert "--time" not in " ".join(result["notes"])
    assert "no sample of these files" in " ".join(report(*runs[0], "--time 1,2")["notes"])


def test_the_time_of_a_missing_part_is_left_out(runs):
    first, third = runs[0][0], runs[0][2]
    result = report(first, third)
    assert result["duration_s"] == approx(span([first]) + span([third]), abs=0.001)
    assert "files of this run are missing" in " ".join(result["notes"])


def test_a_part_that_was_cut_stays_in_its_run(runs, tmp_path):
    cut = shutil.copy(runs[0][2], tmp_path / "data")
    records_at, records_size = struct.unpack_from("QQ", cut.read_bytes(), 40)
    cut.write_bytes(cut.read_bytes()[: records_at + records_size // 2])
    result = report(*runs[0][:2], cut)
    assert len(times(runs[0][:2])) < result["events"][0]["samples"] < len(times(runs[0][:3]))
    # Each CPU's samples lie together, so the first half can have the very last one.
    assert span(runs[0][:2]) < result["duration_s"] < span(runs[0][:3]) + 1e-5


def test_the_screen_has_the_whole_run(runs, terminal):
    view = terminal(PMUTOP, "report -i", *runs[0])
    view.expect(f"{span(runs[0]):.1f} s")


def test_each_part_has_its_own_waits_of_a_thread_that_stays_asleep(root, tmp_path):
    run(PMUTOP, "record -qN -e off-cpu --switch-output=1s -o", tmp_path / "data", "-- sleep 3.5")
    parts = sorted(tmp_path.iterdir())
    periods = [report(part)["events"][0]["period"] / 1e9 for part in parts]
    assert all(0.5 < seconds < 2 for seconds in periods[:2])
    assert sum(periods) == approx(3.5, abs=0.3)
    assert report(*parts)["duration_s"] == approx(3.5, abs=0.3)
