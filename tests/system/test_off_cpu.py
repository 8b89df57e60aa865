import json
import os
import re
import signal

import pytest
from pytest import approx

from harness import (
    PMUTOP,
    WORKLOAD,
    WORKLOADS,
    process_state,
    profile,
    profile_with_peak,
    report,
    run,
    share,
)
from harness import is_sampling, wait_until
from stacks import Stacks
from stuck import check_blocked_threads, check_rush, check_stuck_threads

WAITS = WORKLOADS / "waits"
CROWD = WORKLOADS / "crowd"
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
def test_a_thread_that_was_asleep_before_is_counted_with_its_stack(root, processes, option):
    target = processes.workload("idle 30")
    event = profile("-e off-cpu --duration 1", option, target.pid)["events"][0]
    assert event["period"] == pytest.approx(1e9, rel=0.1) and not event["stackless_pct"]
    assert share(event, "main", "total_pct") == approx(100)


def test_without_bpf_the_error_says_what_is_needed(user):
    assert "CAP_BPF" in run(user.pmutop, "-e off-cpu -- true", status=1).stderr


KEYS = "-s tid,wait,site,waker,waker_tid --no-children"


def total(event, field="period", **wanted):
    return sum(row[field] for row in event["rows"] if wanted.items() <= row.items())


def check_split(event, said):
    """Against what the workload measured itself, as a busy machine makes each wait longer."""
    spent = {name: int(ns) for name, ns in re.findall(r"(take_\w+|read_pipe) (\d+)", said)}
    for site, kind, waker in [
        ("take_mutex", "lock", "hold_mutex"),
        ("read_pipe", "pipe", "feed_pipe"),
        ("take_nap", "sleep", "[interrupt]"),
    ]:
        assert total(event, site=site) == approx(spent[site], abs=0.03 * sum(spent.values()))
        blocked = total(event, site=site) - total(event, site=site, wait="runnable")
        assert total(event, site=site, wait=kind, waker=waker) > 0.97 * blocked > 0
    naps = [row for row in event["rows"] if row["site"] == "take_nap" and row["wait"] == "sleep"]
    assert sum(row["samples"] for row in naps) == 8
    assert 19e6 < max(row["longest_ns"] for row in naps) < spent["take_nap"] - 7 * 19e6
    holders = {row["tid"] for row in event["rows"] if row["site"] == "hold_mutex"}
    assert {row["waker_tid"] for row in event["rows"] if row["waker"] == "hold_mutex"} == holders


def test_waits_have_their_kind_their_function_and_their_waker(root):
    done = run(PMUTOP, "--format json", KEYS, "--", WAITS, "split 8")
    check_split(json.loads(done.stdout)["events"][0], done.stderr)


def test_a_recording_has_the_same_and_perf_opens_it(root, tmp_path):
    path = tmp_path / "a"
    done = run(PMUTOP, "record -N -e cpu-clock --off-cpu -o", path, "--", WAITS, "split 8")
    event = report(path, KEYS)["events"][1]
    check_split(event, done.stdout)
    said = run("perf report --stdio --no-children -g none -i", path)
    assert f"(approx.): {event['period']}" in said.stdout and "order" not in said.stderr
    halves = [report(path, KEYS, "--time", half)["events"][1] for half in ("0%-50%", "50%-100%")]
    assert sum(half["period"] for half in halves) == approx(event["period"], rel=0.001)
    idle = [total(half, site="await_work") for half in halves]
    assert idle[0] == approx(idle[1], rel=0.1)


def all_asleep(pid, state="S"):
    tids = os.listdir(f"/proc/{pid}/task")
    return all(process_state(f"{pid}/task/{tid}") == state for tid in tids)


def stop_and_continue(target):
    for sent, state in (signal.SIGSTOP, "T"), (signal.SIGCONT, "S"):
        target.send_signal(sent)
        wait_until(lambda: all_asleep(target.pid, state))


@pytest.mark.parametrize("stopped", ["never", "before", "meanwhile"])
def test_a_wait_has_the_kind_of_its_socket_or_futex_even_after_a_stop(
    root, processes, tmp_path, stopped
):
    target = processes.workload(program=WORKLOADS / "blocked")
    wait_until(lambda: all_asleep(target.pid))
    if stopped == "before":
        stop_and_continue(target)
    path = tmp_path / "a"
    recorder = processes.start(PMUTOP, "record -N -e off-cpu -o", path, "-p", target.pid)
    wait_until(lambda: is_sampling(recorder.pid))
    if stopped == "meanwhile":
        stop_and_continue(target)
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    check_blocked_threads(path.read_bytes())


@pytest.fixture
def stuck(root, processes):
    target = processes.workload("kinds", program=WAITS)
    wait_until(lambda: all_asleep(target.pid))
    return target.pid


def test_threads_that_were_stuck_before_have_kinds_and_whole_stacks(stuck):
    (event,) = profile("-s wait,site,waker --duration 0.3 -p", stuck)["events"]
    check_stuck_threads(event)


