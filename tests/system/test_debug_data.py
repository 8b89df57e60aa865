"""Inlined functions and lines, however their debug data are packed."""

import shutil

import pytest

from harness import ROOT, profile, run
from stacks import folded

SOURCE = ROOT / "tests/workloads/frames.c"
INLINED = "has_inlined;outer_inlined;inner_inlined"


def build(folder, *flags, name="frames", compiler="cc"):
    run(compiler, "-O2 -g -D_GNU_SOURCE -pthread", *flags, "-o", name, SOURCE, cwd=folder)


@pytest.fixture
def in_container(root, processes, tmp_path):
    def start(files):
        (tmp_path / "inside").mkdir()
        line = f"mount -t tmpfs none inside && mv frames {files} inside"
        line += " && exec inside/frames inlined 60"
        return processes.workload("-m sh -c", [line], program="unshare", cwd=tmp_path).pid

    return start


@pytest.mark.parametrize(
    "form, link",
    [("", "{}/inside/shared.debug"), ("", "shared.debug"), ("--dwarf-5", "shared.debug")],
)
def test_a_file_that_dwz_shares_is_found_in_a_container(in_container, tmp_path, form, link):
    build(tmp_path)
    build(tmp_path, name="other")
    run("dwz", form, "-m shared.debug -M", link.format(tmp_path), "frames other", cwd=tmp_path)
    assert folded("--duration 0.2 -p", in_container("shared.debug")).share(INLINED) > 80


def test_split_data_are_found_beside_their_program_in_a_container(in_container, tmp_path):
    build(tmp_path, "-gsplit-dwarf")
    assert folded("--duration 0.2 -p", in_container("*.dwo")).share(INLINED) > 80


@pytest.mark.parametrize("flags, packer", [("-gdwarf-4", "dwp"), ("-gdwarf-5", "llvm-dwp")])
def test_split_data_are_found_in_a_package(tmp_path, flags, packer):
    if not shutil.which(packer):
        pytest.skip(f"{packer} is not installed")
    (tmp_path / "before.c").write_text("int before(int number) { return 3 * number; }")
    build(tmp_path, flags, "-gsplit-dwarf before.c", compiler="cc" if packer == "dwp" else "clang")
    run(packer, "-e frames -o frames.dwp", cwd=tmp_path)
    for path in tmp_path.glob("*.dwo"):
        path.unlink()
    assert folded("--", tmp_path / "frames", "inlined 0.2").share(INLINED) > 80


def test_missing_split_data_leave_the_lines_and_get_a_note(tmp_path):
    build(tmp_path, "-gsplit-dwarf")
    for path in tmp_path.glob("*.dwo"):
        path.unlink()
    result = profile("-e cpu-clock -g -s srcline --", tmp_path / "frames", "inlined 0.1")
    assert result["events"][0]["rows"][0]["srcline"].startswith("frames.c:")
    assert any(".dwo" in note for note in result["notes"])
