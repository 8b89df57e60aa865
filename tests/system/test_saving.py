"""P saves what the screen shows, and never holds the screen up."""

import csv
import json
import os
import re

import pytest
from pytest import approx

from harness import PMUTOP, WORKLOAD, let_run, run
from stacks import Stacks

QUICK = [PMUTOP, "-d", "0.2", "-e", "cpu-clock:u"]


def frames_of(path):
    """Of a flame graph: each name's row and width."""
    found = re.findall(r"y='(\d+)' width='([\d.]+)%'[^>]*><title>(\w+):", path.read_text())
    return {name: (int(y), float(width)) for y, width, name in found}


@pytest.fixture
def flame(terminal, processes):
    """A flame graph since the start, of a run that began without stacks."""
    target = processes.workload("split 60").pid
    view = terminal(QUICK, "-p", target)
    view.expect_top("three_quarters")
    let_run(target, 0.5)
    view.press("w", "F")
    view.expect("right_caller")
    let_run(target, 0.5)
    return view


def test_samples_from_before_stacks_were_on_are_left_out_of_graph_and_file(flame):
    flame.press("f")
    flame.expect("frozen")
    flame.expect_gone("loading")
    flame.expect("from before stacks were on, and left out")
    percent = float(flame.expect(r"left_caller ([\d.]+)%")[1])
    assert frames_of(flame.save("a.svg"))["left_caller"][1] == pytest.approx(percent, abs=0.06)
    stacks = Stacks(flame.save("a.folded").read_text())
    assert stacks.share("left_caller") == pytest.approx(percent, abs=0.06)
    assert stacks.share("main") > 95 and not stacks.share("[no stack]")


def test_an_inverted_graph_is_saved_inverted(flame):
    flame.press("r")
    flame.expect("from the leaves")
    frames = frames_of(flame.save("a.svg"))
    assert frames["all"][0] < frames["one_quarter"][0] < frames["right_caller"][0]


def test_a_zoomed_graph_is_saved_zoomed(flame):
    flame.type("/right_c")
    flame.press("Enter", "n")
    flame.expect("▸right_caller")
    flame.press("Enter")
    flame.expect("^▸right_caller")
    frames = frames_of(flame.save("a.svg"))
    assert frames["right_caller"][1] == 100 and "left_caller" not in frames
    assert Stacks(flame.save("a.folded").read_text()).share("right_caller") == 100


def test_callers_and_annotation_are_saved_with_the_figures_on_the_screen(terminal, tmp_path):
    run(PMUTOP, "record -N -g -e cpu-clock:u -o", tmp_path / "a", WORKLOAD, "split 0.5")
    view = terminal(PMUTOP, "report -i", tmp_path / "a")
    view.expect_top("three_quarters")
    view.press("Enter")
    shown = float(view.expect(r"^▸ +([\d.]+)%.* three_quarters")[1])
    caller, itself = csv.DictReader(view.save("callers.csv").open())
    assert (caller["relation"], caller["symbol"]) == ("caller", "left_caller")
    assert float(itself["total_pct"]) == approx(shown, abs=0.06)
    view.press("a")
    view.expect("^▸.*SPINNER")
    assert "SPINNER(three_quarters)" in view.save("lines.txt").read_text()


def test_a_file_that_does_not_answer_holds_up_neither_the_keys_nor_its_own_saving(terminal):
    view = terminal(QUICK, "--", WORKLOAD, "burn 60")
    view.expect_top("burn_cpu")
    os.mkfifo(view.folder / "slow.json")
    view.press("P", "C-u")
    view.type("slow.json\n")
    view.expect("Enter replaces")
    view.press("Enter", "w")
    view.expect("since start")
    (event,) = json.loads((view.folder / "slow.json").read_text())["events"]
    assert event["rows"][0]["symbol"] == "burn_cpu"
    view.expect("saved slow.json")


@pytest.mark.parametrize("stacks", ["", "-g"])
def test_a_filter_holds_in_formats_of_stacks_too(terminal, stacks):
    view = terminal(QUICK, stacks, "--", WORKLOAD, "split 60")
    view.expect("one_quarter")
    view.type("/one_q\n")
    view.expect_gone("three_quarters")
    assert Stacks(view.save("a.folded").read_text()).share("one_quarter") == 100


def test_a_format_that_cannot_hold_the_view_is_refused(terminal):
    view = terminal(QUICK, "--", WORKLOAD, "burn 60")
    view.expect_top("burn_cpu")
    view.press("p", "P", "C-u")
    view.type("a.svg\n")
    view.expect("the formats are text, json, csv, html")
    assert not (view.folder / "a.svg").exists()


def test_a_tilde_stands_for_the_home_folder(terminal, tmp_path):
    view = terminal(QUICK, "--", WORKLOAD, "burn 60", env={"HOME": tmp_path})
    view.expect_top("burn_cpu")
    view.press("P", "C-u")
    view.type("~/a.txt\n")
    view.expect("saved ")
    assert "burn_cpu" in (tmp_path / "a.txt").read_text()
