"""The default events, on the stand-in CPU, and each kind of event that this machine has."""

import pytest

from harness import PMUTOP, STANDIN, WORKLOAD, notes_but_stripped, profile, run, samples, share


def names(report):
    return [event["name"].removesuffix(":u") for event in report["events"]]


def test_the_four_hardware_events_are_sampled_together(root):
    report = profile("--", WORKLOAD, "faults 1", program=STANDIN)
    cycles, misses = report["events"][:2]
    assert names(report) == ["cycles", "cache-misses", "branch-misses", "instructions"]
    assert (cycles["rows"][0]["symbol"], misses["rows"][0]["symbol"]) == ("burn_cpu", "touch_pages")
    assert cycles["rows"][0]["ipc"] == pytest.approx(1, abs=0.15)
    assert cycles["rows"][-1]["ipc"] is None, "a ratio from too few samples"
    assert not notes_but_stripped(report, ".*")


def requests(tmp_path, *parts, **settings):
    """Each hardware event that was asked for: its number, its precision and its errno."""
    log = tmp_path / "log"
    report = profile(*parts, program=STANDIN, env={"STANDIN_LOG": str(log), **settings})
    return report, [tuple(map(int, line.split())) for line in log.read_text().splitlines()]


def test_only_branch_misses_may_be_precise_by_default_and_never_at_level_3(root, tmp_path):
    _, asked = requests(tmp_path, "-- true", STANDIN_PRECISE="3")
    assert {(config, precise) for config, precise, _ in asked} - {(5, 2), (5, 0)} == {
        (0, 0),
        (1, 0),
        (3, 0),
    }


@pytest.mark.parametrize("highest", [0, 2])
def test_precision_steps_down_to_what_opens(tmp_path, highest):
    _, asked = requests(tmp_path, "-e cycles:P -- true", STANDIN_PRECISE=str(highest))
    assert {precise for _, precise, error in asked if not error} == {highest}


def test_an_event_that_gives_no_samples_is_opened_again_less_precisely(method, tmp_path):
    arguments = method[1], "-e cycles:ppp --", WORKLOAD, "burn 4"
    report, asked = requests(tmp_path, *arguments, STANDIN_PRECISE="3", STANDIN_SILENT="1")
    assert list(dict.fromkeys(precise for _, precise, _ in asked)) == [3, 2, 0]
    assert report["events"][0]["rows"][0]["symbol"] == "burn_cpu"
    assert ["sampled with less" in note for note in report["notes"] if "sample" in note] == [True]


def test_an_event_that_never_gives_samples_gets_a_note_and_no_claim_of_idleness(method):
    done = run(STANDIN, method[1], "-e cycles --", WORKLOAD, "burn 1", env={"STANDIN_SILENT": "0"})
    assert "no samples from cycles" in done.stdout + done.stderr
    assert "idle" not in done.stdout


def test_an_idle_target_beside_a_busy_program_is_not_taken_for_a_silent_event(method, processes):
    processes.workload("burn 60")
    report = profile(
        method[1], "-e cycles --duration 1 -p", processes.workload("idle 60").pid, program=STANDIN
    )
    assert not [note for note in report["notes"] if "no samples from" in note]


def test_less_precision_than_the_user_asked_for_is_noted():
    notes = profile("-e cycles:ppp -- true", program=STANDIN)["notes"]
    assert any("precision 1 here, not 3" in note for note in notes)


def test_a_default_event_that_the_cpu_lacks_is_left_out_and_named(root):
    report = profile("-- true", program=STANDIN, env={"STANDIN_LACKS": "3"})
    assert names(report) == ["cycles", "branch-misses", "instructions"]
    assert notes_but_stripped(report, "true") == ["this machine cannot sample cache-misses"]


def test_without_a_pmu_the_software_events_take_over_and_say_why(root):
    report = profile("-- true", program=STANDIN, env={"STANDIN_LACKS": "all"})
    assert names(report) == ["cpu-clock", "page-faults", "context-switches"]
    assert "no hardware counters" in report["notes"][0]


def test_a_period_weighs_each_sample():
    event = profile("-e faults -c 50 --no-bpf --", WORKLOAD, "count-faults 0 20000")["events"][0]
    assert event["period"] == 50 * event["samples"]
    assert share(event, "touch_pages", "period") == pytest.approx(20000, abs=200)


def test_each_member_of_a_group_is_sampled(method):
    report = profile(method[1], "-e {cpu-clock,faults}:u --", WORKLOAD, "faults 0.5")
    tops = [(event["name"], event["rows"][0]["symbol"]) for event in report["events"]]
    assert tops == [("cpu-clock:u", "burn_cpu"), ("faults:u", "touch_pages")]


def test_levels_keep_to_user_or_kernel(root):
    report = profile("-e cpu-clock:u,cpu-clock:k -s dso --", WORKLOAD, "faults 0.7")
    user, kernel = [{row["dso"] for row in event["rows"]} for event in report["events"]]
    assert "workload" in user and "[kernel.kallsyms]" not in user
    assert "[kernel.kallsyms]" in kernel and "workload" not in kernel


def test_a_glob_samples_every_hit_of_each_tracepoint(root):
    script = "/bin/true; /bin/true; /bin/true; :"
    report = profile("-e sched:sched_process_f?rk,sched:*process_exit -- sh -c", [script])
    counts = {event["name"]: event["samples"] for event in report["events"]}
    assert counts == {"sched:sched_process_fork": 3, "sched:sched_process_exit": 4}


def test_a_probe_that_perf_defined_is_an_event(root):
    def probe(*parts, **options):
        script = 'mount -t tracefs none /sys/kernel/tracing; exec perf probe "$@"'
        return run("unshare --mount sh -c", [script, "sh"], *parts, **options)

    defined = probe("-x", WORKLOAD, "pmutop_test:touch=touch_pages", status=None)
    if defined.returncode:
        pytest.skip("perf probe does not work here: " + defined.stderr[:80])
    try:
        event = profile("-e pmutop_test:touch --", WORKLOAD, "count-faults 0 1")["events"][0]
    finally:
        probe("-d pmutop_test:touch")
    assert samples(event, "touch_pages") == event["samples"] == 1


def test_libpfm_names_work():
    event = profile("-e perf::PAGE-FAULTS:u -c 1 --", WORKLOAD, "count-faults 0 500")["events"][0]
    assert samples(event, "touch_pages") == pytest.approx(500, abs=2)


def test_an_event_that_is_missing_is_not_replaced(has_counters):
    if has_counters:
        pytest.skip("this machine has hardware counters")
    done = run(PMUTOP, "-e cycles -- true", status=1)
    assert "no hardware counters" in done.stderr and "cpu-clock" in done.stderr and not done.stdout
