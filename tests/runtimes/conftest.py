import shlex

import pytest

from languages import BUILDS, PROGRAMS


@pytest.fixture(autouse=True)
def own_home(root, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


@pytest.fixture(params=BUILDS, ids=str)
def build(request):
    return request.param


@pytest.fixture
def start(processes):
    """Runs a command in one of its modes, and returns its id once it is ready."""

    def start_mode(command, mode, **options):
        return processes.workload(command[1:], mode, 60, program=[command[0]], **options).pid

    return start_mode


@pytest.fixture
def moved():
    """A build's command, with its files where only it has them, and where anyone may read them."""

    def move(build, *before):
        folders = {str(build.prefix): "/mnt/runtime", str(PROGRAMS): "/mnt/programs"}
        script = "set -e; mount -t tmpfs none /mnt; mkdir /mnt/runtime /mnt/programs; "
        command = shlex.join(str(word) for word in build.command())
        for old, new in folders.items():
            script += f"mount --bind {shlex.quote(old)} {new}; "
            command = command.replace(old + "/", new + "/")
        script += f'exec {shlex.join(before)} {command} "$@"'
        return ["unshare", "-m", "sh", "-c", script, "sh"]

    return move
