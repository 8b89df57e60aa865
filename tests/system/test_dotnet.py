"""A launched .NET program names its code, and the files for that do not stay."""

import json
import shutil
from pathlib import Path

import pytest

from harness import PMUTOP, WORKLOADS, report, run, share


@pytest.fixture(params=["OLD", "NEW"])
def app(request, tmp_path, monkeypatch):
    monkeypatch.setenv(request.param, "1")
    monkeypatch.delenv("DOTNET_PerfMapEnabled", raising=False)
    (tmp_path / "app.runtimeconfig.json").write_text("{}")
    return Path(shutil.copy(WORKLOADS / "apphost", tmp_path / "app"))


def take_files(printed):
    """Removes what the processes with these ids have left, and returns the names."""
    pids = [line for line in printed.splitlines() if line.isdigit()]
    assert pids
    patterns = [form.format(pid) for pid in pids for form in ("perf*-{}.map", "jit-{}.dump")]
    found = [path for pattern in patterns for path in Path("/tmp").glob(pattern)]
    for path in found:
        path.unlink()
    return sorted(path.name for path in found)


def test_it_and_its_children_have_names_and_leave_no_files(app, tmp_path):
    tell = ["sh", "-c", f"echo $DOTNET_PerfMapJitDumpPath > {tmp_path}/folder"]
    done = run(PMUTOP, "--format json -e cpu-clock:u --", app, "0.2", app, "0.2", tell)
    assert take_files(done.stderr) == []
    assert share(json.loads(done.stdout)["events"][0], "managed") > 80
    folder = (tmp_path / "folder").read_text().strip()
    assert folder and not Path(folder).exists()


@pytest.mark.parametrize("options", ["", "-z"])
def test_its_recording_holds_the_names(app, tmp_path, options):
    done = run(PMUTOP, "record -N -e cpu-clock:u", options, "-o", tmp_path / "a", app, "0.2")
    assert take_files(done.stdout) == []
    assert share(report(tmp_path / "a")["events"][0], "managed") > 80
    assert "[JIT]" in run("perf report --stdio -i", tmp_path / "a").stdout


def test_the_files_of_a_user_who_set_the_variable_stay(app):
    done = run(PMUTOP, "-e cpu-clock:u --", app, "0.1", env={"DOTNET_PerfMapEnabled": "1"})
    assert len(take_files(done.stderr)) == 3


def test_the_map_of_a_child_that_is_another_runtime_stays(app):
    done = run(PMUTOP, "-e cpu-clock:u --", app, "0", WORKLOADS / "jit", "other 0.1")
    assert take_files(done.stderr) == [f"perf-{done.stderr.split()[1]}.map"]


def test_dotnet_itself_is_known_by_its_runtimes_and_not_by_its_name(tmp_path, monkeypatch):
    monkeypatch.delenv("DOTNET_PerfMapEnabled", raising=False)
    (tmp_path / "link").symlink_to(shutil.copy(WORKLOADS / "apphost", tmp_path / "dotnet"))
    command = [PMUTOP, "-e cpu-clock --", tmp_path / "link", "0 env"]
    assert "DOTNET_PerfMapEnabled" not in run(*command).stderr
    (tmp_path / "host/fxr").mkdir(parents=True)
    assert "DOTNET_PerfMapEnabled=1\n" in run(*command).stderr
