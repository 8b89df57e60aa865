"""Which data a sample touched: by type and field, by address, and who shares its cache line."""

import json
import re
from collections import Counter

import pytest
from pytest import approx

import synthetic as made
import perf_tool
from compiling import build
from harness import PMUTOP, ROOT, WORKLOADS, profile, report, run, share
from synthetic import ADDR, DATA_SRC, IP, TID, WEIGHT, record, task, words

DATA = WORKLOADS / "data"
LATENCIES = ROOT.parent / "shared/recordings/mem-load-latency-4.15.data"
NEXT = "struct node +128 (next)"
LOOPS = {
    "chase": NEXT,
    "array": "struct particle +28 (successor)",
    "nested": "struct outer +32 (inner.link.to)",
    "union": "struct cell +8 (as.{other|anything})",
    "global": "struct slot +8 (successor)",
}


def fields_of(*command):
    (event,) = profile("-e cpu-clock:u -F 2000 -s typeoff --", *command)["events"]
    return event


def top_field(*command):
    top = fields_of(*command)["rows"][0]
    assert top["self_pct"] > 70
    return top["typeoff"]


@pytest.mark.parametrize("compiler", ["gcc -O2", "clang -O2"])
def test_each_loop_has_its_samples_on_the_field_that_it_waits_for(tmp_path, compiler):
    program = build(tmp_path, compiler, "data.c")
    assert share(fields_of(program, "chase 0.4"), NEXT, key="typeoff") > 80
    assert {name: top_field(program, name, 0.15) for name in LOOPS} == LOOPS
    assert top_field(program, "untyped 0.15").startswith("[unknown: ")


@pytest.mark.parametrize("compiler", ["gcc -O0 -no-pie", "gcc -O2 -gdwarf-4 -gz -fno-pie -no-pie"])
def test_other_ways_to_build_give_the_same_fields(tmp_path, compiler):
    program = build(tmp_path, compiler, "data.c")
    for name in "nested", "global":
        assert fields_of(program, name, 0.15)["rows"][0]["typeoff"] == LOOPS[name]


@pytest.mark.parametrize(
    "compiler, source, field",
    [
        ("g++ -O2", "shapes.cc", r"class scene::Shape \+72 \(Linked::next\)"),
        ("clang++ -O2", "shapes.cc", r"class scene::Shape \+72 \(Linked::next\)"),
        ("rustc -O", "links.rs", r"struct links::Entry \+\d+ \(successor\)"),
    ],
)
def test_base_classes_and_rust(tmp_path, compiler, source, field):
    assert re.fullmatch(field, top_field(build(tmp_path, compiler, source), 0.2))


def test_without_debug_data_the_reason_is_the_row(tmp_path):
    run("objcopy --strip-debug", DATA, tmp_path / "bare")
    assert top_field(tmp_path / "bare", "chase 0.15") == "[unknown: no debug data]"


def test_a_report_says_what_the_figures_support(tmp_path):
    program = build(tmp_path, "gcc -O2 -no-pie", "data.c")
    code = run("objdump -d --no-show-raw-insn --disassemble=total_value", program).stdout
    price, quantity = (
        int(re.search(rf"(\w+):\tmov +{place}\(%r\w+[,)]", code)[1], 16) for place in ("", "0x200")
    )
    samples = [record(9, words(ip) + task(1)) for ip in [price] * 60 + [quantity] * 40]
    path = written(tmp_path, program, made.event(config=2), *samples)
    found = report(path, "--symfs / -s type")
    assert found["events"][0]["rows"][0]["type"] == "struct order"
    assert "price (+0) and quantity (+512), lie in different cache lines" in found["notes"][-1]


