"""Live top-down, energy and frequency, with made-up trees in place of parts of /sys."""

import re
from pathlib import Path

import pytest
from pytest import approx

from harness import PMUTOP, WORKLOAD, counts, run
from trees import write_tree


def showing(tree, place):
    """Words that run a command with a tree in place of a part of /sys, for it alone."""
    return [["unshare", "-m", "sh", "-c", f'mount --bind {tree} {place} && exec "$@"', "-"]]


def test_powercap_energy_survives_a_wrap(root, tmp_path):
    zone = {"name": "package-0", "energy_uj": 9_000_000, "max_energy_range_uj": 10_000_000}
    write_tree(tmp_path, {"class": {"powercap": {"intel-rapl:0": zone, "intel-rapl-mmio:0": zone}}})
    (tmp_path / "none").mkdir()
    hidden = showing(tmp_path / "none", "/sys/bus/event_source/devices")
    script = "for zone in /sys/class/powercap/*; do echo 2000000 > $zone/energy_uj; done"
    report = counts(["sh", "-c", script], before=hidden + showing(tmp_path / "class", "/sys/class"))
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
    assert (
        len(re.findall(r"\d all +(?:29|30)\.\d% .* R{6}SSF{4}B{8}  Backend bound; sample", text))
        >= 2
    )


@pytest.mark.parametrize("key", "pc")
def test_the_dashboards_show_top_down_bars(clock_slots, terminal, key):
    view = terminal(*clock_slots, PMUTOP, "-d 0.3 --", WORKLOAD, "burn 60")
    view.expect("samples")
    view.press(key)
    view.expect("CPU%")
    view.press("M")
    view.expect(r"R█+S█*F█+B█+ +30% +10% +20% +40%")
    view.expect("Backend bound: 40%")


def test_the_dashboards_show_level_2_where_the_cpu_has_it(root, tmp_path, terminal):
    scales = {"retiring": 30, "bad-spec": 10, "fe-bound": 20, "be-bound": 40}
    scales |= {"heavy-ops": 5, "br-mispredict": 8, "fetch-lat": 15, "mem-bound": 30}
    events = {f"topdown-{name}": "config=1" for name in scales}
    events.update({f"topdown-{name}.scale": scale for name, scale in scales.items()})
    write_tree(tmp_path, {"cpu": {"type": 1, "events": {"slots": "config=1", **events}}})
    shown = showing(tmp_path, "/sys/bus/event_source/devices")
    shown += showing("/dev/null", "/proc/cpuinfo")  # or this CPU's own events would join them
    view = terminal(*shown, PMUTOP, "-d 0.3 --", WORKLOAD, "burn 60", size=(160, 30))
    view.expect("samples")
    view.press("p")
    view.expect("CPU%")
    view.press("M")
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
