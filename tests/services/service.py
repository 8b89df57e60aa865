"""A server of our own on loopback, a bounded load on it, and the signs that it was touched."""

import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

from harness import PATIENCE_S, Processes, wait_until, words

NOBODY = 65534
AS_NOBODY = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"
PAUSE_S = 0.01


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Service:
    """Runs as nobody in `home`, and sees `tmp` as its /tmp. `debian` is the folder of the servers'
    packages. `settings` are more lines for its configuration, or more options if it has none.

    A kind of service has command(), which also writes the files, and ask(number), which makes the
    load's question of that number and asserts that the answer is right.
    """

    probed = None  # a pattern for a function that its load calls and that takes a probe
    churn = None  # a pattern for the paths at which it makes and removes files by itself
    stop_signal = signal.SIGTERM

    def __init__(self, folder, debian, settings=(), load_s=240):
        self.folder, self.debian, self.settings = Path(folder), debian, list(settings)
        self.home, self.tmp, self.log = (self.folder / name for name in ("home", "tmp", "log"))
        self.port, self.load_s = free_port(), load_s
        self.processes = Processes()
        self.server = self.load = self.failure = None
        self.answers = 0
        self.stopping = threading.Event()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LD_LIBRARY_PATH": str(debian / "libraries"),
        }

    def start(self):
        self.folder.chmod(0o755)
        for folder in self.home, self.tmp:
            folder.mkdir()
            shutil.chown(folder, NOBODY, NOBODY)
        own_tmp = ["unshare", "-m", "sh", "-c", 'mount --bind "$0" /tmp && exec "$@"', self.tmp]
        with self.log.open("w") as log:
            self.server = self.processes.start(
                own_tmp,
                AS_NOBODY,
                "--pdeathsig",
                signal.Signals(self.stop_signal).name,
                self.command(),
                stdout=log,
                stderr=log,
                cwd=self.home,
                env=self.env,
            )
        wait_until(self.is_listening, self.log.read_text)
        self.prepare()
        self.load = threading.Thread(target=self.keep_asking)
        self.load.start()
        self.await_answers(20)

    def is_listening(self):
        assert self.server.poll() is None, self.log.read_text()
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def prepare(self):
        """What is left to do once it listens."""

    def keep_asking(self):
        deadline = time.monotonic() + self.load_s
        try:
            while not self.stopping.wait(PAUSE_S):
                assert time.monotonic() < deadline, "out of load"
                self.ask(self.answers)
                self.answers += 1
        except Exception as failure:
            self.failure = failure

    def await_answers(self, count):
        """That many more right ones, and no wrong one so far."""
        enough = self.answers + count
        wait_until(lambda: self.failure or self.answers >= enough, self.log.read_text)
        assert not self.failure, f"a wrong answer, or none: {self.failure!r}"

    def files(self):
        """A folder has the time of its last change, which also tells of a file that is gone."""
        found = {}
        for top in self.home, self.tmp:
            for folder, _, names in os.walk(top):
                here = os.path.relpath(folder, self.folder)
                if not (self.churn and re.match(self.churn, here)):
                    found[here] = os.stat(folder).st_mtime_ns
                    found |= dict.fromkeys(f"{here}/{name}" for name in names)
        return found

    def state(self):
        return self.log.read_text(), self.files()

    def assert_untouched(self, state):
        """Since state() gave that."""
        self.await_answers(3)
        assert self.server.poll() is None, "it has ended"
        (printed_then, files_then), (printed, files) = state, self.state()
        changed = {path for path, _ in files.items() ^ files_then.items()}
        assert not changed, f"new or changed files: {sorted(changed)}"
        assert printed == printed_then, f"new output: {printed[len(printed_then):]}"

    def client(self, *parts, **options):
        done = subprocess.run(
            words(*parts), capture_output=True, text=True, env=self.env, timeout=120, **options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rest(self):
        """Ends the load."""
        self.stopping.set()
        if self.load:
            self.load.join()

    def close(self):
        self.rest()
        try:
            if self.server:  # which ends its workers
                self.server.send_signal(self.stop_signal)
                self.server.wait(PATIENCE_S)
        finally:
            self.processes.close()