INDEXED = """
#define ODD(size) struct odd##size { long a, b; char rest[size - 16]; }; \\
    long odd##size(struct odd##size *all, int k) { return all[k].b; }
ODD(24) ODD(56) ODD(88) ODD(104) ODD(184) ODD(4104)
struct two { long count, keys[64], values[64]; } *volatile kept, global;
struct open { long count, items[]; };
struct head { long size, kind; };
struct bits { unsigned x : 3, y : 5, z : 24; };
long low[64], high[64];
long inner(struct two *two, long k) { return two->values[k]; }
long inner_later(struct two *two, long k) { return two->values[k + 2]; }
long inner_before(struct two *two, long k) { return two->values[k - 1]; }
long open_before(struct open *open, long k) { return open->items[8 * k - 1]; }
long global_before(long k) { return global.values[4 * k - 1]; }
long low_before(long k) { return low[4 * k - 1]; }
long high_before(long k) { return high[4 * k - 1]; }
long payload(struct head *head, long k) { return ((long *)(head + 1))[k]; }
long by_bytes(struct head *all, long k, long at) { return *(long *)((char *)&all[k] + at); }
long last_bits(struct bits *bits) { return bits->z; }
int main(void) {}
"""


@pytest.mark.parametrize("compiler", ["gcc -O2", "gcc -O1", "clang -O2"])
def test_an_index_gives_the_true_field_or_none(tmp_path, compiler):
    (tmp_path / "indexed.c").write_text(INDEXED)
    program = build(tmp_path, f"{compiler} -no-pie -fno-pie", tmp_path / "indexed.c")
    code = run("objdump -d --no-show-raw-insn", program).stdout
    every = [int(address, 16) for address in re.findall(r"^ +(\w+):\t", code, re.M)]
    samples = [record(9, words(ip) + task(1)) for ip in every]
    path = written(tmp_path, program, made.event(config=2), *samples)
    found = {}
    for row in report(path, "--symfs / -s sym,typeoff")["events"][0]["rows"]:
        if not row["typeoff"].startswith("["):
            found.setdefault(row["symbol"], set()).add(row["typeoff"].split(" (")[1][:-1])
    for size in 24, 56, 88, 104, 184, 4104:
        assert found[f"odd{size}"] == {"b"}
    assert found["inner"] == found["inner_later"] == {"values[]"}
    assert found["last_bits"] == {"{x|y|z}"}
    arrays = dict(inner="values", open="items", low="low", high="high", **{"global": "values"})
    for name, array in arrays.items():
        assert found.get(f"{name}_before", set()) <= {f"{array}[]"}
    assert not {"payload", "by_bytes"} & set(found)


CASTS = """
struct head { long size; struct head *next; };
struct body { long weight, colour; };
long cast(struct head *head, long k) { return ((struct body *)(head + k))->colour; }
long onward(struct head *head, long k) { return head[k].next->size; }
long in_bytes(char *buffer, long k) { return ((struct body *)(buffer + k))->colour; }
long plain(struct head *head) { return (long)head->next; }
int main(void) {}
"""


@pytest.mark.parametrize("compiler", ["gcc -O2", "clang -O2"])
def test_a_type_that_a_cast_could_hide_is_marked_and_so_is_its_whole_row(tmp_path, compiler):
    (tmp_path / "casts.c").write_text(CASTS)
    program = build(tmp_path, f"{compiler} -no-pie -fno-pie", tmp_path / "casts.c")
    code = run("objdump -d --no-show-raw-insn", program).stdout
    every = [int(address, 16) for address in re.findall(r"^ +(\w+):\t", code, re.M)]
    samples = [record(9, words(ip) + task(1)) for ip in every]
    path = written(tmp_path, program, made.event(config=2), *samples)
    rows = report(path, "--symfs / -s sym,typeoff")["events"][0]["rows"]
    named = {(row["symbol"], "type_guessed" in row) for row in rows if row["typeoff"][0] != "["}
    assert named == {("cast", True), ("onward", True), ("in_bytes", True), ("plain", False)}
    for form in "text", "csv":
        text = run(PMUTOP, "report --symfs / -s typeoff --format", form, "-i", path).stdout
        assert text.count("struct head +8 (next)") == text.count("struct head +8 (next) ?") == 1


