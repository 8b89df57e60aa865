"""Real counters, where the machine has them."""

import pytest

from harness import PMUTOP, STANDIN, WORKLOADS, profile, run, share

# Fixed periods: under -F the kernel would stretch a period across the other functions' turns.
MISSES = {"cache-misses": 10007, "branch-misses": 20011}


def sample_misses(name, program=PMUTOP, seconds=4):
    arguments = f"-e {name}:u -c {MISSES[name]} -s symbol --"
    return profile(arguments, WORKLOADS / "misses", seconds, program=program)["events"][0]


@pytest.mark.parametrize(
    "name, function", [("cache-misses", "chase_pointers"), ("branch-misses", "flip_coins")]
)
def test_the_function_that_misses_leads_its_event(name, function):
    trial = run(PMUTOP, f"-e {name}:u -- true", status=None)
    if trial.returncode == 1:
        pytest.skip(trial.stderr.splitlines()[0].removeprefix("pmutop: "))
    event = sample_misses(name)
    assert event["samples"] > 100
    assert event["rows"][0]["symbol"] == function
    assert share(event, "multiply") < 5


def test_time_alone_would_not_pick_either_function():
    event = profile("-e cpu-clock:u -s symbol --", WORKLOADS / "misses", 1)["events"][0]
    assert all(share(event, name) > 3 for name in ["chase_pointers", "flip_coins", "multiply"])


def test_on_the_stand_in_the_misses_are_the_faults_of_the_setup():
    event = sample_misses("cache-misses", STANDIN, seconds=0)
    if not event["samples"]:
        pytest.skip("huge pages leave fewer faults than one period")
    assert (event["name"], event["rows"][0]["symbol"]) == ("cache-misses:u", "link_lines")
