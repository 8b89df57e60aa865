"""The default view under Intel's driver. The codes are those of Intel's manual, volume 3B."""

import re

import pytest

DEFAULTS = ["cycles", "cache-misses", "branch-misses", "instructions"]
LLC_MISSES, BRANCH_MISSES = 0x412E, 0x00C5
LOAD_LATENCY, LOADS_LEADER = 0x01CD, 0x8203
BURN = "-- workload burn 0.5"


def running(report):
    assert not [event for event in report["events"] if "running_measured" in event]
    return {event["name"].split(":")[0]: event["running_pct"] for event in report["events"]}


@pytest.mark.parametrize(
    "target, user",
    [("--duration 0.5", False), (BURN, False), (BURN, True)],
    ids=["the machine", "a command", "an ordinary user's command"],
)
def test_every_default_event_runs_full_time(guest, target, user):
    report, codes = guest.programmed_during(lambda: guest.profile(target, user=user))
    assert list(running(report)) == DEFAULTS
    assert min(running(report).values()) >= 99
    assert codes >= {LLC_MISSES, BRANCH_MISSES}
    (note,) = [note for note in report["notes"] if "no samples" in note]
    assert all(name in note for name in DEFAULTS)


def test_where_the_highest_precision_takes_turns_that_is_told(guest):
    """Briefly, as events without samples soon lose their precision."""
    events = "cycles,cache-misses:ppp,branch-misses:ppp,instructions"
    report = guest.profile(f"-e {events} --duration 0.15")
    takes_turns = guest.model == "sapphire_rapids"
    assert (min(running(report).values()) < 60) == takes_turns
    assert any("ask for :pp" in note for note in report["notes"]) == takes_turns


def test_a_recording_keeps_the_time_that_each_event_ran(guest):
    events = ",".join(f"r{code:x}" for code in range(0x1D0, 0x11D0, 0x100))
    guest.run(f"pmutop record -a -e {events} -o data --duration 0.5")
    shares = running(guest.json("pmutop report --format json -i data")).values()
    assert len(shares) == 16 and 0 < min(shares) and max(shares) < 70


def test_the_view_says_that_the_events_give_no_samples(guest):
    screen = guest.view("", ("The event cycles counts, but gives no samples", ""))
    assert all(name in screen for name in DEFAULTS)
    assert "idle" not in screen and not re.search(r"\(\d+%\)", screen)


def test_the_self_check_finds_what_is_wrong_and_no_more(guest):
    checks = guest.json("pmutop info --check --format json", status=1)["checks"]
    status = {(check["event"], check["name"]): check["status"] for check in checks}
    for event in DEFAULTS:
        found = [status[event, name] for name in ["opens", "runs_full_time", "gives_samples"]]
        assert found == ["ok", "ok", "wrong"], event


def test_the_events_for_loads_and_stores_open_and_keep_their_precision(guest):
    """Sapphire Rapids refuses the loads unless the right event leads them."""
    report, codes = guest.programmed_during(lambda: guest.profile(f"--mem-mode {BURN}"))
    assert running(report) == {"mem-loads": 100, "mem-stores": 100}
    assert LOAD_LATENCY in codes and (LOADS_LEADER in codes) == (guest.model == "sapphire_rapids")
    assert not any("precision" in note for note in report["notes"])


@pytest.mark.parametrize("option", ["-j cond,u", "--call-graph lbr"])
def test_branch_records_open_or_say_why_not(guest, option):
    """The emulator lacks the kind of LBR that Sapphire Rapids has."""
    if guest.model == "sapphire_rapids":
        assert "they need Intel's LBR" in guest.run(f"pmutop {option} {BURN}", status=1).stderr
    else:
        assert running(guest.profile(f"{option} {BURN}"))["cycles"] == 100
