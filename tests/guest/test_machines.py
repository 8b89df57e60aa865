"""Other shapes of machine: many CPUs, two core types, and counters that others hold."""

import re
import subprocess

import pytest
from pytest import approx

from guest.emulator import Guest, qemu_command
from harness import samples, share

PAPI_ECNFLCT = -8


def test_the_self_check_passes_and_skips_what_the_cpu_lacks(guest):
    checks = guest.json("pmutop info --check --format json")["checks"]
    status = {(check["event"], check["name"]): check["status"] for check in checks}
    assert [value for key, value in status.items() if key[0] == "cycles"] == ["ok"] * 5
    assert status["instructions", "counts_right"] == "ok"
    assert status["cache-misses", "opens"] == status["branch-misses", "opens"] == "skipped"


def holding(counters):
    """Takes general counters for good, as the NMI watchdog does, while a command runs."""
    return f"pmutop stat -a -o /dev/null -e {','.join(['r08:D'] * counters)} --"


def test_papi_splits_a_group_that_does_not_fit_beside_pinned_events(guest):
    events = "PAPI_TOT_INS r08 inst_retired armv8_pmuv3/event=8/"
    result, *values = map(
        int, guest.run(f"{holding(3)} papi_counts 30000000 {events}").stdout.split()
    )
    alone = int(guest.run("papi_counts 30000000 PAPI_TOT_INS").stdout.split()[1])
    assert result == 0 and values == approx([alone] * 4, rel=0.05)


def test_papi_reports_an_event_that_never_got_a_counter(guest):
    printed = guest.run(f"{holding(6)} papi_counts 1000000 PAPI_TOT_INS").stdout
    assert printed == f"{PAPI_ECNFLCT} 0"


@pytest.fixture(scope="module")
def big_little(tmp_path_factory):
    """The device tree names a Cortex-A57's PMU for CPU 0 and a Cortex-A53's for CPU 1."""
    tree = tmp_path_factory.mktemp("tree") / "machine.dtb"
    shape = {"cpus": 2, "shift": 1, "model": "cortex-a57"}
    more = ["-M", "gic-version=3"]
    subprocess.run([*qemu_command(**shape), *more, "-M", f"dumpdtb={tree}"], check=True)
    text = subprocess.check_output(["dtc", "-q", "-I", "dtb", tree], text=True)
    # A fourth cell of an interrupt names the CPUs that it belongs to.
    text = text.replace("#interrupt-cells = <0x03>", "#interrupt-cells = <0x04>")
    text = re.sub(
        r"(?<=interrupts = <)[^>]*", lambda m: re.sub(r"(\S+ \S+ \S+)", r"\1 0", m[0]), text
    )
    text += "/ { /delete-node/ pmu; };\n"
    for cpu, core in enumerate(["a57", "a53"]):
        text += f"""
            &{{/intc@8000000}} {{ ppi-partitions {{ {core}: part{cpu} {{
                affinity = <&{{/cpus/cpu@{cpu}}}>; }}; }}; }};
            / {{ pmu-{core} {{
                compatible = "arm,cortex-{core}-pmu"; interrupts = <1 7 4 &{core}>; }}; }};"""
    subprocess.run(["dtc", "-q", "-O", "dtb", "-o", tree], input=text, text=True, check=True)
    booted = Guest(more=[*more, "-dtb", tree], **shape)
    assert booted.run("ls -d /sys/bus/event_source/devices/armv8*").stdout.count("\n") == 2
    yield booted
    booted.close()


ON_BOTH = "sh -c 'taskset 1 workload burn 0.4; taskset 2 workload burn 0.2'"


@pytest.mark.parametrize("options", ["", "--per-process", "--per-process --no-bpf"])
def test_stat_sums_a_command_over_two_core_types(big_little, options):
    counts = big_little.counts(
        f"{options} -e task-clock,cycles,armv8_cortex_a53/cycles/ -- {ON_BOTH}"
    )
    clock, both, little = counts["counters"]
    assert both["value"] == approx(clock["value"], rel=0.1) and both["running_pct"] > 97
    assert little["value"] == approx(0.2e9, rel=0.2) and little["running_pct"] > 97


def test_the_library_counts_on_either_core_type(big_little):
    for mask in [1, 2]:
        printed = big_little.run(f"taskset {mask} papi_counts 10000000 PAPI_TOT_CYC").stdout.split()
        assert printed[0] == "0" and int(printed[1]) > 4e7


@pytest.mark.parametrize("event", ["L1-dcache-stores", "PAPI_L1_DCW"])
def test_an_event_that_one_core_type_lacks_counts_on_the_other_and_says_so(big_little, event):
    counts = big_little.counts(f"-e {event} -- {ON_BOTH}")
    assert counts["counters"][0]["running_pct"] > 97
    assert counts["notes"] == [
        f"{event} is counted on armv8_cortex_a57 only: the other cores lack it"
    ]
    notes = big_little.profile(f"-e {event} -- true")["notes"]
    assert any("is sampled on armv8_cortex_a57 only" in note for note in notes)


def test_the_default_view_samples_both_core_types(big_little):
    """The CPUs take turns on one clock, and one that waits for its turn misses its overflows. So
    pmutop gets no kernel's names to read on the other."""
    cycles = big_little.json(
        f"""mount --bind /dev/null /proc/kallsyms; trap 'umount /proc/kallsyms' EXIT
        pmutop --format json -s cpu -- {ON_BOTH}"""
    )["events"][0]
    assert cycles["running_pct"] == 100
    assert [samples(cycles, cpu, "cpu") for cpu in [0, 1]] == approx([400, 200], rel=0.25)


@pytest.mark.parametrize("stacks", ["", "-g"])
def test_with_too_few_descriptors_for_each_cpu_every_thread_is_followed_alone(boot, stacks):
    guest = boot(cpus=4, shift=2)
    report = guest.json(
        f"""for i in $(seq 20); do sleep 30 & sleepers="$sleepers $!"; done
        (sleep 1; workload split 2) >/dev/null &
        ulimit -n 200; pmutop --format json {stacks} -s cpu,symbol --duration 4; kill $sleepers""",
        user=True,
    )
    cycles = report["events"][0]
    assert report["method"] == "thread" and any("too many threads" in n for n in report["notes"])
    assert cycles["lost"] == 0 and cycles["running_pct"] == 100 and cycles["samples"] > 1000
    assert share(cycles, "three_quarters") == approx(75, abs=5)
    assert {row["cpu"] for row in cycles["rows"]} <= {0, 1, 2, 3}
