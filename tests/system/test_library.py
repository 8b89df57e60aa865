"""libpmutop and its PAPI layer, as installed."""

import os
import re
from pathlib import Path

import pytest
from pytest import approx

from harness import PMUTOP, ROOT, WORKLOADS, report, run
from library_tools import SOURCES, build, install

EXAMPLES = re.findall(r"```(c|cpp|fortran)\n(.*?)```", (ROOT / "doc/library.md").read_text(), re.S)
COMPILERS = {"c": ("c", "cc"), "cpp": ("cpp", "c++"), "fortran": ("f90", "gfortran")}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("prefix"))


@pytest.fixture(scope="module")
def inside(prefix):
    return build(prefix, SOURCES / "inside.c", "pmutop")


@pytest.mark.parametrize("trace", [0, 1])
def test_regions_give_each_thread_its_own_page_faults(inside, tmp_path, trace):
    env = {"PMUTOP_OUTPUT": "out.json", "PMUTOP_EVENTS": "page-faults", "PMUTOP_TRACE": str(trace)}
    run(inside, "threads", env=env, cwd=tmp_path)
    inner = [part for part in report(tmp_path / "out.json")["regions"] if part["depth"]]
    found = sorted(part["counters"][0]["value"] for part in inner)
    assert found == approx([1000] * 3 + [2000] * 3 if trace else [3000, 6000], abs=3)
    assert "    inner" in run(PMUTOP, "report -i", tmp_path / "out.json").stdout


def test_callbacks_and_histograms_keep_the_period_and_have_the_address(inside):
    assert run(inside, "overflow").stdout == "50 10\n"


def test_a_child_counts_for_itself_and_leaves_its_parents_set_running(inside):
    for program in (inside, WORKLOADS / "inside"):  # shared, and static
        assert list(map(int, run(program, "fork").stdout.split())) == approx([3000, 1000], abs=20)


def test_forked_workers_that_trap_on_nan_write_a_file_each_with_what_was_unknown(inside, tmp_path):
    env = {"PMUTOP_OUTPUT": "out", "PMUTOP_EVENTS": "faults,pagefault", "PMUTOP_METRICS": "none"}
    run(inside, "workers", env=env, cwd=tmp_path)
    reports = [report(path) for path in tmp_path.glob("out*")]
    assert len(reports) == 3
    for each in reports:
        known, unknown = each["counters"]
        assert known["value"] >= 30 and "unknown event" in unknown["reason"]
        assert "unknown metric 'none'" in str(each["notes"])


def test_a_callback_that_stops_the_set_gets_the_last_counts(inside):
    assert run(inside, "stop").stdout == "0\n"


def test_the_library_exports_only_its_own_names_and_neither_exits_nor_starts_threads(prefix):
    library = prefix / "lib/libpmutop.so"
    exported = run("nm -D --defined-only -j", library).stdout.split()
    assert {re.sub(r"pmutop_\w+@@", "", name) for name in exported} == {"PMUTOP_1"}
    needed = run("nm -D -u", library).stdout + run("readelf -d", library).stdout
    assert not re.search(r"\b_?exit@|pthread_create|ncurses|libbpf", needed)


def test_a_papi_program_gets_the_codes_and_counts_that_papi_gives(prefix):
    ours, theirs = (
        run(build(prefix, SOURCES / "papi_program.c", package)).stdout.splitlines()
        for package in ("pmutop-papi", "papi")
    )
    counts = list(map(int, ours[1].split()))
    assert counts == approx([1000, 2000, 500, 20, 10], rel=0.01)
    if theirs[0].split()[6] != "0":
        pytest.skip("the installed PAPI has no perf events on this machine")
    assert ours[0] == theirs[0]
    assert counts == approx(list(map(int, theirs[1].split())), rel=0.02)


@pytest.fixture(scope="module")
def checks(prefix):
    return build(prefix, SOURCES / "papi_checks.c", "pmutop-papi")


@pytest.mark.parametrize(
    "part", "attach inherit domains options threads presets process profiles first_release".split()
)
def test_papis_low_level_does_what_its_manual_says(checks, part):
    if part == "domains" and os.geteuid():
        pytest.skip("counting the kernel takes root")
    assert run(checks, part).stderr == ""


def test_papi_lists_native_events_with_their_descriptions(checks):
    listed = run(checks, "natives").stdout.splitlines()
    assert "page-faults\tPage faults" in listed
    assert not [line for line in listed if line.startswith(("off-cpu", "PAPI_"))]


def test_papi_describes_the_caches_as_sysfs_does(checks):
    model, *caches = run(checks, "hardware").stdout.splitlines()
    kinds = {"Instruction": 1, "Data": 2, "Unified": 3}
    for size in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size"):
        level, kind = (size.with_name(name).read_text().strip() for name in ("level", "type"))
        assert f"{level} {kinds[kind]} {size.read_text().strip()}" in caches
    told = re.search(r"^(model|CPU part)\s*: (\w+)", Path("/proc/cpuinfo").read_text(), re.M)
    assert int(model) == int(told[2], 0)


def test_papi_tells_each_error_once_and_stops_if_it_is_asked_to(checks):
    said = run(checks, "debug", status=11).stderr
    assert re.findall(r"PAPI Error: .*, (PAPI_\w+), ", said) == ["PAPI_EINVAL", "PAPI_ENOEVST"]


def test_a_fortran_program_counts_through_papi(prefix):
    loop = [SOURCES / "known_loop.c"]
    program = build(prefix, SOURCES / "papi_loop.F90", "pmutop-papi", "gfortran", loop)
    short, long, rest = run(program, "page-faults").stdout.split(maxsplit=2)
    assert [int(short), int(long)] == approx([1000, 3000], abs=10)
    assert rest == "page-faults Page faults\n"


@pytest.mark.parametrize("header, form", [("f77papi.h", "f"), ("f90papi.h", "f90")])
def test_fortrans_include_files_have_papis_numbers(prefix, tmp_path, header, form):
    lines = [f"include '{header}'", "print *, PAPI_L1_DCM, PAPI_TOT_INS, PAPI_ENOEVNT", "end"]
    source = tmp_path / f"numbers_{form}.{form}"
    source.write_text("".join(f"      {line}\n" for line in ["implicit none", *lines]))
    printed = run(build(prefix, source, "pmutop-papi", "gfortran")).stdout
    assert list(map(int, printed.split())) == [-(2**31), 50 - 2**31, -7]


@pytest.mark.parametrize("number", range(5))
def test_the_examples_of_the_manual_compile_and_run(prefix, tmp_path, number):
    assert len(EXAMPLES) == 5
    language, text = EXAMPLES[number]
    suffix, compiler = COMPILERS[language]
    source = tmp_path / f"example.{suffix}"
    source.write_text(text)
    package = "pmutop-papi" if "papi.h" in text else "pmutop"
    program = build(prefix, source, package, compiler)
    assert run(program, cwd=tmp_path).stdout or report(*tmp_path.glob("*.json"))["regions"]
