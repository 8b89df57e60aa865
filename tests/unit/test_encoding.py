"""Event names against the sysfs trees of CPUs that we lack, libpfm4's forced PMUs, and perf."""

import json
import platform
import re
import shutil

import pytest

from harness import BUILD, PMUTOP, run
from trees import write_tree

INTEL = {
    "event": "config:0-7",
    "umask": "config:8-15",
    "edge": "config:18",
    "inv": "config:23",
    "cmask": "config:24-31",
    "ldlat": "config1:0-15",
}
IMC = {
    "cpumask": "0,18",
    "format": {"event": "config:0-7", "umask": "config:8-15"},
    "events": {
        "cas_count_read": "event=0x04,umask=0x03",
        "cas_count_read.scale": "6.103515625e-5",
        "cas_count_read.unit": "MiB",
    },
}
MACHINES = {
    "skylake": {
        "cpu": {
            "type": 4,
            "format": INTEL,
            "events": {"mem-loads": "event=0xcd,umask=0x1,ldlat=3"},
        },
        "uncore_imc_0": {"type": 13, **IMC},
        "uncore_imc_1": {"type": 14, **IMC},
    },
    "zen4": {"cpu": {"type": 4, "format": {**INTEL, "event": "config:0-7,32-35"}}},
    "ibs": {"ibs_op": {"type": 11, "format": {"cnt_ctl": "config:19"}}},
    "ibs-6.14": {"ibs_op": {"type": 11, "format": {"swfilt": "config2:0"}}},
    "alderlake": {
        "cpu_core": {"type": 4, "cpus": "0-15", "format": INTEL},
        "cpu_atom": {"type": 10, "cpus": "16-23", "format": INTEL},
    },
    "big-little": {
        f"armv8_cortex_{core}": {
            "type": type,
            "cpus": cpus,
            "format": {"event": "config:0-15"},
            "events": {"l1d_cache_refill": "event=0x0003", "l2d_cache_refill": "event=0x0017"},
        }
        for core, type, cpus in [("a53", 8, "0-3"), ("a72", 9, "4-5")]
    },
}


@pytest.fixture
def encode(tmp_path):
    def encode_on(machine, events, status=0, before=(), **options):
        write_tree(tmp_path / "bus/event_source/devices", MACHINES[machine])
        done = run(before, BUILD / "tests/encode", tmp_path, [events], status=status, **options)
        return done.stderr if status else json.loads(done.stdout)

    return encode_on


def codes(event):
    return [(part["type"], part["config"], part["cpus"]) for part in event["parts"]]


@pytest.mark.parametrize(
    "machine, name, expected",
    [
        ("skylake", "r01c7", [(4, 0x1C7, "all")]),
        ("skylake", "cpu/event=0x0d,umask=0x01,cmask=1/", [(4, 0x100010D, "all")]),
        ("skylake", "cpu/event=0xc3,umask=1,edge,cmask=1/u", [(4, 0x10401C3, "all")]),
        ("skylake", "mem-loads", [(4, 0x1CD, "all")]),
        ("skylake", "dTLB-store-misses", [(3, 0x10103, "all")]),
        ("skylake", "imc/cas_count_read/", [(13, 0x304, "0,18"), (14, 0x304, "0,18")]),
        ("zen4", "cpu/event=0x1a0,umask=0x1e/", [(4, 0x100001EA0, "all")]),
        ("alderlake", "instructions", [(0, 10 << 32 | 1, "16-23"), (0, 4 << 32 | 1, "0-15")]),
        ("alderlake", "cpu_atom/cycles/", [(0, 10 << 32, "16-23")]),
        ("alderlake", "r3c", [(10, 0x3C, "16-23"), (4, 0x3C, "0-15")]),
        ("alderlake", "page-faults", [(1, 2, "all")]),
        ("big-little", "cycles", [(0, 8 << 32, "0-3"), (0, 9 << 32, "4-5")]),
        ("big-little", "l1d_cache_refill", [(8, 3, "0-3"), (9, 3, "4-5")]),
        ("big-little", "r11", [(8, 0x11, "0-3"), (9, 0x11, "4-5")]),
        ("alderlake", "cpu/event=0xc4/", [(10, 0xC4, "16-23"), (4, 0xC4, "0-15")]),
        ("alderlake", "LLC-loads", [(3, 10 << 32 | 2, "16-23"), (3, 4 << 32 | 2, "0-15")]),
        ("skylake", "PAPI_TOT_CYC", [(0, 0, "all")]),
        ("skylake", "papi_br_msp:u", [(0, 5, "all")]),
        ("skylake", "PAPI_L1_DCM/period=9/", [(3, 0x10000, "all")]),
        ("skylake", "PAPI_L1_DCA", [(3, 0, "all"), (3, 0x100, "all")]),
        ("alderlake", "PAPI_TOT_INS", [(0, 10 << 32 | 1, "16-23"), (0, 4 << 32 | 1, "0-15")]),
        ("big-little", "PAPI_L2_TCM", [(8, 0x17, "0-3"), (9, 0x17, "4-5")]),
    ],
)
def test_an_event_is_encoded_for_each_pmu_that_has_it(encode, machine, name, expected):
    assert codes(encode(machine, name)[0]) == expected


