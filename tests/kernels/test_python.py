"""Python's own functions, of the host's interpreter."""

import pytest
from pytest import approx

from harness import share
from stacks import Stacks


def watching(guest, script, options, ticks=200):
    """The emulated verifier takes seconds, so the script rests until the program has been loaded.
    Then it gets that many hundredths of a second of the CPU."""
    return guest.run(
        f""": >ready; python3 -B /bin/scripts.py {script} 600 >ready & target=$!
        until grep -q ready ready; do sleep 0.1; done
        kill -STOP $target
        pmutop {options} -p $target >report & profiler=$!
        until bpftool prog show name on_tracepoint >/dev/null 2>&1; do
            kill -0 $profiler || break; sleep 0.5
        done
        used() {{ awk '{{ print $14 + $15 }}' /proc/$target/stat; }}
        enough=$(($(used) + {ticks}))
        kill -CONT $target
        while [ $(used) -lt $enough ]; do sleep 0.5; done
        kill $profiler; kill -STOP $target; wait $profiler; status=$?
        kill -KILL $target; cat report; exit $status"""
    ).stdout


def test_time_is_split_by_function(guest):
    watching(guest, "split", "--format json -e cpu-clock:u -F 500")
    (event,) = guest.json("cat report")["events"]
    shares = [share(event, name) for name in ("sixty", "thirty")]
    assert shares == approx([60, 30], abs=15) and event["rows"][0]["dso"] == "[python]"


@pytest.mark.parametrize(
    "script, path",
    [
        ("deep", ["<module>;repeat;deep" + ";descend" * 200 + ";sixty"]),
        ("called_back", ["repeat;called_back", "ffi_call", "qsort_r", "compare;thirty"]),
    ],
)
def test_stacks_are_whole(guest, script, path):
    stacks = Stacks(watching(guest, script, "--format folded -e cpu-clock:u -F 200"))
    assert stacks.share(*path) > 70, stacks


def test_a_tracepoint_has_python_frames(guest):
    options = "--format folded -e syscalls:sys_enter_write"
    assert Stacks(watching(guest, "write", options, 100)).share("<module>;repeat;write") > 50


def test_page_faults_have_python_frames(guest):
    options = "--format folded -e page-faults -c 20"
    assert Stacks(watching(guest, "touch", options, 100)).share("<module>;repeat;touch") > 70


def test_waits_have_python_frames_whether_they_are_old_or_new(guest):
    (event,) = guest.json(
        """: >ready; python3 -B /bin/scripts.py waiting 600 >ready & target=$!
        until grep -q ready ready; do sleep 0.1; done
        pmutop --format json -s wait,site,waker --no-children --duration 3 -p $target
        kill $target"""
    )["events"]
    assert {(row["site"], row["wait"], row["waker"]) for row in event["rows"]} >= {
        ("await_forever", "lock", "[still waiting]"),
        ("await_turn", "lock", "give_turn"),
        ("give_turn", "sleep", "[interrupt]"),
    }
