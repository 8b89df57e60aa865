"""The Processes and CPUs views, in tmux."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from pytest import approx

from harness import PMUTOP, STANDIN, WORKLOAD, WORKLOADS, run, wait_until

FAMILY = WORKLOADS / "family"
QUICK = [PMUTOP, "-d", "0.3"]
ZOO = ["--", FAMILY, "zoo"]


def cell(screen, name, title):
    """The text under a column's title, in the row of a process."""
    titles = re.search(r"^.*CPU%.*$", screen, re.M)[0]
    end = re.search(re.escape(title) + "[▼v]?", titles).end()
    row = re.search(rf"^. +\d+ .*[ ─]{name}\b.*$", screen, re.M)[0]
    return row[:end].split()[-1]


def click_on(view, text):
    view.expect(re.escape(text))
    for y, line in enumerate(view.screen().splitlines()):
        if text in line:
            return view.click(line.index(text) + 1, y)


def descriptors(pid, kind):
    try:
        return sum(kind in os.readlink(each) for each in Path(f"/proc/{pid}/fd").iterdir())
    except FileNotFoundError:
        return -1


def open_process(view, name):
    view.press("p", "/")
    view.type(name)
    view.press("Enter")
    view.expect_cursor(name)
    view.press("Enter")
    view.expect(rf"{name}  pid \d+")


@pytest.mark.threaded
def test_processes_sort_by_any_column(root, method, terminal):
    view = terminal(QUICK, method[1], ZOO)
    view.press("p")
    view.expect("5 processes · 6 threads")
    view.expect_top("spinner")
    assert ("without BPF" in view.screen()) == (method[0] != "bpf")
    view.press(">")
    if "cycles" not in view.screen().split("CPU%")[1]:
        view.expect("faults▼")
        view.expect_top("faulter")
    click_on(view, " switch ")
    view.expect("switch▼")
    view.expect_top("napper")
    view.press("r")
    view.expect("lowest first")
    view.expect_top("family")


def test_the_tree_sums_each_subtree(root, method, terminal):
    view = terminal(QUICK, method[1], ZOO, size=(120, 30))
    view.press("p", "v")
    view.expect(r"family.*\n.*├─spinner.*\n(.*\n)?.*─sleeper.*\n.*[│ ] └─napper")
    view.expect(r"^. +\d+ .* [1-9]\d\d .*└─napper")
    view.press("f")
    view.expect("frozen")
    screen = view.screen()
    shares = [float(cell(screen, name, "CPU%")) for name in ("spinner", "faulter", "sleeper")]
    assert float(cell(screen, "family", "CPU%")) == approx(sum(shares), abs=0.2)
    assert cell(screen, "sleeper", "switch") == cell(screen, "napper", "switch") != "·"
    view.press("v", "v", "v")
    view.expect(r"\[list\]")
    assert cell(view.screen(), "sleeper", "switch") == "·"


def test_children_that_have_exited_stay_in_their_parents_subtree(root, terminal):
    script = f"while :; do {FAMILY} children 500; sleep 0.02; done"
    view = terminal(QUICK, "--", ["sh", "-c", script], size=(120, 30))
    view.press("p")
    view.expect(r"500 \(exited\)")
    view.press("v", "w")
    view.expect("means over the 3 s")
    view.press("f")
    view.expect("frozen")
    screen = view.screen()

    def rate(text):
        return float(text.rstrip("k")) * (1000 if text.endswith("k") else 1)

    listed = sum(
        rate(cell(line + "\n" + screen, "500", "faults"))
        for line in screen.splitlines()
        if "500 (exited)" in line
    )
    assert rate(cell(screen, "sh", "faults")) > 3 * listed


def test_a_process_that_was_on_its_way_out_leaves_no_row_behind(root, terminal):
    """The kernel takes a while to free its memory, and the dashboard opens meanwhile."""
    program = 'import os; held = b"a" * (2 << 30); os.write(1, b"going\\n"); os._exit(0)'
    script = f"{sys.executable} -c '{program}'; echo over; exec sleep 100"
    view = terminal(PMUTOP, "-d 0.05 --", ["sh", "-c", script])
    view.expect("output: (going|over)")
    view.press("p")
    view.expect("output: over")
    view.expect("1 process · 1 thread")


