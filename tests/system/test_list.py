"""pmutop list and pmutop info."""

import json
import os
import re

import pytest

from harness import PMUTOP, STANDIN, WORKLOAD, WORKLOADS, profile, run
from trees import write_tree


def listed(*parts, program=PMUTOP, **options):
    document = json.loads(run(program, "list --format json", *parts, **options).stdout)
    return {event["name"]: event for event in document["events"]}


def info(*program):
    return json.loads(run(*program, "info --format json").stdout)


def test_every_kind_is_listed(root):
    kinds = {event["kind"] for event in listed().values()}
    assert kinds >= {"hardware", "software", "cache", "preset", "tracepoint"}


def test_available_means_that_the_event_opens():
    for name, event in {**listed("hw"), **listed("sw"), **listed("PAPI_T*")}.items():
        opened = run(PMUTOP, "-e", name, "-- true", status=None).returncode == 0
        assert event["can_sample"] == opened, name
        assert event["available"] == (event["reason"] is None)


def test_without_counters_no_preset_is_available(has_counters):
    if has_counters:
        pytest.skip("this machine has hardware counters")
    assert len(listed("preset")) > 40 and not listed("--available preset")
    done = run(PMUTOP, "list PAPI_TOT_CYC")
    assert "0 of 1 available; no hardware counters" in done.stdout
    assert "exposes no hardware counters" in done.stderr


def test_a_preset_shows_what_it_maps_to_and_whether_that_is_approximate():
    events = listed("PAPI_", program=STANDIN, env={"STANDIN_LACKS": "1"})
    cycles, missed = events["PAPI_TOT_CYC"], events["PAPI_BR_MSP"]
    assert (cycles["maps_to"], cycles["approximate"], cycles["available"]) == (
        "cycles",
        False,
        True,
    )
    assert (missed["maps_to"], missed["approximate"]) == ("branch-misses", True)
    assert events["PAPI_TOT_INS"]["available"] is False
    text = run(STANDIN, "list PAPI_BR_MSP").stdout
    assert re.search(r"yes +PAPI_BR_MSP .* = branch-misses \(approximate: ", text)


def test_a_preset_is_sampled_under_its_own_name_and_an_approximate_one_says_so(root):
    report = profile("-e PAPI_TOT_CYC,PAPI_BR_MSP --", WORKLOAD, "burn 0.2", program=STANDIN)
    assert [event["name"] for event in report["events"]] == ["PAPI_TOT_CYC", "PAPI_BR_MSP"]
    assert report["events"][0]["rows"][0]["symbol"] == "burn_cpu"
    (note,) = report["notes"]
    assert note.startswith("PAPI_BR_MSP is approximate: it is branch-misses")


@pytest.mark.parametrize(
    "pattern, found, absent",
    [
        ("M?JOR-*", "major-faults", "minor-faults"),
        ("cpu-cycles", "cycles", "bus-cycles"),
        ("software", "cpu-clock", "cycles"),
        ("waited for storage", "major-faults", "page-faults"),
    ],
)
def test_a_pattern_is_a_glob_an_alias_a_kind_or_a_description(pattern, found, absent):
    events = listed([pattern])
    assert found in events and absent not in events


def test_a_pattern_that_matches_nothing_gets_the_nearest_names():
    done = run(PMUTOP, "list PAPI_TOT_CYK")
    assert not done.stdout and "the nearest names are PAPI_TOT_CYC" in done.stderr


def test_a_few_tracepoints_are_tried_and_many_are_not_called_available(root):
    assert listed("sched:sched_switch")["sched:sched_switch"]["available"] is True
    assert {event["available"] for event in listed("syscalls:*").values()} == {None}


@pytest.mark.parametrize("line", ["list --format csv", "info cycles"])
def test_a_wrong_command_line_is_a_usage_error(line):
    assert not run(PMUTOP, line, status=2).stdout


@pytest.mark.parametrize("command", ["list sw", "info"])
def test_a_full_disk_is_a_failure(command):
    said = run("sh -c", [f'"$0" {command} > /dev/full'], PMUTOP, status=1).stderr
    assert "cannot write to standard output" in said


def test_info_agrees_with_the_c_library(has_counters):
    facts = info(PMUTOP)
    assert len(facts["topology"]["cpus"]) == os.sysconf("SC_NPROCESSORS_ONLN")
    assert facts["kernel"] == os.uname().release
    assert facts["memory_bytes"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert facts["abilities"]["hardware_sampling"]["available"] == has_counters


def test_info_gives_an_ordinary_user_the_cause_and_fix_of_each_lack(user):
    abilities = info(user.pmutop)["abilities"]
    lacks = {key: each for key, each in abilities.items() if not each["available"]}
    assert {"kernel", "whole_machine", "bpf", "tracepoints"} <= lacks.keys()
    assert "own_processes" not in lacks
    assert all(each["cause"] and each["fix"] for each in lacks.values())
    assert "perf_event_paranoid=0" in lacks["whole_machine"]["fix"]


def test_info_works_where_perf_event_open_is_blocked():
    text = run(WORKLOADS / "confined", PMUTOP, "info").stdout
    assert re.search(r"Your processes +no: a seccomp filter.*\n +fix: .*--cap-add PERFMON", text)


def test_info_reads_two_sockets_of_two_cores_with_two_threads(root, tmp_path):
    def cache(level, kind, size, sharers):
        shape = {"coherency_line_size": 64, "ways_of_associativity": 8}
        return {"level": level, "type": kind, "size": size, "shared_cpu_list": sharers, **shape}

    def cpu(number):
        core, socket = number % 4, number % 4 // 2
        package = f"{2 * socket}-{2 * socket + 1},{2 * socket + 4}-{2 * socket + 5}"
        return {
            "topology": {"core_id": core % 2, "physical_package_id": socket},
            "cpufreq": {"base_frequency": 2100000, "cpuinfo_max_freq": 3700000},
            "cache": {
                "index0": cache(1, "Data", "48K", f"{core},{core + 4}"),
                "index1": cache(3, "Unified", "30720K", package),
            },
        }

    cpus = {"online": "0-7", **{f"cpu{number}": cpu(number) for number in range(8)}}
    write_tree(tmp_path, {"cpu": cpus, "node": {"online": "0-1"}})
    script = 'mount --bind "$0" /sys/devices/system && exec "$@"'
    facts = info("unshare --mount sh -c", [script], tmp_path, PMUTOP)
    topology = facts["topology"]
    assert (topology["sockets"], topology["cores"], topology["nodes"]) == (2, 4, 2)
    assert topology["cpus"][6] == {"cpu": 6, "core": 0, "socket": 1}
    assert facts["cpu"]["mhz"] == 2100
    caches = [(each["level"], each["bytes"], each["instances"]) for each in facts["caches"]]
    assert caches == [(1, 48 << 10, 4), (3, 30 << 20, 2)]
