"""What is kept of the kernel from one run to the next changes no result."""

import os
import re
from pathlib import Path

import pytest

from harness import PMUTOP, WORKLOAD, profile, report, run


def top_row(result):
    return result["events"][0]["rows"][0]


def in_kernel():
    result = profile("-e cpu-clock:k --", WORKLOAD, "system-calls 0.15")
    names = [row["symbol"] for row in result["events"][0]["rows"]]
    assert "[unknown]" not in names and any(
        re.search("zero|clear|rep_stos", name) for name in names
    )
    return result


@pytest.fixture
def kept(root):
    if in_kernel()["method"] != "bpf":
        pytest.skip("this kernel cannot load the BPF filter")
    files = sorted((Path.home() / ".cache/pmutop").iterdir())
    assert [path.name[:12] for path in files] == ["kernel-symbo", "kernel-types"]
    return files


def test_they_are_private_and_are_used_as_they_are(kept, tmp_path):
    before = [path.stat().st_ino for path in kept]
    assert in_kernel()["method"] == "bpf"
    run(PMUTOP, "record -N -e cpu-clock:k -o", tmp_path / "data", WORKLOAD, "system-calls 0.1")
    assert top_row(report(tmp_path / "data"))["symbol"] != "[unknown]"
    assert [path.stat().st_ino for path in kept] == before
    assert {path.stat().st_mode & 0o777 for path in kept} == {0o600}


def test_code_that_came_after_them_is_named(kept, processes):
    target = processes.workload("bpf-calls 30")
    row = top_row(profile("-e cpu-clock --duration 0.2 -p", target.pid))
    assert row["dso"] == "[bpf]" and row["symbol"].endswith("_multiply")


@pytest.mark.parametrize("damage", [lambda old: old[:-9], lambda old: old[:17] + b"\xff" * 99])
def test_a_damaged_one_is_made_anew(kept, damage):
    whole = [path.stat().st_size for path in kept]
    for path in kept:
        path.write_bytes(damage(path.read_bytes()))
    assert in_kernel()["method"] == "bpf"
    assert [path.stat().st_size for path in kept] == pytest.approx(whole, rel=0.001)


def test_nothing_is_left_in_the_home_of_another_user(root):
    os.chown(Path.home(), 3_000_000, -1)
    in_kernel()
    assert not list(Path.home().iterdir())