def test_terms_override_an_alias_and_bring_its_scale(encode):
    load, read = encode("skylake", "cpu/mem-loads,ldlat=30,period=7,name=slow/,cas_count_read")
    assert (load["name"], load["period"], load["parts"][0]["config1"]) == ("slow", 7, 30)
    assert (read["scale"], read["unit"]) == (6.103515625e-5, "MiB")


def test_a_group_passes_its_modifiers_to_its_members(encode):
    events = encode("skylake", "{cycles:p,cpu/event=1,umask=2/}:u, faults")
    assert [event["name"] for event in events] == ["cycles:pu", "cpu/event=1,umask=2/u", "faults"]
    assert [event["member"] for event in events] == [False, True, False]
    assert [event["parts"][0]["exclude_kernel"] for event in events] == [1, 1, 0]


@pytest.mark.parametrize(
    "text, message",
    [
        ("cpu/event=0x100/", "'0x100' does not fit"),
        ("cpu/evnt=1/", "unknown term .*'evnt'.*umask"),
        ("cpu/event=1", "closing '/'"),
        ("gpu/event=1/", "unknown PMU 'gpu'.*uncore_imc_0"),
        ("{cycles,faults", "closing '}'"),
        ("{cycles,{faults}}", "brace"),
        ("cycles,,faults", "empty"),
        ("cycles:x", "unknown modifier"),
        ("cycles:pppp", "precision"),
        ("mem-laods", "mem-loads"),
    ],
)
def test_a_malformed_list_names_its_fault(encode, text, message):
    assert re.search(message, encode("skylake", text, status=2))


on_x86 = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="libpfm4 has only its own CPUs' tables"
)


@on_x86
@pytest.mark.parametrize(
    "pmu, name, config",
    [
        ("skl", "UOPS_ISSUED:ANY", 0x10E),
        ("skl", "uops_retired.retire_slots:u", 0x2C2),
        ("skx", "skx::FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE", 0x40C7),
        ("snb", "IDQ_UOPS_NOT_DELIVERED:CORE", 0x19C),
        ("amd64_fam17h_zen2", "RETIRED_UOPS", 0xC1),
        ("skl", "PAPI_L2_ICM", 0x2424),
        ("skl", "PAPI_BR_CN", 0x1C4),
        ("icx", "PAPI_BR_CN", 0x11C4),
        ("skx", "PAPI_VEC_DP", 0x4C7 | 0x10C7 | 0x40C7),
        ("spr", "PAPI_VEC_SP:u", 0x8C7 | 0x20C7 | 0x80C7),
        ("amd64_fam17h_zen2", "PAPI_FP_OPS", 0xF03),
        ("amd64_fam19h_zen4", "PAPI_FP_OPS", 0x1F03),
    ],
)
def test_native_names_come_from_libpfm(encode, pmu, name, config):
    part = encode("skylake", name, env={"LIBPFM_FORCE_PMU": pmu})[0]["parts"][0]
    # The kernel sets bits 16 to 23 (levels, interrupt, enable) itself.
    assert (part["type"], part["config"] & ~0x530000) == (4, config)
    assert part["exclude_kernel"] == name.endswith(":u")