def test_a_storm_of_short_children_leaves_no_row_behind(root, terminal):
    script = f"{FAMILY} children $(yes 3000 | head -n 300); echo over; exec sleep 100"
    view = terminal(PMUTOP, "-d 0.05 --", ["sh", "-c", script])
    view.press("p")
    view.expect("output: over")
    view.expect("1 process · 1 thread")
    view.expect_gone(" 3000")


def test_threads_and_cgroups_are_layouts_too(root, method, terminal):
    view = terminal(QUICK, method[1], ZOO)
    view.press("p")
    click_on(view, "threads  cgroups")
    view.expect("helper of spinner")
    view.press("v")
    view.expect(r"procs cgroup or container.*\n.* 5 \S+")
    view.press("Enter")
    view.expect(r"\[list\].* › ")
    view.expect_top("spinner")
    view.press("Escape")
    view.expect(r"\[cgroups\]")


@pytest.mark.threaded
def test_a_process_shows_its_charts_threads_and_functions(method, terminal):
    view = terminal(QUICK, method[1], ZOO, size=(80, 24))
    open_process(view, "spinner")
    view.expect(r"2 threads · child of family")
    view.expect(r"[1-9][\d.]+% CPU +peak")
    view.expect(r"tid .*\n.* spinner *\n.* helper")
    view.expect(r"function +object *\n.* spin_forever +family")
    view.press("Escape")
    view.expect_cursor("spinner")


@pytest.mark.threaded
def test_one_more_key_narrows_the_hotspots_to_a_process_of_the_machine(root, terminal, processes):
    processes.workload("zoo", program=FAMILY)
    view = terminal(QUICK, "-a --native -e cpu-clock")
    view.expect("spin_forever")
    open_process(view, "faulter")
    view.expect(r"function +object *\n.*\d%")
    view.press("Enter")
    view.expect(r"\[Hotspots\]")
    view.expect(r"all › faulter \(pid \d+\)")
    view.expect("fault")
    assert "spin_forever" not in view.screen()
    view.press("Escape")
    view.expect("spin_forever")


def test_a_process_that_exits_keeps_its_screen(root, terminal, processes):
    target = processes.workload("named 60 leaver")
    view = terminal(QUICK, "-a --native")
    view.press("p", "/")
    view.type("leaver")
    view.press("Enter")
    view.expect_cursor("leaver")
    view.press("Enter")
    view.expect(rf"pid {target.pid} · 1 thread")
    target.kill()
    target.wait()
    view.expect(rf"pid {target.pid} ·  exited")
    view.expect(r"0\.0% CPU")
    view.press("Escape")
    view.expect("No row matches")


def test_hardware_columns_fit_in_80_columns_and_give_way_where_there_are_none(root, terminal):
    view = terminal(STANDIN, "-d 0.3", ZOO, size=(80, 24))
    view.expect(r"\[Hotspots\] p:Proc\w+ c:CPUs")
    click_on(view, "p:Proc")
    view.expect(r"CPU%▼ .*IPC +cache-m +br-miss +faults +RSS process")
    view.expect(r"(1\.0|0\.9)\d .*spinner")
    bare = terminal(STANDIN, "-d 0.3", ZOO, size=(80, 24), env={"STANDIN_LACKS": "all"})
    bare.press("p")
    bare.expect(r"CPU%▼ +faults .*switch +queue%")
    assert "IPC" not in bare.screen()


def test_nothing_counts_once_the_dashboard_is_closed(root, terminal):
    view = terminal(QUICK, ZOO)
    view.expect_top("spin_forever")
    before = descriptors(view.pid, "anon_inode")
    for key, title in ("p", "Processes"), ("c", "CPUs"):
        view.press(key)
        view.expect(rf"\[{title}\]")
        assert descriptors(view.pid, "anon_inode") > before
    view.press("o")
    wait_until(lambda: descriptors(view.pid, "anon_inode") == before)


