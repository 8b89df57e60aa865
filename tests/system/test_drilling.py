"""From a hot row to its callers, its lines and its flame graph, live and on recordings."""

import gzip
import os
import re
import shutil
import signal
import time

import pytest

from harness import PMUTOP, ROOT, WORKLOAD, WORKLOADS, run
from stacks import FRAMES

QUICK = [PMUTOP, "-d", "0.2"]
MATRIX = WORKLOADS / "matrix"
MATRIX_SOURCE = ROOT / "tests/workloads/matrix.c"


@pytest.fixture(params=["live", "recorded"])
def watch(request, terminal, tmp_path):
    """Opens the view on a workload, or on a recording of it."""

    def start(program, mode, *rest, options="-e cpu-clock", **settings):
        if request.param == "live":
            return terminal(QUICK, options, "--", program, mode, "60", rest, **settings)
        run(PMUTOP, "record -N -g", options, "-o", tmp_path / "a", "--", program, mode, "0.7", rest)
        return terminal(PMUTOP, "report -i", tmp_path / "a", **settings)

    return start


def test_enter_walks_up_to_callers_and_down_to_callees(watch):
    view = watch(WORKLOAD, "split")
    view.expect_top("three_quarters")
    view.press("Enter")
    view.expect(r"caller +left_caller.*\n▸ +[678]\d\.\d%.* three_quarters")
    view.press("Up", "Enter")
    view.expect(r"caller +split.*\n▸.* left_caller.*\n.*callee +three_quarters")
    view.press("Up", "Enter")
    view.expect(r"▸.* split .*\n +[678]\d\.\d%.* left_caller.*\n +[123]\d\.\d%.* right_caller")
    view.press("Down", "Down", "Enter")
    view.expect(r"callee +one_quarter")
    view.press("Escape", "Escape", "Escape", "Escape")
    view.expect_top("three_quarters")


def test_a_recursive_call_counts_once(terminal):
    view = terminal(QUICK, "-g -e cpu-clock:u --", FRAMES, "recurse 60 20")
    view.expect_top("burn")
    view.press("Enter")
    view.expect("caller +descend")
    view.press("Up", "Enter")
    view.expect(r"^ +(99|100)\.\d%.*caller +descend")


def test_annotate_opens_at_the_hot_line_and_toggles_the_code(watch):
    view = watch(MATRIX, "columns", size=(120, 30))
    view.expect_top("sum_by_columns")
    view.press("a")
    view.expect(r"^▸ +\d\d+\.\d%.* sum \+= matrix\[row\]\[column\];")
    view.press("a")
    view.expect(r"^▸ +\d\d+\.\d% +[0-9a-f]+  \w+ ")
    view.expect(r"matrix\.c:\d+ sum \+=")
    view.press("a")
    view.expect(r"^▸.* sum \+= matrix")


def test_each_event_is_a_column_and_has_its_own_hot_line(watch):
    view = watch(MATRIX, "fill", options="-e cpu-clock:u,faults:u", size=(120, 30))
    view.expect_top("fill")
    view.press("a")
    view.expect(r"^▸ +\d\d+\.\d%.*(computes|i < 2000)")
    view.press("2")
    view.expect(r"^▸ +100\.0%.*/\* touches \*/")


def test_n_goes_to_the_next_hot_line_and_calls_are_named(terminal):
    view = terminal(QUICK, "-e cpu-clock:u -F 5000 --", FRAMES, "sort 1", size=(120, 80))
    view.expect("exited")
    view.type("/sort_numbers")
    view.press("Enter", "a", "a")
    view.expect(r"(call\w*|bl) .*<qsort@plt>")
    first = view.expect(r"^▸ +([\d.]+)% +(\w+)")
    view.press("n")
    view.expect_gone(rf"^▸ +[\d.]+% +{first[2]}")
    assert float(view.expect(r"^▸ +([\d.]+)%")[1]) <= float(first[1])


