"""Sampling on the overflows of a PMU, under the kernel's own driver."""

import re

import pytest
from pytest import approx

from harness import notes_but_stripped, share

# The emulator delivers the overflow of a general counter at the next entry to the kernel only.
PACER = "cpu-clock/period=50000,name=pacer/"


def test_the_default_events_are_those_that_the_cpu_has(guest):
    report = guest.profile("-- favoured workload burn 0.3")
    assert [event["name"] for event in report["events"]] == ["cycles", "instructions"]
    assert notes_but_stripped(report, "busybox") == [
        "this machine cannot sample cache-misses or branch-misses"
    ]
    assert report["events"][0]["rows"][0]["symbol"] == "burn_cpu"


@pytest.mark.parametrize(
    "method, option", [("bpf", ""), ("inherit", "--no-bpf"), ("cpu", "-a --comms workload")]
)
def test_cycles_give_a_known_split_within_a_point_with_callchains(guest, method, option):
    report = guest.profile(
        f"{option} -e cycles --call-graph fp -F 4000 -- favoured workload split 1"
    )
    (cycles,) = report["events"]
    assert report["method"] == method
    assert cycles["period"] == approx(1e9, rel=0.03), "a second at 1 GHz"
    assert cycles["samples"] > 3000 and cycles["lost"] == 0
    whole = share(cycles, "main", "total_pct")  # the whole machine has pmutop's share too
    assert whole > 97
    for name, field, expected in [
        ("three_quarters", "self_pct", 75),
        ("one_quarter", "self_pct", 25),
        ("left_caller", "total_pct", 75),
        ("right_caller", "total_pct", 25),
    ]:
        assert 100 * share(cycles, name, field) / whole == approx(expected, abs=1), name


@pytest.mark.parametrize("name", ["arm_n1::INST_RETIRED", "r08", "inst_retired", "PAPI_TOT_INS"])
def test_each_spelling_of_an_event_samples_it(guest, name):
    event = guest.profile(f"-e {name},{PACER} -c 1000003 -- favoured workload split 0.4")["events"][
        0
    ]
    assert event["name"] == name
    assert event["period"] == approx(4e8, rel=0.05)
    assert share(event, "three_quarters") / share(event, "one_quarter") == approx(3, abs=0.3)


@pytest.mark.parametrize("option", ["", "--no-bpf"])
def test_events_that_take_turns_are_scaled_and_marked(guest, option):
    twelve = ",".join(["r08"] * 12)
    rest = f"{PACER} {option} -c 200003 -- favoured workload burn 1"
    alone = guest.profile(f"-e r08,{rest}")["events"][0]
    events = guest.profile(f"-e {twelve},{rest}")["events"][:12]
    for event in events:
        assert event["running_pct"] == approx(50, abs=4), "on six counters"
        assert event["samples"] == approx(alone["samples"] / 2, rel=0.14)
        assert event["period"] == approx(alone["period"], rel=0.12)
    # All counters stop while an overflow is handled, and here there are six times as many.
    assert sum(event["period"] for event in events) / 12 == approx(alone["period"], rel=0.07)


def test_the_text_report_marks_events_that_take_turns(guest):
    twelve = ",".join(["r08"] * 12)
    text = guest.run(
        f"pmutop --stdio -e {twelve},{PACER} -c 200003 -- favoured workload burn 0.3"
    ).stdout
    assert len(re.findall(r"r08.* [45]\d%", text)) == 12, text


def group_of(count):
    return "'{" + ",".join(["r08"] * count) + "}'"


def test_a_group_that_fits_never_takes_turns(guest):
    report = guest.profile(f"-e {group_of(6)},{PACER} -c 1000003 -- favoured workload burn 0.2")
    for event in report["events"][:6]:
        assert event["running_pct"] == 100 and event["samples"] == approx(200, abs=15)


@pytest.mark.parametrize("option", ["", "--no-bpf"])
@pytest.mark.parametrize("count", [7, 9])
def test_a_group_that_is_too_large_is_explained(guest, option, count):
    done = guest.run(
        f"pmutop {option} -e {group_of(count)} -- favoured workload burn 0.1", status=1
    )
    assert "the group needs more counters than the CPU has" in done.stderr
    assert "make the group smaller" in done.stderr


def test_a_group_that_opens_and_never_runs_is_explained(guest):
    script = "workload burn 0.4 > /dev/null & pmutop --format json --no-bpf -p $! -e "
    report = guest.json(script + group_of(7))
    assert {(event["samples"], event["running_pct"]) for event in report["events"]} == {(0, 0)}
    assert any("its group is too large" in note for note in report["notes"])


def test_an_event_that_the_cpu_lacks_is_refused(guest):
    said = guest.run("pmutop -e cache-misses -- true", status=1).stderr
    assert "does not have the event 'cache-misses'" in said and "pmutop list" in said


def test_list_tells_what_opens_from_what_does_not(guest):
    events = {each["name"]: each for each in guest.json("pmutop list --format json")["events"]}
    for name in ["cycles", "PAPI_TOT_CYC", "INST_RETIRED", "armv8_pmuv3/inst_retired/"]:
        assert events[name]["can_sample"], name
    for name in ["cache-misses", "L1-dcache-loads", "PAPI_L1_DCM", "PAPI_L2_TCM"]:
        assert events[name]["available"] is False, name


def test_info_finds_the_cpu_and_its_counters(guest):
    facts = guest.json("pmutop info --format json")
    assert facts["cpu"]["model"] == "Arm Neoverse N1"
    assert [pmu["counters"] for pmu in facts["pmus"] if pmu["kind"] == "core"] == [6]
    lacks = [key for key, each in facts["abilities"].items() if not each["available"]]
    assert lacks == ["precise_sampling"]


@pytest.mark.parametrize(
    "loop, field",
    [
        ("chase", "struct node +128 (next)"),
        ("array", "struct particle +28 (successor)"),
        ("nested", "struct outer +32 (inner.link.to)"),
        ("global", "struct slot +8 (successor)"),
    ],
)
def test_arm_code_leads_to_its_fields(guest, loop, field):
    """The emulator has no caches, so the load is only one instruction of the loop among others."""
    line = f"-e cycles:u -F 4000 -s symbol,typeoff -- data {loop} 0.03"
    rows = guest.profile(line)["events"][0]["rows"]
    found = {row["typeoff"] for row in rows if row["symbol"].startswith(("chase", "walk_"))}
    assert found - {"[no memory access]"} == {field}
