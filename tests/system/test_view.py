"""The real binary, in tmux."""

import json
import os
import re
import shutil
import signal

import pytest

from harness import (
    PMUTOP,
    STANDIN,
    WORKLOAD,
    children_of,
    cpu_seconds,
    let_run,
    process_state,
    samples,
    share,
    wait_until,
)
from stacks import FRAMES

QUICK = [PMUTOP, "-d", "0.2"]


@pytest.mark.threaded
def test_a_key_switches_the_event_and_keeps_the_history(terminal):
    events = "-e cpu-clock,page-faults/period=10,name=page-faults/"
    view = terminal(PMUTOP, events, "--", WORKLOAD, "faults 60")
    view.expect_top("burn_cpu")
    view.expect(r"(9\d|100)\.\d%.* touch_pages")
    view.press("f")
    view.expect("frozen")
    view.press("2")
    view.expect(r"\[2 page-faults")
    view.expect_top("touch_pages")
    view.press("Tab")
    view.expect_top("burn_cpu")


def test_every_default_hardware_event_and_ipc_fit_in_80_columns(root, terminal, processes):
    """The stand-in has faults for cache misses, and context switches for branch misses. Those
    have a column only once the timer has hit the scheduler too, which takes many switches."""
    pids = ",".join(str(processes.workload(mode, 60).pid) for mode in ["faults"] + 20 * ["naps"])
    view = terminal(STANDIN, "-p", pids, size=(80, 24))
    view.expect(r"\[1 cycles\] 2 cache-misses  3 branch-misses  4 instructions")
    view.expect(r"cycles ▼ +(/sec +)?cache-m +br-miss +instr +IPC +(trend )?function")
    view.expect(r"% +[01]\.\d\d .*burn_cpu")


@pytest.mark.threaded
def test_an_event_is_added_and_dropped_while_running(method, terminal, processes):
    target = processes.workload("faults 60")
    view = terminal(QUICK, method[1], "-e cpu-clock -p", target.pid)
    view.expect(rf"workload \(pid {target.pid}\)")
    view.expect_top("burn_cpu")
    view.press("e")
    view.type("served from memory")
    view.expect_cursor("minor-faults")
    view.press("Enter")
    view.expect(r"\[2 minor-faults")
    view.expect_top("touch_pages")
    view.press("e", "Down", "DC", "Escape")
    view.expect_top("burn_cpu")
    view.expect_gone("2 minor-faults")


@pytest.mark.threaded
def test_an_added_event_covers_the_children_that_have_started(method, terminal, processes):
    target = processes.workload("late 60")
    view = terminal(QUICK, method[1], "-e cpu-clock -p", target.pid)
    view.expect("is idle")
    target.send_signal(signal.SIGUSR1)
    view.expect("late_child")
    view.press("e")
    view.type("task-clock/freq=500/")
    view.press("Enter")
    view.expect(r"\[2 task-clock")
    view.expect(r"^. *[1-9]\d\.\d%.*late_child")
    view.expect(r"^. *[1-9]\d\.\d%.*late_thread")


def test_an_event_that_fails_to_open_leaves_the_view_running(terminal):
    lacking = {"STANDIN_LACKS": "all"}
    view = terminal(STANDIN, "-d 0.2 --", WORKLOAD, "burn 60", env=lacking)
    view.expect("exposes no hardware counters: sampling software events")
    view.press("e")
    view.type("cycles")
    view.expect("cycles +unavailable")
    view.press("Enter")
    view.expect("cannot open 'cycles")
    view.press("C-u")
    view.type("zzzzzz")
    view.press("Enter")
    view.expect("unknown event 'zzzzzz'")
    view.press("Escape", "z")
    view.expect_top("burn_cpu")


@pytest.mark.threaded
def test_when_the_target_exits_the_table_stays_and_pmutop_goes_idle(terminal, processes):
    target = processes.workload("burn 60")
    view = terminal(QUICK, "-p", target.pid)
    view.expect_top("burn_cpu")
    target.kill()
    view.expect("exited")
    view.expect_gone("loading")
    witness = processes.workload("burn 60")

    def rests():
        """Symbols may still be loading at first."""
        before = cpu_seconds(view.pid)
        let_run(witness.pid, 0.3)  # as much as a spinning pmutop would get
        return cpu_seconds(view.pid) - before < 0.01

    wait_until(rests)
    view.expect_top("burn_cpu")


def test_a_function_that_stops_gives_way_and_the_cursor_stays_on_its_row(terminal, processes):
    target = processes.workload("phases 60")
    view = terminal(QUICK, "-p", target.pid)
    view.expect_top("first_phase")
    view.press("Down", "Up")
    target.send_signal(signal.SIGUSR1)
    view.expect_top("second_phase")
    assert re.search("^▸.*first_phase", view.screen(), re.M)
    view.expect(r"^. *(99\.\d|100\.0|9\d\.\d)%.*second_phase")
    view.press("w")
    view.expect("since start")
    view.expect(r"\d%.*first_phase")
    view.press("z")
    view.expect_gone("first_phase")


