"""A path of a process that has a root of its own is resolved inside that root."""

import re
import shutil
from pathlib import Path

import pytest

from harness import PMUTOP, ROOT, WORKLOADS, profile, run, share


def furnish(jail, program):
    """Copies a program, and the libraries that it needs."""
    for library in re.findall(r"/\S+", run("ldd", program).stdout):
        (jail / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, jail / library[1:])
    shutil.copy(program, jail / "program")


def inside(jail, path):
    """Makes the folder that has this absolute path in the jail."""
    folder = jail / path.relative_to("/")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.mark.parametrize("climbs", ["", "../" * 20])
def test_a_link_to_a_map_is_followed_inside_only(root, processes, tmp_path, climbs):
    jail, decoy = tmp_path / "jail", tmp_path / "scratch"
    furnish(jail, WORKLOADS / "jit")
    decoy.mkdir()
    inside(jail, Path("/tmp"))
    target = processes.start("chroot", jail, "/program - 60")
    name = f"perf-{int(target.stdout.readline())}.map"
    (jail / "tmp" / name).symlink_to(climbs + str(decoy / name))
    (inside(jail, decoy) / name).write_text("70000000 1000 inside\n")
    (decoy / name).write_text("70000000 1000 outside\n")
    (event,) = profile("-e cpu-clock:u --duration 0.3 -p", target.pid)["events"]
    assert share(event, "inside") > 80


@pytest.fixture
def stripped(root, tmp_path):
    """A jail whose program has no names. They are in `debug`, beside the jail."""
    source = ROOT / "tests/workloads/workload.c"
    build = "gcc -O1 -g -D_GNU_SOURCE -pthread -o program"
    run(build, f"-fdebug-prefix-map={source.parent}=/sources", source, cwd=tmp_path)
    run("objcopy --only-keep-debug program debug", cwd=tmp_path)
    run("objcopy --strip-all --add-gnu-debuglink=debug program", cwd=tmp_path)
    furnish(tmp_path / "jail", tmp_path / "program")
    (tmp_path / "jail/sources").symlink_to(source.parent)
    (tmp_path / "jail/old").mkdir()
    return tmp_path / "jail"


def test_a_link_to_a_debug_file_is_followed_inside_only(stripped, processes, tmp_path):
    (stripped / "debug").symlink_to(tmp_path / "debug")
    target = processes.workload("burn 60", program=contained(stripped))
    command = ["-e cpu-clock:u --duration 0.3 -p", target.pid]
    assert share(profile(*command)["events"][0], "burn_cpu") == 0
    shutil.move(tmp_path / "debug", inside(stripped, tmp_path))
    assert share(profile(*command)["events"][0], "burn_cpu") > 50


def contained(jail):
    """Runs its program in a mount namespace, as in a container, so that its paths are not ours."""
    script = 'mount --bind "$0" "$0" && cd "$0" && pivot_root . old && exec /program "$@"'
    return ["unshare", "-m", "sh", "-c", script, jail]


def test_a_link_to_sources_is_followed_inside_only(stripped, processes, terminal, tmp_path):
    shutil.copy(tmp_path / "debug", stripped)
    own = inside(stripped, ROOT / "tests/workloads")
    for name in "workload.c", "work.h":
        (own / name).write_text("the line inside\n" * 999)
    target = processes.workload("burn 60", program=contained(stripped))
    view = terminal(PMUTOP, "-d 0.2 -e cpu-clock:u -p", target.pid)
    view.expect_top("burn_cpu")
    view.press("a")
    view.expect("the line inside")
