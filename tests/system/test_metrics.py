"""Formulas against published figures, and trees of CPUs that we lack."""

import json
import re
from collections import Counter

import pytest
from pytest import approx

from harness import BUILD, PMUTOP, ROOT, run
from trees import write_tree

LISTINGS = ROOT.parent / "shared/perfsuite-listings.json"
SHARES = ["retiring_pct", "bad_speculation_pct", "frontend_bound_pct", "backend_bound_pct"]
FORMAT = {"event": "config:0-7,32-35", "umask": "config:8-15", "any": "config:21"}
MEMBERS = "retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound".split()


def saved(values, options="--format json", **fields):
    counters = [{"event": name, "value": value} for name, value in values.items()]
    text = run(
        PMUTOP, "report -i -", options, input=json.dumps({"counters": counters, **fields})
    ).stdout
    return json.loads(text) if "json" in options else text


@pytest.mark.parametrize("name", ["listing2", "listing3"])
def test_a_perfsuite_listing_reproduces_to_its_printed_digits(name):
    if not LISTINGS.exists():
        pytest.skip(f"{LISTINGS} is absent")
    listing = json.loads(LISTINGS.read_text())["listings"][name]
    machine = {key: listing[key] for key in ("clock_mhz", "l1_line_bytes", "l2_line_bytes")}
    wall = sum(listing["wall_seconds_consistent_range"]) / 2
    assert round(wall, 3) == listing["wall_seconds"] and len(listing["statistics"]) == 29
    text = saved(listing["counters"], "--format text", machine=machine, elapsed_s=wall)
    for metric, figure in listing["statistics"].items():
        assert re.search(rf" {figure['published']:.3f} +{metric} ", text), metric
    assert "997.173 MHz" in text and "L2 cache: lines of 32 bytes" in text


def test_countdowns_figures_reproduce():
    seconds, giga = 9997 / 304.45, 2**30  # its prefixes are binary
    rates = {"scalar": 11.05, "128": 13.73 / 2, "256": 21.64 / 4, "512": 466.25 / 8}
    values = {f"fp-{width}-double": rate * giga * seconds for width, rate in rates.items()}
    values.update({f"fp-{width}-single": 0 for width in rates})
    values.update({"dram-read": 1.437 * 2**40, "dram-written": 0, "power/energy-pkg/": 9997})
    values.update(instructions=10011309614097, cycles=3760398709795)
    metrics = saved(values, elapsed_s=seconds)["metrics"]
    assert round(metrics["ins_per_cycle"], 3) == 2.662
    assert round(metrics["dp_gflops"] * 1e9 / giga, 2) == 512.67
    assert (
        round(metrics["vector_ratio"], 3) == 0.978
        and round(metrics["vector_ins_ratio"], 3) == 0.865
    )
    assert metrics["dram_gb_s"] * 1e9 / giga == approx(44.804, rel=4e-4)  # 1.437 is rounded
    assert metrics["flops_per_byte"] == approx(11.443, rel=4e-4)
    assert metrics["package_watts"] == approx(304.45)


def cpuinfo(maker, family, model):
    return f"vendor_id : {maker}\ncpu family : {family}\nmodel name : x\nmodel : {model}"


def intel(model, **devices):
    return cpuinfo("GenuineIntel", 6, model), devices


def amd(family, model, **devices):
    return cpuinfo("AuthenticAMD", family, model), {"cpu": {"type": 4, "format": FORMAT}, **devices}


def arm(part, revision):
    text = (
        f"CPU implementer : 0x41\nCPU variant : 0x0\nCPU part : {part}\nCPU revision : {revision}"
    )
    return text, {"armv8_pmuv3_0": {"type": 8, "cpus": "0"}}


def big_core(members):
    events = {
        f"topdown-{name}": f"event=0,umask={0x80 + i}" for i, name in enumerate(MEMBERS[:members])
    }
    return {"type": 4, "format": FORMAT, "events": {"slots": "event=0,umask=4", **events}}


def hybrid(model):
    atom = {"type": 10, "cpus": "1", "format": FORMAT, "events": {"topdown-retiring": "event=0xc2"}}
    return intel(model, cpu_core={**big_core(8), "cpus": "0"}, cpu_atom=atom)


def old_core(smt):
    both, scale = (",any=1", 2) if smt else ("", 4)
    events = {
        "total-slots": f"event=0x3c{both}",
        "total-slots.scale": scale,
        "slots-issued": "event=0xe,umask=1",
        "slots-retired": "event=0xc2,umask=2",
        "fetch-bubbles": "event=0x9c,umask=1",
        "recovery-bubbles": f"event=0xd,umask=1{both}",
        "recovery-bubbles.scale": scale,
    }
    return {"type": 4, "format": FORMAT, "events": {f"topdown-{k}": v for k, v in events.items()}}


@pytest.fixture
def plan(tmp_path):
    def plan_on(machine, metrics="topdown,topdown2"):
        write_tree(tmp_path, {"proc": {"cpuinfo": machine[0]}})
        write_tree(tmp_path / "sys/bus/event_source/devices", machine[1])
        lines = map(
            str.split, run(BUILD / "tests/plan", tmp_path / "sys", metrics).stdout.splitlines()
        )
        fields = "type config scale group parts".split()
        return {name: dict(zip(fields, map(float, rest))) for name, *rest in lines}

    return plan_on


