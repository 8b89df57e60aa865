"""The PAPI layer on a PMU: our checks, a Fortran program, and PAPI's own examples, unchanged."""

import re
import shutil
from pathlib import Path

import pytest
from pytest import approx

from guest.emulator import IMAGE, Guest
from harness import ROOT, run
from library_tools import SOURCES

# The guest's CPU has no event for operations, and fewer than the six presets that one wants.
LACK_EVENTS = {"PAPI_flops": "retval: -7", "multiplex": "Error -12"}
# What shows that an example has measured, where its exit status does not.
SHOWS = {
    "PAPI_get_opt": r"has 6 counters.*\n Total instructions: [1-9]",
    "PAPI_hw_info": r"1 CPU",
    "PAPI_ipc": r"IPC: (1\.0|0\.9)",
    "PAPI_overflow": r"overflows was [1-9]",
    "PAPI_profil": r"Test succeeds",
    "PAPI_set_domain": r"Total instructions: [1-9]",
    "locks_pthreads": r"Thread specific data is 15",
    "overflow_pthreads": r"Overflow at 0x",
    "sprofile": r"Buffer 1-+\n\w+\t[1-9][\s\S]*Buffer 2-+\n\w+\t[1-9]",
}


def cross_build(compiler, folder, source, *more):
    sysroot = (IMAGE / "kernel").readlink().parent
    includes = [f"-I{ROOT}/src/lib", f"-I{IMAGE}/include"]
    libraries = [IMAGE / "libpmutop-papi.so.1", f"-Wl,-rpath-link,{IMAGE}"]
    command = [f"aarch64-linux-gnu-{compiler}", f"--sysroot={sysroot}", "-pthread", *includes]
    return run(command, source, *more, libraries, "-o", folder / source.stem)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    static = "-static-libgfortran -static-libgcc"
    cross_build("gfortran", folder, SOURCES / "papi_loop.F90", SOURCES / "known_loop.c", static)
    booted = Guest(programs=folder)
    yield booted
    booted.close()


def test_a_fortran_program_counts_a_known_loop(own):
    short, long, name, text = own.run("papi_loop PAPI_TOT_INS").stdout.split(maxsplit=3)
    # Touching a page takes a few instructions, and a fault runs one of them again.
    assert (int(short), int(long)) == approx((2_000_000, 6_000_000), rel=0.015)
    assert (name, text.strip()) == ("PAPI_TOT_INS", "Instructions retired")


@pytest.mark.parametrize("part", ["attach", "inherit", "domains", "whole_cpu", "profiles"])
def test_papi_counts_whom_and_where_it_is_told(own, part):
    assert own.run(f"papi_checks {part}").returncode == 0


def test_papi_refuses_a_user_what_the_kernel_does(own):
    own.run("sysctl kernel.perf_event_paranoid=2")
    assert own.run("papi_checks refusals", user=True).returncode == 0


def test_papi_lists_the_events_of_the_cpu(own):
    assert re.search(r"^INST_RETIRED\t\w", own.run("papi_checks natives INST_").stdout, re.M)
    presets = own.run("papi_checks presets").stdout
    assert "PAPI_TOT_INS NOT_DERIVED instructions" in presets and "PAPI_L1_DCM" not in presets


def test_papis_examples_compile_unchanged_and_run_where_their_events_exist(boot, tmp_path):
    fetched = run(ROOT / "tests/guest/fetch-source", "papi src/examples", status=None)
    if fetched.returncode:
        pytest.skip(f"Debian's source package of PAPI cannot be had: {fetched.stderr}")
    sources = sorted(Path(fetched.stdout.strip()).glob("*.c"))
    assert len(sources) >= 25 and {*SHOWS, *LACK_EVENTS} <= {source.stem for source in sources}
    for source in sources:
        warnings = cross_build("gcc", tmp_path, source, "-std=gnu11").stderr
        assert not re.search(r"implicit declaration of function .PAPI", warnings)
    # pthread_exit() loads it.
    shutil.copy(
        run("aarch64-linux-gnu-gcc -print-file-name=libgcc_s.so.1").stdout.strip(), tmp_path
    )
    guest = boot(programs=tmp_path)
    for name in (source.stem for source in sources):
        done = guest.run(f"LD_LIBRARY_PATH=/bin {name} 2>&1", status=None)
        assert (done.returncode != 0) == (name in LACK_EVENTS), (name, done.stdout)
        assert re.search({**SHOWS, **LACK_EVENTS}.get(name, ""), done.stdout), (name, done.stdout)