def test_a_sleeper_is_unwound_through_code_that_needs_its_frame_pointer(root, processes, tmp_path):
    source = 'void inner(int n) { char v[n]; puts("ready"); fflush(0); pause(); }\n'
    (tmp_path / "a.c").write_text(
        source + "void outer(void) { inner(99); } int main() { outer(); }"
    )
    run("cc -w -O0 a.c -o a", cwd=tmp_path)
    target = processes.workload(program=tmp_path / "a")
    wait_until(lambda: all_asleep(target.pid))
    text = run(PMUTOP, "--format folded -e off-cpu --duration 0.1 -p", target.pid).stdout
    assert Stacks(text).share("main;outer;inner") == approx(100)


@pytest.mark.plain_build
def test_ten_thousand_sleepers_all_have_their_stacks_and_their_time_within_the_budget(
    root, processes
):
    """Their callers differ, so they are too many to wait for unwind rules all at once."""
    target = processes.workload("asleep 10000", program=CROWD)
    wait_until(lambda: all_asleep(target.pid))
    line = f"--format json -s site --no-children --duration 0.2 -p {target.pid}"
    result, peak_mib = profile_with_peak(PMUTOP, line)
    (event,) = result["events"]
    assert {row["site"]: row["samples"] for row in event["rows"]} == {
        "sleep_left": 5000,
        "sleep_right": 5000,
        "main": 1,
    }
    assert not event["lost"]
    assert event["period"] / 10001 == approx(result["duration_s"] * 1e9, rel=0.05, abs=5e7)
    assert peak_mib < 64

    (event,) = json.loads(run(PMUTOP, line, "--max-memory 32M").stdout)["events"]
    assert event["lost"] and event["samples"] + event["lost"] == 10001


def test_more_waits_than_the_sums_have_room_for_keep_their_time_and_their_stacks(root):
    """With this budget there is room for some 2,500 sums, and each thread needs several."""
    (event,) = profile("-s site,wait --max-memory 64M --", CROWD, "napping 2000")["events"]
    assert not event["lost"] and total(event, "samples", site="nap", wait="sleep") == 2000
    assert total(event, site="nap", wait="sleep") > 2000 * 95e6


def test_in_a_rush_of_short_waits_each_has_its_callers_and_a_stall_has_its_waker(root):
    done = run(PMUTOP, "--format json -s site,wait,waker --no-children --", CROWD, "rush 5000")
    check_rush(json.loads(done.stdout)["events"][0], done.stderr)


def test_on_the_wall_clock_two_spinners_on_one_cpu_add_up_to_the_elapsed_time(root, processes):
    cpu = min(os.sched_getaffinity(0))
    pids = [processes.workload("burn 60").pid for _ in range(2)]
    for pid in pids:
        os.sched_setaffinity(pid, {cpu})
    result = profile("-e wall-clock,off-cpu -s pid,wait --duration 1 -p", "%d,%d" % tuple(pids))
    wall, waits = result["events"]
    for pid in pids:
        assert total(wall, pid=pid) == approx(result["duration_s"] * 1e9, rel=0.1)
        assert total(wall, pid=pid, wait="runnable") == total(waits, pid=pid) > 0.45e9
    assert total(wall, pid=pids[0], wait="running") == approx(
        total(wall, pid=pids[1], wait="running"), rel=0.3
    )


def test_time_beyond_a_quota_is_throttled(processes, quota):
    target = processes.workload("burn 60")
    quota(target.pid)
    (event,) = profile("-e wall-clock -s wait --duration 1 -p", target.pid)["events"]
    assert share(event, "throttled", key="wait") > 60
    assert share(event, "running", key="wait") == approx(10, abs=4)


@pytest.mark.threaded
def test_the_view_ranks_the_lock_above_idle_workers_and_names_its_holder(root, terminal):
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock --", WAITS, "split 2000")
    view.expect("Waits")
    view.press("W")
    view.expect(r"lock .* take_mutex(.*\n)+ +idle +lock .* 4 await_work")
    view.type("/take_mutex\n")
    view.expect(r"^▸.* lock .* take_mutex")
    assert json.loads(view.save("a.json").read_text())["events"][-1]["rows"][0]["wait"] == "lock"
    view.press("Enter")
    view.expect(r"ended by\n.*100.0% +hold_mutex +in thread \d+:holder")
    view.expect(r"take_mutex\n(.*\n)* +main")
    view.press("W", "F")
    view.expect("await_work")
    view.press("o")
    view.expect_gone("off-cpu")


@pytest.mark.threaded
def test_a_deadlock_from_before_is_on_top_of_the_view(stuck, terminal):
    view = terminal(PMUTOP, "-d 0.2 -p", stuck)
    view.expect("Waits")
    view.press("W")
    view.expect(r"^. +[45]\d.\d% .* lock .* take_mutex")  # beside a socket that never answers
    view.press("Enter")
    view.expect("no wait has ended here")


def test_without_rights_the_view_says_what_it_needs(user, terminal):
    view = terminal(user.pmutop, "--", user.workload_path, "burn 60")
    assert "Waits" not in view.expect("Hotspots.*")[0]
    view.press("W")
    view.expect("off-cpu needs BPF.*sudo")


def test_a_recording_without_waits_says_so(terminal, tmp_path):
    run(PMUTOP, "record -N -e cpu-clock -o", tmp_path / "a", "--", WORKLOAD, "burn 0.05")
    view = terminal(PMUTOP, "report -i", tmp_path / "a")
    assert not re.search("Waits|Calls|Branches", view.expect("Hotspots.*D:Data.*")[0])
    view.press("W")
    view.expect("take them with --off-cpu")
