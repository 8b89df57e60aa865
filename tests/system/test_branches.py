"""Branch records, and the estimate that stands in for them."""

import json
import re

import pytest

import synthetic as made
from harness import PMUTOP, ROOT, STANDIN, WORKLOADS, report, run
from synthetic import BRANCH_STACK, CALLCHAIN, IP, TID, USER, chain, record, task, words

KNOWN = sorted((ROOT.parent / "shared/recordings").glob("*.branches.json")) or [
    pytest.param(None, marks=pytest.mark.skip(reason="../shared/recordings is absent"))
]
MISSED, PREDICTED, ANY, CALLS = 1, 2, 8, 1 | 2048
SOURCE = ROOT / "tests/workloads/data.c"


@pytest.mark.parametrize("path", KNOWN, ids=lambda path: path and path.name)
def test_real_records_agree_with_perf(path):
    known = json.loads(path.read_text())
    found = report(str(path).replace(".branches.json", ".data"), "-s addr_from,addr_to")
    rows = [row for event in found["events"] for row in event["rows"]]
    assert sum(row["samples"] for row in rows) == known["branches"] - known["empty"]
    for field in "mispredicted", "cycles":
        assert sum(row[field] or 0 for row in rows) == known[field]
    pairs = {(row["addr_from"], row["addr_to"]): row for row in rows}
    for top in known["top"] + known["top_mispredicted"]:
        row = pairs[top["from"], top["to"]]
        assert (row["samples"], row["mispredicted"] or 0) == (top["count"], top["mispredicted"])
    if "arm" in path.name:
        assert rows[0]["mispredicted"] is None and "do not tell" in found["notes"][-1]
    if "callchain" in path.name:
        event = report(str(path).replace(".branches.json", ".data"), "-b")["events"][0]
        sides = {(row["dso_from"][0] == "[", row["dso_to"][0] == "[") for row in event["rows"]}
        assert len(sides) == 4 and event["rows"][0]["dso_from"] != "[unknown]"


class Program:
    """Where `flip` jumps on its coin, by objdump."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "program"
        run("gcc -O2 -g -no-pie -o", self.path, SOURCE)
        code = run("objdump -d --no-show-raw-insn --disassemble=flip", self.path).stdout
        jump, target, after = re.search(r"(\w+):\tjn?s +(\w+) .*\n +(\w+):", code).groups()
        self.coin, self.target, self.after = int(jump, 16), int(target, 16), int(after, 16)
        rows = map(str.split, run("nm --defined-only", self.path).stdout.splitlines())
        self.at = {row[2]: int(row[0], 16) for row in rows}
        lines = SOURCE.read_text().splitlines()
        self.line = f"data.c:{next(n for n, line in enumerate(lines, 1) if 'the coin' in line)}"

    def write(self, event, *bodies):
        samples = [record(9, body) for body in bodies]
        path = self.folder / "written"
        path.write_bytes(made.piped(event, made.mapping(0x400000, 1 << 20, self.path), *samples))
        return [path, "--symfs", "/"]

    def write_branches(self):
        """The coin is missed 10 times of 20, in 15 cycles. A call is taken more, and never."""
        entries = [
            self.coin,
            self.target,
            MISSED | 20 << 4,
            self.coin,
            self.target,
            PREDICTED | 10 << 4,
        ]
        entries += [self.at["main"], self.at["flip"], PREDICTED] * 3 + [0, 0, 0]
        event = made.event(IP | TID | BRANCH_STACK, kind=0, branches=ANY)
        return self.write(event, *[words(self.after) + task(1) + words(6, *entries)] * 10)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("branches"))


def test_both_ends_have_names_and_lines(program):
    path = program.write_branches()
    (event,) = report(path, "-s symbol_from,symbol_to,srcline_from")["events"]
    call, coin = event["rows"]
    assert (event["samples"], call["symbol_from"], call["symbol_to"]) == (50, "main", "flip")
    assert (coin["srcline_from"], coin["mispredicted"], coin["cycles"]) == (program.line, 10, 300)
    rows = report(path, "-s mispredict")["events"][0]["rows"]
    assert {row["mispredict"]: row["samples"] for row in rows} == {"N": 40, "Y": 10}
    assert report(path)["events"][0]["samples"] == 10


def test_the_view_ranks_by_mispredictions_and_annotate_has_each_jump(program, terminal):
    view = terminal(PMUTOP, "report -i", program.write_branches())
    view.expect_top("flip")
    view.press("J")
    view.expect(rf"▸ *100.0% +10 +50.0% +20 +15 flip +{program.line}")
    view.press("Enter")
    view.expect(r"taken missed(.*\n)+.* 20 +50.0% .*the coin")


def test_without_records_a_miss_goes_to_the_branch_before_it(program, terminal):
    event = made.event(kind=0, config=5)
    path = program.write(
        event, *[words(program.after) + task(1)] * 9, words(program.at["flip"]) + task(1)
    )
    found = report(path, "-s branch")
    coin, entry = (row["branch"] for row in found["events"][0]["rows"])
    assert coin == f"flip+{program.coin - program.at['flip']:#x} {program.line}"
    assert entry == "flip [the call to it]" and "an estimate" in found["notes"][-1]
    view = terminal(PMUTOP, "report -i", path)
    view.expect_top("flip")
    view.press("J")
    view.expect(rf"90.0% .*{program.line}(.*\n)+ an estimate")
    assert "record with -b" in run(PMUTOP, "report -b -i", path, status=1).stderr


def test_a_record_of_calls_is_the_stack(program):
    at = program.at
    event = made.event(IP | TID | CALLCHAIN | BRANCH_STACK, kind=0, branches=CALLS)
    calls = words(2, at["chase"], at["flip"], 0, at["main"], at["chase"], 0)
    path = program.write(
        event, words(program.coin) + task(1) + chain(USER, program.coin, 7) + calls
    )
    folded = run(PMUTOP, "report --no-inline --format folded -i", path).stdout
    assert folded.split()[0].split(";")[1:] == ["main", "chase", "flip"]


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("-b", 1, "cycles takes no branch records"),
        ("-s symbol_from", 1, "cycles takes no branch records"),
        ("--call-graph lbr", 1, "-g takes stacks on any machine"),
        ("-j cond,jumpy", 2, "unknown kind of branch 'jumpy'"),
        ("-b --call-graph lbr", 2, "does not go with"),
    ],
)
def test_records_that_cannot_be_had_are_refused(line, status, message):
    assert message in run(STANDIN, "--stdio", line, "-- true", status=status).stderr


def test_the_live_view_falls_back_on_branch_misses_and_gives_them_up(terminal):
    view = terminal(STANDIN, "-d 0.2 -e cycles --", WORKLOADS / "data", "flip 60")
    view.expect_top("flip")
    view.press("J")
    view.expect(r"\[2 branch-misses\](.*\n)+ an estimate")
    view.press("o")
    view.expect_gone("branch-misses")
