"""What needs the machine changed: the paranoid level, CPUs that go offline, two core types."""

import pytest
from pytest import approx

from harness import samples, share


@pytest.mark.parametrize("level", [-1, 0, 1, 2])
def test_an_ordinary_user_gets_all_that_the_paranoid_level_allows(boot, level):
    guest = boot()
    guest.run(f"sysctl -w kernel.perf_event_paranoid={level}")
    report = guest.profile("-s dso -- workload system-calls 0.2", user=True)
    cycles = report["events"][0]
    assert cycles["name"] == ("cycles:u" if level == 2 else "cycles")
    assert (share(cycles, "[kernel.kallsyms]", key="dso") > 50) == (level < 2)
    assert any("user space only" in note for note in report["notes"]) == (level == 2)

    guest.run("workload named 0.5 of-root > /dev/null 2>&1 &")
    report = guest.profile("-s comm --duration 0.1", user=True)
    assert (share(report["events"][0], "of-root", key="comm") > 50) == (level <= 0)
    assert any("only your processes" in note for note in report["notes"]) == (level > 0)
    whole = guest.run("pmutop -a --duration 0.01", user=True, status=int(level > 0))
    assert ("perf_event_paranoid=0" in whole.stderr) == (level > 0)

    abilities = guest.json("pmutop info --format json", user=True)["abilities"]
    allowed = [abilities[key]["available"] for key in ["own_processes", "kernel", "whole_machine"]]
    assert allowed == [True, level < 2, level <= 0]


def test_at_level_3_an_ordinary_user_is_told_the_fix_and_root_is_not_hindered(boot):
    guest = boot()
    guest.run("sysctl -w kernel.perf_event_paranoid=3")
    said = guest.run("pmutop -- true", user=True, status=1).stderr
    assert "perf_event_paranoid is 3" in said and "perf_event_paranoid=2" in said
    assert guest.json("pmutop list --available --format json", user=True)["events"] == []
    assert "perf_event_paranoid is 3" in guest.run("pmutop info", user=True).stdout
    assert guest.profile("-- workload burn 0.3")["events"][0]["samples"] > 100


def test_a_rate_limit_below_the_default_lowers_the_default_but_refuses_a_request(boot):
    guest = boot()
    guest.run("sysctl -w kernel.perf_event_max_sample_rate=500")
    report = guest.profile("-e cycles -- favoured workload burn 0.4")
    assert report["events"][0]["samples"] == approx(200, rel=0.15)
    assert any("allows only 500 samples a second" in note for note in report["notes"])
    assert "use -F 500" in guest.run("pmutop -F 999 -- true", status=1).stderr


OFFLINE = "echo 0 > /sys/devices/system/cpu/cpu1/online"
ONLINE = "echo 1 > /sys/devices/system/cpu/cpu1/online"


@pytest.mark.parametrize(
    "before, during",
    [
        (ONLINE, f"{OFFLINE}; sleep 1; {ONLINE}"),
        (ONLINE, f"sleep 0.1; {OFFLINE}; {ONLINE}"),
        (OFFLINE, ONLINE),
    ],
    ids=["away for long", "back between two looks", "offline at the start"],
)
def test_a_cpu_that_comes_back_is_sampled_again(boot, before, during):
    guest = boot(cpus=2, shift=2)
    script = f"{during}; sleep 1; taskset 2 workload burn 0.5"
    for option in ["-a", "", "--no-bpf"]:
        guest.run(before)
        report = guest.profile(f"{option} -e cycles,cpu-clock -s cpu,symbol -- sh -c '{script}'")
        for event in report["events"]:
            assert {row["cpu"] for row in event["rows"] if row["symbol"] == "burn_cpu"} == {1}
            assert samples(event, "burn_cpu") == approx(500, rel=0.2), (option, event["name"])
        assert any("CPUs went offline or online (now 0-1)" in note for note in report["notes"])


def test_two_core_types_give_one_sum(boot):
    """The one PMU, which sysfs is made to show as two with a CPU each."""
    guest = boot(cpus=2, shift=1)
    guest.run(
        """set -e; devices=/sys/bus/event_source/devices; mkdir -p pmus/big pmus/little
        for pmu in big little; do cat $devices/armv8*/type > pmus/$pmu/type; done
        echo 0 > pmus/big/cpus; echo 1 > pmus/little/cpus; mount --bind pmus $devices"""
    )
    script = "sleep 1; taskset 1 workload burn 0.6; taskset 2 workload burn 0.3"
    events = "-e cycles,little/cycles/,cpu-clock"
    for option in ["", "--no-bpf"]:
        report = guest.profile(
            f"{option} {events} -s cpu,symbol --symbols burn_cpu -- sh -c '{script}'"
        )
        both, little, clock = report["events"]
        assert both["running_pct"] > 97
        # On CPU 1, one of the two gets a general counter, whose overflows the emulator delays.
        for cpu, least in [(0, 0.8), (1, 0.5)]:
            assert samples(clock, cpu, "cpu") > 150
            assert least < samples(both, cpu, "cpu") / samples(clock, cpu, "cpu") < 1.2
        assert {row["cpu"] for row in little["rows"]} == {1}
        assert little["running_pct"] > 97, "time on the other core type is no multiplexing"


def test_the_daemon_leaves_counters_and_marks_a_cpu_that_goes_and_a_clock_that_is_set(boot):
    guest = boot(cpus=2, shift=4)
    beside = guest.json(
        f"""newest() {{ ls store | grep ^1s | tail -n 1 | cut -d- -f3; }}
        await() {{ now=$(date +%s); until [ "$(newest)" -gt $now ] 2>/dev/null; do sleep 1; done; }}
        pmutop daemon --store store 2>said & daemon=$!
        await
        pmutop stat --format json -o - -e r11,r8,r11,r8 -- sh -c "workload burn 1 >/dev/null"
        await; {OFFLINE}; sleep 3; await; date -s @$(($(date +%s) + 600)) >/dev/null; await
        kill $daemon; wait $daemon"""
    )
    assert [counter["running_pct"] for counter in beside["counters"]] == [100] * 4
    result = guest.json("pmutop replay --store store --format json --no-children")
    cycles, instructions = result["events"]
    assert samples(cycles, "burn_cpu") == approx(19, abs=8) and cycles["running_pct"] == 100
    assert instructions["name"] == "instructions" and instructions["period"] > 0
    assert 3 < result["duration_s"] < 40 and "nothing was sampled" in str(result["notes"])
    times = [name.split(".")[0].split("-")[1:] for name in guest.run("ls store/1s*").stdout.split()]
    gaps = [int(later[0]) - int(earlier[1]) for earlier, later in zip(times, times[1:])]
    assert [gap > 590 for gap in gaps if gap] == [False, True]
