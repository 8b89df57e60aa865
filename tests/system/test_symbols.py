import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT, WORKLOAD, WORKLOADS, profile, run, share


def first_event(*command, options=""):
    return profile("-e cpu-clock -F 4000", options, "--", *command)["events"][0]


@pytest.mark.parametrize("program", ["workload", "workload-fixed"])
def test_executables_are_named_with_and_without_pie(program):
    top = first_event(WORKLOADS / program, "burn 0.2")["rows"][0]
    assert (top["dso"], top["symbol"]) == (program, "burn_cpu")


def test_libraries_that_take_turns_at_one_address_keep_their_own_samples(method):
    plugins = [WORKLOADS / "plugin_a.so", WORKLOADS / "plugin_b.so"]
    event = first_event(WORKLOAD, "plugins 1.5", plugins, options=method[1])
    assert share(event, "plugin_a_work") == pytest.approx(75, abs=5)
    assert share(event, "plugin_b_work") == pytest.approx(25, abs=5)


@pytest.mark.parametrize("flags", ["", "-Wl,-z,now", "-no-pie", "-fcf-protection -Wl,-z,ibtplt"])
def test_plt_stubs_are_named_as_objdump_names_them(tmp_path, flags):
    program = tmp_path / "program"
    if run("cc", flags, "-o", program, ROOT / "tests/workloads/confined.c", status=None).returncode:
        pytest.skip("this compiler lacks " + flags)
    theirs = re.findall(r"^0*(\w+) <(\w+@plt)>:", run("objdump -d", program).stdout, re.M)
    ours = re.findall(r"^(\w+) \w+ (\S+@plt)", run(BUILD / "tests/symbols", program).stdout, re.M)
    assert ours == theirs and "execvp@plt" in dict(ours).values()


def test_the_vdso_is_named_by_function():
    clock = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource").read_text()
    if clock.strip() not in ("tsc", "kvm-clock", "arch_sys_counter"):
        pytest.skip("this clock source is read by a system call")
    rows = [
        row for row in first_event(WORKLOAD, "clock-calls 0.5")["rows"] if row["dso"] == "[vdso]"
    ]
    assert sum(row["self_pct"] for row in rows) > 40
    assert any("clock_gettime" in row["symbol"] for row in rows)
    assert not any(row["symbol"].startswith("0x") for row in rows)


def test_the_kernel_is_named_and_its_stack_joins_the_users(root):
    event = first_event(WORKLOAD, "system-calls 0.5", options="-g")
    assert event["rows"][0]["dso"] == "[kernel.kallsyms]"
    assert share(event, "vfs_read", "total_pct") > 50
    assert share(event, "main", "total_pct") > 50


def test_a_bpf_program_is_named_whether_it_was_loaded_before_or_after(root, processes):
    if Path("/proc/sys/net/core/bpf_jit_kallsyms").read_text() != "1\n":
        pytest.skip("net.core.bpf_jit_kallsyms is off")
    after = first_event(WORKLOAD, "bpf-calls 0.3")
    before = profile("--duration 0.3 -p", processes.workload("bpf-calls 30").pid)["events"][0]
    for top in (before["rows"][0], after["rows"][0]):
        assert top["dso"] == "[bpf]" and re.fullmatch(r"bpf_prog_\w+_multiply", top["symbol"])


def test_cpp_names_are_demangled():
    assert share(first_event(WORKLOADS / "solver", "0.5"), "solver::matvec") > 10


@pytest.mark.parametrize("folder", [".", ".debug"])
def test_a_separate_debug_file_gives_a_stripped_program_its_names(tmp_path, folder):
    program = Path(shutil.copy(WORKLOAD, tmp_path))
    debug = tmp_path / folder / "workload.debug"
    debug.parent.mkdir(exist_ok=True)
    run("objcopy --only-keep-debug", program, debug)
    run("objcopy --strip-all", [f"--add-gnu-debuglink={debug}"], program)
    assert first_event(program, "burn 0.2")["rows"][0]["symbol"] == "burn_cpu"

    run("objcopy --only-keep-debug", WORKLOADS / "workload-fixed", debug)
    assert first_event(program, "burn 0.2")["rows"][0]["symbol"].startswith("fn@"), "a wrong file"


def test_a_stripped_program_has_a_row_for_each_function_and_a_note(tmp_path):
    program = tmp_path / "stripped"
    run("objcopy --strip-all", WORKLOAD, program)
    table = [line.split() for line in run("nm", WORKLOAD).stdout.splitlines()]
    address = {line[2]: f"fn@{int(line[0], 16):#x}" for line in table if len(line) == 3}
    report = profile("-e cpu-clock --", program, "split 0.5")
    tops = [row["symbol"] for row in report["events"][0]["rows"][:2]]
    assert tops == [address["three_quarters"], address["one_quarter"]]
    assert "stripped is stripped: use a build that keeps its symbols" in report["notes"]


@pytest.mark.parametrize("pages, is_noted", [(2, False), (50, True)])
def test_a_stripped_library_has_a_note_only_if_it_matters(tmp_path, pages, is_noted):
    """Page faults, as their shares are exact."""
    touch = "void {}(volatile char *p, int n) {{ while (n--) p[n * 4096] = 1; }}\n"
    (tmp_path / "bare.c").write_text(
        "static " + touch.format("hidden") + "void bare(char *p, int n) { hidden(p, n); }"
    )
    (tmp_path / "main.c").write_text(
        touch.format("own") + "void bare(char *, int); char few[50][4096], many[400][4096];"
        f"int main(void) {{ own(*many, 400); bare(*few, {pages}); return 0; }}"
    )
    run("cc -s -shared -fPIC -o bare.so bare.c", cwd=tmp_path)
    run("cc -o main main.c ./bare.so", cwd=tmp_path)
    report = profile("-e page-faults:u -c 1 -- ./main", cwd=tmp_path)
    assert share(report["events"][0], "bare.so", key="dso") > 0.1
    assert any("bare.so is stripped" in note for note in report["notes"]) == is_noted
