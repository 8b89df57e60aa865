"""Python's own functions on arm64, of Debian's interpreter."""

import shutil

import pytest
from pytest import approx

from guest.emulator import Guest
from harness import ROOT, share
from stacks import Stacks


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    programs = tmp_path_factory.mktemp("programs")
    shutil.copy(ROOT / "tests/workloads/scripts.py", programs)
    booted = Guest(programs=programs, packages=["python3"])
    yield booted
    booted.close()


def watch(guest, script, options):
    guest.run(
        f""": >ready; /usr/bin/python3 -S /bin/scripts.py {script} 60 >ready & target=$!
        until grep -q ready ready; do kill -0 $target || exit 1; sleep 0.05; done
        pmutop {options} -p $target >report; status=$?
        kill $target; exit $status"""
    )
    return guest.run("cat report").stdout if "folded" in options else guest.json("cat report")


def test_cycles_are_split_by_function_and_by_line(guest):
    options = "--format json -e cycles:u -F 5000 -s dso,symbol,srcline --duration 0.3"
    (event,) = watch(guest, "split", options)["events"]
    shares = [share(event, name) for name in ("sixty", "thirty", "Small.ten")]
    assert shares == approx([60, 30, 10], abs=3)
    lines = (ROOT / "tests/workloads/scripts.py").read_text().splitlines()
    hot = next(number for number, text in enumerate(lines, 2) if text.endswith("# sixty"))
    assert (event["rows"][0]["dso"], event["rows"][0]["srcline"]) == (
        "[python]",
        f"scripts.py:{hot}",
    )


def test_c_functions_stand_between_the_python_functions(guest):
    options = "--format folded -e cycles:u -F 2000 --duration 0.1"
    stacks = Stacks(watch(guest, "called_back", options))
    assert stacks.share("<module>;repeat;called_back", "qsort_r", "compare;thirty") > 85, stacks
    assert stacks.share("[truncated]") < 2 and not stacks.share("_PyEval_EvalFrameDefault")


def test_waits_have_frames_whether_they_are_old_or_new(guest):
    options = "--format json -s wait,site,waker --no-children --duration 0.3"
    (event,) = watch(guest, "waiting", options)["events"]
    assert {(row["site"], row["wait"], row["waker"]) for row in event["rows"]} >= {
        ("await_forever", "lock", "[still waiting]"),
        ("await_turn", "lock", "give_turn"),
        ("give_turn", "sleep", "[interrupt]"),
    }