def test_two_types_of_one_name_have_a_row_each(tmp_path):
    for name, members in ("one", "long a, b;"), ("other", "long c, d, b;"):
        (tmp_path / f"{name}.c").write_text(
            f"struct node {{ {members} }}; long {name}(struct node *node) {{ return node->b; }}"
        )
    (tmp_path / "main.c").write_text("int main(void) {}")
    program = build(tmp_path, "gcc -O2 -no-pie one.c other.c", tmp_path / "main.c")
    starts = re.findall(r"(\w+) T (?:one|other)\n", run("nm", program).stdout)
    samples = [record(9, words(int(ip, 16)) + task(1)) for ip in starts]
    path = written(tmp_path, program, made.event(config=2), *samples)
    rows = report(path, "--symfs / -s typeoff")["events"][0]["rows"]
    assert {row["typeoff"] for row in rows} == {"struct node +8 (b)", "struct node #2 +16 (b)"}


def by_data(event):
    return Counter({row["data"]: row["samples"] for row in event["rows"]})


def assert_true_faults(event):
    found = by_data(event)
    assert (found["big_array"], found["mapped"]) == (1000, 400)
    assert found["[heap]"] == approx(600, abs=5) and 0 < found["[stack]"] < 20


def test_page_faults_have_their_true_numbers_by_name(tmp_path):
    command = ["--", DATA, "faults", tmp_path / "mapped"]
    (event,) = profile("-e page-faults -s data,dso_daddr", command)["events"]
    assert_true_faults(event)
    assert event["rows"][0]["dso_daddr"] == "data"
    (event,) = profile("-e page-faults -s symbol_daddr", command)["events"]
    assert event["rows"][0]["symbol_daddr"] == "big_array"
    assert re.fullmatch("0x[0-9a-f]+", event["rows"][-1]["symbol_daddr"])


def test_a_recording_keeps_the_addresses_for_us_and_for_perf(tmp_path):
    command = ["--", DATA, "faults", tmp_path / "mapped"]
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    run(PMUTOP, "record -N -d -e page-faults -o", ours, command)
    perf_tool.record(theirs, "-N -d -c 1 -e page-faults", command)
    for path in ours, theirs:
        assert_true_faults(report(path, "-s data")["events"][0])
    assert len(set(run("perf script -F addr -i", ours).stdout.split())) > 2000


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("-e cpu-clock -s dcacheline", 1, "no event has the addresses"),
        ("-e page-faults --mem-mode", 1, "-e mem"),
        ("-b -s type", 2, "have no data"),
    ],
)
def test_what_an_event_cannot_give_is_refused(line, status, message):
    assert message in run(PMUTOP, "--stdio", line, "-- true", status=status).stderr


@pytest.mark.skipif(not LATENCIES.exists(), reason="../shared/recordings is absent")
def test_real_load_latencies_agree_with_perf():
    known = json.loads(LATENCIES.with_suffix(".memory.json").read_text())
    event = report(LATENCIES, "--mem-mode -s mem")["events"][0]
    assert (event["samples"], event["period"]) == (known["samples"], known["total_weight"])
    levels = {
        row["mem"]: {"samples": row["samples"], "weight": row["period"]} for row in event["rows"]
    }
    assert levels == known["by_level"]
    rows = report(LATENCIES, "--mem-mode")["events"][0]["rows"]
    top = [
        {"address": row["symbol_daddr"], "weight": row["period"], "level": row["mem"]}
        for row in rows
    ]
    assert top[:10] == known["top"]


def written(folder, program, event, *records):
    """A recording of a program that is not position-independent."""
    segments = re.findall(
        r"LOAD +(\S+) (\S+) \S+ \S+ (\S+) (...)", run("readelf -lW", program).stdout
    )
    mappings = [
        made.mapping(
            int(start, 16),
            int(size, 16),
            program,
            offset=int(offset, 16),
            misc=2 if "E" in flags else 2 | 8192,
        )
        for offset, start, size, flags in segments
    ]
    (folder / "written").write_bytes(made.piped(event, *mappings, *records))
    return folder / "written"


