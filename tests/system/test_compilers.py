"""Profiles that compilers build with."""

import gzip
import io
import re

import pytest

from harness import PMUTOP, ROOT, run

HOT_CALLS = ROOT / "tests/workloads/hot_calls.go"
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