def measured(events, raw, **fields):
    """`raw` has what the hardware would count for each config."""
    return saved({name: raw[e["config"]] * e["scale"] for name, e in events.items()}, **fields)


def test_the_wspy_rows_reproduce_and_a_negative_share_is_clamped(plan):
    rows = [
        (600956604, 427443300, 15159161, 1358150, 696118208, 713229417),
        (609612979, 417897496, 15979474, 1421009, 624238082, 620748846),
        (604022803, 417932347, 14027413, 1274063, 621499226, 619059478),
        (601231976, 417933484, 14130253, 1396528, 624020412, 618550534),
        (724758859, 501513701, 17118096, 1665515, 717089577, 692470819),
    ]
    events = plan(intel(0x5E, cpu=old_core(True)), "topdown")
    assert events.pop("whole-cores")
    configs = [0xC0, 0x20003C, 0x19C, 0x20010D, 0x10E, 0x2C2]
    sums = [sum(column) for column in zip(*rows)]
    metrics = measured(events, dict(zip(configs, sums)))["metrics"]
    assert [round(metrics[name], 2) for name in SHARES] == [74.77, 0.76, 1.75, 22.72]
    assert (
        round(saved({"instructions": sums[0], "cycles": sums[1]})["metrics"]["ins_per_cycle"], 3)
        == 1.439
    )
    assert measured(events, dict(zip(configs, rows[0])))["metrics"]["bad_speculation_pct"] == 0


SLOTS = {
    0x400: 1000,
    **{0x8000 + 0x100 * i: n for i, n in enumerate([300, 100, 200, 400, 50, 80, 150, 300])},
}
OLD = {
    0x3C: 250,
    0x10E: 360,
    0x2C2: 300,
    0x19C: 200,
    0x10D: 10,
    0x400019C: 25,
    0xC5: 4,
    0x10401C3: 1,
}


def zen(width):
    raw = {
        0x76: 1000 / width,
        0xC1: 300,
        0x7AA: 400,
        0x1000001A0: 200,
        0x100001EA0: 400,
        0x1000060A0: 0,
    }
    return {**raw, 0x1000001A0 + (width << 24): 100 / width, 0xA2D6: 3, 0x2D6: 4, 0x1000000C2: 30}


def neoverse(width, frontend, backend, extra=0):
    """One mispredict in 100 cycles."""
    raw = {0x11: 1000 / width, 0x10: 10 / width, 0x3A: 300, 0x3B: 360}
    return {**raw, 0x3F: 640 + extra, 0x3E: frontend + extra, 0x3D: backend}


@pytest.mark.parametrize(
    "machine, raw, more",
    [
        (intel(0x2A, cpu=old_core(False)), OLD, {"fetch_latency_pct": 10, "machine_clears_pct": 2}),
        (intel(0x6A, cpu=big_core(4)), SLOTS, {}),
        (intel(0x8F, cpu=big_core(8)), SLOTS, {"memory_bound_pct": 30, "light_operations_pct": 25}),
        (
            hybrid(0x97),
            {**SLOTS, 0x3C: 200, 0xC2: 500, 0x71: 100, 0x74: 330},
            {"ecore_bad_speculation_pct": 7},
        ),
        (
            hybrid(0xAA),
            {**SLOTS, 0x3C: 100, 0x72: 300, 0x73: 6, 0x71: 60, 0x74: 234},
            {"ecore_retiring_pct": 50},
        ),
        (
            hybrid(0xBD),
            {**SLOTS, 0x3C: 100, 0x2C2: 400, 0x73: 8, 0x19C: 80, 0x2A4: 312},
            {"ecore_backend_bound_pct": 39},
        ),
        (amd(0x19, 0x11), zen(6), {"memory_bound_pct": 30, "fetch_latency_pct": 10}),
        (amd(0x1A, 0x02), zen(8), {"heavy_operations_pct": 3, "fetch_latency_pct": 10}),
        (arm("0xd49", 3), neoverse(5, 210, 430), {}),
        (arm("0xd49", 0), neoverse(5, 210, 430, extra=200), {}),
        (arm("0xd40", 1), neoverse(8, 240, 400), {}),
        (arm("0xd4f", 1), neoverse(8, 210, 430), {}),
    ],
    ids="snb icl spr adl mtl lnl zen4 zen5 n2 early-n2 v1 v2".split(),
)
def test_each_family_has_its_events_groups_and_arithmetic(plan, machine, raw, more):
    events = plan(machine)
    report = measured(events, raw)
    assert [report["metrics"][name] for name in SHARES] == approx([30, 10, 20, 40])
    assert {name: report["metrics"][name] for name in more} == approx(more)
    assert re.match(
        r"(P-cores: )?Backend bound: 40% [^.]* sample cache-misses next\.", report["bottleneck"]
    )
    led = [e for e in events.values() if "slots" in events and e["config"] in SLOTS]
    assert all(e["group"] == 0 and e["type"] == 4 for e in led) and (
        not led or led[0]["config"] == 0x400
    )
    assert all(
        n <= 4 for n in Counter(e["group"] for e in events.values() if e not in led).values()
    )
    assert all(e["type"] == 10 for name, e in events.items() if name.startswith("ecore"))


