"""Going back in time on the screen."""

import json
import re
import signal

import pytest

from harness import PMUTOP, SERVICE, WORKLOAD, let_run, run, samples, share, wait_until

QUICK = [PMUTOP, "-d", "0.1"]


@pytest.fixture
def stalled(terminal, processes):
    """The view of a service whose one stall has come and gone."""

    def watch(*options, size=(100, 30)):
        service = processes.workload("stalls 120", program=SERVICE)
        view = terminal(QUICK, "-e cpu-clock", *options, "-p", service.pid, size=size)
        view.expect("render_reply")
        let_run(service.pid, 0.2)
        service.send_signal(signal.SIGUSR1)
        assert service.stdout.readline() == "stalled\n"
        view.expect("rehash_table")
        view.expect_gone("rehash_table")
        view.service = service
        return view

    return watch


def total_of(view, name):
    return float(view.expect(rf"^.\s*\S+%.* ([\d.]+)% +{name}")[1])


@pytest.mark.threaded
def test_one_key_finds_a_past_stall_and_every_view_shows_that_time(stalled):
    view = stalled("-g")
    view.press("^")
    view.expect_top("rehash_table")
    view.expect(r"\d+ m?s, \d+ s ago")
    view.expect_gone("loading")
    percent = total_of(view, "rehash_table")
    assert percent > 60
    (saved,) = json.loads(view.save("stall.json").read_text())["events"]
    assert share(saved, "rehash_table", "total_pct") == pytest.approx(percent, abs=0.06)
    assert 50 < samples(saved, "rehash_table") < 330
    view.press("Enter")
    view.expect(rf"^ +{percent}% .*caller +grow_cache")
    view.press("a")
    view.expect("WORK_UNTIL.rehash_table")
    view.press("F")
    view.expect(rf"rehash_table {percent}%")
    view.press("p")
    view.expect_top(f"{view.service.pid}:service")
    view.press("c")
    view.expect(r"^.cpu \d+ +\d\.\d\d")
    view.press("w")
    view.expect(r"\[cpus\]")
    view.expect("recent")
    view.press("o")
    view.expect("render_reply")
    assert "rehash_table" not in view.screen()


def test_what_differs_in_the_stall_takes_two_keys(stalled):
    view = stalled()
    view.press("b", "^")
    view.expect(r"\+(100|[6-9]\d)\.\d +rehash_table")


def test_the_cursors_row_is_marked_in_the_strip(stalled):
    view = stalled()
    view.press("w")

    def marked_columns():
        bottom = view.screen(colours=True).splitlines()[5]
        runs = re.findall(r"\033\[38;5;208m((?:[^\033]|\033\[4[^m]*m)*)", bottom)
        return len(re.findall("[▁-█]", "".join(runs)))

    view.press("/")
    view.type("rehash\n")
    view.expect_top("rehash_table")
    in_the_stall = wait_until(marked_columns, view.screen)
    view.press("Escape", "/")
    view.type("render\n")
    view.expect_top("render_reply")
    wait_until(lambda: marked_columns() > in_the_stall, view.screen)


def test_a_time_from_before_stacks_says_so_and_sampling_goes_on(stalled):
    view = stalled()
    view.press("^", "Enter")
    view.expect("from before stacks were on")
    view.press("F")
    view.expect("from before stacks were on")
    view.expect(r"rehash_table [6-9]\d\.\d%|rehash_table 100")
    view.press("w")
    view.expect("handle_request")


def test_a_frozen_screen_stays_so_in_every_view(terminal, processes):
    target = processes.workload("phases 60")
    view = terminal(QUICK, "-p", target.pid)
    view.expect_top("first_phase")
    view.press("f")
    view.expect("frozen")
    target.send_signal(signal.SIGUSR1)
    for key, text in (
        ("Enter", "f thaws"),
        ("F", "first_phase"),
        ("p", ":workload"),
        ("L", "threads"),
    ):
        view.press(key)
        view.expect(text)
        assert " frozen " in view.screen() and "second_phase" not in view.screen()


