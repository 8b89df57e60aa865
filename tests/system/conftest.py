import pytest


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