def test_an_ordinary_user_gets_both_dashboards(user, terminal):
    view = terminal(user.pmutop, "-d 0.3 --", shutil.copy(FAMILY, user.folder), "zoo")
    view.press("p")
    view.expect("without BPF")
    view.expect(r"\dk .*faulter")
    assert "switch" not in view.screen()
    view.press("c")
    view.expect("not allowed to measure whole CPUs")
    view.expect(r"[1-9]\d*% busy")


def test_in_a_pid_namespace_only_its_processes_show_with_its_ids(root, terminal):
    script = f"{FAMILY} zoo > /dev/null & exec {PMUTOP} -a --native -d 0.3"
    view = terminal("unshare --pid --fork --kill-child --mount-proc", ["sh", "-c", script])
    view.press("p")
    view.expect("6 processes")
    view.expect(r"^. +[3-9] .*[1-9]\d\.\d .*spinner")
    view.expect(r"^. +1 .*pmutop")
    view.press("q")
    assert view.exit_status() == 0


def test_a_busy_cpu_shows_by_cpu_core_and_socket(root, terminal):
    cpu = max(os.sched_getaffinity(0))
    view = terminal(QUICK, f"-a --native -C {cpu} -- taskset -c {cpu}", WORKLOAD, "burn 60")
    view.press("c")
    view.expect(rf"^▸ +{cpu} +(9\d|100)\.\d █")
    view.press("v")
    view.expect(r"^▸ +S\d+-C\d+ +(9\d|100)\.\d █")
    view.press("v")
    view.expect(r"^▸ +S\d+ +(9\d|100)\.\d █")


def test_256_cpus_are_all_on_a_small_screen(root, terminal, tmp_path):
    """sysfs is replaced once sampling has started, in a mount namespace of the view's own."""
    for cpu in range(256):
        folder = tmp_path / f"cpu{cpu}/topology"
        folder.mkdir(parents=True)
        (folder / "physical_package_id").write_text(f"{cpu // 128}\n")
        (folder / "core_id").write_text(f"{cpu % 64}\n")
    (tmp_path / "online").write_text("0-255\n")
    view = terminal("unshare --mount", QUICK, "--no-bpf", ZOO, size=(80, 24))
    view.expect_top("spin_forever")
    assert os.readlink(f"/proc/{view.pid}/ns/mnt") != os.readlink("/proc/self/ns/mnt")
    run(f"nsenter --mount -t {view.pid} mount --bind", tmp_path, "/sys/devices/system/cpu")
    view.press("c")
    view.expect("256 CPUs")
    for first in 0, 64, 128, 192:
        view.expect(rf"^ +{first} ( \S{{8}}){{8}}$")
    view.press("v", "v")
    view.expect(r" S1 .* 128$")


@pytest.mark.parametrize("env", [{"LC_ALL": "C"}, {"NO_COLOR": "1"}])
def test_every_dashboard_survives_any_size_and_a_plain_terminal(root, terminal, env):
    view = terminal(STANDIN, "-d 0.1", ZOO, env=env)
    for keys, sign in (["p", "v"], "napper"), (["Enter"], "pid"), (["c"], "busy"):
        view.press(*keys)
        view.expect(sign)
        for size in (1, 1), (12, 5), (30, 9), (45, 17), (400, 100), (100, 30):
            view.resize(*size)
            view.press("C-l")
        view.expect(sign)
        assert view.screen().isascii() or "NO_COLOR" in env
        assert not re.search(r"\033\[(\d+;)*38;", view.screen(colours=True)) or "LC_ALL" in env


def test_the_rows_on_the_screen_are_saved_as_counts(root, terminal):
    view = terminal(QUICK, ZOO)
    view.press("p")
    view.expect(r"\dk .*faulter")
    view.press("P", "C-u")
    view.type("rows.json")
    view.press("Enter")
    view.expect("saved rows.json")
    saved = json.loads((view.folder / "rows.json").read_text())
    names = [process["comm"] for process in saved["processes"]]
    assert names[0] == "spinner" and len(names) == 5
    assert "faulter" in run(PMUTOP, "report -i", view.folder / "rows.json").stdout


