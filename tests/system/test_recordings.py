"""pmutop report on perf.data, beside perf."""

import json
import os
import random
import shutil
import struct
import subprocess
from collections import Counter

import pytest

import perf_tool
from harness import PMUTOP, ROOT, WORKLOAD, WORKLOADS, children_of, let_run, report, run, share
from harness import totals, wait_until

RECORDINGS = ROOT.parent / "shared/recordings"
REAL = sorted(RECORDINGS.glob("*.data")) or [
    pytest.param(None, marks=pytest.mark.skip(reason="../shared/recordings is absent"))
]
SPLIT = ["--", WORKLOAD, "split", "0.4"]


def keep_to_one_cpu():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """On one CPU, so that the records are in order, and any start of the file has its mappings."""
    path = tmp_path_factory.mktemp("data") / "a"
    return perf_tool.record(path, "-N -g -e cpu-clock", SPLIT, preexec_fn=keep_to_one_cpu)


def count_by(event, key):
    counts = Counter()
    for row in event["rows"]:
        counts[row[key]] += row["samples"]
    return counts


def records_of(data):
    """The type and end of each record, by the format alone."""
    at, size = struct.unpack_from("QQ", data, 40)
    end = at + size
    while at < end:
        kind, _, length = struct.unpack_from("IHH", data, at)
        at += length
        yield kind, at


def patched(source, folder, offset, value):
    data = bytearray(source.read_bytes())
    data[offset : offset + len(value)] = value
    (folder / "patched").write_bytes(data)
    return folder / "patched"


@pytest.mark.parametrize("path", REAL, ids=lambda path: path and path.stem)
def test_a_real_recording_gives_what_perf_gives_and_no_names_from_here(path):
    events = report(path, "-s comm,dso,symbol --no-children")["events"]
    assert json.loads(path.with_suffix(".expected.json").read_text())["events"] == [
        {key: event[key] for key in ("name", "samples", "period")}
        | {"comms": count_by(event, "comm"), "dsos": count_by(event, "dso")}
        for event in events
    ]
    names = {row["symbol"] for event in events for row in event["rows"]}
    assert {name for name in names if not name.startswith("0x")} <= {"[unknown]"}


@pytest.mark.parametrize(
    "options",
    [
        "-e cpu-clock",
        "-e cpu-clock,faults -g",
        "-e cpu-clock -z -g -F 20000 -m 64",
        "-e cpu-clock --call-graph dwarf,512",
        "-e cpu-clock -c 250000 --no-timestamp",
        "-e cpu-clock/call-graph=fp/,faults/period=7/ -d --sample-cpu",
        "-e cpu-clock --buildid-mmap --switch-events --namespaces",
        "-e cpu-clock --threads",
    ],
)
def test_what_perf_records_here_gives_its_totals(tmp_path, options):
    script = f"{WORKLOAD} faults 0.2 & {WORKLOAD} split 0.2; wait"
    pin = keep_to_one_cpu if "--no-timestamp" in options else None  # or their order is lost
    path = perf_tool.record(tmp_path / "any name", "-N", options, "sh -c", [script], preexec_fn=pin)
    assert totals(path) == perf_tool.totals(path)


def test_tracepoints_in_a_pipe_give_the_totals_of_perf(tmp_path, tracefs):
    line = f"{perf_tool.RECORD} -o - -e sched:sched_switch,raw_syscalls:sys_enter -- sleep 0.01"
    (tmp_path / "piped").write_bytes(run(tracefs, line, text=False).stdout)
    assert len(totals(tmp_path / "piped")) == 2
    assert totals(tmp_path / "piped") == perf_tool.totals(tmp_path / "piped", tracefs)


def test_a_whole_machine_gives_the_totals_of_perf(tmp_path, root):
    path = perf_tool.record(tmp_path / "all", "-N -a -e cpu-clock", SPLIT)
    assert perf_tool.of_ours(totals(path)) == perf_tool.of_ours(perf_tool.totals(path))


@pytest.mark.parametrize("options", ["", "-z"])
def test_a_pipe_is_read_as_it_comes(options):
    quiet = ["--", "sh", "-c", f"exec {WORKLOAD} split 0.4 >/dev/null"]
    piped = run(perf_tool.RECORD, "-o - -e cpu-clock", options, quiet, text=False).stdout
    done = run(PMUTOP, "report -i - --format json", input=piped, text=False)
    assert json.loads(done.stdout)["events"][0]["rows"][0]["symbol"] == "three_quarters"


