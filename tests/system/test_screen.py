"""What the screen tells at a glance, and keys that mean one thing."""

import json
import re
import shutil
import signal
import sys

import pytest

from harness import PMUTOP, STANDIN, WORKLOAD, cpu_seconds, let_run, run

QUICK = [PMUTOP, "-d", "0.1"]

NAMESAKES = """
#include <stdio.h>
#include <sys/prctl.h>
static volatile long sink;
#define LOOP { for (int i = 0; i < 1000000; i++) sink = sink + 1; }
#ifdef SECOND
static void step() LOOP
void other_step() { step(); }
#else
static void step() LOOP
void solve(int) LOOP
void solve(double) LOOP
void 行列計算() LOOP
void other_step();
int main() {
    puts("ready"), fflush(stdout);
    for (;;) {
        prctl(PR_SET_NAME, "plain"), step(), other_step(), solve(1), solve(1.0);
        prctl(PR_SET_NAME, "行列"), 行列計算();
    }
}
#endif
"""


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("namesakes")
    (folder / "a.cc").write_text(NAMESAKES)
    run("c++ -c -DSECOND -o second.o a.cc", cwd=folder)
    run("c++ -o program a.cc second.o", cwd=folder)
    return folder / "program"


def test_the_meter_and_the_rows_tell_how_busy_the_target_was(terminal, processes):
    target = processes.workload("burn 60")
    view = terminal(QUICK, "-e cpu-clock -p", target.pid, size=(110, 24))
    view.expect_top("burn_cpu")
    view.press("z")
    view.expect("from zero")
    before_s = cpu_seconds(target.pid)
    let_run(target.pid, 2)
    spent_s = cpu_seconds(target.pid) - before_s
    target.kill()
    seconds = float(view.expect(r"exited.*since start ([\d.]+) s")[1])
    busy = float(view.expect(r"busy \|+·* ([\d.]+) of \d+ CPU")[1])
    assert busy * seconds == pytest.approx(spent_s, rel=0.2)
    assert float(view.expect(r"% \S+ +([\d.]+) .*burn_cpu")[1]) == pytest.approx(busy, abs=0.05)
    lines = view.screen().splitlines()
    assert re.match(r" \[Hotspots\] +p:Processes +c:CPUs +F:Flame +L:Lanes ", lines[1])
    assert lines[2].startswith(" [1 cpu-clock]")


def test_a_whole_machine_tells_whose_each_row_is(root, terminal, processes, tmp_path):
    processes.workload("phases 60", program=shutil.copy(WORKLOAD, tmp_path / "mine"))
    view = terminal(QUICK, "-a --native -e cpu-clock --dsos mine", size=(80, 24))
    view.expect(r"process +function")
    view.expect(r"mine +first_phase")


def test_functions_of_one_name_are_told_apart(terminal, processes, namesakes):
    view = terminal(QUICK, "-p", processes.workload(program=namesakes).pid, size=(80, 24))
    view.expect(r" solve \(int\)")
    view.expect(r" solve \(double\)")
    view.expect(r" step @([0-9a-f]+)\s(?s:.*) step @(?!\1)[0-9a-f]+\s")


def test_wide_characters_keep_the_columns_of_a_text(processes, namesakes):
    target = processes.workload(program=namesakes)
    line = "-e cpu-clock --stdio -s comm,symbol,dso --dsos program --duration 1 -p"
    text = run(PMUTOP, line, target.pid, env={"LC_ALL": "C"}).stdout
    starts = [
        row.rindex("program") + len(re.findall("[行列計算]", row))
        for row in text.splitlines()
        if row.endswith(" program")
    ]
    assert "行列計算" in text and len(starts) > 3 and len(set(starts)) == 1


def test_the_note_on_the_machine_leaves_the_screen_for_the_help(terminal, processes, has_counters):
    if has_counters:
        pytest.skip("this machine has hardware counters, and so no such note")
    view = terminal(QUICK, "-p", processes.workload("idle 60").pid)
    view.expect("sampling software events")
    view.expect(r"1 note \(\?\)")
    assert "sampling software events" not in view.screen()
    view.press("?")
    view.expect("sampling software events")


def test_the_trunk_of_a_flame_graph_takes_one_row(terminal, processes):
    view = terminal(QUICK, "-e cpu-clock -g -p", processes.workload("split 60").pid)
    view.expect_top("three_quarters")
    view.press("F")
    view.expect(r"^.all › workload › _start ›.* › main *\n.split .*\n.left_caller")
    view.press("Right", "Right")
    view.expect("›▸_start")
    view.press("Down")
    view.expect("^▸split")


