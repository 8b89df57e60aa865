"""Where the servers from Debian's packages are run."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT, run

# A service has a /tmp of its own, which would hide its files if they lay in ours.
PLACE = {"prefix": "pmutop-", "dir": "/var/tmp"}
PARTS = [
    "usr/lib/postgresql",
    "usr/share/postgresql",
    "usr/lib/python3/dist-packages/gunicorn",
    "usr/bin/redis-benchmark",
    "usr/bin/redis-server",
    "usr/sbin/nginx",
]


@contextmanager
def servers_from(unpacked):
    """The servers out of their unpacked packages, where any user can run them, and in `libraries`
    what they need that this system lacks."""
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


def fetched_servers():
    """The same, of the packages that `make bench` names."""
    machine = run("dpkg --print-architecture").stdout
    fetch = [ROOT / "tests/guest/fetch", machine.strip(), "host"]
    return servers_from(Path(run(fetch, os.environ["PMUTOP_SERVER_PACKAGES"]).stdout.strip()))
