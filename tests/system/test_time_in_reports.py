"""--time, --sort time and --latency."""

import json
import os
import re
import time
from datetime import datetime
from collections import Counter

import pytest

import perf_tool
import synthetic
from harness import PMUTOP, SERVICE, profile, report, run, share

MS = 1_000_000


@pytest.fixture(scope="module")
def by_perf(tmp_path_factory):
    path = tmp_path_factory.mktemp("time") / "perf.data"
    return perf_tool.record(path, "-N -e cpu-clock -F 4000 --", SERVICE, "phases 1 0.25")


def rows_of_perf(path, *options):
    line = "perf report --stdio --no-children -g none -n -t | -i"
    lines = run(line, path, *options).stdout.splitlines()
    return [
        [field.strip() for field in line.split("|")] for line in lines if re.match(r" *\d", line)
    ]


def sample_times(path):
    return sorted(
        run("perf script --ns -F time -i", path).stdout.replace(":", "").split(), key=float
    )


def test_time_gives_perfs_sample_counts(by_perf):
    times = sample_times(by_perf)
    a, b, c, d = (times[len(times) * fifth // 5] for fifth in range(1, 5))
    in_seconds = [f"{a},{b}", f",{c}", f"{c},", f"{a},{b} {c},{d}", f"{a},{a}"]
    for spec in in_seconds + ["10%-20%", "10%/3", "0%-10%,50%-100%", "25%"]:
        theirs = sum(int(row[1]) for row in rows_of_perf(by_perf, "-s dso", ["--time", spec]))
        assert report(by_perf, ["--time", spec])["events"][0]["samples"] == theirs > 0, spec


def test_shares_of_the_time_add_up_to_the_whole(by_perf):
    parts = [report(by_perf, f"--time 20%/{n}") for n in range(1, 6)]
    whole = report(by_perf)
    assert sum(part["events"][0]["samples"] for part in parts) == whole["events"][0]["samples"]
    assert parts[1]["duration_s"] == pytest.approx(whole["duration_s"] / 5)


@pytest.mark.parametrize("quantum", ["", "--time-quantum 1s", "--time-quantum 7ms"])
def test_sort_time_gives_perfs_steps(by_perf, quantum):
    theirs = Counter()
    for row in rows_of_perf(by_perf, "-s time", quantum):
        (time,) = (field for field in row if re.fullmatch(r"\d+\.\d{6}", field))
        theirs[time] += int(next(field for field in row if field.isdigit()))
    rows = report(by_perf, "-s time", quantum)["events"][0]["rows"]
    assert {f"{row['time']:.6f}": row["samples"] for row in rows} == theirs
    assert [row["period"] for row in rows] == sorted((row["period"] for row in rows), reverse=True)
    text = run(PMUTOP, "report --stdio -s time -i", by_perf, quantum).stdout
    assert re.findall(r"\d+\.\d{6}", text) == sorted(theirs, key=float)


def test_a_time_without_samples_says_where_they_are(by_perf):
    result = report(by_perf, "--time 1,2")
    assert result["events"][0]["samples"] == 0
    assert re.search(r"they are from \d+\.\d+ to \d+\.\d+", result["notes"][0])


@pytest.mark.parametrize(
    "option",
    [
        "--time=",
        "--time=5,1",
        "--time=a,b",
        "--time=1,2,3",
        "--time=1.0000000001,",
        "--time=20%-10%",
        "--time=60%/2",
        "--time=10%/0",
        "--time=10%-",
        "--time-quantum=0",
        "--time-quantum=1h",
    ],
)
def test_a_bad_time_is_wrong_usage(by_perf, option):
    assert "bad value" in run(PMUTOP, "report -i", by_perf, option, status=2).stderr


def made_up(tmp_path, *runs, kind=1):
    """A clock that ticks each millisecond, for runs of (thread, address, first and end ms)."""
    layout = synthetic.IP | synthetic.TID | synthetic.TIME
    records = [synthetic.event(layout, kind, flags=synthetic.SAMPLE_ID_ALL, period=MS)]
    records.append(synthetic.mapping(0, 4096, "/none", synthetic.task(1) + synthetic.words(1)))
    for thread, address, first, end in runs:
        for ms in range(first, end):
            body = synthetic.words(address) + synthetic.task(thread)
            records.append(synthetic.record(9, body + synthetic.words(ms * MS + thread * 1000)))
    (tmp_path / "made").write_bytes(synthetic.piped(*records))
    return tmp_path / "made"


def test_latency_gives_the_serial_half_of_a_run_on_64_cpus_half(tmp_path):
    workers = [(thread, 0x20, 1500, 2000) for thread in range(1, 65)]
    path = made_up(tmp_path, (1, 0x10, 1000, 1500), *workers)
    assert share(report(path)["events"][0], "0x10") == pytest.approx(100 / 65)
    (event,) = report(path, "--latency")["events"]
    assert share(event, "0x10") == pytest.approx(50, abs=0.1)
    assert event["period"] == pytest.approx(1000 * MS, rel=0.002)
    rows = report(path, "-s parallelism")["events"][0]["rows"]
    assert {row["parallelism"]: row["samples"] for row in rows} == {64: 32000, 1: 500}


@pytest.mark.parametrize("turn_s", [0.5, 0.02])
def test_latency_of_a_live_run_is_in_wall_time(turn_s):
    """The bounds meet where the two threads have their CPUs to themselves."""
    done = run(PMUTOP, "--latency --format json -e cpu-clock --", SERVICE, f"phases 1 {turn_s}")
    (event,) = json.loads(done.stdout)["events"]
    printed = re.search(r"^([\d.]+) ([\d.]+) ([\d.]+)$", done.stderr, re.M)
    serial_cpu_s, parallel_cpu_s, parallel_wall_s = map(float, printed.groups())
    serial_s = share(event, "serial_part", "period") / 1e9
    parallel_s = share(event, "parallel_part", "period") / 1e9
    assert serial_s == pytest.approx(serial_cpu_s, rel=0.15)
    assert 0.85 * parallel_cpu_s / 2 < parallel_s < 1.1 * parallel_wall_s


def test_latency_and_time_say_what_a_recording_lacks(tmp_path):
    path = made_up(tmp_path, (1, 0x10, 1, 5), kind=2)
    assert "cpu-clock" in run(PMUTOP, "report --latency -i", path, status=2).stderr
    sample = synthetic.record(9, synthetic.words(16) + synthetic.task(1))
    path.write_bytes(synthetic.piped(synthetic.event(), sample))
    for option in ("--time 1,2", "-s time", "--latency"):
        assert "have no times" in run(PMUTOP, "report -i", path, option, status=1).stderr


def test_a_page_names_the_machine_and_a_text_gives_time_in_seconds(tmp_path, by_perf):
    host, kernel = run("uname -nr").stdout.split()
    recorded = run(PMUTOP, "report --format html -i", by_perf).stdout
    live = run(PMUTOP, "--format html -e cpu-clock --", SERVICE, "phases 0.3 0.15").stdout
    for page in (recorded, live):
        assert f"<dd>{host}</dd>" in page and f"<dd>{kernel}</dd>" in page
        assert re.search(r"date</dt><dd>20\d\d-", page) and "class='strip'" in page
    path = made_up(tmp_path, (1, 0x10, 1000, 3950))
    assert "2,950 samples, 2.95 s, lost 0" in run(PMUTOP, "report --stdio -i", path).stdout


def test_a_page_has_the_date_of_the_samples_and_not_that_of_a_copied_file(tmp_path):
    path = tmp_path / "copied.data"
    run(PMUTOP, "record -N -e cpu-clock -o", path, "--", SERVICE, "phases 0.1 0.05")
    os.utime(path, (1e9, 1e9))
    page = run(PMUTOP, "report --format html -i", path, env={"TZ": "UTC"}).stdout
    dated = datetime.fromisoformat(re.search(r"date</dt><dd>(.*?) UTC", page)[1] + "+00:00")
    assert dated.timestamp() == pytest.approx(time.time(), abs=120)


def test_the_time_between_two_ranges_is_no_part_of_the_duration(tmp_path):
    path = made_up(tmp_path, (1, 0x10, 1000, 3001))
    assert report(path, "--time 0%-10%,50%-60%")["duration_s"] == pytest.approx(0.4)
    assert report(path, ["--time", "2.5,2.7 1.1,1.3 1.2,1.4"])["duration_s"] == pytest.approx(0.5)
    assert "pmutop report" in run(PMUTOP, "--time 5 -- true", status=2).stderr


def test_a_thread_waits_for_no_longer_than_each_step_lasts(root):
    (event,) = profile("-e off-cpu -s time -- sleep 1.5")["events"]
    periods = [row["period"] for row in event["rows"]]
    assert max(periods) <= 101 * MS and sum(period > 99 * MS for period in periods) >= 12


def test_a_peak_of_a_recording_goes_on_through_a_dip(tmp_path, terminal):
    steady = [(1, 0x10, ms, ms + 2) for ms in range(1000, 9000, 10)]
    path = made_up(tmp_path, *steady, (2, 0x20, 4000, 4140), (2, 0x20, 4160, 4300))
    view = terminal(PMUTOP, "report -i", path)
    view.expect("0x10")
    view.press("^")
    view.expect(r" 300 ms from 3\.00 s")
    view.press("^")
    view.expect("no other stands out")
