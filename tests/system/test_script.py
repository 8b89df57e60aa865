"""`script`, text reports with stacks, and the other commands that read a recording, beside perf."""

import re
import shutil
from collections import Counter

import pytest

import perf_tool
from harness import PMUTOP, ROOT, SERVICE, WORKLOAD, WORKLOADS, run

BRANCHES = ROOT.parent / "shared/recordings/branch-stack-4.14.data"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("recordings")


@pytest.fixture(scope="module")
def stacks(folder):
    return perf_tool.record(folder / "stacks", "-N -g -e cpu-clock:u", SERVICE, "stalls 0.4 20")


@pytest.fixture(scope="module")
def faults(folder):
    line = "-N -d --sample-cpu -e cpu-clock:u,page-faults:u"
    return perf_tool.record(folder / "faults", line, WORKLOAD, "faults 0.05")


def both(*parts, **options):
    return [run(tool, *parts, **options).stdout for tool in (PMUTOP, "perf")]


def comparable(text):
    """Versions of perf pad and print addresses in their own ways, and choose other aliases."""
    text = re.sub(r"^\t *\w*(\w{3})\b", r"\1", text, flags=re.M)
    text = re.sub(r"\S+ (\((/usr)?/lib|\(\[vdso)", r"\1", text)
    # perf stretches _init, which has no size, over the linker's stubs behind it.
    text = re.sub(r"(?<= )(_init|\S+@plt)(\+0x\w+)?(?= \()", "[unknown]", text)
    return [line.split() for line in text.splitlines()]


@pytest.mark.parametrize(
    "options",
    ["", "-F +pid", "-F -period --ns", "-F comm,time,ip,sym,dso", "-G", "--max-stack 2", "-F tid"],
)
def test_samples_with_stacks_are_printed_as_perf_does(stacks, options):
    ours, theirs = both("script -i", stacks, options)
    assert comparable(ours) == comparable(theirs) and len(ours) > 200


@pytest.mark.parametrize("options", ["", "-F event,addr", "-F sw:cpu,period", "--reltime -F time"])
def test_several_events_come_in_order_of_time(faults, options):
    ours, theirs = both("script -i", faults, options)
    assert comparable(ours) == comparable(theirs) and ours.count("\n") > 20


def test_filters_and_lines(stacks):
    text = run(PMUTOP, "script -G -S checksum -F ip,sym,srcline -i", stacks).stdout
    assert set(re.findall(r"^ +\w+ (\w+)\n  (\w+)\.[ch]:\d+$", text, re.M)) <= {
        ("checksum", "service"),
        ("checksum", "work"),
    }
    assert "service.c:" in text and not run(PMUTOP, "script -c other -i", stacks).stdout


def test_unwound_stacks_have_their_inlined_functions(folder):
    line = "-N --call-graph dwarf -e cpu-clock:u -F 500 timeout 0.4"
    path = perf_tool.record(folder / "unwound", line, WORKLOADS / "solver", status=None)
    ours, theirs = both("script --no-inline -F ip,sym,dso --dsos solver -i", path)
    own_frames = [re.findall(r"(\w{3}) (solver::\w+).*/solver\)", text) for text in (ours, theirs)]
    assert own_frames[0] == own_frames[1] != [] and "(inlined)" not in ours
    assert re.search(r"next_random\+\w+ \(inlined\)\n.* solver::", both("script -i", path)[0])


@pytest.mark.parametrize("recorder", [perf_tool.RECORD, [PMUTOP, "record", "-q"]])
@pytest.mark.parametrize("name", ["data", "-"])
def test_a_tracepoint_is_printed_by_its_format(tracefs, tmp_path, recorder, name):
    line = f"-e sched:sched_process_exec -o {name} /bin/true"
    piped = run(tracefs, recorder, line, cwd=tmp_path, text=False).stdout
    ours, theirs = both("script -i", name, cwd=tmp_path, input=piped, text=False)
    assert ours.split() == theirs.split() and b"filename=/bin/true" in ours


@pytest.mark.skipif(not BRANCHES.exists(), reason="../shared/recordings is absent")
def test_branch_records_are_printed():
    ours, theirs = (
        re.findall(r"0x\w+/0x\w+/./././\d+", text)
        for text in both("script -F ip,brstack -i", BRANCHES)
    )
    assert ours == theirs != []


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("-F cpu", 1, "--sample-cpu"),
        ("-F insn", 2, "the fields are"),
        ("-F comm,+pid", 2, "or none"),
        ("other.data", 2, "one recording"),
        ("-s x.py", 2, "no scripts are run"),
    ],
)
def test_what_cannot_be_printed_is_refused(stacks, options, status, message):
    assert message in run(PMUTOP, "script -i", stacks, options, status=status).stderr


@pytest.mark.skipif(not shutil.which("gprof2dot"), reason="`make test-converter` installs it")
def test_a_converter_finds_the_same_calls_in_both(stacks):
    graphs = [
        run("gprof2dot -f perf -n 2 -e 2", input=text).stdout for text in both("script -i", stacks)
    ]
    assert graphs[0] == graphs[1] and "render_reply" in graphs[0]


