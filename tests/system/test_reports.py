import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest

from harness import PMUTOP, WORKLOAD, profile, run, share

SPLIT = ["--", WORKLOAD, "split", "0.4"]


def test_json_has_every_row_heaviest_first_with_a_field_for_each_key():
    report = profile("-e cpu-clock -s comm,pid,tid,cpu,dso,sym", SPLIT)
    event = report["events"][0]
    periods = [row["period"] for row in event["rows"]]
    assert report["schema"] == 1 and report["duration_s"] > 0.39
    assert periods == sorted(periods, reverse=True) and sum(periods) == event["period"]
    assert sum(row["samples"] for row in event["rows"]) == event["samples"]
    assert sum(row["self_pct"] for row in event["rows"]) == pytest.approx(100)
    keys = "comm pid tid cpu dso symbol samples period self_pct total_pct".split()
    assert list(event["rows"][0]) == keys and isinstance(event["rows"][0]["pid"], int)


def test_off_a_terminal_the_report_is_text_and_the_commands_output_stays_out_of_it():
    done = run(PMUTOP, "-n", SPLIT)
    assert re.search(r"^ +\d+\.\d\d% +\d+ .*workload +three_quarters$", done.stdout, re.M)
    assert "ready" in done.stderr and "ready" not in done.stdout


def test_a_files_name_chooses_its_format(tmp_path):
    done = run(PMUTOP, "-o", tmp_path / "out.json", SPLIT)
    assert done.stdout == "ready\n" and [path.name for path in tmp_path.iterdir()] == ["out.json"]
    assert json.loads((tmp_path / "out.json").read_text())["events"][0]["samples"]


def test_stacks_give_callers_their_totals():
    event = profile("-e cpu-clock -F 4000 -g --", WORKLOAD, "split 1")["events"][0]
    assert event["rows"][0]["symbol"] == "three_quarters"
    assert share(event, "left_caller", "total_pct") == pytest.approx(75, abs=4)
    assert share(event, "main", "total_pct") > 97


def test_children_ranks_by_total_and_no_children_leaves_callers_out():
    ranked = profile("-g --children", SPLIT)["events"][0]["rows"]
    flat = profile("--call-graph fp --no-children", SPLIT)["events"][0]["rows"]
    assert ranked[0]["total_pct"] > 95 and ranked[0]["self_pct"] < 5
    assert all(row["samples"] and row["total_pct"] == row["self_pct"] for row in flat)


def test_folded_stacks_run_from_the_command_to_the_leaf():
    first = run(PMUTOP, "--format folded", SPLIT).stdout.splitlines()[0]
    assert re.fullmatch(r"workload;.*main;split;left_caller;three_quarters \d+", first)


@pytest.mark.parametrize(
    "options, expected",
    [
        ("-E 1", ["three_quarters"]),
        ("--percent-limit 50", ["three_quarters"]),
        ("--symbols nothing,one_quarter", ["one_quarter"]),
        ("--dsos work", []),
        ("--comms other", []),
        ("--comms workload --dsos workload --percent-limit 5", ["three_quarters", "one_quarter"]),
    ],
)
def test_filters_hide_rows_and_leave_the_shares(options, expected):
    rows = profile(options, SPLIT)["events"][0]["rows"]
    assert [row["symbol"] for row in rows] == expected
    assert all(row["self_pct"] < 90 for row in rows)


def test_kernel_or_user_rows_can_be_hidden(root):
    def objects(option):
        rows = profile(option, "-s dso --", WORKLOAD, "faults 0.5")["events"][0]["rows"]
        return {row["dso"] for row in rows} & {"workload", "[kernel.kallsyms]"}

    assert (objects("-K"), objects("-U")) == ({"workload"}, {"[kernel.kallsyms]"})


def report_on_name(name, format):
    options = f"--format {format} -e cpu-clock -s comm --"
    return run(PMUTOP, options, WORKLOAD, "named 0.2", [name], text=False).stdout.decode()


@pytest.mark.parametrize("format", ["text", "json", "csv", "folded"])
def test_a_name_cannot_act_on_the_terminal(format):
    output = report_on_name(b"\033[2J\a\n\xc2\x9b\xff;x", format)
    assert "[2J" in output and not re.search("[\033\a\x9b]", output)


@pytest.mark.parametrize("name", ["=1+2", "+A1", "-A1", "@SUM(A1)", ' =a,"b"'])
def test_a_name_in_csv_is_never_a_formula(name):
    rows = list(csv.DictReader(io.StringIO(report_on_name(name, "csv"))))
    assert rows[0]["comm"] == "'" + name and int(rows[0]["samples"]) > 0


def test_a_sleeping_target_is_called_idle(processes):
    target = processes.workload("idle 30")
    assert "the target was idle" in run(PMUTOP, "--duration 0.2 -p", target.pid).stdout


@pytest.mark.threaded
def test_a_small_budget_folds_stacks_and_keeps_the_flat_profile():
    options = "-e cpu-clock -F 10000 -g --max-memory 2M -m 256 --"
    report = profile(options, WORKLOAD, "stacks 2 1000000")
    event = report["events"][0]
    assert any("memory budget" in note for note in report["notes"])
    assert sum(row["samples"] for row in event["rows"]) == event["samples"]
    assert share(event, "burn_cpu") > 50


def test_go_reads_the_same_totals_from_pprof(tmp_path):
    data, out = tmp_path / "perf.data", tmp_path / "out.pb.gz"
    run(PMUTOP, "record -N -g -e cpu-clock -o", data, SPLIT)
    run(PMUTOP, "report -i", data, "-o", out)
    event = json.loads(run(PMUTOP, "report --format json -i", data).stdout)["events"][0]
    top = run("go tool pprof -top -lines -unit=ns", out).stdout
    assert f"of {event['period']}ns total" in top and re.search(r"left_caller .*\.c:\d+", top)


def test_a_name_stays_text_in_svg_and_html():
    name = b"<b>&;\"'\n\xff"
    graph = ElementTree.fromstring(report_on_name(name, "svg"))
    assert "<b>&;\"'\\x0a\\xff" in graph.itertext() and "<b>" not in report_on_name(name, "html")


def test_the_summary_has_four_tables_that_each_run_up_to_the_whole():
    tables = run(PMUTOP, "--summary -e cpu-clock", SPLIT).stdout.split("#   self  running")[1:]
    assert [table.strip().splitlines()[-1].split()[1] for table in tables] == ["100.00%"] * 4


def test_a_page_names_the_command_also_from_a_saved_profile(tmp_path):
    run(PMUTOP, "-e cpu-clock -o", tmp_path / "run.pmutop", ["--", "true", "<one>", b"\xff"])
    page = run(PMUTOP, "report --format html -i", tmp_path / "run.pmutop").stdout
    assert "<dd>true &#60;one&#62; \\xff</dd>" in page
