import os
import shutil
import tempfile
from pathlib import Path

import pytest

from services.packages import PLACE, servers_from


@pytest.fixture(scope="session")
def debian():
    with servers_from(Path(os.environ["PMUTOP_SERVERS"])) as folder:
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
