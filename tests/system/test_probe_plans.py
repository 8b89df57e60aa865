"""A probe goes only where it is proved harmless, and counts what its name says."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import probed
from harness import PMUTOP, ROOT, finish, run, wait_until

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the hazards are x86's")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return probed.build(tmp_path_factory.mktemp("probed"))[0].parent


@pytest.fixture(autouse=True)
def programs_on_path(programs, monkeypatch):
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")


@pytest.fixture
def compile_c(tmp_path):
    def compile_c(name, source, flags=""):
        (tmp_path / f"{name}.c").write_text(source)
        run(f"cc -O2 -o {name} {name}.c", flags, cwd=tmp_path)
        return tmp_path / name

    return compile_c


def test_hazards_compute_the_same_and_are_counted_or_refused(shell):
    probed.check_hazards(shell)


def test_an_event_has_the_same_plan(shell):
    probed.check_hazards_as_events(shell)


def test_brief_children_are_counted_from_their_first_call(shell):
    probed.check_brief_children(shell)


def test_threads_that_end_leave_their_process_its_probes(shell):
    probed.check_brief_threads_of_a_child(shell)


def address_of(program, name):
    return int(re.search(rf"^(\w+) \w {re.escape(name)}$", run("nm", program).stdout, re.M)[1], 16)


def test_a_stripped_part_of_a_function_is_known_by_its_unwind_rules(shell, programs, tmp_path):
    run("strip -o", tmp_path / "stripped", programs / "hazards")
    whole, part = (
        f"fn@{address_of(programs / 'hazards', name):#x}" for name in ["splits", "splits.cold"]
    )
    report, _ = probed.measure(shell, f"stripped:{whole},stripped:{part}", "stripped")
    assert probed.tallies(report) == {whole: (20, 20)}
    assert "only a piece" in report["refused"][0]["reason"]


@pytest.mark.parametrize(
    "name, reason",
    [("framed_table", "may be data"), ("jumped_table", "may be data"), ("vector_first", "AVX")],
)
def test_an_offset_is_refused_unless_it_is_proved_harmless(shell, programs, name, reason):
    place = f"{programs}/hazards:{address_of(programs / 'hazards', name):#x}"
    assert reason in shell(f"pmutop stat -e uprobe:{place} -- hazards", status=1).stderr


@pytest.mark.parametrize(
    "line", ["calls -f work --", "calls -f {}:work -- env", "stat -e uprobe:{}:work --"]
)
def test_a_program_that_may_move_its_code_is_not_probed_as_it_starts(shell, programs, line):
    done = shell(f"pmutop {line.format(programs / 'copies')} copies text", status=1)
    assert "might copy the breakpoint" in done.stderr and "ready" not in done.stdout + done.stderr


def test_a_module_that_hashes_its_code_is_not_probed_as_it_starts(shell, compile_c):
    program = compile_c(
        "checked",
        """__attribute__((noipa)) int work(void) { return 0; }
        __attribute__((noipa)) int BORINGSSL_integrity_test(void) { return *(char *)work != -52; }
        int main(void) { return BORINGSSL_integrity_test() ? work() : 9; }""",
    )
    assert "has a self-test" in shell(f"pmutop calls -f work -- {program}", status=1).stderr


def test_a_preloaded_library_that_may_move_the_code_counts_too(shell, compile_c):
    library = compile_c(
        "mover.so",
        """#define _GNU_SOURCE
        #include <link.h>
        #include <sys/mman.h>
        static int move(struct dl_phdr_info *file, size_t size, void *to) {
            return mprotect(to, size, file->dlpi_phdr->p_flags);
        }
        void move_all(void *to) { dl_iterate_phdr(move, to); }""",
        "-shared -fPIC",
    )
    line = f"LD_PRELOAD='{library}' ASAN_OPTIONS=verify_asan_link_order=0 pmutop calls -f work --"
    assert "mover.so makes code" in shell(f"{line} brood children", status=1).stderr


def attach_when_settled(target, function):
    line = f"calls --format json --duration 0.1 -f {function} -p {target.pid}"
    return wait_until(
        lambda: "is starting" not in (done := run(PMUTOP, line, status=None)).stderr and done
    )


def test_once_such_a_program_runs_only_what_it_may_yet_copy_is_refused(bpf, processes, programs):
    stays, moved = (
        processes.workload(mode, program=programs / "copies", stdin=subprocess.PIPE)
        for mode in ["stay", "text"]
    )
    assert json.loads(attach_when_settled(stays, "work").stdout)["calls"][0]["name"] == "work"
    assert "takes this function's address" in attach_when_settled(stays, "template").stderr
    assert "has moved its code" in attach_when_settled(moved, "work").stderr


def has_probes(measurer):
    """They are set before it first waits."""
    return "poll" in Path(f"/proc/{measurer.pid}/wchan").read_text()


def test_a_process_whose_first_thread_has_left_is_measured(bpf, processes, programs):
    target = processes.workload("leaderless", program=programs / "brood", stdin=subprocess.PIPE)
    measurer = processes.start(PMUTOP, "calls --format json -f work -p", target.pid)
    wait_until(lambda: has_probes(measurer))
    print("abc", end="", file=target.stdin, flush=True)
    assert [target.stdout.readline() for _ in "abc"] == ["done\n"] * 3
    assert probed.tallies(finish(measurer, signal.SIGINT)) == {"work": (3, 3)}


def test_a_file_that_has_been_replaced_is_told_from_the_one_that_runs(
    bpf, processes, programs, tmp_path
):
    path = Path(shutil.copy(programs / "brood", tmp_path))
    target = processes.workload("leaderless", program=path, stdin=subprocess.PIPE)
    path.unlink()
    shutil.copy(programs / "brood", tmp_path)
    line = f"calls --duration 0.1 -p {target.pid} -f"
    assert "had not loaded" in run(PMUTOP, line, f"{path}:work").stdout
    assert "had not loaded" not in run(PMUTOP, line, "work").stdout


def test_a_private_twin_does_not_stand_in_for_a_chosen_function(shell, compile_c):
    compile_c(
        "twin",
        """#include <stddef.h>
        static __attribute__((noipa)) size_t strnlen(const char *text, size_t n) { return *text; }
        int main(int count, char **words) { return !strnlen(*words, 9); }""",
        "-fno-builtin",
    )
    assert "only chooses" in shell("pmutop calls -f strnlen -- twin", status=1).stderr
    assert probed.tallies(probed.measure(shell, "twin:strnlen", "twin")[0]) == {"strnlen": (1, 1)}


def test_folded_functions_name_each_other_and_inner_names_are_no_news(shell, compile_c):
    compile_c(
        "folded",
        """#include <stdlib.h>
        static volatile int sink;
        __attribute__((noipa)) void apples(int count) { sink += count * 3; }
        __attribute__((noipa)) void pears(int count) { sink += count * 3; }
        int main(void) { apples(1), pears(2), pears(3), sink = !malloc(sink); }""",
        "-ffunction-sections -fuse-ld=lld -Wl,--icf=all",
    )
    report, _ = probed.measure(shell, "apples,libc:malloc", "folded")
    remarks = {row["name"]: row.get("remark", "") for row in report["calls"]}
    assert "one code with pears" in remarks["apples"] and "one code" not in remarks["malloc"]
    assert "one code with pears" in shell("pmutop stat -e uprobe:./folded:apples -- folded").stderr
    assert "one code with pears" in shell("pmutop calls --format csv -f apples -- folded").stderr


@pytest.mark.parametrize("strip", ["", "-s"])
def test_each_version_of_a_function_has_its_own_count(shell, compile_c, tmp_path, strip):
    (tmp_path / "versions").write_text("ONE { global: get; local: *; }; TWO { global: get; } ONE;")
    compile_c(
        "libtwo.so",
        """__attribute__((symver("get@@TWO"), noipa)) int present(int n) { return n + 2; }
        __attribute__((symver("get@ONE"))) int former(int n) { return present(n) - 1; }""",
        f"{strip} -shared -fPIC -Wl,--version-script=versions",
    )
    compile_c(
        "gets",
        """int get(int), old(int);
        __asm__(".symver old, get@ONE");
        int main(void) { get(1), get(2), old(3); }""",
        f"-L. -ltwo -Wl,-rpath,{tmp_path}",
    )
    report, _ = probed.measure(shell, "get", "gets")
    assert probed.tallies(report) == {"get": (3, 3), "get@ONE": (1, 1)}
    for name, count in ("get", 3), ("get@@TWO", 3), ("get@ONE", 1):
        assert probed.count_event(shell, f"./libtwo.so:{name}", "gets")[0] == count


def test_an_event_counts_a_function_with_its_clones(shell, compile_c):
    program = compile_c(
        "cloned",
        """static volatile int sink;
        static __attribute__((noinline)) void scale(int by, int rounds) {
            for (int i = 0; i < rounds; i++) sink = sink / by + i;
        }
        int main(int count, char **words) {
            for (int i = 0; i < 100; i++) scale(3, count), scale(7, count), scale(count, i);
        }""",
        "-O3 --param ipa-cp-eval-threshold=1",
    )
    assert "scale.constprop" in run("nm", program).stdout
    assert probed.count_event(shell, "./cloned:scale", "cloned")[0] == 300
    assert sum(row["count"] for row in probed.measure(shell, "scale", "cloned")[0]["calls"]) == 300


def test_the_clones_for_each_cpu_stand_for_their_chooser(shell, compile_c):
    compile_c(
        "targets",
        """static volatile int sink;
        __attribute__((target_clones("avx2", "default"))) void add(int n) { sink += n; }
        int main(void) { add(1), add(2); }""",
    )
    assert probed.count_event(shell, "./targets:add", "targets")[0] == 2


@pytest.fixture
def go_program(tmp_path, tmp_path_factory):
    if not shutil.which("go"):
        pytest.skip("Go is not installed")
    cache = {"GOCACHE": str(tmp_path_factory.getbasetemp() / "go"), "GOFLAGS": ""}
    return lambda source: run("go build -o", tmp_path / source.stem, source, env=cache)


def test_an_event_counts_a_call_of_go_once_though_its_stack_grows(shell, go_program):
    go_program(ROOT / "tests/workloads/grows.go")
    assert probed.count_event(shell, "./grows:main.dive", "grows")[0] == 1600


def test_slow_calls_keep_their_time_among_many_quick_ones(shell, go_program):
    go_program(probed.HERE / "crowd.go")
    report, _ = probed.measure(shell, "main.serve", "crowd 100 40000")
    assert probed.tallies(report) == {"main.serve": (40100, 40100)}
    (row,) = probed.measure(shell, "main.serve", "crowd 33000 0")[0]["calls"]
    assert row["count"] == 33000 and row["timed"] == 32768 and "232 calls" in row["remark"]
    assert "no room" in row["remark"]


@pytest.mark.parametrize("bits", ["-m32", "-m64"])
def test_system_calls_of_32_bits_have_their_names(shell, compile_c, bits):
    compile_c(
        "asker",
        """#define CALL(number) __asm__ volatile("int $0x80" : "=a"(got) : "a"(number), "b"(0))
        void _start(void) { long got; CALL(64); CALL(64); CALL(199); CALL(252); }""",
        f"{bits} -static -nostdlib -fno-pie -fno-stack-protector",
    )
    if shell("asker", status=None).returncode:
        pytest.skip("this kernel has no system calls of 32 bits")
    calls = json.loads(shell("pmutop calls --syscalls --format json -- asker").stdout)["calls"]
    assert {row["name"]: row["count"] for row in calls} == {
        "execve": 1,
        "getppid": 2,
        "getuid32": 1,
    }


def test_many_costly_probes_are_all_taken_off_with_one_note(shell, compile_c):
    steps = [f"step_{number}" for number in range(200)]
    compile_c(
        "busy",
        "static volatile long sink;\n"
        + "".join(f"__attribute__((noipa)) void {step}(void) {{ sink++; }}\n" for step in steps)
        + f"int main(void) {{ while (sink < 4e7) {'(), '.join(steps)}(); }}",
    )
    report = json.loads(shell("pmutop calls --format json -f 'busy:step_*' -- busy").stdout)
    assert [row["taken_off"] for row in report["calls"]] == [True] * 200
    (note,) = report["notes"]
    assert "and 199 more were taken off" in note