LOAD, STORE, HIT = 2, 4, 2 << 5
L1, L3, DRAM, MODIFIED = HIT | 8 << 5, HIT | 0x40 << 5, HIT | 0x80 << 5, 0x10 << 19
REMOTE_DRAM = HIT | 13 << 33 | 1 << 37


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Two threads write their own counters; two write one slot; one alone writes another."""
    folder = tmp_path_factory.mktemp("shared")
    program = build(folder, "gcc -O2 -no-pie", "data.c")
    at = {
        row[2]: int(row[0], 16)
        for row in map(str.split, run("nm --defined-only", program).stdout.splitlines())
    }
    slot = at["slots"] + 63 & ~63
    accesses = [
        *[(11, "count_left", at["counters"], 0, STORE | L1)] * 30,
        *[(12, "count_right", at["counters"] + 8, 0, STORE | L1)] * 20,
        *[(12, "count_right", at["counters"] + 8, 100, LOAD | L3 | MODIFIED)] * 5,
        *[(tid, "walk_global", slot, 0, STORE | L1) for tid in (11, 12)] * 4,
        *[(11, "walk_global", slot + 640, 0, STORE | L1)] * 90,
        (12, "walk_global", slot + 1280, 300, LOAD | DRAM),
        (11, "walk_global", slot + 1280, 700, LOAD | REMOTE_DRAM),
    ]
    samples = [
        record(9, words(at[name]) + task(tid) + words(*rest)) for tid, name, *rest in accesses
    ]
    event = made.event(IP | TID | ADDR | WEIGHT | DATA_SRC, kind=4, flags=2 << 15)
    return written(folder, program, event, *samples)


def test_false_sharing_is_told_from_true(shared):
    false, true = [
        note for note in report(shared, "--symfs / -s dcacheline")["notes"] if "sharing" in note
    ]
    assert re.match(
        r"false .* of counters: thread 11 writes \+0 in count_left, "
        r"thread 12 writes \+8 in count_right$",
        false,
    )
    assert re.match(r"true .* of slots: thread 11 writes \+0 .*thread 12 writes \+0", true)


def test_loads_weigh_their_latency_by_level(shared):
    rows = report(shared, "--symfs / --mem-mode -s mem,data")["events"][0]["rows"]
    assert [(row["mem"], row["data"], row["period"]) for row in rows[:3]] == [
        ("remote DRAM", "slots", 700),
        ("L3", "counters", 500),
        ("DRAM", "slots", 300),
    ]


def test_the_screen_lists_shared_lines(shared, terminal):
    view = terminal(PMUTOP, "report --symfs / -i", shared, size=(110, 24))
    view.expect_top("walk_global")
    view.press("D", "X")
    view.expect(
        r"false sharing +0x\w+ in counters\n +0 +30 +0 +11:.* count_left.*\n"
        r" +8 +20 +5 +12:.* count_right.*\n.*true sharing"
    )


@pytest.mark.threaded
def test_keys_lead_from_a_hot_row_to_the_layout_and_back_to_the_code(processes, terminal):
    target = processes.workload("chase 60", program=DATA)
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock -p", target.pid, size=(80, 24))
    view.expect_top("chase")
    view.press("D")
    view.expect_cursor("struct node")
    assert re.search(r"o:Hot.*\[Data\]", view.screen())
    view.press("Enter")
    view.expect(r"200 bytes(.*\n)+.* 0 +128 name\[\].*\n▸.*% +2 .* 128 +8 next +struct node \*")
    rows = json.loads(view.save("layout.json").read_text())["rows"]
    assert [row["field"] for row in rows] == ["name[]", "next", "rest[]"]
    view.press("Enter")
    view.expect(r"touches struct node \+128 \(next\)(.*\n)+▸.* chase +data.c:\d+")
    view.press("Enter")
    view.expect("node = node->next")


def test_the_view_takes_addresses_only_while_it_shows_them(processes, terminal):
    target = processes.workload("renew 60", program=DATA)
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock -p", target.pid)
    view.expect("Data")
    view.press("D", "v", "v")
    view.expect(r"\[2 page-faults\]")
    view.expect(r"▸.* big_array +data")
    view.press("Escape")
    view.expect_gone("page-faults")