@pytest.mark.parametrize("before, keys", [("", "p"), ("", "c"), ("p", "z"), ("p\n", "z")])
def test_counts_that_are_saved_before_the_first_tick_are_not_empty(root, terminal, before, keys):
    view = terminal(QUICK, ZOO)
    view.expect("spin_forever")
    for key in before:
        view.type(key)
        view.expect(r"\dk .*faulter" if key == "p" else "its hotspots")
    view.type(keys + "P\x15early.json\n")
    view.expect("saved early.json")
    saved = json.loads((view.folder / "early.json").read_text())
    assert saved["elapsed_s"] > 0
    assert saved["counters"][0]["event"] == "task-clock"
    assert saved["counters"][0]["value"] is not None


def test_in_a_recording_the_keys_group_the_hotspots(root, terminal, tmp_path):
    run(PMUTOP, "record -e cpu-clock --duration 1 -o", tmp_path / "zoo.data", ZOO, status=None)
    view = terminal(PMUTOP, "report -i", tmp_path / "zoo.data")
    view.expect_top("spin_forever")
    view.press("p")
    view.expect(r"▼.*process.*\n.*spinner")
    view.press("c")
    view.expect(r"\[CPUs\]")
    view.expect(r"▼.* cpu *$")
    view.press("o")
    view.expect_top("spin_forever")


HOG = """
import os, time
kept, sink = [], os.open("/dev/null", os.O_WRONLY)
print("ready", flush=True)
while True:
    kept.append(b"x" * 400000)
    os.write(sink, kept[-1])
    time.sleep(0.02)
"""


def test_a_process_has_its_state_memory_and_bytes(root, method, terminal, processes):
    hog = processes.workload("-c", [HOG], program=sys.executable)
    view = terminal(QUICK, method[1], "-p", hog.pid, size=(170, 20))
    view.press("p")
    view.expect(r"[RS] .* \d[\d.]*M +\+[\d.]+M +· +[\d.]+M .* python3 -c +import os")
    hog.send_signal(signal.SIGSTOP)
    view.expect(r" T .* \d[\d.]*M +· +· +· .* python3")


def test_two_spinners_on_one_cpu_wait_for_it(root, terminal, processes):
    pids = [processes.workload("burn 60").pid for _ in range(2)]
    for pid in pids:
        os.sched_setaffinity(pid, {min(os.sched_getaffinity(0))})
    view = terminal(QUICK, "-p", "%d,%d" % tuple(pids), size=(170, 20))
    view.press("p")
    view.expect("queue%")
    wait_until(
        lambda: re.match(r"[4-9]\d\.", cell(view.screen(), "workload", "queue%")), view.screen
    )


def test_a_process_that_has_exited_keeps_its_last_name_and_its_arguments(root, terminal):
    script = "while :; do sh -c 'exec expr 20 + 22' >/dev/null; sleep 0.1; done"
    view = terminal(QUICK, "-- sh -c", [script], size=(170, 40))
    view.press("p")
    view.expect(r" X .* expr 20 \+ 22 \(exited\)")


@pytest.mark.parametrize("title", ["sleep: worker process", "web: master /usr/sbin/sleep"])
def test_a_rewritten_title_is_shown(root, method, terminal, processes, title):
    target = processes.start([title, "60"], executable=shutil.which("sleep"))
    view = terminal(QUICK, method[1], "-p", target.pid, size=(200, 20))
    view.press("p")
    view.expect(re.escape(title + " 60"))


@pytest.mark.threaded
def test_columns_are_chosen_and_the_choice_is_kept(terminal, tmp_path):
    (tmp_path / "config").write_text("[Columns]\r\nprocesses = CPU% , RSS, no-such, state\r\n")
    line = [QUICK, "--config", tmp_path / "config", "--", WORKLOAD, "burn 60"]
    view = terminal(*line)
    view.press("p")
    view.expect(r"there is no column 'no-such' here(.*\n)+ +pid S +CPU%▼ +RSS process")
    view.press("V", "Space", "Down", "Space")
    view.expect(r"\[x\] user.*\n.\[ \] state")
    view.press("Enter")
    view.expect("the columns are kept in")
    again = terminal(*line)
    again.press("p")
    again.expect(r"pid user +CPU%▼ +RSS process")