@on_x86
@pytest.mark.parametrize("pmu", ["bdw", "skl", "skx", "clx", "icl", "icx", "spr"])
@pytest.mark.parametrize("name, sizes", [("SP", [32]), ("DP", [64]), ("FP", [32, 64])])
def test_intels_operations_weigh_each_instruction_by_its_elements(encode, pmu, name, sizes):
    (event,) = encode("skylake", f"PAPI_{name}_OPS", env={"LIBPFM_FORCE_PMU": pmu})
    assert {part["config"] & 0xFF for part in event["parts"]} == {0xC7}
    # From bit 8 up: double, then single, for scalars and each width of vector.
    for bit in range(6 if pmu in ["bdw", "skl"] else 8):
        size = [64, 32][bit % 2]
        elements = [size, 128, 256, 512][bit // 2] // size
        weights = [part["weight"] or 1 for part in event["parts"] if part["config"] >> 8 + bit & 1]
        assert weights == ([elements] if size in sizes else [])


@on_x86
def test_a_preset_is_refused_where_no_recipe_fits(encode):
    said = encode("skylake", "PAPI_VEC_DP", status=2, env={"LIBPFM_FORCE_PMU": "hsw"})
    assert "no event of this CPU fits the preset PAPI_VEC_DP" in said


@on_x86
def test_a_preset_counts_on_the_core_types_that_have_its_event(encode):
    (event,) = encode("alderlake", "PAPI_L2_ICM", env={"LIBPFM_FORCE_PMU": "skl"})
    assert ([part["cpus"] for part in event["parts"]], event["only_on"]) == (["0-15"], "cpu_core")


@on_x86
def test_native_names_are_listed_with_their_unit_masks_and_descriptions():
    done = run(PMUTOP, "list --format json uops_issued", env={"LIBPFM_FORCE_PMU": "skl"})
    events = {event["name"]: event for event in json.loads(done.stdout)["events"]}
    assert {"UOPS_ISSUED:ANY", "UOPS_ISSUED:STALL_CYCLES"} <= events.keys()
    assert "issued" in events["UOPS_ISSUED:ANY"]["description"].lower()


@pytest.mark.parametrize(
    "name",
    "cycles instructions:u cache-misses:k branch-misses:pp ref-cycles:D cycles:ukI r01c7 r1a8:u "
    "L1-dcache-load-misses LLC-stores iTLB-load-misses node-prefetches branch-loads "
    "stalled-cycles-backend faults:u cs task-clock major-faults software/config=2/u".split(),
)
def test_attributes_are_those_of_perf_stat(name):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    said = run("perf stat -vv -e", name, "true", status=None).stderr
    block = re.search(r"perf_event_attr:\n(.*?)\n-", said, re.S)
    if not block:
        pytest.skip("perf does not run here: " + said[:80])
    theirs = {k: int(v, 0) for k, v in re.findall(r"^ +(\w+) +(0x\w+|\d+)", block[1], re.M)}
    ours = json.loads(run(BUILD / "tests/encode", "/sys", name).stdout)[0]["parts"]
    if len(ours) > 1:
        pytest.skip("perf orders a hybrid CPU's PMUs in its own way")
    del ours[0]["cpus"]
    assert ours[0] == {field: theirs.get(field, 0) for field in ours[0]}


def test_mem_is_amds_ibs_only_where_the_kernel_gives_its_addresses(encode):
    assert "from Linux 6.1 on" in encode("ibs", "mem", status=2, before=["setarch", "--uname-2.6"])
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (6, 1):
        parts = [encode(machine, "mem")[0]["parts"][0] for machine in ("ibs", "ibs-6.14")]
        assert [(part["type"], part["config2"]) for part in parts] == [(11, 0), (11, 1)]
