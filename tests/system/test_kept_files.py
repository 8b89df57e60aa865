"""What is kept from one run to the next changes no result, and is in no other user's home."""

import os
import re
import shutil
import tempfile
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
    """The symbols include the BPF programs of the moment, so they need not come out the same."""
    symbols, types = (path.read_bytes() for path in kept)
    for path in kept:
        path.write_bytes(damage(path.read_bytes()))
    assert in_kernel()["method"] == "bpf"
    assert kept[1].read_bytes() == types
    mended = kept[0].read_bytes()
    assert mended != damage(symbols) and b"read_zero" in mended
    inode = kept[0].stat().st_ino
    in_kernel()
    assert kept[0].stat().st_ino == inode


def test_one_with_other_contents_of_the_same_size_is_made_anew(kept):
    for path, old, new in zip(kept, [b"zero", b"tgid"], [b"junk", b"junk"]):
        assert old in path.read_bytes()
        path.write_bytes(path.read_bytes().replace(old, new))
    assert in_kernel()["method"] == "bpf"
    assert b"read_zero" in kept[0].read_bytes() and b"tgid" in kept[1].read_bytes()


def rename(old):
    return old.replace(b"burn_cpu", b"bad_name")


@pytest.mark.parametrize("damage", [rename, lambda old: old[: len(old) // 2], lambda old: b""])
def test_a_damaged_copy_of_a_program_is_not_believed_and_is_replaced(tmp_path, damage):
    program, data = Path(shutil.copy(WORKLOAD, tmp_path / "copied")), tmp_path / "data"
    run(PMUTOP, "record -e cpu-clock:u -o", data, program, "burn 0.1")
    (copy,) = Path.home().glob(".debug/**/copied/*/elf")
    copy.write_bytes(damage(copy.read_bytes()))
    assert top_row(report(data))["symbol"] == "burn_cpu"
    program.unlink()
    assert top_row(report(data))["symbol"].startswith("0x")
    run(PMUTOP, "record -e cpu-clock:u -o", data, Path(shutil.copy(WORKLOAD, program)), "burn 0.1")
    program.unlink()
    assert top_row(report(data))["symbol"] == "burn_cpu"


@pytest.mark.parametrize("has_sum", [True, False], ids=["ours", "as perf keeps it"])
def test_a_cut_copy_of_the_kernels_symbols_is_not_believed(root, tmp_path, has_sum):
    """With no ~/.cache to use, a report reads the copy."""
    without = {"XDG_CACHE_HOME": "/nonexistent"}
    run(PMUTOP, "record -e cpu-clock:k -o", tmp_path / "data", WORKLOAD, "system-calls 0.1")
    before = report(tmp_path / "data", env=without)["events"]
    (copy,) = Path.home().glob(".debug/*/*/kallsyms")
    copy.write_text("".join(copy.read_text().splitlines(True)[:5000]))
    if not has_sum:
        copy.with_suffix(".sum").unlink()
    assert report(tmp_path / "data", env=without)["events"] == before


STRANGER = 3_000_000


@pytest.fixture
def foreign_home(root, tmp_path):
    """Returns a way to run a command with a home for root that is not the machine's."""
    os.chown(Path.home(), STRANGER, STRANGER)
    (tmp_path / "own").mkdir()
    (tmp_path / "passwd").write_text(f"root:x:0:0::{tmp_path}/own:/bin/sh\n")
    script = f'mount --bind {tmp_path}/passwd /etc/passwd && exec "$@"'
    return ["unshare", "-m", "sh", "-c", script, "sh"]


@pytest.mark.parametrize("left_earlier", [[], [".debug", ".cache", ".cache/pmutop"]])
def test_root_leaves_nothing_in_a_users_home_and_keeps_its_copies_in_its_own(
    foreign_home, tmp_path, left_earlier
):
    for name in left_earlier:
        (Path.home() / name).mkdir()
    program, data = Path(shutil.copy(WORKLOAD, tmp_path)), tmp_path / "data"
    in_kernel()
    run(foreign_home, PMUTOP, "record -e cpu-clock -o", data, program, "burn 0.1")
    program.unlink()
    assert "burn_cpu" in run(foreign_home, PMUTOP, "report -i", data).stdout
    assert len(list(Path.home().rglob("*"))) == len(left_earlier)


def test_a_configuration_that_root_saves_in_a_users_home_is_the_users(root, terminal):
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, STRANGER, STRANGER)
        view = terminal(PMUTOP, "-d 0.2 --", WORKLOAD, "burn 60", env={"HOME": home})
        view.expect_top("burn_cpu")
        view.press("p", "V")
        view.expect(r"\[x\] user")
        view.press("Enter")
        view.expect("the columns are kept in")
        assert (Path(home) / ".config/pmutop/config").exists()
        assert {path.stat().st_uid for path in Path(home).rglob("*")} == {STRANGER}
