"""Stacks that switch, and code without unwind rules."""

import os
import shutil

import pytest

from harness import ROOT, WORKLOADS, run
from stacks import folded


def test_assembly_without_rules_has_its_caller_or_is_marked_as_cut():
    stacks = folded("--", WORKLOADS / "bare", "0.4")
    for name in "frameless", "pushing", "framed":
        assert stacks.share("_start", f"main;direct_caller;{name}") == stacks.share(name) > 15
    assert stacks.share("[truncated];odd") == pytest.approx(stacks.share("odd"), abs=0.5)


def test_stripped_assembly_without_rules_skips_no_caller(tmp_path):
    program = shutil.copy(WORKLOADS / "bare", tmp_path)
    run("strip -K main -K direct_caller", program)
    stacks = folded("--", program, "1.5")
    assert stacks.share("main;direct_caller") > 70, stacks
    assert stacks.share("main") == pytest.approx(stacks.share("main;direct_caller"), abs=0.5)


def test_go_has_its_callers_above_c_and_above_the_system_stack(tmp_path):
    cache = {"GOCACHE": os.environ.get("GOCACHE", str(WORKLOADS / "go-cache")), "CGO_ENABLED": "1"}
    run("go build -o", tmp_path / "switches", ROOT / "tests/workloads/switches.go", env=cache)
    stacks = folded("--", tmp_path / "switches")
    for caller, callee in ("main.crossOver", "c_loop"), ("main.launch", "runtime.newproc1"):
        assert stacks.share("main.main", caller, callee) > 0.9 * stacks.share(callee) > 0, stacks
