"""Profiles that compilers build with."""

import gzip
import io
import json
import os
import random
import re
import shutil
import signal
import tempfile
from collections import Counter
from pathlib import Path

import pytest

import lua
import synthetic as made
from harness import PMUTOP, ROOT, let_run, run, samples
from history import DAY, HOUR, files_of, make_up, start_daemon
from lua import LINES
from stepping import taken_branches

HOT_CALLS = ROOT / "tests/workloads/hot_calls.go"
BIASED = ROOT / "tests/workloads/biased.c"
ANY, CALLS = 8, 16
PURE_GO = {"CGO_ENABLED": "0"}


@pytest.fixture(scope="module")
def go():
    if int(re.search(r"go1\.(\d+)", run("go version").stdout)[1]) < 21:
        pytest.skip("no Go 1.21 or later")


def first_lines(path):
    """Of the program's own functions in a pprof, whose messages are read by protobuf's rules."""
    strings, functions = [], []
    for number, value in fields_of(gzip.decompress(path.read_bytes())):
        if number == 5:
            functions.append(dict(fields_of(value)))
        elif number == 6:
            strings.append(value.decode())
    lines = {strings[each[2]]: each.get(5) for each in functions}
    return {name: line for name, line in lines.items() if name.startswith("main.")}


def fields_of(message):
    stream = io.BytesIO(message)

    def number():
        byte = stream.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * number()

    while stream.tell() < len(message):
        field, kind = divmod(number(), 8)
        yield field, stream.read(number()) if kind == 2 else number()


@pytest.mark.parametrize("flags", ["", "-s -w"], ids=["whole", "stripped"])
def test_go_functions_keep_their_names_and_first_lines(go, tmp_path, flags):
    program, saved = tmp_path / "program", tmp_path / "run.pmutop"
    run("go build -o", program, [f"-ldflags={flags}"], HOT_CALLS, env=PURE_GO)
    run(PMUTOP, "-e cpu-clock -o", saved, "--", program)
    run(PMUTOP, "report -i", saved, "-o", tmp_path / "ours.pprof")
    lines, source = first_lines(tmp_path / "ours.pprof"), HOT_CALLS.read_text().splitlines()
    for name, start in {
        "main.scramble": "func scramble(",
        "main.(*square).area": "func (own *square) area(",
        "main.stir[go.shape.uint64]": "func stir[",
        "main.stirOnce": "func stirOnce(",
        "main.main.func1": "round := func(",
    }.items():
        assert start in source[lines[name] - 1]


def test_go_builds_with_the_profile_of_a_stripped_program(go, tmp_path):
    before, after, profile = tmp_path / "before", tmp_path / "after", tmp_path / "cpu.pprof"
    plain = run("go build -gcflags=-m -o", before, ["-ldflags=-s -w"], HOT_CALLS, env=PURE_GO)
    run(PMUTOP, "-e cpu-clock -o", profile, "--", before)
    guided = run(f"go build -gcflags=-m -pgo={profile} -o", after, HOT_CALLS, env=PURE_GO)
    for change in "devirtualizing interface call each.area", "inlining call to stir[go.shape":
        assert change in guided.stderr and change not in plain.stderr
    assert run(after).stderr == run(before).stderr


def llvm_tool(name):
    """Debian has some only beside its clang."""
    beside = Path(shutil.which("clang")).resolve().with_name(name)
    return beside if beside.exists() else shutil.which(name) or pytest.skip(f"needs {name}")


def counts_in(path):
    """As LLVM reads them: of each line, call target and head, by the way that leads to it."""
    counts, way = {}, []
    for line in run(llvm_tool("llvm-profdata"), "merge --sample --text", path).stdout.splitlines():
        del way[len(line) - len(line.lstrip()) :]
        place, *rest = line.replace(": ", " ").split()
        if not way:
            way.append(place.split(":")[0])
            counts[way[0], "head"] = int(place.split(":")[2])
        elif ":" in rest[0]:
            way.append(f"{place} {rest[0].split(':')[0]}")
        else:
            counts[(*way, place)] = int(rest[0])
            for name, calls in (each.split(":") for each in rest[1:]):
                counts[(*way, place, name)] = int(calls)
    return counts


def offset(function, mark):
    lines = BIASED.read_text().splitlines()
    first = next(i for i, line in enumerate(lines) if re.match(rf"static .* {function}\(", line))
    return str(next(i for i, line in enumerate(lines) if mark in line) - first)


def check_biased(path):
    """Of a profile from plain samples."""
    counts = counts_in(path)
    inlined = [count for way, count in counts.items() if way[1].endswith(" stir")]
    assert counts["decide", offset("decide", "cold")] == 0 and max(inlined) > 0


