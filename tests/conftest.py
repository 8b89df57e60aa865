import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import IS_SANITIZED, PMUTOP, WORKLOAD, Processes, Terminal, cgroup_root, run
from skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: F401

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def pytest_configure():
    """A background job and nohup ignore these, and all that the tests start would inherit that."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    if IS_SANITIZED:
        for item in items:
            if item.get_closest_marker("plain_build"):
                item.add_marker(
                    pytest.mark.skip(reason="sanitizers need more memory, and to load first")
                )
    if os.geteuid() and PARANOID > 2:
        skip = pytest.mark.skip(reason="perf_event_paranoid allows this user nothing: use sudo")
        for item in items:
            if item.path.parent.name == "system":
                item.add_marker(skip)


@pytest.fixture
def root():
    if os.geteuid():
        pytest.skip("needs root, for BPF, tracefs or whole CPUs")


@pytest.fixture
def processes():
    started = Processes()
    yield started
    started.close()


@pytest.fixture
def terminal():
    opened = []

    def open_terminal(*parts, **options):
        # Not under pytest's folder, whose path can be too long for a socket.
        opened.append(Terminal(tempfile.mkdtemp(prefix="pmutop-"), *parts, **options))
        return opened[-1]

    yield open_terminal
    endings = [each.close() for each in opened]
    for each in opened:
        shutil.rmtree(each.folder)
    for status, screen in endings:
        assert status == 0, screen


class User:
    """An id that nobody has, so that its processes are all ours, with copies of the programs."""

    def __init__(self, folder):
        self.id = 3_000_000 + os.getpid()
        self.folder = Path(folder)
        self.folder.chmod(0o777)
        self.become = ["setpriv", f"--reuid={self.id}", f"--regid={self.id}", "--clear-groups"]
        self.pmutop = self.become + [shutil.copy(PMUTOP, folder)]
        self.workload_path = Path(shutil.copy(WORKLOAD, folder))
        self.workload = self.become + [self.workload_path]


@pytest.fixture
def user(root):
    if PARANOID != 2:
        pytest.skip("needs perf_event_paranoid=2; the guest tests the other levels")
    with tempfile.TemporaryDirectory(prefix="pmutop-") as folder:
        yield User(folder)


@pytest.fixture
def cgroup(root, processes):
    """An empty one of our own."""
    if not cgroup_root() or not os.access(cgroup_root(), os.W_OK):
        pytest.skip("no writable cgroup hierarchy")
    group = cgroup_root() / f"pmutop-test-{os.getpid()}"
    group.mkdir()
    yield group
    processes.close()
    group.rmdir()


@pytest.fixture
def quota(root):
    """Puts a process into a cgroup of our own, which gets a tenth of a CPU."""
    homes = [Path("/sys/fs/cgroup/cpu"), Path("/sys/fs/cgroup")]
    home = next((home for home in homes if (home / "cgroup.procs").exists()), None)
    if not home or not os.access(home, os.W_OK):
        pytest.skip("no writable cgroup hierarchy")
    group = home / f"pmutop-quota-{os.getpid()}"
    group.mkdir()
    try:
        limit = next((f for f in (group / "cpu.max", group / "cpu.cfs_quota_us") if f.exists()), 0)
        if not limit:
            pytest.skip("cgroups have no CPU quota here")
        limit.write_text("10000")  # of each 100,000 us
        yield lambda pid: (group / "cgroup.procs").write_text(str(pid))
        for pid in (group / "cgroup.procs").read_text().split():
            (home / "cgroup.procs").write_text(pid)
    finally:
        group.rmdir()


@pytest.fixture(params=["bpf", "inherit"])
def method(request):
    """Each way of following a target, as its name and its option."""
    if request.param == "bpf":
        request.getfixturevalue("root")
        if not Path("/sys/kernel/btf/vmlinux").exists():
            pytest.skip("this kernel has no BTF, which the BPF filter needs")
    return request.param, "--no-bpf" if request.param == "inherit" else ""


@pytest.fixture(scope="session")
def has_counters():
    return run(PMUTOP, "-e cycles -- true", status=None).returncode == 0