@pytest.mark.parametrize("machine", [amd(0x19, 0x21), arm("0xd0c", 1)])
def test_a_cpu_without_slots_gets_no_top_down_events(plan, machine):
    assert plan(machine) == {}


def test_flops_are_weighed_by_width_and_dram_is_summed_over_boxes(plan):
    events = {"cas_count_read": "event=4,umask=3", "cas_count_write": "event=4,umask=0xc"}
    imc = {"type": 13, "cpumask": "0", "format": FORMAT, "events": events}
    events = plan(
        intel(0x55, cpu=old_core(False), uncore_imc_0=imc, uncore_imc_1=imc), "flops_per_byte"
    )
    raw = {0x304: 3, 0xC04: 1, **{0xC7 + (0x100 << bit): 10**bit for bit in range(8)}}
    flops = sum(weight * 10**bit for bit, weight in enumerate([1, 1, 2, 4, 4, 8, 8, 16]))
    assert measured(events, raw)["metrics"]["flops_per_byte"] == approx(flops / 256)
    assert events["dram-read"]["parts"] == 2


def test_granite_rapids_dram_is_summed_over_both_halves_of_any_number_of_boxes(plan):
    names = {
        f"cas_count_{kind}_sch{half}": f"event={5 + half},umask={mask}"
        for kind, mask in [("read", 0xCF), ("write", 0xF0)]
        for half in [0, 1]
    }
    boxes = {
        f"uncore_imc_{box}": {"type": 20 + box, "cpumask": "0", "format": FORMAT, "events": names}
        for box in range(130)
    }
    events = plan(intel(0xAD, cpu=big_core(8), **boxes), "dram_bytes")
    assert {name: (e["config"], e["parts"], e["scale"]) for name, e in events.items()} == {
        "dram-read": (0xCF05, 260, 64),
        "dram-written": (0xF005, 260, 64),
    }


@pytest.mark.parametrize("model", [0x6A, 0x8C, 0x8F, 0xCF, 0xAD, 0x97])
def test_a_virtual_machine_that_hides_slots_has_its_flop_events(plan, model):
    events = plan(intel(model, cpu={"type": 4, "format": FORMAT}), "flops,topdown")
    assert sorted(e["config"] for e in events.values()) == [0xC7 + (0x100 << b) for b in range(8)]


@pytest.mark.parametrize(
    "values, doubt",
    [
        ({"branches": 100, "branch-misses": 250}, "250.00% of branches cannot be true"),
        ({"cycles": 10, "instructions": 900}, "90.00 insn per cycle cannot be true"),
        (
            {"slots": 100, **{f"topdown-{k}": v for k, v in zip(MEMBERS, [50, 17, 30, 40])}},
            "shares add up to 137%",
        ),
        (
            {"zen-slots": 100, "zen-ops-retired": 50, "zen-ops-dispatched": 67}
            | {"zen-frontend-slots": 30, "zen-backend-slots": 40},
            "shares add up to 137%",
        ),
    ],
)
def test_figures_that_cannot_be_true_get_a_note(values, doubt):
    assert [doubt in note for note in saved(values)["notes"]] == [True]
    assert doubt in saved(values, "")


def test_plausible_figures_get_none():
    assert (
        saved({"branches": 100, "branch-misses": 50, "cycles": 9, "instructions": 50})["notes"]
        == []
    )


def test_a_missing_input_gives_no_value_and_a_reason():
    report = saved({"cycles": 5, "instructions": 1}, "--format json -M l1d_miss_ratio")
    assert report["metrics"]["l1d_miss_ratio"] is None
    assert report["metric_reasons"]["l1d_miss_ratio"] == "PAPI_L1_DCM was not counted"
    assert report["metric_reasons"]["mips_cycles"] == "clock_mhz is not known"
    assert "the nearest is mips_wall" in run(PMUTOP, "stat -M mips_wal true", status=2).stderr
    assert re.search(r"perfsuite +mips_wall", run(PMUTOP, "list metric").stdout)


def test_levels_that_are_counted_apart_give_the_users_value_and_say_so():
    values = {"cycles:u": 2, "instructions:u": 4, "cycles:k": 2, "instructions:k": 1}
    assert re.search(r"2.000 +ins_per_cycle .*in user space", saved(values, "--format text -M IPC"))


def test_a_hybrid_cpu_gets_a_verdict_for_each_type_of_core():
    values = {f"cpu_core/topdown-{name}/": n for name, n in zip(MEMBERS, [80, 5, 5, 10])}
    values |= {"ecore-slots": 10, "ecore-retiring": 1, "ecore-fe-bound": 1, "ecore-be-bound": 8}
    assert re.fullmatch("P-cores: Mostly ret.* E-cores: Backend.*", saved(values)["bottleneck"])
