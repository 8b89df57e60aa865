import os
from pathlib import Path

import pytest

from harness import PMUTOP, run


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """Keeps the caches and settings of pmutop and perf apart from the user's."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    for name in ("PERF_BUILDID_DIR", "DEBUGINFOD_URLS", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def tracefs(root):
    """Runs the command after it with tracefs mounted, where nobody else sees that."""
    script = 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"'
    return ["unshare", "-m", "sh", "-c", script, "sh"]


@pytest.fixture
def bpf(root):
    if not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("this kernel has no BTF, which measuring calls needs")


@pytest.fixture
def shell(bpf, tmp_path):
    """Runs a script as a guest does: in a folder of its own, which is on the PATH with pmutop."""

    def run_script(script, status=0):
        env = {"PATH": f"{tmp_path}:{PMUTOP.parent}:{os.environ['PATH']}"}
        return run(["sh", "-c", script], env=env, cwd=tmp_path, status=status)

    return run_script
