"""Our own profile file, which carries its names."""

import json
import re
import shutil
import struct
import sys
from collections import Counter

import pytest

from harness import BUILD, PMUTOP, WORKLOAD, WORKLOADS, let_run, report, run, samples

CHUNK_START = b"\x28\xb5\x2f\xfd"


def rows_of(document):
    """Rows that tie may come in any order."""
    return {
        event["name"]: (
            event["samples"],
            event["period"],
            Counter(json.dumps(row) for row in event["rows"]),
        )
        for event in document["events"]
    }


def printed(path, *options):
    return run(PMUTOP, "report -i", path, *options).stdout


def strips(page):
    return re.findall(r"class='strip'[^>]*data-t='([^']*)'", page)


@pytest.fixture(scope="module")
def one_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run(BUILD / "tests/keep_all", WORKLOADS / "solver", "2.5", cwd=folder)
    return folder


def test_a_live_run_its_recording_and_its_saved_profile_agree(one_run):
    rows = rows_of(json.loads((one_run / "live.json").read_text()))
    stacks = sorted((one_run / "live.folded").read_text().splitlines())
    assert rows["cpu-clock"][0] > 200 and rows["page-faults"][0] > 0
    assert any(";solver::matvec " in line for line in stacks)
    for path in (one_run / "perf.data", one_run / "live.pmutop"):
        assert rows_of(report(path, "-s comm,dso,symbol --children")) == rows
        assert sorted(printed(path, "--format folded").splitlines()) == stacks

    live = strips((one_run / "live.html").read_text())
    assert live[0].count("[") > 10
    assert strips(printed(one_run / "live.pmutop", "--format html")) == live
    by_time = "-s time,symbol --time-quantum 100ms --no-children"
    assert rows_of(report(one_run / "live.pmutop", by_time)) == rows_of(
        report(one_run / "perf.data", by_time)
    )


@pytest.mark.parametrize(
    "options",
    ["-s srcline", "-s pid,tid,cpu", "-s symbol --max-stack 2", "--no-inline", "-s host,cgroup"],
)
def test_saving_a_recording_loses_nothing(options, tmp_path):
    recording, saved = tmp_path / "perf.data", tmp_path / "run.pmutop"
    run(PMUTOP, "record -N -g --sample-cpu -o", recording, "--", WORKLOADS / "solver", "0.4")
    printed(recording, "-o", saved)
    printed(saved, "-o", tmp_path / "again.pmutop")
    expected = rows_of(report(recording, options))
    assert rows_of(report(saved, options)) == expected
    assert rows_of(report(tmp_path / "again.pmutop", options)) == expected


def test_it_opens_on_the_screen_without_the_program(terminal, tmp_path):
    program = shutil.copy(WORKLOADS / "solver", tmp_path)
    view = terminal(PMUTOP, "-g -e cpu-clock --", [program], "60")
    view.expect("solver::matvec")
    saved = shutil.copy(view.save("run.pmutop"), tmp_path)
    view.press("q")
    assert view.exit_status() == 0
    (tmp_path / "solver").unlink()

    view = terminal(PMUTOP, "report -i", [saved])
    view.expect("solver::matvec")
    view.press("/")
    view.type("solver::matvec\n")
    view.expect_cursor("solver::matvec")
    view.press("a")
    view.expect(r"\d%.*values\[")
    assert "0x" not in [row["symbol"][:2] for row in report(saved)["events"][0]["rows"][:3]]


def test_waits_keep_their_kinds_and_their_longest(root, tmp_path):
    recording, saved = tmp_path / "perf.data", tmp_path / "run.pmutop"
    run(PMUTOP, "record -N -e off-cpu -o", recording, "--", WORKLOAD, "naps 0.3")
    printed(recording, "-o", saved)
    expected = report(recording, "-s wait,waker,symbol")
    assert expected["events"][0]["samples"] > 0
    assert rows_of(report(saved, "-s wait,waker,symbol")) == rows_of(expected)


def test_python_keeps_its_functions(root, tmp_path):
    code = "def spin():\n for _ in range(10**7): pass\nspin()"
    run(PMUTOP, "-e cpu-clock -o", tmp_path / "py.pmutop", "--", sys.executable, ["-c", code])
    assert ";spin" in printed(tmp_path / "py.pmutop", "--format folded")


def test_ranges_of_time_share_out_the_samples(one_run):
    saved = one_run / "live.pmutop"
    parts = [report(saved, "--time", part)["events"][0] for part in ("0%-40%", "40%-100%")]
    assert all(part["samples"] for part in parts)
    assert sum(part["samples"] for part in parts) == report(saved)["events"][0]["samples"]


def test_a_range_of_time_lasts_as_long_as_the_steps_that_it_takes(one_run):
    part = report(one_run / "live.pmutop", "--time 30%-47%")
    assert part["duration_s"] > 0 and round(part["duration_s"], 6) == round(part["duration_s"], 1)


