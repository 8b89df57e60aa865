"""Counting on a PMU, under the kernel's own driver."""

import re

import pytest
from pytest import approx

ROUNDS = 200_000_000


def stat(guest, arguments, **options):
    return guest.json(f"pmutop stat --format json -o - {arguments}", **options)


@pytest.mark.parametrize("user", [False, True])
def test_a_loop_of_known_length_gives_its_instructions(guest, user):
    counts = stat(guest, f"-e instructions:u,cycles:u -- family loop {4 * ROUNDS}", user=user)
    assert counts["counters"][0]["value"] == approx(8 * ROUNDS, rel=1e-4)
    assert counts["counters"][0]["running_pct"] == 100
    assert counts["metrics"]["ins_per_cycle"] == approx(1, rel=1e-3)


@pytest.mark.parametrize("split", ["", "-A", "--per-process", "--per-process --no-bpf"])
def test_twelve_events_on_six_counters_scale_within_a_percent(guest, split):
    events = ",".join(["instructions:u"] * 12)
    counts = stat(guest, f"{split} -e {events} -- family loop {2 * ROUNDS}")
    assert len(counts["counters"]) == 12
    for counter in counts["counters"]:
        assert counter["value"] == approx(4 * ROUNDS, rel=0.01)
        assert 40 < counter["running_pct"] < 60


def test_each_interval_is_scaled_by_its_own_share(guest):
    events = ",".join(["instructions"] * 12)
    lines = guest.run(f"pmutop stat -x, -I 200 -e {events} -- family loop {2 * ROUNDS}").stderr
    for line in lines.splitlines()[12:36]:
        _, value, _, _, running_ns, share = line.split(",")[:6]
        assert 30 < float(share) < 70
        assert int(value) == approx(200e6, rel=0.02) and int(running_ns) < 150e6


def test_the_events_of_a_ratio_share_their_time_on_the_counters(guest):
    others = ",".join(["r08"] * 5)
    counts = stat(guest, f"-e cycles,{others},instructions,{others} -- family loop {ROUNDS}")
    cycles, instructions = counts["counters"][0], counts["counters"][6]
    assert cycles["running_ns"] == instructions["running_ns"] and cycles["running_pct"] < 90


def test_a_group_that_is_too_large_and_an_event_that_is_missing_say_so(guest):
    group = ",".join(["instructions"] * 8)
    done = guest.run(f"pmutop stat -e '{{{group}}}' true", status=1)
    assert "more counters than the CPU has" in done.stderr
    missing = stat(guest, "-e cache-misses,cycles true")["counters"][0]
    assert missing["value"] is None and "does not have" in missing["reason"]


@pytest.mark.parametrize("option", ["", "--no-bpf"])
def test_each_child_gets_its_own_cycles(guest, option):
    script = f"family loop {ROUNDS} & family loop {ROUNDS // 2}; wait"
    counts = stat(guest, f"{option} --per-process -e cycles:u,instructions:u sh -c '{script}'")
    loops = [each["counters"] for each in counts["processes"] if each["comm"] == "family"]
    assert counts["method"] in (("exits", "births") if option else ("bpf",))
    for event in 0, 1:
        values = sorted(counters[event]["value"] for counters in loops)
        assert values == approx([ROUNDS, 2 * ROUNDS], rel=1e-3)


def test_an_ordinary_user_gets_short_children_threads_and_signals(guest):
    script = "family children 100 900; family threads 5 200; kill -USR1 $$"
    line = f"pmutop stat --per-process -e faults --format json -o - sh -c '{script}'"
    counts = guest.json(line, user=True, status=138)
    faults = [(each["comm"], each["counters"][0]["value"]) for each in counts["processes"]]
    assert [name for name, _ in faults] == ["sh", "family", "100", "900", "family"]
    # Without exit records, a task's first moments are only in the totals.
    for (_, counted), most in zip(faults[2:], (180, 980, 1200)):
        assert (counted or 0) < most
    assert 2000 < counts["counters"][0]["value"] < 2600


def test_a_command_that_outlasts_the_time_is_counted_and_ended(guest):
    counts = stat(guest, "--per-process -e task-clock --duration 0.3 family zoo", user=True)
    times = {each["comm"]: each["counters"][0]["value"] for each in counts["processes"]}
    assert len(times) == 5 and times["spinner"] > 0.1e9
    guest.run("sleep 0.1; pidof spinner", status=1)


@pytest.mark.parametrize("split", ["", "--per-process", "--per-process --no-bpf"])
def test_a_cgroup_is_counted_apart_from_the_rest(guest, split):
    procs = "/sys/fs/cgroup/counted/cgroup.procs"
    # The kernel hands the perf_event controller down only once some controller has been.
    guest.run("echo +pids > /sys/fs/cgroup/cgroup.subtree_control")
    counts = guest.json(
        f"mkdir -p $(dirname {procs}); family loop 9999999999 & outside=$!; "
        f"sh -c 'echo $$ > {procs}; exec family loop 9999999999' & inside=$!; sleep 0.1; "
        f"pmutop stat {split} -G counted -e cycles --duration 0.5 --format json -o -; "
        "kill $outside $inside"
    )
    assert counts["counters"][0]["value"] == approx(0.5e9 * counts["elapsed_s"], rel=0.15)
    assert len(counts.get("processes", [])) == bool(split)


def first_tick(guest, key, command):
    """What a dashboard draws and saves. A sample in the kernel would have pmutop read its symbols,
    and take half of a CPU from the command."""
    steps = [("cpu-clock", key), ("a second", r"P\025rows.json\r"), ("saved", "")]
    return guest.view(f"-e cpu-clock:u -- {command}", *steps), guest.json("cat rows.json")


def test_the_dashboard_counts_cycles_with_bpf(boot):
    """An instruction takes two cycles of a nanosecond here."""
    guest = boot(shift=1)
    screen, saved = first_tick(guest, "p", "family loop 9999999999")
    (loop,) = saved["processes"]
    values = {each["event"]: each["value"] for each in loop["counters"]}
    assert saved["method"] == "bpf"
    assert values["cycles"] == approx(values["task-clock"], rel=0.005)
    assert 0.8 < values["cycles"] / 1e9 / saved["elapsed_s"] < 1.03  # pmutop shares its CPU
    assert loop["metrics"]["ins_per_cycle"] == approx(0.5, rel=0.001)
    assert "IPC" in screen and re.search(r"\d[MG] 0\.50", screen)


def test_the_time_that_opening_takes_is_counted_on_no_cpu(boot):
    """Cycles count nanoseconds here, on an idle CPU too."""
    guest = boot(cpus=8, shift=2)
    _, viewed = first_tick(guest, "c", "sleep 100")
    for counts in viewed, stat(guest, "-a -A -e task-clock,cycles --duration 0.2"):
        counters = [each for cpu in counts["cpus"] for each in cpu["counters"]]
        cycles = [each["value"] for each in counters if each["event"] == "cycles"]
        assert cycles == approx([1e9 * counts["elapsed_s"]] * 8, rel=0.04)
