import json
import re
from xml.etree import ElementTree

import pytest

import synthetic as made
from harness import PMUTOP, WORKLOAD, WORKLOADS, run

FIXED = WORKLOADS / "workload-fixed"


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


def made_up(path, **samples):
    """A recording of the workload's functions, each sample a millisecond under `main`."""
    at = {
        row[2]: int(row[0], 16) + 4
        for row in map(str.split, run("nm --defined-only", FIXED).stdout.splitlines())
    }
    event = made.event(made.IP | made.TID | made.CALLCHAIN, period=1_000_000)
    records = [event, made.mapping(0x400000, 1 << 20, FIXED)]
    for name, count in samples.items():
        chain = made.chain(made.USER, at[name], at["main"])
        records += [made.record(9, made.words(at[name]) + made.task(1) + chain)] * count
    path.write_bytes(made.piped(*records))
    return path


@pytest.fixture
def changed(tmp_path):
    before = made_up(
        tmp_path / "a", one_quarter=100, three_quarters=900, burn_cpu=400, left_caller=50
    )
    after = made_up(tmp_path / "b", one_quarter=400, three_quarters=600, burn_cpu=410)
    return [before, after, "--symfs", "/"]


def test_text_has_times_and_data_has_nanoseconds(changed):
    assert re.search(
        r"100 ms +400 ms +\+300 ms .* one_quarter", run(PMUTOP, "diff", changed).stdout
    )
    assert diff(changed)["before"] == 1_450_000_000


def test_a_flame_graph_is_coloured_by_the_change(changed):
    graph, frames = ElementTree.fromstring(run(PMUTOP, "diff --format svg", changed).stdout), {}
    for frame in graph.findall("*[@class='frame']"):
        title, rect, text = frame
        hue, saturation, _ = map(int, re.findall(r"\d+", rect.get("fill")))
        colour = "grey" if not saturation else "red" if hue < 60 else "blue"
        frames[text.text] = colour, round(float(frame.get("width")[:-1]) * 28.6), title.text
    assert frames["one_quarter"] == (
        "red",
        500,
        "one_quarter: 100 ms before, 400 ms after, +300.0%",
    )
    assert frames["three_quarters"][:2] == ("blue", 1500) and frames["main"][:2] == ("grey", 2860)
    assert frames["burn_cpu"][0] == "grey" and frames["left_caller"][2].endswith("gone")


def test_a_page_has_the_graph_and_the_rows(changed, tmp_path):
    run(PMUTOP, "diff -o", tmp_path / "change.html", changed)
    page = (tmp_path / "change.html").read_text()
    assert "class='flame'" in page and re.search(r"\+300 ms<.*\+300.0%.*>one_quarter<", page)


def test_counts_have_a_page_and_no_graph(tmp_path):
    run(PMUTOP, "stat -e task-clock -o counts.json -- true", cwd=tmp_path)
    both = [tmp_path / "counts.json"] * 2
    assert re.search(r"\d [mu]s<.*task-clock", run(PMUTOP, "diff --format html", both).stdout)
    assert "no stacks" in run(PMUTOP, "diff --format svg", both, status=2).stderr
