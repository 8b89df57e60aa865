"""A pmutop with rights from setcap lets an ordinary user measure, and nothing else."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import WORKLOADS, run, share

pytestmark = pytest.mark.plain_build

MEASURING = "cap_perfmon,cap_bpf,cap_sys_ptrace,cap_syslog"
EVERYTHING = f"{MEASURING},cap_sys_admin,cap_dac_override,cap_dac_read_search,cap_kill"


@pytest.fixture
def lend(bpf, user):
    if os.statvfs(user.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder's file system ignores setcap")

    def lend_rights(capabilities):
        program = user.folder / "pmutop"
        os.chown(program, 0, user.id)
        program.chmod(0o750 if capabilities else 0o4750)
        if capabilities:
            run("/sbin/setcap", f"{capabilities}+ep", program)
        return user.pmutop

    return lend_rights


@pytest.fixture
def contained(processes, user):
    """Root's, with a folder that only its mount namespace has, open to all. It runs from there."""
    inner = user.folder / "inner"
    inner.mkdir()
    script = f"""mount -t tmpfs none {inner}; cd {inner}; cp {user.workload_path} own
        echo 'secret words' > config; exec ./own burn 60"""
    process = processes.workload("-m sh -c", [script], program="unshare")
    return process.pid, Path(f"/proc/{process.pid}/root{inner}")


def test_the_user_gets_the_names_of_root_s_process_in_a_container(lend, contained):
    done = run(lend(MEASURING), "--format json -e cpu-clock --duration 0.5 -p", contained[0])
    assert share(json.loads(done.stdout)["events"][0], "burn_cpu") > 50


@pytest.mark.parametrize("line", ["calls -f tick", "stat -e uprobe:{}:tick"])
def test_the_user_sets_no_probes(lend, user, processes, line):
    program = Path(shutil.copy(WORKLOADS / "calls", user.folder))
    target = processes.workload("hot 60", program=program)
    done = run(lend(EVERYTHING), line.format(program), "--duration 0.1 -p", target.pid, status=1)
    assert "not rights from setcap" in done.stderr


def test_no_typed_path_leads_into_another_s_process(lend, contained):
    pmutop, (pid, inner) = lend(MEASURING), contained
    for folder in inner, f"/proc/{pid}/cwd":
        done = run(pmutop, f"-e cpu-clock -o {folder}/new.json -- true", status=1)
        assert "Permission denied" in done.stderr and not (inner / "new.json").exists()
    assert "Permission denied" in run(pmutop, f"report -i {inner}/config", status=None).stderr


@pytest.mark.parametrize("capabilities", [EVERYTHING, None], ids=["setcap", "setuid"])
def test_rights_over_files_are_dropped(lend, user, capabilities):
    secret = user.folder / "locked/secret"
    secret.parent.mkdir(mode=0o700)
    secret.write_text("kept")
    pmutop = lend(capabilities)
    assert "Permission denied" in run(pmutop, f"report -i {secret}", status=None).stderr
    assert "Permission denied" in run(pmutop, f"stat -o {secret} -- true", status=1).stderr
    assert secret.read_text() == "kept"


def test_a_command_has_none_of_the_rights(lend):
    done = run(lend(EVERYTHING), "stat -e task-clock -- grep ^CapPrm /proc/self/status")
    assert int(done.stdout.split()[1], 16) == 0
