"""Counting under Intel's driver. The codes are those of Intel's manual and its event lists."""

import re

import pytest

BURN = "-- workload burn 0.2"
FP_ARITH = {0xC7 + (0x100 << bit) for bit in range(8)}
# Where the three models agree.
PRESET_CODES = {
    "PAPI_LD_INS": {0x81D0},
    "PAPI_SR_INS": {0x82D0},
    "PAPI_BR_INS": {0x00C4},
    "PAPI_BR_MSP": {0x00C5},
    "PAPI_L1_DCA": {0x81D0, 0x82D0},
    "PAPI_L2_ICM": {0x2424},
    "PAPI_L3_TCA": {0x4F2E},
    "PAPI_L3_TCM": {0x412E},
    "PAPI_VEC_DP": {0x54C7},
    "PAPI_DP_OPS": {0x01C7, 0x04C7, 0x10C7, 0x40C7},
    "PAPI_SP_OPS": {0x02C7, 0x08C7, 0x20C7, 0x80C7},
}


def running(counts):
    return {counter["event"]: counter.get("running_pct", 0) for counter in counts["counters"]}


def test_stat_runs_all_of_its_default_events_full_time(guest):
    counts, codes = guest.programmed_during(lambda: guest.counts(BURN))
    assert {"cycles", "instructions", "branches", "branch-misses"} <= set(running(counts))
    assert min(running(counts).values()) >= 99
    assert codes >= {0x00C4, 0x00C5}
    assert any("GHz cannot be true" in note for note in counts["notes"])


def test_top_down_gets_its_counters(guest):
    counts, codes = guest.programmed_during(lambda: guest.counts(f"-a --topdown {BURN}"))
    shares = running(counts)
    if guest.model == "corei7_skylake_x":
        assert {code & 0xFFFF for code in codes} >= {0x010E, 0x02C2, 0x019C, 0x010D}
        assert len(shares) >= 5 and min(shares.values()) > 20
    else:
        members = [name for name in shares if name.startswith("topdown-")]
        assert len(members) == (8 if guest.model == "sapphire_rapids" else 4)
        assert min(shares[name] for name in ["slots", *members]) >= 99


def test_the_flop_events_reach_the_cpu(guest):
    counts, codes = guest.programmed_during(lambda: guest.counts(f"-M flops {BURN}"))
    assert codes >= FP_ARITH and min(running(counts).values()) > 20


def test_every_group_of_metrics_gets_turns_for_all_that_opens(guest):
    counts = guest.counts("-M basic,cache,branch,tlb,flop,perfsuite -- workload burn 0.6")
    reasons = [each["reason"] for each in counts["counters"] if each["value"] is None]
    assert len(counts["counters"]) - len(reasons) > 25
    assert not [reason for reason in reasons if "never got a counter" in reason]


def test_every_preset_that_is_listed_as_available_runs_full_time(guest):
    names = [
        each["name"]
        for each in guest.json("pmutop list --available --format json preset")["events"]
    ]
    assert len(names) >= 40 and set(PRESET_CODES) <= set(names)
    for name in set(names) - {"PAPI_FP_OPS"}:
        printed, codes = guest.programmed_during(lambda: guest.counts(f"-e {name} -- true"))
        assert running(printed) == {name: 100}
        assert codes >= PRESET_CODES.get(name, set()), name
        # These three have fixed counters, which the log does not show.
        assert codes or name in ["PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_REF_CYC"], name


def test_the_weighted_sum_of_operations_is_counted_and_never_sampled(guest):
    counts, codes = guest.programmed_during(lambda: guest.counts(f"-e PAPI_FP_OPS {BURN}"))
    assert codes >= {0x03C7, 0x04C7, 0x18C7, 0x60C7, 0x80C7}
    # Skylake has four counters for the five terms.
    assert (running(counts)["PAPI_FP_OPS"] == 100) == ("skylake" not in guest.model)
    assert counts["counters"][0]["value"] is not None
    refused = guest.run("pmutop top -e PAPI_DP_OPS -- true", status=1)
    assert "can be counted but not sampled" in refused.stderr


def test_papi_lists_unit_masks_and_formulas(guest):
    natives = guest.run("papi_checks natives UOPS_ISSUED").stdout
    assert natives.startswith("UOPS_ISSUED\t") and "\n UOPS_ISSUED:ANY\t" in natives
    formula = "N0|N1|2|*|+|N2|4|*|+|N3|8|*|+|"
    presets = guest.run("papi_checks presets").stdout
    assert f"PAPI_DP_OPS DERIVED_POSTFIX FP_ARITH_INST_RETIRED:0x01 {formula}\n" in presets


def test_list_and_info_know_the_model(guest):
    info = guest.json("pmutop info --format json")
    name = {"corei7_skylake_x": "(skx)", "corei7_icelake_u": "(icl)"}.get(guest.model, "(spr)")
    details = {key: ability.get("detail") for key, ability in info["abilities"].items()}
    assert any(name in (detail or "") for detail in details.values())
    assert "up to :ppp" in details.values()
    listed = guest.json("pmutop list --available --format json uops_issued")["events"]
    assert "UOPS_ISSUED:ANY" in [each["name"] for each in listed]


@pytest.mark.parametrize("key, rows", [("p", "processes"), ("c", "cpus")])
def test_the_dashboards_count_beside_the_ranked_event(guest, key, rows):
    steps = [("cycles", key), (" a second", rf"P\025{rows}.json\r"), ("saved", "")]
    screen, codes = guest.programmed_during(lambda: guest.view("", *steps))
    assert re.search(r"cycles.*instr.*IPC", screen)
    saved = guest.json(f"cat {rows}.json")
    # Skylake has four counters for these five events, the ranked one and the watchdog's.
    least_pct = 25 if "skylake" in guest.model else 99
    assert saved[rows] and min(running(saved).values()) >= least_pct
    assert ("scaled from" in screen) == (least_pct < 99)
    assert codes >= {0x412E, 0x00C5}