def folded(text):
    found = re.findall(r"^(\d+) (\S*(?:parse_request|render_reply|checksum)\S*)$", text, re.M)
    return Counter({stack: int(count) for count, stack in found if "clock" not in stack})


@pytest.mark.parametrize("order", ["caller", "callee"])
def test_folded_stacks_are_those_of_perf(stacks, order):
    line = f"report --stdio --no-children --dsos service -g folded,0,{order},count -i"
    ours, theirs = map(folded, both(line, stacks))
    assert ours == theirs and len(ours) >= 3


def tree_of(text, function):
    block = re.search(rf"% .* {function} *\n((?: {{11}}.*\n)+)", text)[1]
    return re.findall(r"(?:([\d.]+)%--)?(\w+) *$", block, re.M)


@pytest.mark.parametrize(
    "options, function", [("-g graph,5,caller", "stalls"), ("-g callee --no-children", "checksum")]
)
def test_a_tree_has_the_frames_and_the_shares_that_perf_has(stacks, options, function):
    ours, theirs = (tree_of(text, function) for text in both("report --stdio -i", stacks, options))
    assert sorted(ours) == sorted(theirs) and len(ours) >= 5


def test_a_fractal_has_shares_of_the_parent(stacks):
    tree = tree_of(run(PMUTOP, "report --stdio -g fractal,0 -i", stacks).stdout, "handle_request")
    shares = {name: float(share) for share, name in tree if share}
    assert shares["render_reply"] == pytest.approx(50, abs=10)


def test_each_level_of_a_hierarchy_adds_up_to_the_one_above(stacks):
    text = run(PMUTOP, "report --stdio -qn --hierarchy -i", stacks).stdout
    levels = Counter()
    for count, indent in re.findall(r"% +(\d+)  ( *)", text):
        levels[len(indent)] += int(count)
    assert len(levels) == 3 and len(set(levels.values())) == 1
    assert re.search(r"\d  service\n.*\d {6}service\n.*\d {10}render_reply\n", text)


def test_fields_choose_the_columns_and_the_rows(stacks):
    line = "report --stdio -q --no-children -g none -t , -F sample,period,comm -i"
    ours, theirs = (re.findall(r"(\d+) *, *(\d+) *,(\w+)", text) for text in both(line, stacks))
    assert ours == theirs and len(ours) == 1
    said = run(PMUTOP, "report --format json -F sample -i", stacks, status=2).stderr
    assert "goes with --format text" in said


def test_relative_shares_and_a_limit_on_stacks(stacks):
    text = run(PMUTOP, "report --stdio -q --percentage relative -S checksum -i", stacks).stdout
    assert text.split()[0] == "100.00%"
    text = run(PMUTOP, "report --format folded --no-inline --max-stack 2 -i", stacks).stdout
    assert "service;handle_request;checksum " in text
    assert max(line.count(";") for line in text.splitlines()) == 2


def test_events_side_by_side(faults):
    text = run(PMUTOP, "report --stdio -qn --group -s comm -i", faults).stdout
    counts = re.findall(r"SAMPLE events: +(\d+)$", both("report --stats -i", faults)[1], re.M)
    assert text.split() == ["100.00%", "100.00%", *counts, "workload"]


def test_what_a_recording_says_of_itself(faults):
    for line in "evlist", "evlist -F":
        ours, theirs = both(line, "-i", faults)
        assert ours == theirs
    ours, theirs = (set(text.splitlines()) for text in both("buildid-list -i", faults))
    assert {line for line in theirs if line.endswith("/workload")} & ours
    pattern = r"^# (?:hostname|os release|arch|nrcpus \w+|cmdline|time of \w+ sample) : .*\S"
    ours, theirs = (re.findall(pattern, x, re.M) for x in both("report --header-only -i", faults))
    assert ours == theirs and len(ours) == 8
    ours, theirs = (
        re.findall(r"(\w+) events: +(\d+)", x) for x in both("report --stats -i", faults)
    )
    assert ours == theirs


def test_annotate_prints_the_source_and_the_instructions(stacks):
    text = run(PMUTOP, "annotate -l -i", stacks, "checksum").stdout
    assert text.startswith("# checksum (service): ") and "render_reply (" not in text
    assert re.search(r"\d% service.c:\d+\n", text) and re.search(r"% +\d+  WORK_UNTIL\(check", text)
    shares = re.findall(r"([\d.]+)% +[0-9a-f]+:  ", text)
    assert sum(map(float, shares)) == pytest.approx(100, abs=0.1)
    names = re.findall(
        r"^# (\w+) \(", both("annotate --percent-limit 5 --stdio -i", stacks)[0], re.M
    )
    assert names == ["render_reply", "parse_request", "checksum"]
    assert "no sample lies in" in run(PMUTOP, "annotate -s none -i", stacks, status=1).stderr


def test_diff_gives_ratios_and_still_takes_a_command_after_c(stacks):
    assert re.search(r" 1.000000 +checksum", run(PMUTOP, "diff -c ratio", stacks, stacks).stdout)
    assert "checksum" not in run(PMUTOP, "diff -c other", stacks, stacks).stdout