def test_the_screen_saves_the_whole_run_unless_a_time_was_chosen(terminal, processes):
    target = processes.workload("burn 60")
    view = terminal(PMUTOP, "-z -d 0.2 -e cpu-clock -p", target.pid)
    view.expect("burn_cpu")
    let_run(target.pid, 1)
    assert report(view.save("run.pmutop"))["duration_s"] > 0.7


def test_a_damaged_start_costs_no_sample(one_run, tmp_path):
    (tmp_path / "x.pmutop").write_bytes(bytes(6) + (one_run / "live.pmutop").read_bytes()[6:])
    rest = report(tmp_path / "x.pmutop")
    assert rows_of(rest) == rows_of(report(one_run / "live.pmutop"))
    assert any("x.pmutop has bytes that are no part" in note for note in rest["notes"])


def test_files_add_up_also_when_joined_or_piped(one_run):
    saved = one_run / "live.pmutop"
    once = samples(report(saved)["events"][0], "solver::matvec")
    assert samples(report(saved, saved)["events"][0], "solver::matvec") == 2 * once
    mixed = report(saved, one_run / "perf.data")
    assert samples(mixed["events"][0], "solver::matvec") == 2 * once
    piped = run(PMUTOP, "report --format json -i -", input=saved.read_bytes() * 2, text=False)
    assert samples(json.loads(piped.stdout)["events"][0], "solver::matvec") == 2 * once


def test_what_a_filter_hides_is_not_in_the_file(one_run, tmp_path):
    printed(one_run / "perf.data", "-S solver::matvec -o", tmp_path / "part.pmutop")
    part = report(tmp_path / "part.pmutop", "--no-children")
    assert {row["symbol"] for row in part["events"][0]["rows"]} == {"solver::matvec"}
    assert any("zoom or a filter" in note for note in part["notes"])
    assert b"assemble" not in run("zstdcat", tmp_path / "part.pmutop", text=False).stdout


def test_it_does_not_tell_where_the_kernel_is(root, tmp_path):
    run(PMUTOP, "-e cpu-clock -o", tmp_path / "k.pmutop", "--", WORKLOAD, "system-calls 0.2")
    objects = [row["dso"] for row in report(tmp_path / "k.pmutop")["events"][0]["rows"]]
    assert "[kernel.kallsyms]" in objects
    # The end of a number of 64 bits whose highest ones are all set. An inlined function starts so.
    high = re.findall(
        rb"[\x80-\xff]{7}\xff\xff\x01", run("zstdcat", tmp_path / "k.pmutop", text=False).stdout
    )
    assert set(high) <= {b"\xff" * 9 + b"\x01"}


@pytest.mark.parametrize("harm", ["cut", "flipped", "zeroed"])
def test_damage_costs_only_its_chunk(harm, one_run, tmp_path):
    whole = report(one_run / "live.pmutop")
    data = bytearray((one_run / "live.pmutop").read_bytes())
    starts = [found.start() for found in re.finditer(re.escape(CHUNK_START), data)]
    assert len(starts) >= 3
    if harm == "cut":
        del data[-20:]
    elif harm == "flipped":
        data[starts[1] + 200] ^= 1
    else:
        data[starts[1] : starts[1] + 64] = bytes(64)
    (tmp_path / "harmed.pmutop").write_bytes(data)
    rest = report(tmp_path / "harmed.pmutop")
    assert any("harmed.pmutop is cut or damaged" in note for note in rest["notes"])
    assert 0 < rest["events"][0]["samples"] < whole["events"][0]["samples"]
    assert whole["duration_s"] / 2 < rest["duration_s"] < whole["duration_s"]


def test_a_file_with_nothing_whole_is_an_error(one_run, tmp_path):
    (tmp_path / "stub.pmutop").write_bytes((one_run / "live.pmutop").read_bytes()[:100])
    done = run(PMUTOP, "report -i", tmp_path / "stub.pmutop", status=1)
    assert "stub.pmutop is cut or damaged, and no part of it is whole" in done.stderr


def test_a_newer_file_is_refused_by_name(one_run, tmp_path):
    data = bytearray((one_run / "live.pmutop").read_bytes())
    data[16:36] = struct.pack("<I16s", 2, b"9.1.0")
    (tmp_path / "new.pmutop").write_bytes(data)
    done = run(PMUTOP, "report -i", tmp_path / "new.pmutop", status=1)
    assert "format 2, from pmutop 9.1.0, and this pmutop reads format 1" in done.stderr


@pytest.mark.parametrize(
    "command, cause",
    [
        ("script", "has no single samples"),
        ("report --header", "is a saved profile, and this needs a recording"),
        ("annotate", "machine code and types are not at hand"),
        ("report -s type", "machine code and types are not at hand"),
        ("report -s cpu", "saved without their CPUs"),
        ("report --latency", "saved without the number of running threads"),
        ("report -s symbol_daddr", "no event has the addresses of data"),
    ],
)
def test_what_it_lacks_is_named(command, cause, one_run):
    assert cause in run(PMUTOP, command, "-i", one_run / "live.pmutop", status=1).stderr


def test_two_of_them_can_be_compared(one_run):
    saved = one_run / "live.pmutop"
    assert "solver::matvec" in run(PMUTOP, "diff", saved, saved).stdout
