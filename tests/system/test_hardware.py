"""pmutop info --check: on real counters where the machine has them, and on the stand-in."""

import json
import platform
import re
from pathlib import Path

import pytest

from harness import PMUTOP, STANDIN, WORKLOAD, run

HARDWARE = ["cycles", "cache-misses", "branch-misses", "instructions"]


def check(*program, status, **options):
    document = json.loads(
        run(*program, "info --check --format json", status=status, **options).stdout
    )
    assert document["schema"] == 1
    return {(each["event"], each["name"]): each for each in document["checks"]}


def with_status(checks, status):
    return {key for key, each in checks.items() if each["status"] == status}


@pytest.fixture(scope="module")
def checks():
    return check(PMUTOP, status=None)


@pytest.mark.parametrize("event", HARDWARE)
def test_each_default_hardware_event_works(checks, event):
    """Only the kernel's own word that it has no such event is a reason to skip."""
    if checks[event, "opens"]["status"] == "skipped":
        assert "<not supported>" in run(f"perf stat -e {event}:u true", status=None).stderr
        pytest.skip(checks[event, "opens"]["detail"])
    own = [each for key, each in checks.items() if key[0] == event]
    assert len(own) == 5 and [each for each in own if each["status"] == "wrong"] == []


def test_without_counters_the_software_events_pass_and_the_rest_say_why_not(root):
    checks = check(STANDIN, status=0, env={"STANDIN_LACKS": "all"})
    assert all("no hardware counters" in checks[event, "opens"]["detail"] for event in HARDWARE)
    assert with_status(checks, "skipped") == {
        *((event, "opens") for event in HARDWARE),
        *((event, "blames_right") for event in ["context-switches", "mem", "branch records"]),
    }
    assert len(with_status(checks, "ok")) == 11


def test_an_ordinary_user_is_told_what_needs_rights(user):
    checks = check(user.pmutop, status=0)
    assert any(each["detail"].startswith("in user space") for each in checks.values())


def test_counters_that_count_something_else_are_found_out(root):
    """The stand-in's misses are faults and switches, and its instructions are nanoseconds."""
    wrong = with_status(check(STANDIN, status=1), "wrong")
    assert wrong >= {
        ("cache-misses", "counts_right"),
        ("cache-misses", "blames_right"),
        ("branch-misses", "counts_right"),
    }
    assert not [key for key in wrong if key[0] == "cycles"]


def test_counters_without_interrupts_are_found_out_and_the_text_is_fit_for_a_report(root):
    text = run(STANDIN, "info --check", status=1, env={"STANDIN_SILENT": "0"}).stdout
    assert text.count("WRONG    gives samples   0 samples") == 4
    assert text.startswith("pmutop ") and "perf_event_paranoid=" in text


def test_info_finds_the_precise_sampling_of_amd_on_an_older_kernel(root):
    if platform.machine() == "aarch64":
        expected = "no"  # its driver takes any precision, and gives none
    else:
        expected = "yes: up to :pp"
    text = run(STANDIN, "info", env={"STANDIN_IBS": "1", "STANDIN_PRECISE": "2"}).stdout
    assert re.search(rf"Precise sampling +{expected}\b", text)


def missed_cache():
    cpu = Path("/proc/cpuinfo").read_text()
    return "L2" if "AuthenticAMD" in cpu else "last level" if "GenuineIntel" in cpu else "L1 data"


def test_the_screen_says_which_cache_is_missed_live_and_in_a_recording(terminal, tmp_path):
    view = terminal(STANDIN, "-d 0.2 --", WORKLOAD, "burn 60", size=(80, 24))
    view.expect(rf"4 instructions +cache: {missed_cache()}")
    run(STANDIN, "record -N -e cache-misses -o", tmp_path / "a", WORKLOAD, "burn 0.1")
    terminal(PMUTOP, "report -i", tmp_path / "a").expect(f"cache: {missed_cache()}")
    plain = terminal(STANDIN, "-d 0.2 -e cycles --", WORKLOAD, "burn 60")
    plain.expect_top("burn_cpu")
    assert "cache:" not in plain.screen()