def test_stacks_and_kernel_names_come_from_a_recording(tmp_path, root):
    path = perf_tool.record(tmp_path / "a", "-N -g -e cpu-clock --", WORKLOAD, "system-calls 0.3")
    event = report(path)["events"][0]
    kernel = [row for row in event["rows"] if row["dso"] == "[kernel.kallsyms]"]
    assert any("syscall" in row["symbol"].lower() or "svc" in row["symbol"] for row in kernel)
    assert share(event, "[unknown]") < 5


def test_several_recordings_add_up(whole):
    once, twice = report(whole)["events"], report(whole, whole)["events"]
    assert len(twice) == 1
    assert twice[0]["period"] == 2 * once[0]["period"]
    assert twice[0]["rows"][0]["samples"] == 2 * once[0]["rows"][0]["samples"]


def test_the_keys_switch_among_the_events_of_a_recording(tmp_path, terminal):
    path = perf_tool.record(tmp_path / "a", "-N -e cpu-clock:u,faults:u --", WORKLOAD, "faults 0.5")
    view = terminal(PMUTOP, "report -i", path)
    view.expect_top("burn_cpu")
    view.press("2")
    view.expect_top("touch_pages")
    view.press("z")
    view.expect("nothing is being sampled")


def test_ctrl_c_on_a_pipeline_still_gives_the_report(terminal):
    line = f"{PMUTOP} record -qN -o - {WORKLOAD} burn 60 | {PMUTOP} report -i - --stdio -E 1"
    view = terminal("sh -c", [f"trap : INT; {line}"])
    view.expect("ready")
    (workload,) = [pid for each in children_of(view.pid) for pid in children_of(each)]
    let_run(workload, 0.2)
    view.press("C-c")
    view.expect("burn_cpu")
    view.exit_status()


def test_filters_pick_processes_and_say_when_nothing_matches(whole):
    pid = report(whole, "-s pid")["events"][0]["rows"][0]["pid"]
    assert report(whole, "--pid", pid)["events"][0]["rows"]
    assert "no row matches" in run(PMUTOP, "report -i", whole, "--pid", pid + 1).stdout


class TestWhoseNames:
    @pytest.fixture
    def program(self, tmp_path):
        return shutil.copy(WORKLOAD, tmp_path / "app")

    def top(self, path, *options):
        return report(path, *options)["events"][0]["rows"][0]["symbol"]

    def rebuild(self, program):
        os.remove(program)
        shutil.copy(WORKLOADS / "workload-fixed", program)

    def test_a_rebuilt_file_names_nothing_until_symfs_has_the_old_one(self, tmp_path, program):
        path = perf_tool.record(tmp_path / "a", "-N -e cpu-clock --", program, "burn 0.2")
        kept = tmp_path / "root" / program.relative_to("/")
        kept.parent.mkdir(parents=True)
        shutil.copy(program, kept)
        self.rebuild(program)
        assert self.top(path).startswith("0x")
        assert "--symfs" in " ".join(report(path)["notes"])
        assert self.top(path, "--symfs", tmp_path / "root") == "burn_cpu"

    def test_the_cache_of_perf_outlives_the_file(self, tmp_path, program):
        path = perf_tool.record(tmp_path / "a", "-e cpu-clock --", program, "burn 0.2")
        self.rebuild(program)
        assert self.top(path) == "burn_cpu"

    def test_without_build_ids_the_inode_decides(self, tmp_path, program):
        path = perf_tool.record(tmp_path / "a", "-B -e cpu-clock --", program, "burn 0.2")
        assert self.top(path) == "burn_cpu"
        self.rebuild(program)
        assert self.top(path).startswith("0x")

    def test_the_inodes_and_kernel_of_another_host_name_nothing(self, tmp_path, program):
        path = perf_tool.record(tmp_path / "a", "-B -e cpu-clock --", program, "system-calls 0.2")
        host = os.uname().nodename.encode()
        data = path.read_bytes()
        path.write_bytes(data.replace(b"@\0\0\0" + host + b"\0", b"@\0\0\0" + host + b"x"))
        # Anybody's BPF program can run in the task, and the recording itself holds its name.
        rows = [row for row in report(path)["events"][0]["rows"] if row["dso"][:4] != "bpf_"]
        assert any(row["dso"] == "[kernel.kallsyms]" for row in rows)
        assert not [row for row in rows if not row["symbol"].startswith(("0x", "[unknown]"))]