def test_grouping_zoom_filter_and_going_back(terminal):
    view = terminal(QUICK, "--", WORKLOAD, "two-threads 60")
    view.expect("2 threads")
    view.press("/")
    view.type("LATE_th")
    view.expect_gone("burn_cpu")
    view.press("Enter")
    view.expect_cursor("late_thread")
    view.press("t")
    view.expect(r"all › \d+:helper")
    view.expect(r"^▸ *(9\d|100)\.\d%.*late_thread")
    view.press("Escape")
    view.expect("burn_cpu")
    view.press("Home", "d")
    view.expect("all › workload")
    view.press("d", "K")
    view.expect("all › the kernel")
    view.expect_gone("burn_cpu")
    view.press("K", "s")
    view.expect_top("workload")
    view.press("s", "s")
    view.expect(r"\d+:helper")
    view.press("Enter")
    view.expect(r"^▸ *(9\d|100)\.\d%.*(late_thread|burn_cpu)")


@pytest.mark.threaded
def test_stacks_turn_on_and_off(method, terminal):
    view = terminal(QUICK, method[1], "--", WORKLOAD, "split 60")
    view.expect_top("three_quarters")
    view.press("g")
    view.expect(r"\d%.*left_caller")
    view.press("g")
    view.expect_gone("left_caller")
    view.press("z")
    view.expect_top("three_quarters")


def test_a_frozen_screen_stays_and_nothing_is_lost_meanwhile(terminal, processes):
    target = processes.workload("split 60")
    view = terminal(QUICK, "-e cpu-clock -p", target.pid)
    view.expect_top("three_quarters")
    began_s = cpu_seconds(target.pid)
    view.press("f")
    view.expect("frozen")
    view.expect_gone("loading")
    before = view.screen()
    let_run(target.pid, 1.5)
    assert view.screen() == before
    spent_s = cpu_seconds(target.pid) - began_s
    target.kill()
    view.press("f")
    taken = view.expect(r"exited.* ([\d,]+) samples · lost 0")[1]
    assert int(taken.replace(",", "")) > 0.9 * 999 * spent_s


def test_the_view_is_saved_as_it_is_seen(terminal):
    view = terminal(QUICK, "--", WORKLOAD, "split 60")
    view.expect("one_quarter")
    view.type("/one_q\rP\x15out.txt\t\r")
    view.expect("saved out.json")
    rows = json.loads((view.folder / "out.json").read_text())["events"][0]["rows"]
    assert [row["symbol"] for row in rows] == ["one_quarter"]


def test_the_mouse_chooses_rows_events_and_help(terminal):
    view = terminal(QUICK, "-e cpu-clock,faults --", WORKLOAD, "split 60")
    view.expect("one_quarter")

    def click_on(text):
        y, line = next((y, s) for y, s in enumerate(view.screen().splitlines()) if text in s)
        view.click(line.index(text), y)

    view.press("f")
    view.expect("frozen")
    click_on("one_quarter")
    view.expect_cursor("one_quarter")
    click_on("2 faults")
    view.expect(r"\[2 faults")
    view.resize(80, 24)
    view.expect(r"\A(.*\n){23}.*q quit")
    click_on("? help")
    view.expect("the busiest functions")


def test_the_function_is_the_last_column_to_go_and_any_size_is_survived(terminal):
    view = terminal(QUICK, "--", WORKLOAD, "split 60", size=(200, 50))
    view.expect_top("three_quarters")
    for size in [(1, 1), (3, 2), (10, 5), (300, 3), (20, 10)]:
        view.resize(*size)
        view.press("e", "Escape", "?", "Escape", "Down", "Home")
    view.expect("^▸three_quarters$")
    view.resize(80, 24)
    view.expect(r"%.*three_quarters +workload")


def test_plain_terminals_get_ascii_and_no_colour(terminal):
    plain = {"LC_ALL": "C", "NO_COLOR": "1"}
    view = terminal(QUICK, "-s comm,sym --", WORKLOAD, "named 60 größe", env=plain)
    view.expect(r"#.*gr\\xc3.*burn_cpu")
    screen = view.screen(colours=True)
    codes = {int(n) for group in re.findall(r"\033\[([\d;]+)m", screen) for n in group.split(";")}
    assert screen.isascii() and codes <= {0, 1, 2, 4, 7, 39, 49}


def test_a_threads_name_stays_text(terminal):
    view = terminal(QUICK, "-s comm --", WORKLOAD, "named 60", ["\033]2;owned\a"])
    view.expect(r"\\x1b\]2;owned\\x07")
    assert "owned" not in view.tmux("display -p #{pane_title}")


def test_a_commands_output_stays_off_the_screen_and_is_printed_at_the_end(terminal):
    script = f"seq 500; echo oops >&2; {WORKLOAD} burn 0.5 > /dev/null; exit 3"
    view = terminal(QUICK, "-- sh -c", [script])
    view.expect("exited with status 3")
    view.expect_top("burn_cpu")
    view.expect("output: oops")
    view.press("q")
    assert view.exit_status() == 0
    view.expect("499\n500\noops")


