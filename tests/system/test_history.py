"""Replaying stores whose every second is known."""

import json
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import PMUTOP, report, run, words
from history import DAY, HOUR, MAKER, SAMPLE_NS, file_from, files_of, make_up, periods, replay
from history import steady_ns

BURST = (DAY + 3 * HOUR + 20, DAY + 3 * HOUR + 22)
GAP = (DAY + 5 * HOUR + 77, DAY + 7 * HOUR + 13)
WHOLE = (DAY + 2 * HOUR + 31, DAY + 27 * HOUR + 1234)
DAYS = f"burst {BURST[0]} {BURST[1]} add {WHOLE[0]} {GAP[0]} add {GAP[1]} {WHOLE[1]}"
BERLIN = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
UTC = {"TZ": "UTC0"}
SMALL = "--max-memory 4M"  # with which summaries are read sooner


@pytest.fixture(scope="module")
def memory():
    """The writer waits for the disk after each file."""
    with tempfile.TemporaryDirectory(prefix="pmutop-", dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.fixture
def store(memory):
    return Path(tempfile.mkdtemp(dir=memory)) / "store"


@pytest.fixture(scope="module")
def days(memory):
    return make_up(memory / "days", DAYS)


def expected_ns(begin, end):
    return steady_ns(begin, min(end, GAP[0])) + steady_ns(max(begin, GAP[1]), end)


def without(days, store, *levels):
    shutil.copytree(days, store)
    for level in levels:
        for path in store.glob(f"{level}-*"):
            if int(path.name.split("-")[1]) < DAY + 24 * HOUR:
                path.unlink()
    return store


def split(seed, parts=6, whole=WHOLE):
    cuts = sorted(random.Random(seed).sample(range(whole[0] + 1, whole[1]), parts - 1))
    return list(zip([whole[0], *cuts], [*cuts, whole[1]]))


@pytest.mark.parametrize("budget", ["", SMALL])
def test_any_time_has_exactly_its_own_samples(days, budget):
    for time in split(1) + split(2, whole=(GAP[0] - 700, GAP[1] + 700)):
        result = replay(days, budget, time=time)
        assert periods(result).get("steady", 0) == expected_ns(*time), time
        assert result["duration_s"] == expected_ns(*time) // (2 * SAMPLE_NS)


@pytest.mark.parametrize("lost", [["1s"], ["1s", "1m"], ["1s", "1m", "10m"]])
def test_any_split_adds_up_to_the_whole_after_coarsening(days, store, lost):
    without(days, store, *lost)
    for seed in range(2):
        parts = [replay(store, SMALL, time=time) for time in split(seed)]
        assert sum(periods(part).get("steady", 0) for part in parts) == expected_ns(*WHOLE)
        assert sum(periods(part).get("rehash", 0) for part in parts) == 36 * SAMPLE_NS
        assert sum(part["duration_s"] for part in parts) == replay(store)["duration_s"]
    assert periods(replay(store, time=BURST))["rehash"] == 36 * SAMPLE_NS
    assert (
        "kept only in steps"
        in replay(store, time=(DAY + 9 * HOUR + 1, DAY + 9 * HOUR + 9))["notes"][0]
    )


def test_a_crowded_summary_keeps_each_services_total_and_the_hot_functions(store):
    time = (DAY + 480, DAY + 600)
    make_up(store, f"cpus 40 add {time[0]} {time[1]}")
    exact = [replay(store, "--max-memory 2G -s", key) for key in ("service", "symbol")]
    for path in store.glob("1s-*"):
        path.unlink()
    assert periods(replay(store, "-s service"), key="service") == periods(exact[0], key="service")
    summary = replay(store, "-s symbol")
    assert (
        list(periods(exact[1]).items())[:3]
        == [row for row in periods(summary).items() if row[0] != "[overflow]"][:3]
    )
    assert sum(periods(summary).values()) == steady_ns(*time) + 120 * 40 * 19 * SAMPLE_NS
    assert "[overflow]" in periods(summary) and "summary" in summary["notes"][0]


def test_a_full_store_grows_coarser_with_exact_totals_and_then_loses_its_oldest(store):
    store.mkdir()
    strangers = [store / name for name in ("notes.txt", "1s-1-2-3.pmutop.bak", "1s-01-02-3.pmutop")]
    for path in strangers:
        path.write_text("mine")
    end = DAY + 8 * HOUR
    for limit, is_whole in (250_000, True), (50_000, False):
        make_up(store, f"disk {limit} add {end - 8 * HOUR} {end}")
        assert sum(path.stat().st_size for path in store.iterdir()) <= limit
        result = replay(store)
        begin = end - round(result["duration_s"])
        assert (begin == DAY) == is_whole and files_of(store)[0][0] > DAY + HOUR
        assert periods(result)["steady"] == steady_ns(begin, end)
        end += 8 * HOUR
    assert all(path.read_text() == "mine" for path in strangers)


def test_nothing_stays_beyond_its_age(store):
    end = DAY + 9 * HOUR
    make_up(store, f"keep {5 * HOUR + 600} add {DAY} {end}")
    assert 4 * HOUR < replay(store)["duration_s"] <= 5 * HOUR + 600


def test_killing_the_writer_at_any_moment_leaves_all_that_it_had_written(store):
    chance = random.Random(7)
    begin, expected = DAY + HOUR - 900, 0
    for _ in range(12):
        line = words(MAKER, store, f"chunk 20 add {begin} {begin + 9 * HOUR}")
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as writer:
            told = [writer.stdout.readline() for _ in range(chance.randrange(1, 60))]
            writer.kill()
            told = int((told + writer.stdout.readlines())[-1])
        end = max(end for _, end in files_of(store))
        assert end >= told
        expected += steady_ns(begin, end)
        assert periods(replay(store, SMALL))["steady"] == expected
        begin = end + chance.randrange(3)


@pytest.mark.parametrize("harm", ["cut", "changed", "empty", "another"])
def test_a_damaged_chunk_costs_only_itself(store, harm):
    make_up(store, f"add {DAY} {DAY + 240}")
    path = file_from(store, DAY + 60)
    whole = path.read_bytes()
    other = file_from(store, DAY).read_bytes()
    changed = whole[:300] + bytes([whole[300] ^ 1]) + whole[301:]
    path.write_bytes({"cut": whole[:-9], "changed": changed, "empty": b"", "another": other}[harm])
    for _ in range(2):
        result = replay(store, time=(DAY, DAY + 240))
        assert periods(result)["steady"] == steady_ns(DAY, DAY + 60) + steady_ns(
            DAY + 120, DAY + 240
        )
        assert result["duration_s"] == 180
        assert any("damaged" in note for note in result["notes"]) == path.exists()
        make_up(store, f"add {DAY + 600 * (1 + _)} {DAY + 600 * (2 + _)}")


def test_a_damaged_summary_costs_nothing(days, store):
    (path,) = without(days, store).glob(f"1h-{GAP[1]}-*")
    path.write_bytes(b"x")
    assert periods(replay(store, SMALL))["steady"] == expected_ns(*WHOLE)


def test_a_newer_format_is_refused_and_kept(store):
    make_up(store, f"add {DAY} {DAY + 120}")
    path = file_from(store, DAY + 60)
    whole = path.read_bytes()
    path.write_bytes(whole[:16] + b"\x09" + whole[17:])
    assert "format 9" in run(PMUTOP, "replay --stdio --store", store, status=1).stderr
    run(MAKER, store, f"add {DAY + 540} {DAY + 600}", status=1)
    assert path.exists()


def test_times_are_local_across_a_change_of_daylight_saving_time(days):
    result = replay(
        days, ["--since", "2026-10-25 02:00", "--until", "2026-10-25 03:00"], env=BERLIN
    )
    assert result["start"] == "2026-10-25T02:00:00+02:00" and result["duration_s"] == 2 * HOUR
    assert periods(result)["steady"] == steady_ns(DAY + 24 * HOUR, DAY + 26 * HOUR)


@pytest.mark.parametrize(
    "options, status, text",
    [
        ("--since teatime", 2, "--since.*teatime"),
        (f"--since @{DAY + 9} --until @{DAY}", 2, "is not before"),
        (f"--until @{DAY}", 1, "it reaches from 2026-10-24 02:00:31 to"),
        ("-s cpu", 2, "history has no CPUs"),
        ("--store /nonexistent", 1, "`pmutop daemon` writes one"),
        ("--store /etc/passwd", 1, "a store is a folder"),
        ("--store /etc", 1, "has no history"),
    ],
)
def test_a_wrong_request_names_its_cause(days, options, status, text):
    done = run(PMUTOP, "replay --stdio --store", days, options, status=status, env=UTC)
    assert all(part in done.stderr for part in text.split(".*")), done.stderr


def test_every_format_takes_a_time_and_a_cut_can_be_handed_over(days, tmp_path):
    line = [PMUTOP, f"replay --since @{BURST[0] - 10} --until @{BURST[1] + 10} --store", days]
    for name in "txt", "json", "csv", "folded", "svg", "html":
        run(*line, "-o", tmp_path / f"cut.{name}")
        assert "rehash" in (tmp_path / f"cut.{name}").read_text()
    assert "cache;main;serve;grow;rehash 1800000000" in (tmp_path / "cut.folded").read_text()
    run(*line, "-o", tmp_path / "incident.pmutop")
    result = report(tmp_path / "incident.pmutop", "-s service", env=UTC)
    assert result["start"] == "2026-10-24T03:00:10+00:00" and result["duration_s"] == 22
    assert periods(result, key="service")["cache.service"] == 36 * SAMPLE_NS
    assert periods(result, "memory", "service") == {"web.service": 22 * 64 * 2**20}


def test_diff_compares_two_times_or_one_with_the_day_before(days):
    def changes(*times):
        options = [f"--since @{begin} --until @{begin + 60}" for begin in times]
        return run(PMUTOP, "diff --format csv --store", days, *options, env=UTC).stdout

    both = changes(DAY + 3 * HOUR, DAY + 27 * HOUR)
    assert changes(DAY + 27 * HOUR) == both
    assert f",{36 * SAMPLE_NS}," in next(line for line in both.splitlines() if "rehash" in line)


def test_diff_scales_times_of_unequal_lengths(days):
    times = f"--since @{GAP[0] - 700} --until @{GAP[0] + 900}"
    times += f" --since @{DAY + 9 * HOUR} --until @{DAY + 10 * HOUR}"
    done = run(PMUTOP, "diff --format csv --store", days, times, env=UTC)
    assert "before: 11 min 40 s from 2026-10-24 04:49:37; after: 1 h" in done.stderr
    steady = next(line for line in done.stdout.splitlines() if "steady" in line)
    assert steady.count(f",{steady_ns(0, HOUR) // 10**5}") == 2, steady


def test_a_burst_on_a_busy_machine_is_found_and_outlives_its_seconds(store, terminal):
    burst = (DAY + 500, DAY + 502)
    for cpus in 1, 16:
        make_up(
            f"{store}{cpus}", f"cpus {cpus} burst {burst[0]} {burst[1]} add {DAY + 420} {DAY + 600}"
        )
    view = terminal(PMUTOP, "replay --store", f"{store}1", env=UTC)
    view.expect("3 min to")
    view.press("^")
    view.expect("2 s from Oct 24 00:08:20")
    for path in store.parent.glob("*16/1s-*"):
        path.unlink()
    result = replay(f"{store}16", time=burst)
    assert result["duration_s"] == 2 and periods(result)["rehash"] == 36 * SAMPLE_NS


def test_a_leap_of_the_clock_makes_nothing_old_until_it_has_lasted(store):
    later = DAY + 400 * 24 * HOUR
    make_up(store, f"keep {14 * 24 * HOUR} add {DAY} {DAY + 600} add {later} {later + 600}")
    make_up(store, f"keep {14 * 24 * HOUR} add {later + 700} {later + 1800}")
    assert files_of(store)[0][0] == DAY
    make_up(store, f"keep {14 * 24 * HOUR} add {later + 1800} {later + HOUR + 120}")
    assert files_of(store)[0][0] == later


def test_no_key_makes_the_strip_show_a_gap_that_is_none(days, store, terminal):
    view = terminal(
        PMUTOP, "replay --max-memory 1M --store", without(days, store, "1s", "1m"), env=UTC
    )
    view.expect_top("steady")
    for keys, shown in [("@2026-10-24 21:03\n", "21:00:00"), ("]", "21:10:00"), ("L", r"\[Lanes")]:
        view.type(keys)
        view.expect(shown)
        assert "//" not in view.screen()


def test_a_ranking_by_memory_outlasts_a_prompt_and_the_help(store, terminal):
    view = terminal(PMUTOP, "replay --store", make_up(store, f"add {DAY} {DAY + 30}"), env=UTC)
    view.expect_top("steady")
    view.press("p")
    view.press(view.expect(r" (\d) memory\b")[1])
    for key, shown in ("@", "Esc cancel"), ("?", "the busiest functions"):
        view.expect(r"\[\d memory\]")
        view.press(key)
        view.expect(shown)
        view.press("Escape")
        view.expect_gone(shown)
    view.expect(r"\[\d memory\]")


def test_stores_of_several_hosts_open_together(days, store):
    time = (DAY + 10 * HOUR + 17, DAY + 14 * HOUR + 5)
    make_up(store, f"host beta add {time[0]} {time[1]}")
    result = replay([days, store], SMALL, "-s host")
    assert periods(result, key="host") == {
        "alpha": expected_ns(*WHOLE) + 36 * SAMPLE_NS,
        "beta": steady_ns(*time),
    }
    assert len(replay([days, store], "-s pid", time=time)["events"][0]["rows"]) == 2
    assert "twice" in run(PMUTOP, "replay --store", days, f"{days}/.", status=2).stderr


@pytest.mark.parametrize("lost", [[], ["1s", "1m", "10m"]])
def test_one_key_finds_two_seconds_among_days(days, store, terminal, lost):
    view = terminal(PMUTOP, "replay", SMALL, "--store", without(days, store, *lost), env=UTC)
    view.expect(r"╵12:00 .*╵Oct 25")
    view.expect(r"[▁-█]/+[▁-█]")
    view.press("^")
    view.expect("2 s from Oct 24 03:00:20")
    view.expect_top("rehash")
    view.press("Enter")
    view.expect(r"caller +grow")


def test_a_time_of_day_is_compared_with_the_same_on_the_day_before(days, terminal):
    view = terminal(PMUTOP, "replay", SMALL, "--store", days, env=UTC)
    view.expect_top("steady")
    view.type("@03:00\n")
    view.expect("60 s from Oct 25 03:00:00")
    view.type("b@yesterday\n")
    view.expect("60 s from Oct 24 03:00:00")
    view.expect(r"\+23\.1 .*rehash")
    (event, *_) = json.loads(view.save("minute.json").read_text())["events"]
    assert event["period"] == steady_ns(DAY + 3 * HOUR, DAY + 3 * HOUR + 60) + 36 * SAMPLE_NS
    view.type("p")
    view.expect(r"memory.*\n.* 67\.1M .*100:web")
    view.type("o@2026-10-24 06:00\n")
    view.expect("it is a gap")
    view.type("@teatime\n")
    view.expect("'teatime' is not a time")