def odds_in(profile, source, *flags):
    """Of each branch that clang has weighed, the two weights."""
    code = run(
        "clang -O2 -S -emit-llvm -o -", LINES, *flags, f"-fprofile-sample-use={profile}", source
    )
    assert not code.stderr
    weights = re.findall(r'"branch_weights", i32 (\d+), i32 (\d+)}', code.stdout)
    return [(int(one), int(other)) for one, other in weights]


@pytest.fixture(scope="module")
def biased(tmp_path_factory):
    program = tmp_path_factory.mktemp("biased") / "biased"
    run("clang -O2 -Wl,--build-id -o", program, LINES, BIASED)
    return program


def test_clang_weighs_its_branches_by_plain_samples(biased, tmp_path):
    done = run(PMUTOP, "-e cpu-clock -F 4000 --format llvm --", biased)
    (tmp_path / "live").write_text(done.stdout)
    check_biased(tmp_path / "live")
    assert "the profile is of biased" in done.stderr
    assert any(max(odds) > 50 * min(odds) for odds in odds_in(tmp_path / "live", BIASED))


def test_a_recording_and_its_saved_profile_give_the_same(biased, tmp_path):
    run(PMUTOP, "record -N -e cpu-clock -F 4000 -o perf.data --", biased, cwd=tmp_path)
    for line in "-o direct.afdo", "-o saved.pmutop", "-i saved.pmutop -o saved.afdo":
        run(PMUTOP, "report", line, cwd=tmp_path)
    check_biased(tmp_path / "direct.afdo")
    assert counts_in(tmp_path / "saved.afdo") == counts_in(tmp_path / "direct.afdo")


def test_a_store_has_the_instructions_of_llvms_programs_alone(tmp_path, processes):
    store, program, out = tmp_path / "store", tmp_path / "endless", tmp_path / "out.afdo"
    run("clang -O2 -Wl,--build-id -DROUNDS=-1U -o", program, LINES, BIASED)
    ours, other = processes.start(program), processes.workload("burn 100")
    daemon = start_daemon(processes, store, f"-e cpu-clock -F 999 -p {ours.pid},{other.pid}")
    let_run(ours.pid, 2.5)  # the store leaves out less than a second at each end
    daemon.send_signal(signal.SIGTERM)
    assert daemon.wait() == 0
    replay = [PMUTOP, "replay", "--store", store, "-o", out]
    told = run(replay, f"--since=@{files_of(store)[0][0]}").stderr
    check_biased(out)
    whole = json.loads(run(PMUTOP, "replay --format json -s dso --store", store).stdout)
    assert f"from {samples(whole['events'][0], 'endless', 'dso'):,} samples" in told
    assert "names clang or rustc" in run(replay, "--comms workload", status=1).stderr

    moved = Path(f"{tmp_path}/root{program}")
    moved.parent.mkdir(parents=True)
    program.rename(moved)
    assert "--symfs" in run(replay, status=1).stderr
    run(replay, "--symfs", tmp_path / "root")


def test_a_range_of_a_store_has_its_own_addresses_after_files_were_joined(tmp_path):
    program = tmp_path / "fixed"
    run("clang -O2 -no-pie -o", program, LINES, BIASED)
    address = int(re.search(r"(\w+) t rare", run("nm", program).stdout)[1], 16)
    with tempfile.TemporaryDirectory(prefix="pmutop-", dir="/dev/shm") as folder:
        store = Path(folder, "store")
        make_up(
            store, "program", program, f"offset {address - 0x400000} add {DAY} {DAY + 2 * HOUR}"
        )
        assert len(files_of(store)) < 10 and files_of(store, "1m")
        times = f"--since @{DAY + 17} --until @{DAY + 4017}"
        done = run(
            PMUTOP, "replay --format llvm --max-memory 4M --symfs /", times, "--store", store
        )
    assert done.stdout.startswith("rare:") and "from 8,000 samples" in done.stderr


@pytest.mark.parametrize("compiler", ["gcc -g", "clang", "clang -gline-tables-only"])
def test_a_program_without_the_line_tables_is_told_the_flags(tmp_path, compiler):
    run(compiler, "-O2 -DROUNDS=10000000 -o", tmp_path / "bare", BIASED)
    done = run(PMUTOP, "-e cpu-clock -o out.afdo -- ./bare", status=1, cwd=tmp_path)
    assert "bare has no line tables" in done.stderr and LINES in done.stderr
    assert not (tmp_path / "out.afdo").exists()


def test_an_event_that_is_not_of_running_is_refused():
    done = run(PMUTOP, "-e page-faults --format llvm -- true", status=1)
    assert "instructions, cycles or cpu-clock" in done.stderr


