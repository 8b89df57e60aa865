"""What holds for each language in languages.py."""

import json
import os
import signal

import pytest
from pytest import approx

from harness import PMUTOP, children_of, profile, report, run, share
from languages import BUILDS, PROGRAMS
from stacks import Stacks

SHARES = {"sixty": 60, "thirty": 30, "ten": 10}
CLOCK = "-e cpu-clock:u -F 4000"
# Enough for the error of chance to be a sixth of what the split may be off by.
SPLIT = "-e cpu-clock:u -F 8000 -s dso,symbol,srcline --duration 1.2 -p"


def stacks_of(pid, *options, pmutop=(PMUTOP,)):
    return Stacks(run(pmutop, "--format folded --duration 0.3", CLOCK, *options, "-p", pid).stdout)


def check_split(build, result):
    (event,) = result["events"]
    for name, percent in SHARES.items():
        by_line = sum(share(event, line, key="srcline") for line in build.lines(name))
        assert share(event, build.function(name)) == approx(percent, abs=3), event["rows"][:6]
        assert by_line == approx(percent, abs=3), event["rows"][:6]
    assert event["rows"][0]["dso"] == build.dso


def check_callers(build, stacks):
    paths = [build.functions("repeat", "split", name) for name in SHARES]
    assert sum(stacks.share(*path) for path in paths) > 95, stacks
    assert stacks.share("[truncated]") < 2, stacks


def test_a_running_process_splits_its_time_by_function_and_line_with_callers(build, start):
    pid = start(build.command(), "split")
    result = profile(SPLIT, pid)
    check_split(build, result)
    assert result["notes"] == []
    check_callers(build, stacks_of(pid))


@pytest.mark.parametrize("build", [each for each in BUILDS if each.works_without_bpf], ids=str)
def test_an_ordinary_user_gets_the_same(build, start, moved, user):
    pid = start(moved(build, *user.become), "split")
    inside = ["nsenter", "-m", "-t", pid, *user.pmutop]
    done = run(inside, "--format json", SPLIT, pid)
    check_split(build, json.loads(done.stdout))
    check_callers(build, stacks_of(pid, pmutop=inside))


def test_a_deep_stack_is_whole_without_a_copy(build, start):
    stacks = stacks_of(start(build.command(), "deep"), "--call-graph fp")
    descent = ";".join(build.functions(*["descend"] * 200, "sixty"))
    assert stacks.share(build.function("repeat"), descent) > 85, stacks
    assert not stacks.share(build.function("descend") + ";" + descent), stacks
    assert stacks.share("[truncated]") < 2, stacks


@pytest.mark.parametrize("mode", ["naps", "sleep"])
def test_waits_that_are_new_and_old_have_frames(build, start, mode):
    pid = start(build.command(), mode)
    stacks = Stacks(run(PMUTOP, "--format folded -e off-cpu --duration 0.4 -p", pid).stdout)
    waited_ns = stacks.share(*build.functions("repeat", "nap")) / 100 * stacks.weights.total()
    assert waited_ns > 0.25e9, stacks


def test_a_launched_command_is_read_and_its_recording_keeps_the_names(build, tmp_path):
    run(PMUTOP, "record -N -g", CLOCK, "-o", tmp_path / "a", "--", build.command(), "split 0.5")
    (event,) = report(tmp_path / "a", "-s symbol,srcline")["events"]
    assert event["rows"][0]["symbol"] == build.function("sixty")
    assert event["rows"][0]["srcline"] in build.lines("sixty")
    stacks = Stacks(run(PMUTOP, "report --format folded -i", tmp_path / "a").stdout)
    assert stacks.share(*build.functions("repeat", "split", "sixty")) > 30, stacks
    (native,) = report(tmp_path / "a", "--native")["events"]
    assert not share(native, build.dso, key="dso")


def test_a_container_with_namespaces_of_its_own_is_read(build, start, moved):
    outer = start(moved(build, "unshare", "-Urpf", "--kill-child", "--mount-proc"), "split")
    (pid,) = children_of(outer)
    try:
        check_callers(build, stacks_of(pid))
    finally:
        os.kill(pid, signal.SIGKILL)


def test_annotate_shows_the_source(build, start, terminal):
    view = terminal(PMUTOP, "-d 0.2", CLOCK, "-p", start(build.command(), "split", cwd=PROGRAMS))
    view.expect_top(build.function("sixty"))
    view.press("a")
    view.expect(r"\d%.*(#|//) sixty$")