SLOW_FILES = """
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>
void *elf_begin(int file, int command, void *parent) {
    while (gettid() != getpid() && access(getenv("GATE"), F_OK) == 0)
        usleep(1000);
    return ((__typeof__(elf_begin) *)dlsym(RTLD_NEXT, "elf_begin"))(file, command, parent);
}
"""


class TestMissingParts:
    @pytest.fixture
    def program(self, tmp_path):
        shutil.copy(MATRIX_SOURCE, tmp_path)
        shutil.copy(MATRIX_SOURCE.with_name("work.h"), tmp_path)
        run("cc -O2 -g -o app matrix.c", cwd=tmp_path)
        return tmp_path / "app"

    def annotate(self, terminal, program, *options):
        view = terminal(QUICK, *options, "--", program, "columns 60", size=(200, 30))
        view.expect_top("sum_by_columns")
        view.press("a")
        return view

    def test_without_source_the_code_is_shown_and_the_file_named(self, terminal, program):
        program.with_name("matrix.c").unlink()
        view = self.annotate(terminal, program)
        view.expect(re.escape(f"{program.with_name('matrix.c')} is not here"))
        view.expect(r"^▸ +\d+\.\d%.* [0-9a-f]+  \w+ ")

    @pytest.mark.parametrize("mapping", ["{new}", "{old}={new}"])
    def test_source_dir_finds_a_tree_that_has_moved(self, terminal, program, mapping):
        program.with_name("matrix.c").unlink()
        folder = mapping.format(old=program.parent, new=MATRIX_SOURCE.parent)
        self.annotate(terminal, program, "--source-dir", [folder]).expect(r"^▸.*sum \+= matrix")

    def test_a_source_that_is_newer_is_warned_of(self, terminal, program):
        os.utime(program.with_name("matrix.c"), (time.time() + 60,) * 2)
        self.annotate(terminal, program).expect("the source is newer")

    def test_code_that_cannot_be_read_says_so(self, terminal, program, tmp_path):
        run(PMUTOP, "record -N -e cpu-clock:u -o", tmp_path / "a", "--", program, "columns 60 2")
        program.unlink()
        view = terminal(
            PMUTOP, "report --dsos", [program.name], "-i", tmp_path / "a", size=(200, 30)
        )
        view.expect_cursor(" 0x")
        view.press("a")
        view.expect("no file here is the recorded")

    @pytest.mark.plain_build
    def test_a_row_opens_only_once_it_has_its_name(self, terminal, program, tmp_path):
        run(PMUTOP, "record -N -e cpu-clock:u -o", tmp_path / "a", "--", program, "columns 60 2")
        gate, slow = tmp_path / "gate", tmp_path / "slow.so"
        gate.touch()
        run("cc -D_GNU_SOURCE -shared -fPIC -xc - -o", slow, input=SLOW_FILES)
        view = terminal(PMUTOP, "report -i", tmp_path / "a", env={"LD_PRELOAD": slow, "GATE": gate})
        view.expect_cursor("[loading]")
        for key in "a", "Enter", "u":
            view.press(key)
            view.expect("the names of app are still being read")
            view.press("Home")
            view.expect_gone("still being read")
        gate.unlink()
        view.expect_cursor("sum_by_columns")
        view.press("a")
        view.expect(r"sum \+= matrix")

    @pytest.mark.plain_build
    def test_the_flame_graph_keeps_its_cursor_and_zoom_when_names_come(self, terminal, tmp_path):
        line = "record -N --call-graph fp -e cpu-clock:u -o"
        run(PMUTOP, line, tmp_path / "a", "--", WORKLOAD, "split 0.3")
        gate, slow = tmp_path / "gate", tmp_path / "slow.so"
        gate.touch()
        run("cc -D_GNU_SOURCE -shared -fPIC -xc - -o", slow, input=SLOW_FILES)
        view = terminal(PMUTOP, "report -i", tmp_path / "a", env={"LD_PRELOAD": slow, "GATE": gate})
        view.expect_cursor("[loading]")
        view.press("F", "End", "Up", "Enter", "Down")
        view.expect(r"zoomed.*\[loading\]")
        gate.unlink()
        view.expect(r"^.left_caller .*\n▸three_quarters")
        assert "right_caller" not in view.screen()


