"""Metrics, top-down, energy and the roofline: published figures, and trees of CPUs that we lack."""

import json
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pytest import approx

from harness import BUILD, PMUTOP, ROOT, WORKLOAD, run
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


def stat(*parts, before=()):
    return json.loads(run(*before, PMUTOP, "stat --format json -o -", *parts).stdout)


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
    assert re.fullmatch(r"Backend bound: 40% .* sample cache-misses next\.", report["bottleneck"])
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


def test_a_missing_input_gives_no_value_and_a_reason():
    report = saved({"cycles": 5, "instructions": 1}, "--format json -M l1d_miss_ratio")
    assert report["metrics"]["l1d_miss_ratio"] is None
    assert report["metric_reasons"]["l1d_miss_ratio"] == "PAPI_L1_DCM was not counted"
    assert report["metric_reasons"]["mips_cycles"] == "clock_mhz is not known"
    assert "the nearest is mips_wall" in run(PMUTOP, "stat -M mips_wal true", status=2).stderr
    assert re.search(r"perfsuite +mips_wall", run(PMUTOP, "list metric").stdout)


def test_a_configuration_as_people_save_it_gives_sets_and_metrics(tmp_path):
    text = "\ufeff# mine\r\n[ Events ]\r\n Mem = page-faults , task-clock ; two\r\n[METRICS]\r\n"
    (tmp_path / "c").write_text(
        text
        + "odd = max(1, -2) + 2 * (Mine - 1)\r\nMINE2 = odd / 0\r\n".replace("Mine", "page-faults")
    )
    report = stat("--config", tmp_path / "c", "-e mem -M own true")
    assert [c["event"].split(":")[0] for c in report["counters"]] == ["page-faults", "task-clock"]
    assert report["metrics"]["odd"] == 2 * report["counters"][0]["value"] - 1
    assert report["metric_reasons"]["MINE2"] == "its divisor is 0"


def test_a_perfsuite_event_list_is_counted_as_far_as_the_cpu_can(tmp_path):
    (tmp_path / "c").write_text(
        '\ufeff\r\n<?xml version="1.0"?>\r\n<ps_hwpc_eventlist class="PAPI"><!-- a -->\r\n'
        '<ps_hwpc_event TYPE="Native" name=" cpu-clock "/>'
        '<PS_HWPC_EVENT name="papi_none"/></ps_hwpc_eventlist>'
    )
    clock, other = stat("--config", tmp_path / "c", "true")["counters"]
    assert clock["value"] > 0 and other["event"] == "PAPI_NONE" and other["reason"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("[metrics]\na = 1 +", "ends where"),
        ("[metrics]\na = a + 1", "refers to itself"),
        ("[metrics]\na = " + "(" * 9999, "nested more than"),
        ("[metrics]\na = 1" + " + 1" * 999, "more than 192"),
        ("[metrics]\nghz = 1", "already a metric"),
        ("\n[event]", "unknown section"),
        ("<ps_hwpc_eventlist>\n<ps_hwpc_event/>", "has no name"),
        ("<ps_hwpc_eventlist>\n</other>", "not valid XML"),
    ],
    ids=range(8),
)
def test_a_fault_in_a_configuration_names_file_line_and_cause(tmp_path, text, cause):
    (tmp_path / "c").write_text(text)
    error = run(PMUTOP, "stat --config", tmp_path / "c", "true", status=2).stderr
    assert f"{tmp_path}/c, line 2: " in error and cause in error


def test_the_picker_keeps_its_events_as_a_set(terminal, tmp_path):
    (tmp_path / "c").touch()
    view = terminal(
        PMUTOP, "--config", tmp_path / "c", "-e cpu-clock,faults --", WORKLOAD, "burn 60"
    )
    view.expect("faults")
    view.press("e")
    view.type("mine")
    view.press("C-k")
    view.expect("kept as the set 'mine'")
    assert len(stat("--config", tmp_path / "c", "-e mine true")["counters"]) == 2


def showing(tree, place):
    """Words that run a command with a tree in place of a part of /sys, for it alone."""
    return [["unshare", "-m", "sh", "-c", f'mount --bind {tree} {place} && exec "$@"', "-"]]


def test_powercap_energy_survives_a_wrap(root, tmp_path):
    zone = {"name": "package-0", "energy_uj": 9_000_000, "max_energy_range_uj": 10_000_000}
    write_tree(tmp_path, {"class": {"powercap": {"intel-rapl:0": zone, "intel-rapl-mmio:0": zone}}})
    (tmp_path / "none").mkdir()
    hidden = showing(tmp_path / "none", "/sys/bus/event_source/devices")
    script = "for zone in /sys/class/powercap/*; do echo 2000000 > $zone/energy_uj; done"
    report = stat(["sh", "-c", script], before=hidden + showing(tmp_path / "class", "/sys/class"))
    assert report["metrics"]["package_joules"] == 3
    assert report["metrics"]["package_watts"] == approx(3 / report["elapsed_s"])


