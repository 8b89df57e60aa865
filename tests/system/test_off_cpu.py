import json
import re

import pytest

from harness import PMUTOP, WORKLOADS, profile, run, share

WAITS = WORKLOADS / "waits"
NAPS = ["--", WAITS, "naps", "25"]


@pytest.mark.parametrize("wrapper", ["", "unshare --pid --fork --mount-proc"])
def test_known_sleeps_show_under_callers_that_have_no_frame_pointers(root, wrapper):
    done = run(wrapper, PMUTOP, "--format json -e off-cpu,cpu-clock", NAPS)
    event = json.loads(done.stdout)["events"][0]
    for name, asked_ns in ("long_nap", 750e6), ("short_nap", 250e6):
        slept_ns = int(re.search(rf"{name} (\d+)", done.stderr)[1])
        waited_ns = share(event, name, "total_pct") / 100 * event["period"]
        assert 0.95 * asked_ns < waited_ns < 1.05 * slept_ns
    assert "nanosleep" in event["rows"][0]["symbol"]


def test_a_wait_that_never_ends_is_counted(root):
    report = profile("-e off-cpu --duration 2 -- sleep 30")
    assert report["events"][0]["period"] == pytest.approx(2e9, rel=0.1)


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_a_thread_that_was_asleep_before_is_counted_and_marked(root, processes, option):
    target = processes.workload("idle 30")
    event = profile("-e off-cpu --duration 1", option, target.pid)["events"][0]
    assert event["period"] == pytest.approx(1e9, rel=0.1) and event["stackless_pct"] > 0


def test_without_bpf_the_error_says_what_is_needed(user):
    assert "CAP_BPF" in run(user.pmutop, "-e off-cpu -- true", status=1).stderr


def test_recording_it_is_refused_with_a_cause(tmp_path):
    done = run(PMUTOP, "record -e off-cpu -o", tmp_path / "x", "-- true", status=2)
    assert "cannot be recorded" in done.stderr
