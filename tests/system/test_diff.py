import json

import pytest

from harness import PMUTOP, WORKLOAD, run


def diff(*paths):
    return json.loads(run(PMUTOP, "diff --format json", *paths).stdout)["events"][0]


def test_rows_match_across_builds_and_those_that_went_are_marked(tmp_path):
    fixed = WORKLOAD.with_name("workload-fixed")
    for name, program, mode in (
        ("a", WORKLOAD, "split"),
        ("b", fixed, "split"),
        ("c", WORKLOAD, "faults"),
    ):
        run(PMUTOP, "record -N -e cpu-clock -o", tmp_path / name, "--", program, mode, "0.4")
    same, other = (
        {row["symbol"]: row for row in diff(tmp_path / "a", tmp_path / name)["rows"]}
        for name in "bc"
    )
    assert same["three_quarters"]["share_change"] == pytest.approx(0, abs=20)
    assert (same["three_quarters"]["status"], other["three_quarters"]["status"]) == ("both", "gone")


def test_saved_counts_are_compared_by_their_totals(tmp_path):
    run(PMUTOP, "stat -e page-faults -o", tmp_path / "a.json", "-- true")
    run(PMUTOP, "stat -e page-faults -o", tmp_path / "b.json", "--", WORKLOAD, "faults 0.2")
    event = diff(tmp_path / "a.json", tmp_path / "b.json")
    assert event["change"] == event["after"] - event["before"] > 0


def test_perfs_number_of_a_column_is_not_taken_for_a_file(tmp_path):
    assert "./1" in run(PMUTOP, "diff -o 1 a b", status=2, cwd=tmp_path).stderr