def test_a_table_and_a_flame_graph_agree_where_only_some_samples_have_stacks(terminal, processes):
    target = processes.workload("split 60")
    view = terminal(QUICK, "-e cpu-clock -p", target.pid)
    view.expect_top("three_quarters")
    let_run(target.pid, 0.4)
    view.press("w", "g")
    view.expect(r" [4-9]\d\.\d% +left_caller")
    view.press("f")
    view.expect("frozen")
    view.expect_gone("loading")
    percent = float(view.expect(r" ([\d.]+)% +left_caller")[1])
    view.press("F")
    assert float(view.expect(r"left_caller ([\d.]+)%")[1]) == pytest.approx(percent, abs=0.5)
    view.expect(r"\d+% of the samples are from before stacks were on, and left out")
    view.press("o")
    view.expect(r" (9[5-9]|100)\.\d% +main ")


@pytest.fixture(scope="module")
def two_phases(tmp_path_factory):
    path = tmp_path_factory.mktemp("time") / "perf.data"
    run(PMUTOP, "record -N -e cpu-clock -o", path, "--", SERVICE, "phases 0.5 1")
    return path


def test_keys_and_the_mouse_choose_a_time_of_a_recording(terminal, two_phases):
    view = terminal(PMUTOP, "report -i", two_phases)
    view.expect("parallel_part")
    view.press("]")
    view.expect(r" from 0\.00 s\b")
    view.press("[")
    view.expect("this is the start")
    view.press("}", "}", "}", "]")
    view.expect(r" [12]00 ms from 0\.[12]\d s")
    view.expect_top("serial_part")
    assert "parallel_part" not in view.screen()
    view.press("{")
    view.expect(r" (50|100) ms from 0\.[12]\d s")
    view.press("w")
    view.expect("parallel_part")
    view.drag(92, 70, 4)
    view.expect(r" \d\d\d ms from 1\.\d\d s")
    view.expect_top("parallel_part")
    view.expect_gone("serial_part")


def test_lanes_show_when_each_thread_ran(terminal, two_phases):
    view = terminal(PMUTOP, "report -i", two_phases)
    view.expect("parallel_part")
    view.press("L")
    view.expect("threads running")
    lanes = dict(re.findall(r"^.\d+:(\w+) .{6,}?([ ▁-█]*)$", view.screen(), re.M))
    line = view.expect(r"^.\d+:helper.*")[0]
    assert not re.search("[▁-█]", line[:60]) and len(re.findall("[▁-█]", line[60:])) > 20
    assert len(lanes["service"].strip()) > 60
    view.press("v")
    view.expect(r"^.cpu \d+ ")
    view.press("v", "Home", "Enter")
    view.expect(r"all › \d+:(helper|service)")


def test_lost_samples_are_marked_on_the_strip(terminal, processes):
    target = processes.workload("burn 60")
    view = terminal(QUICK, "-e cpu-clock -F 10000 -m 4 -p", target.pid)
    view.expect_top("burn_cpu")
    run("kill -STOP", view.pid)
    let_run(target.pid, 0.3)
    run("kill -CONT", view.pid)
    view.expect(r"lost [1-9]")
    view.expect(r"^ +[^%\n]*![^%\n]*$")


def test_a_steady_run_has_no_peak(terminal):
    view = terminal(QUICK, "-e page-faults -c 1000000 --", WORKLOAD, "burn 60")
    view.expect("recent")
    view.press("^")
    view.expect("no peak of page-faults stands out")


def test_the_stall_as_the_baseline_shows_what_has_gone(stalled):
    view = stalled()
    view.press("^", "b", "w")
    view.expect(r"-(100|[6-9]\d)\.\d .*rehash_table")


def test_an_event_that_is_added_later_has_its_rate_for_its_own_time(terminal, processes):
    target = processes.workload("burn 60")
    view = terminal(QUICK, "-e page-faults -p", target.pid)
    view.expect("recent")
    let_run(target.pid, 2)
    view.press("w", "e")
    view.type("task-clock\n")
    view.expect_top("burn_cpu")
    let_run(target.pid, 0.5)
    view.press("f")
    view.expect("frozen")
    whole_s = float(view.expect(r"since start ([\d.]+) s")[1])
    cpus = float(view.expect(r"% \S+ +([\d.]+) .*burn_cpu")[1])
    assert cpus > 2 * 0.5 / whole_s