def test_the_threads_of_a_pool_share_a_tower_but_keep_their_folded_stacks(terminal, processes):
    pids = ",".join(str(processes.workload(f"named 60 worker-{n}").pid) for n in (1, 2))
    view = terminal(QUICK, "-e cpu-clock -g -p", pids)
    view.expect("burn_cpu")
    view.press("s", "s", "s", "s")
    view.expect(r"(?s)(?=.*% .* worker-1\s)(?=.*% .* worker-2\s)")
    view.press("w", "F")
    view.expect("all › worker › ")
    assert ">worker<" in view.save("a.svg").read_text()
    roots = {line.partition(";")[0] for line in view.save("a.folded").read_text().splitlines()}
    assert roots == {"worker-1", "worker-2"}


def test_the_flame_graph_is_coloured_by_the_change_since_a_baseline(terminal, processes):
    target = processes.workload("phases 60")
    view = terminal(QUICK, "-e cpu-clock -g -p", target.pid)
    view.expect_top("first_phase")
    view.press("F")
    view.expect("first_phase")
    view.press("b")
    view.expect("change is now counted")
    target.send_signal(signal.SIGUSR1)
    view.expect(r"second_phase [\d.]+% \+([5-9]\d|100)\.\d")
    assert re.search(r"48;5;203m[^\033]*second_phase", view.screen(colours=True))
    view.press("B")
    view.expect_gone(r"% \+\d|since the baseline")


def test_a_function_without_a_name_has_the_one_that_it_runs_under(terminal, tmp_path):
    program = tmp_path / "nameless"
    run("objcopy --strip-all -K left_caller -K main", WORKLOAD, program)
    run(PMUTOP, "record -N -g -e cpu-clock -o", tmp_path / "a", "--", program, "split 0.3")
    view = terminal(PMUTOP, "report -i", tmp_path / "a", size=(80, 24))
    view.expect(r"% +fn@0x\w+ under left_caller ")


def test_a_filter_is_a_text_or_an_expression(terminal, processes):
    view = terminal(QUICK, "-e cpu-clock -p", processes.workload("split 60").pid)
    view.expect("one_quarter")
    view.press("/")
    view.type("^(ONE|two)_.*r$\n")
    view.expect_top("one_quarter")
    assert "three_quarters" not in view.screen()
    view.press("Escape", "/")
    view.type("quarter(\n")
    view.expect("No row matches")


def test_vi_keys_always_move(terminal, processes):
    view = terminal(QUICK, "-e cpu-clock -p", processes.workload("split 60").pid)
    view.expect("one_quarter")
    view.press("Down")
    view.expect_cursor("one_quarter")
    view.press("h", "k")
    view.expect_cursor("three_quarters")
    view.press("j")
    view.expect_cursor("one_quarter")
    view.press("k")
    view.expect_cursor("three_quarters")
    view.press("K")
    view.expect("the kernel")
    view.press("/")
    view.type("jkl")
    view.expect("filter: jkl")


def test_all_tabs_show_their_keys_in_80_columns(root, terminal, processes):
    view = terminal(STANDIN, "-d 0.1 -p", processes.workload("burn 60").pid, size=(80, 24))
    view.expect(
        r"^ \[Hotspots\] p:Proc\w+ c:CPUs F:Flame L:Lanes W:Waits H:Heap S:Calls D:Data J:\w+s\b"
    )
    view.press("p")
    assert "…" not in view.expect(r"^ o:Hot\w* \[Processes\] c:CPUs .* J:.*")[0]
    view.resize(40, 24)
    view.expect(r"^ o \[Processes\] c F L W H S D J")


def test_the_help_has_the_views_first_and_turns_pages(terminal, processes):
    target = processes.workload("burn 60")
    view = terminal(QUICK, "-p", target.pid, size=(80, 24), env={"TERM": "xterm-256color"})
    view.expect_top("burn_cpu")
    view.press("?")
    view.expect(r"Views *\n o Hotspots +the busiest functions(.*\n)+.* F Flame ")
    page, length = map(int, view.expect(r"lines 1-(\d+) of (\d+)").groups())
    assert view.screen().count("sampling software events") <= 1
    view.press("Space")
    view.expect(rf"lines {min(page, length - page) + 1}-")
    view.press("Home")
    view.expect("lines 1-")
    view.press("End")  # tmux sends another sequence for it than xterm does
    view.expect(rf"q +quit(.*\n)+.*-{length} of {length} \(end\)")
    view.press("L")
    view.expect(r"\[Lanes\]")


def test_a_message_without_room_keeps_its_advice(user, terminal):
    view = terminal(user.pmutop, "-e cpu-clock --", user.workload_path, "idle 60")
    view.expect("Hotspots")
    view.resize(30, 30)
    view.press("W")
    view.expect(r"off-cpu needs BPF.*(\n.*)?….*sudo,\s+or\s+with\s+CAP_BPF\s+and\s+CAP_PERFMON")


