"""Waits and calls on Arm, under a kernel whose verifier and uprobes are older than the host's."""

from pytest import approx


def test_waits_have_their_kind_their_function_and_their_waker(boot):
    guest = boot(shift=1)
    report = guest.json("pmutop -s wait,site,waker --format json -- waits split 5")
    rows = {(row["wait"], row["site"], row["waker"]): row for row in report["events"][0]["rows"]}
    assert rows["lock", "take_mutex", "hold_mutex"]["period"] == approx(5 * 50e6, rel=0.3)
    assert rows["pipe", "read_pipe", "feed_pipe"]["samples"] == 5


def test_calls_and_system_calls_are_counted(boot):
    guest = boot(shift=1)
    line = "pmutop calls --max-overhead 100 --format json {}"
    calls = guest.json(line.format("-f square,descends -- calls shapes"))["calls"]
    counted = {row["name"]: (row["count"], row["timed"]) for row in calls}
    assert counted == {"square": (220, 220), "descends": (100, 100)}
    calls = guest.json(line.format("--syscalls -- calls system 70"))["calls"]
    assert {row["name"]: row["count"] for row in calls}["getppid"] == 70