@pytest.fixture
def clock_slots(root, tmp_path):
    """A PMU whose top-down events are the software clock, scaled to shares of 30, 10, 20 and 40."""
    scales = {
        "total-slots": 10,
        "slots-issued": 3,
        "slots-retired": 3,
        "fetch-bubbles": 2,
        "recovery-bubbles": 1,
    }
    events = {f"topdown-{name}": "config=1" for name in scales}
    events.update({f"topdown-{name}.scale": scale for name, scale in scales.items()})
    write_tree(tmp_path / "pmus", {"cpu": {"type": 1, "events": events}})
    return showing(tmp_path / "pmus", "/sys/bus/event_source/devices")


def test_top_down_is_given_over_time(clock_slots):
    text = run(*clock_slots, PMUTOP, "stat --topdown -I 200 -o - --", WORKLOAD, "burn 0.7").stdout
    assert len(re.findall(r"\d all +(?:29|30)\.\d% .* R{6}SSF{4}B{8}\n", text)) >= 2


@pytest.mark.parametrize("key", "pc")
def test_the_dashboards_show_top_down_bars(clock_slots, terminal, key):
    view = terminal(*clock_slots, PMUTOP, "-d 0.3 --", WORKLOAD, "burn 60")
    view.expect("samples")
    view.press(key)
    view.expect("CPU%")
    view.press("T")
    view.expect(r"R█+S█*F█+B█+ +30% +10% +20% +40%")
    view.expect("Backend bound: 40%")


def test_the_dashboards_show_level_2_where_the_cpu_has_it(root, tmp_path, terminal):
    scales = dict(zip(MEMBERS, [30, 10, 20, 40, 5, 8, 15, 30]))
    events = {f"topdown-{name}": "config=1" for name in scales}
    events.update({f"topdown-{name}.scale": scale for name, scale in scales.items()})
    write_tree(tmp_path, {"cpu": {"type": 1, "events": {"slots": "config=1", **events}}})
    shown = showing(tmp_path, "/sys/bus/event_source/devices")
    view = terminal(*shown, PMUTOP, "-d 0.3 --", WORKLOAD, "burn 60", size=(160, 30))
    view.expect("samples")
    view.press("p")
    view.expect("CPU%")
    view.press("T")
    view.expect(r"B█+▒+ +30% +10% +20% +40% +5% +8% +15% +30%")
    view.expect("mostly for memory")


def test_the_header_and_the_cpus_view_show_watts_and_the_mean_clock(root, tmp_path, terminal):
    zone = {"name": "package-0", "energy_uj": 0, "max_energy_range_uj": 10**12}
    write_tree(tmp_path, {"class": {"powercap": {"intel-rapl:0": zone}}})
    (tmp_path / "none").mkdir()
    shown = showing(tmp_path / "none", "/sys/bus/event_source/devices")
    shown += showing(tmp_path / "class", "/sys/class")
    cpus = sorted(Path("/sys/devices/system/cpu").glob("cpu[0-9]*"))
    for cpu in cpus:
        write_tree(tmp_path / cpu.name, {"cpufreq": {"scaling_cur_freq": 3_000_000}})
        shown += showing(tmp_path / cpu.name, cpu)
    write_tree(
        tmp_path / "cpu0", {"cpufreq": {"scaling_cur_freq": 3_000_000 + 500_000 * len(cpus)}}
    )
    view = terminal(*shown, PMUTOP, "-e cpu-clock --", WORKLOAD, "burn 60", size=(160, 30))
    view.expect(r"own cpu .* 3\.5 GHz")
    view.press("c")
    view.expect(r"in the kernel · 3\.50 GHz")
    write_tree(tmp_path / "class/powercap/intel-rapl:0", {"energy_uj": 50_000_000})
    view.expect(r"own cpu .* \d+ W(.*\n)+.*GHz · \d+ W")


def test_the_roofline_takes_given_figures_and_notes_a_failed_command():
    done = run(PMUTOP, "roofline --format json --flops 1e6 --bytes 1e9 false")
    assert "ended with status 1" in done.stdout + done.stderr
    report = json.loads(done.stdout)
    command, roofs = report["command"], report["roofs"][0]
    assert (
        command["bound"] == "memory"
        and command["flops_given"]
        and command["flops_per_byte"] == 0.001
    )
    assert command["roof_gflops"] == approx(roofs["levels"][-1]["gb_s"] / 1000)


def test_the_roofline_is_drawn_as_svg():
    text = run(PMUTOP, "roofline --format svg --flops 1e9 --bytes 1e3 true").stdout
    assert "compute bound (given by the user)" in "".join(ElementTree.fromstring(text).itertext())