def test_a_freeze_never_ends_without_a_word(terminal):
    view = terminal(QUICK, "--", WORKLOAD, "burn 60")
    view.expect_top("burn_cpu")
    view.press("f")
    view.expect("frozen")
    view.press("z")
    view.expect("no longer frozen")


def test_a_users_new_process_is_sampled_while_the_screen_is_frozen(user, terminal, processes):
    processes.workload("naps 60", program=user.workload)
    view = terminal(user.pmutop, "-d 0.2")
    view.expect("^▸")
    view.press("f")
    view.expect("frozen")
    newcomer = processes.workload("split 60", program=user.workload)
    let_run(newcomer.pid, 2.5)
    newcomer.kill()
    view.press("w", "f")
    view.expect_top("three_quarters")


def test_stacks_that_come_while_the_screen_is_frozen_stay_whole(terminal, processes):
    """More distinct stacks than the histogram can hold without being emptied."""
    target = processes.workload("stacks 60 10000000")
    view = terminal(QUICK, "-e cpu-clock:u -F 15000 --call-graph fp -p", target.pid)
    view.expect("burn_cpu")
    view.press("f")
    view.expect("frozen")
    let_run(target.pid, 3)
    target.kill()
    view.press("f")
    view.expect("exited")
    (event,) = json.loads(view.save("a.json").read_text())["events"]
    assert event["samples"] > 20000 and share(event, "main", "total_pct") > 97


@pytest.mark.parametrize("who", ["the user", "root"])
def test_a_zoom_to_a_process_without_bpf_goes_on_sampling_it(user, terminal, processes, who):
    program = user.become + [shutil.copy(FRAMES, user.folder)]
    processes.workload("recurse 60 3", program=program)
    line = user.pmutop if who == "the user" else [PMUTOP, "--no-bpf", "-u", user.id]
    view = terminal(line, "-d 0.2 -e cpu-clock:u -s pid")
    view.expect("^▸.*frames")
    view.press("Enter", "g", "z")
    view.expect(r"(99|100)\.\d% .*\bmain ")


def test_idle_cpus_are_hidden_until_asked_for(root, terminal, processes):
    target = processes.workload("burn 60")
    view = terminal(QUICK, "--native -e cpu-clock -s pid,sym", size=(100, 60))
    view.expect("whole machine")
    view.expect("burn_cpu")
    target.kill()
    view.press("w")
    view.expect(r"idle hidden \(i\)")
    view.press("f")
    view.expect("frozen")
    hidden = json.loads(view.save("hidden.json").read_text())["events"][0]
    view.press("i")
    view.expect_gone("idle hidden")
    shown = json.loads(view.save("shown.json").read_text())["events"][0]
    assert samples(shown, 0, key="pid") > samples(hidden, 0, key="pid")
    assert samples(shown, "burn_cpu") == samples(hidden, "burn_cpu") > 0
    assert share(shown, "burn_cpu") < share(hidden, "burn_cpu")


def test_an_ordinary_user_is_told_how_to_see_more(user, terminal, processes):
    processes.workload("burn 60", program=user.workload)
    view = terminal(user.pmutop, size=(80, 24))
    view.expect("only your processes, in user space: run with sudo to see the whole machine")
    view.expect_top("burn_cpu")


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM, signal.SIGHUP])
def test_the_terminal_is_restored_and_the_command_ended(terminal, ending):
    view = terminal(QUICK, "--", WORKLOAD, "burn 60")
    command = int(view.expect(r"pid (\d+)")[1])
    assert not view.is_restored()
    if isinstance(ending, str):
        view.press(ending)
    else:
        os.kill(view.pid, ending)
    assert view.exit_status() == 0 and process_state(command) is None
    wait_until(view.is_restored)


@pytest.mark.parametrize("crash", [signal.SIGSEGV, signal.SIGABRT])
def test_the_terminal_is_restored_after_a_crash(terminal, processes, crash):
    meant = {"ASAN_OPTIONS": "", "UBSAN_OPTIONS": ""}  # so that no report of it is kept
    view = terminal(QUICK, "-p", processes.workload("burn 60").pid, env=meant)
    view.expect_top("burn_cpu")
    os.kill(view.pid, crash)
    assert view.exit_status() != 0
    wait_until(view.is_restored)


@pytest.mark.parametrize("while_drawing", [False, True])
def test_ctrl_z_gives_the_terminal_back_and_fg_resumes(terminal, processes, while_drawing):
    target = processes.workload("burn 60")
    view = terminal("sh -i")
    view.type(f"{PMUTOP} -p {target.pid}\r")
    view.expect_top("burn_cpu")
    if while_drawing:  # the first signal is read first, and only brings a new frame
        (pid,) = children_of(view.pid)
        os.kill(pid, signal.SIGPIPE)
        os.kill(pid, signal.SIGTSTP)
    else:
        view.press("C-z")
    view.expect("Stopped")
    wait_until(view.is_restored)
    view.type("fg\r")
    view.expect_top("burn_cpu")
    view.press("q")
    wait_until(view.is_restored)
    view.type("exit\r")
    assert view.exit_status() == 0