def test_the_flame_graph_zooms_searches_and_inverts(watch):
    view = watch(WORKLOAD, "split", options="-e cpu-clock:u")
    view.expect_top("three_quarters")
    view.press("F")
    pair = view.expect(r"^(.{1,4}left_caller.*).right_caller.*\n.{1,4}three_quarters.*.one_quarter")
    assert 60 < len(pair[1]) < 90
    view.type("/one_q")
    view.expect(r"matches [123]\d\.\d%")
    view.press("Enter", "n")
    view.expect("▸one_quarter")
    view.press("Up", "Enter")
    view.expect(r"^▸right_caller.*\n.one_quarter")
    assert "left_caller" not in view.screen()
    view.press("Escape", "Escape")
    view.expect("left_caller")
    view.press("r")
    view.expect(r"from the leaves.*\n.*one_quarter.*three_quarters.*\n.*right_caller.*left_caller")


def test_a_click_picks_a_frame_and_a_second_zooms(terminal):
    view = terminal(QUICK, "-e cpu-clock:u --", WORKLOAD, "split 60", size=(90, 30))
    view.press("F")
    view.expect("right_caller")
    view.press("f")
    view.expect("frozen")
    y, line = next(each for each in enumerate(view.screen().splitlines()) if "right_c" in each[1])
    view.click(line.index("right_c"), y)
    view.expect("▸right_caller")
    view.click(line.index("right_c"), y)
    view.expect("^▸right_caller")


def test_a_recording_without_stacks_says_how_to_get_them(terminal, tmp_path):
    run(PMUTOP, "record -N -o", tmp_path / "a", "--", WORKLOAD, "burn 0.1")
    view = terminal(PMUTOP, "report -i", tmp_path / "a")
    view.expect_top("burn_cpu")
    for key in ("Enter", "F"):
        view.press(key)
        view.expect("no stacks: take them with -g")


def test_a_baseline_shows_what_has_changed_since(terminal, processes):
    target = processes.workload("phases 60")
    view = terminal(QUICK, "-e cpu-clock:u -p", target.pid)
    view.expect_top("first_phase")
    view.press("b")
    view.expect("change")
    target.send_signal(signal.SIGUSR1)
    view.expect(r"\+(9\d|100)\.\d .*second_phase")
    view.press("B")
    view.expect_gone("change")


def test_a_long_name_is_shortened_and_whole_on_request(terminal):
    view = terminal(QUICK, "-e cpu-clock:u --", WORKLOADS / "solver", "60", size=(60, 24))
    view.expect("^▸.*matvec")
    view.press("x")
    view.expect(r"function +solver::matvec\(solver::Matrix const&")
    view.expect(r"symbol +_ZN")


def test_every_view_survives_any_size(terminal):
    view = terminal(QUICK, "-e cpu-clock:u --", MATRIX, "columns 60")
    view.expect_top("sum_by_columns")
    for key in ("Enter", "a", "a", "x", "Escape", "F"):
        view.press(key)
        for size in [(1, 1), (7, 3), (30, 9), (100, 30)]:
            view.resize(*size)
            view.press("C-l")
    view.expect("sum_by_columns")


@pytest.mark.parametrize("name", ["a.svg", "a.html", "a.folded", "a.pb.gz"])
def test_the_flame_graph_is_saved_with_its_inlined_frames(terminal, name):
    view = terminal(QUICK, "-e cpu-clock:u --", FRAMES, "inlined 60")
    view.press("F")
    view.expect("inner_inlined")
    view.press("P")
    view.expect(r"save as: .*\.svg")
    view.press("C-u")
    view.type(name + "\n")
    view.expect("saved")
    saved = (view.folder / name).read_bytes()
    assert b"outer_inlined" in (gzip.decompress(saved) if name.endswith("gz") else saved)
