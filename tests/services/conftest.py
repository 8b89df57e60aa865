import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import run

# A service has a /tmp of its own, which would hide its files if they lay in ours.
PLACE = {"prefix": "pmutop-", "dir": "/var/tmp"}
PARTS = [
    "usr/lib/postgresql",
    "usr/share/postgresql",
    "usr/lib/python3/dist-packages/gunicorn",
    "usr/bin/redis-server",
    "usr/sbin/nginx",
]


@pytest.fixture(scope="session")
def debian():
    """The servers out of their unpacked packages, where any user can run them, and in `libraries`
    what they need that this system lacks."""
    unpacked = Path(os.environ["PMUTOP_SERVERS"])
    with tempfile.TemporaryDirectory(**PLACE) as name:
        folder = Path(name)
        folder.chmod(0o755)
        for part in PARTS:
            (folder / part).parent.mkdir(parents=True, exist_ok=True)
            run("cp -rH", unpacked / part, folder / part)
        (folder / "libraries").mkdir()
        present = set(run("/sbin/ldconfig -p").stdout.split())
        for library in unpacked.glob("**/lib/*-linux-gnu/lib*.so.*"):
            if library.name not in present and library.stem.endswith(".so"):
                shutil.copy(library, folder / "libraries")
        yield folder


@pytest.fixture
def serve(root, debian, monkeypatch, tmp_path):
    """Starts a kind of service with its load, and gives pmutop caches of its own."""
    started = []
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)

    def start(kind, **options):
        started.append(kind(tempfile.mkdtemp(**PLACE), debian, **options))
        started[-1].start()
        for name in "HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME":
            monkeypatch.setenv(name, str(tmp_path))
        return started[-1]

    yield start
    for each in started:
        each.close()
        shutil.rmtree(each.folder)