class Stepped:
    """Records of 32 branches, as a CPU would have made them at random moments."""

    def __init__(self, folder):
        self.folder, self.program = folder, folder / "stepped"
        bare = "-static -nostdlib -mstackrealign -Wl,-e,main -DROUNDS=208"
        run("clang -O2 -o", self.program, bare, LINES, BIASED)
        taken = taken_branches(self.program)
        starts = random.Random(1).choices(range(len(taken) - 32), k=2000)
        self.records = [taken[start : start + 32] for start in starts]

    def ours(self, kinds):
        event = made.event(made.IP | made.TID | made.BRANCH_STACK, kind=0, branches=kinds)
        records = [event, made.mapping(0x400000, 1 << 20, self.program)]
        for each in self.records:
            entries = [word for at, to in reversed(each) for word in (at, to, 0)]
            body = made.words(each[-1][1]) + made.task(1) + made.words(32, *entries)
            records.append(made.record(9, body))
        (self.folder / "perf.data").write_bytes(made.piped(*records))
        told = run(PMUTOP, "report --symfs / -o ours.afdo", cwd=self.folder).stderr
        return counts_in(self.folder / "ours.afdo"), told

    def by_llvm(self):
        ranges = Counter(
            f"{one[1]:x}-{other[0]:x}"
            for each in self.records
            for one, other in zip(each, each[1:])
        )
        branches = Counter(f"{at:x}->{to:x}" for each in self.records for at, to in each)
        with open(self.folder / "counted", "w") as out:
            for counted in ranges, branches:
                print(len(counted), *(f"{k}:{n}" for k, n in counted.items()), sep="\n", file=out)
        line = "--unsymbolized-profile=counted --use-offset=0 --format=text --output=theirs"
        run(llvm_tool("llvm-profgen"), line, f"--binary={self.program}", cwd=self.folder)
        return counts_in(self.folder / "theirs")


@pytest.fixture(scope="module")
def stepped(tmp_path_factory):
    return Stepped(tmp_path_factory.mktemp("stepped"))


def test_branch_records_give_what_llvm_profgen_makes_of_them(stepped):
    (ours, told), theirs = stepped.ours(ANY), stepped.by_llvm()
    assert "branches in the records" in told and len(theirs) > 20
    with_lines = {
        way: n for way, n in theirs.items() if not way[-1].startswith("655")
    }  # not line 0
    assert ours == pytest.approx(with_lines, rel=0.05, abs=50)


def test_branch_records_give_the_odds_of_the_source(stepped):
    counts, _ = stepped.ours(ANY)
    pointer = ("decide", offset("decide", "/* by a pointer"))
    assert counts[(*pointer, "common")] / counts[(*pointer, "rare")] == pytest.approx(3, rel=0.1)
    odds = odds_in(stepped.folder / "ours.afdo", BIASED)
    assert any(max(each) / min(each) == pytest.approx(15, rel=0.15) for each in odds)


def test_records_of_calls_alone_are_not_taken_for_all_branches(stepped):
    _, told = stepped.ours(CALLS)
    assert "only some kinds" in told and "from 2,000 samples" in told


@pytest.mark.skipif(
    not os.environ.get("PMUTOP_BUILDS_LUA"), reason="`make test-compilers` builds it"
)
def test_clang_builds_lua_with_its_profile(tmp_path):
    profile, plain = tmp_path / "lua.afdo", lua.build(tmp_path / "plain", LINES)
    run(PMUTOP, "-e cpu-clock -F 4000 -o", profile, "--", plain, lua.SCRIPT, "300 1")
    assert any(count for way, count in counts_in(profile).items() if way[0] == "luaV_execute")
    (source,) = [each for each in lua.sources() if each.name == "ltable.c"]
    assert any(max(odds) > 10 * min(odds) for odds in odds_in(profile, source))
    guided = lua.build(tmp_path / "guided", LINES, f"-fprofile-sample-use={profile}")
    assert run(guided, lua.SCRIPT, "20 2").stdout == run(plain, lua.SCRIPT, "20 2").stdout


def test_go_with_its_fips_self_test_is_not_probed_as_it_starts(go, bpf, tmp_path):
    (tmp_path / "sum.go").write_text(
        'package main\nimport "crypto/sha256"\nfunc main() { println(sha256.Sum256(nil)[0]) }\n'
    )
    run("go build", ["-ldflags=-s -w"], "sum.go", env=PURE_GO, cwd=tmp_path)
    options = dict(env={"GODEBUG": "fips140=on"}, cwd=tmp_path)
    assert "227" in run(PMUTOP, "calls -f main.main -- ./sum", **options).stderr
    checked = "crypto/internal/fips140/sha256.block"
    done = run(PMUTOP, "calls -f", checked, "-- ./sum", status=1, **options)
    assert "has a self-test" in done.stderr and "panic" not in done.stderr
