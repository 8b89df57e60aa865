import base64
import re

import pytest

from harness import run, share
from stuck import check_blocked_threads, check_rush, check_stuck_threads

KEYS = "-s tid,wait,site,waker,waker_tid --no-children"
# Leaves the id in $target, once all its threads are asleep.
START_STUCK = """waits kinds >ready & target=$!
    until grep -q ready ready && ! grep -qv ') S ' /proc/$target/task/*/stat; do sleep 0.1; done"""


def total(event, field="period", **wanted):
    return sum(row[field] for row in event["rows"] if wanted.items() <= row.items())


def test_waits_have_their_kind_their_function_their_waker_and_their_time(guest):
    done = guest.run(f"pmutop --format json {KEYS} -- waits split 8 >report")
    (event,) = guest.json("cat report")["events"]
    spent = {name: int(ns) for name, ns in re.findall(r"(take_\w+|read_pipe) (\d+)", done.stderr)}
    for site, kind, waker in [
        ("take_mutex", "lock", "hold_mutex"),
        ("read_pipe", "pipe", "feed_pipe"),
        ("take_nap", "sleep", "[interrupt]"),
    ]:
        # The workload's own times include running, which is slow here.
        assert 0.6 * spent[site] < total(event, site=site) < 1.02 * spent[site]
        assert total(event, "samples", site=site, wait=kind, waker=waker) >= 6
    assert event["lost"] == 0


def test_threads_that_were_stuck_before_have_kinds_and_whole_stacks(guest):
    (event,) = guest.json(
        f"""{START_STUCK}
        pmutop --format json -s wait,site,waker --duration 0.5 -t $(ls /proc/$target/task | xargs |
            tr ' ' ,)
        kill $target"""
    )["events"]
    check_stuck_threads(event)


def test_waits_have_the_kind_of_their_socket_or_futex(guest):
    """As they begin, and when they are found after a stop."""
    guest.run(
        """ifconfig lo up
        all_in() { while grep -qv ") $1 " /proc/$target/task/*/stat; do sleep 0.1; done; }
        rm -f ready; pmutop record -N -e off-cpu -o begun -- blocked 2>ready >&2 & recorder=$!
        until grep -q ready ready; do sleep 0.1; done; target=$(pidof blocked)
        all_in S; kill -TERM $recorder; wait; kill $target
        rm ready; blocked >ready & target=$!
        until grep -q ready ready; do sleep 0.1; done
        all_in S; kill -STOP $target; all_in T; kill -CONT $target; all_in S
        pmutop record -N -e off-cpu -o found --duration 0.1 -p $target; kill $target"""
    )
    for name in "begun", "found":
        check_blocked_threads(base64.b64decode(guest.run(f"base64 {name}").stdout))


def test_waits_in_a_rush_have_their_callers_and_wakers(guest):
    done = guest.run(f"ifconfig lo up; pmutop --format json {KEYS} -- crowd rush 500 >report")
    check_rush(guest.json("cat report")["events"][0], done.stderr)


def test_the_whole_machine_has_its_waits(guest):
    (event,) = guest.json(
        """waits naps 2000 >/dev/null & target=$!
        pmutop --format json -s comm,wait --duration 2; kill $target"""
    )["events"]
    assert total(event, "samples", comm="waits", wait="sleep") > 5


@pytest.fixture(scope="module")
def disguise(tmp_path_factory):
    """A library that gives the kernel the name of one that can lock up."""
    folder = tmp_path_factory.mktemp("disguise")
    (folder / "disguise.c").write_text(
        """#include <sys/utsname.h>
        int uname(struct utsname *names) {
            *names = (struct utsname){"Linux", "guest", "6.1.0-9-amd64",
                                      "#1 SMP Debian 6.1.27-1 (2023-05-08)", "x86_64"};
            return 0;
        }"""
    )
    run("cc -shared -fPIC disguise.c -o disguise.so", cwd=folder)
    return folder / "disguise.so"


def test_where_that_can_lock_up_no_user_memory_is_read_and_notes_say_so(boot, disguise):
    """The witness is the kernel's own listing of the programs, as it runs them."""
    guest = boot(files=[disguise])
    disguised = "LD_PRELOAD=/lib/disguise.so pmutop"
    dump = "--stdio -e off-cpu -- sh -c 'bpftool prog dump xlated name on_switch >dump'"
    for program, reads in ("pmutop", True), (disguised, False):
        calls = set(
            guest.run(f"{program} {dump} >/dev/null; grep -o 'call .*#' dump").stdout.split()
        )
        assert any("get_stack" in call for call in calls)
        assert any("probe_read_user" in call for call in calls) == reads

    result = guest.json(f"{disguised} --format json -e off-cpu:u -s wait,symbol -- waits naps 10")
    assert total(result["events"][0], "samples", wait="sleep", symbol="clock_nanosleep") == 20
    assert any("frame pointers only" in n and "6.1.0-9-amd64" in n for n in result["notes"])
    assert not any("lock up" in note for note in guest.profile("-e off-cpu -- true")["notes"])

    result = guest.json(f"{disguised} --format json -e cpu-clock -- python3 -c 'sum(range(10**7))'")
    assert any("Python" in note and "can lock up" in note for note in result["notes"])
    assert not share(result["events"][0], "[python]", key="dso")