def test_an_event_without_samples_has_no_column(terminal, processes):
    target = processes.workload("burn 60")
    view = terminal(QUICK, "-e cpu-clock,alignment-faults,task-clock -p", target.pid)
    titles = view.expect(r"^ cpu-clock ▼.* task-clock .*")[0]
    assert "align" not in titles and "2 alignment-faults" in view.screen()


def test_a_column_goes_with_its_rows_where_time_stands_still(root, terminal, tmp_path):
    path = tmp_path / "a"
    run(PMUTOP, "record -e cpu-clock,task-clock:k -o", path, "--", WORKLOAD, "system-calls 0.2")
    view = terminal(PMUTOP, "report -i", path)
    view.expect(r"▼ +CPUs +task\S* +function")
    view.type("/libc\n")
    view.expect(r"▼ +CPUs +function")


def test_a_program_that_sleeps_is_pointed_to_its_waits(root, terminal, processes):
    view = terminal(QUICK, "-e cpu-clock -p", processes.workload("idle 60").pid, size=(80, 24))
    view.expect("cpu-clock ▼")
    line = view.expect(r"^  waits (9\d|100)% of the time: W")
    y = line.string[: line.start()].count("\n")
    assert y == 21, "it takes the table's last row, so that the others stay"
    view.click(len(line[0]) - 1, y)
    view.expect(r"\[Waits\]")


def test_reports_open_with_the_findings_of_the_screen(processes, tmp_path):
    line = ["-e cpu-clock --duration 1.5 -p", processes.workload("idle 60").pid]
    text, page, data = (
        processes.start(PMUTOP, "--format", each, *line) for each in ("text", "html", "json")
    )
    waits = r"waits (9\d|100)% of the time"
    assert re.match(rf"# pmutop.*\n# finding: {waits}: see --sort wait,site\n", text.stdout.read())
    assert re.search(rf"Finding: {waits}", page.stdout.read())
    (finding,) = json.load(data.stdout)["findings"]
    assert finding["kind"] == "waiting" and re.fullmatch(waits, finding["text"])


SOCKETS = {
    "TCP": "s = create_server(('127.0.0.1', 0))",
    "UDP": "s = socket(type=SOCK_DGRAM); s.bind(('127.83.41.7', 18125))",
    "Unix": "s = socket(AF_UNIX); s.bind(''); s.listen()",
    "Unix datagrams": "s, c = (socket(AF_UNIX, SOCK_DGRAM) for _ in 'sc'); s.bind(''); "
    "c.connect(s.getsockname())",
    "a pair": "s = socketpair()",
    "a sender": "s = socket(type=SOCK_DGRAM); s.bind(('127.83.41.7', 61125))",
}


def test_a_server_without_work_has_no_finding(processes, tmp_path):
    profilers = {}
    for kind, opening in SOCKETS.items():
        script = tmp_path / f"{len(profilers)}.py"
        script.write_text(
            f"from socket import *; import signal; {opening}\n"
            "print('ready', flush=True); signal.pause()"
        )
        pid = processes.workload(script, program=[sys.executable]).pid
        profilers[kind] = processes.start(
            PMUTOP, "--format json -e cpu-clock --duration 1.5 -p", pid
        )
    noticed = [kind for kind, each in profilers.items() if json.load(each.stdout).get("findings")]
    assert noticed == ["a pair", "a sender"]


def test_keys_are_offered_only_where_they_work(terminal, processes, has_counters, tmp_path):
    view = terminal(QUICK, "-p", processes.workload("burn 60").pid, size=(200, 50))
    view.expect_top("burn_cpu")
    view.press("p")
    view.expect("r reverse")
    assert has_counters or "top-down" not in view.screen()
    view.press("?")
    view.expect("this help")
    assert "rank by total" not in view.screen()
    run(PMUTOP, "record -N -e cpu-clock -o", tmp_path / "a", "--", WORKLOAD, "burn 0.1")
    view = terminal(PMUTOP, "report -i", tmp_path / "a", size=(200, 50))
    view.expect_top("burn_cpu")
    assert not re.search("freeze|zero|g stacks", view.screen())
    view.press("?")
    view.expect("this help")
    assert "rank by total" not in view.screen()


@pytest.mark.parametrize(
    "word, advice",
    [
        ("--durtion", "--duration"),
        ("--no-", "--no-bpf or --no-"),
        ("--top", ""),
        ("--all-idle", ""),
        ("--gui", ""),
        ("--map", ""),
        ("--start", ""),
    ],
)
def test_only_a_near_option_is_suggested(word, advice):
    said = run(PMUTOP, word, status=2).stderr
    assert advice in said if advice else not re.search("nearest|could be", said)