class TestBadInput:
    @pytest.mark.parametrize("part", [0.5, 0.9])
    def test_a_cut_file_yields_its_whole_samples_with_names(self, whole, tmp_path, part):
        data = whole.read_bytes()
        records = list(records_of(data))
        length = records[int(len(records) * part)][1] + 13
        (tmp_path / "cut").write_bytes(data[:length])
        result = report(tmp_path / "cut")
        event = result["events"][0]
        assert event["samples"] == sum(kind == 9 and end <= length for kind, end in records)
        assert event["rows"][0]["symbol"] == "three_quarters"
        assert "is cut short" in result["notes"][0]

    def test_a_killed_perf_leaves_its_samples(self, tmp_path, processes):
        path = tmp_path / "a"
        target = processes.workload("burn 60")
        perf = processes.start(perf_tool.RECORD, "-e cpu-clock -m 8 -o", path, "-p", target.pid)
        wait_until(lambda: path.exists() and path.stat().st_size > 50000)
        perf.kill()
        perf.wait()
        result = report(path)
        assert result["events"][0]["rows"][0]["symbol"] == "burn_cpu"
        assert "its writer was killed" in result["notes"][0]

    @pytest.mark.parametrize(
        "offset, value, message",
        [
            (0, b"\x7fELF", "is not a"),
            (0, b"2ELIFREP", "the other byte order"),
            (8, struct.pack("Q", 1 << 60), "bytes of header"),
            (16, struct.pack("Q", 0), "0 bytes for each event"),
            (32, struct.pack("Q", 1 << 60), "bytes of events"),
            (32, struct.pack("Q", 0), "describes no event"),
            (40, struct.pack("Q", 1 << 63), "bytes of records"),
        ],
    )
    def test_a_wrong_header_gets_its_cause(self, whole, tmp_path, offset, value, message):
        path = patched(whole, tmp_path, offset, value)
        assert message in run(PMUTOP, "report -i", path, status=1).stderr

    @pytest.mark.parametrize(
        "path, message",
        [("/dev/null", "is empty"), ("/dev/zero", "is not a"), ("/", "is a folder")]
        + [("/no/such", "No such file")],
    )
    def test_what_is_no_recording_gets_its_cause(self, path, message):
        assert message in run(PMUTOP, "report -i", path, status=1).stderr

    def test_the_counts_of_perf_stat_are_not_taken_for_a_profile(self, tmp_path):
        run("perf stat record -e task-clock -o", tmp_path / "a", "true")
        assert "no samples" in run(PMUTOP, "report -i", tmp_path / "a", status=1).stderr

    def test_a_report_never_replaces_its_input(self, whole):
        assert "own input" in run(PMUTOP, "report -i", whole, "-o", whole, status=2).stderr

    def test_a_record_of_no_size_ends_the_reading(self, whole, tmp_path):
        end = list(records_of(whole.read_bytes()))[-20][1]
        result = report(patched(whole, tmp_path, end + 6, b"\0\0"))
        assert f"is damaged at byte {end}" in result["notes"][0]

    def test_a_record_of_an_unknown_type_is_skipped(self, whole, tmp_path):
        records = list(records_of(whole.read_bytes()))
        start = next(end for (_, end), (kind, _) in zip(records, records[1:]) if kind == 9)
        result = report(patched(whole, tmp_path, start, struct.pack("I", 200)))
        assert result["events"][0]["samples"] == sum(kind == 9 for kind, _ in records) - 1

    def test_random_damage_never_crashes(self, whole, tmp_path):
        chance = random.Random(1)
        for _ in range(40):
            data = bytearray(whole.read_bytes())
            for _ in range(chance.choice([1, 8, 64])):
                data[chance.randrange(chance.choice([400, 3000, len(data)]))] = chance.getrandbits(
                    8
                )
            (tmp_path / "bad").write_bytes(data)
            done = subprocess.run([PMUTOP, "report", "-Ki", tmp_path / "bad"], capture_output=True)
            assert done.returncode == 0 or done.stderr.startswith(b"pmutop: ")
            assert b"Sanitizer" not in done.stderr and b"runtime error" not in done.stderr
