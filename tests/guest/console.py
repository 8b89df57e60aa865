"""Runs scripts in a guest, through the line protocol that its init speaks on the console."""

import base64
import json
import os
import re
import select
import shlex
import signal
import subprocess
import time

PATIENCE_S = 600
VIEW_PATIENCE_S = 90  # on the guest's clock
ANSWER = re.compile(rb"@@ (\d+) (\S*) (\S*)\r?\n")
# The kernel would spend seconds on testing its ciphers.
KERNEL_OPTIONS = "quiet panic=-1 cryptomgr.notests sysctl.kernel.perf_event_paranoid=2"

ENDS_WITH_US = ["setpriv", "--pdeathsig", "KILL"]


class Console:
    """`emulator` is a process, and `sending` and `receiving` the descriptors of its serial line."""

    # An idle guest that keeps its own time skips from timer to timer, at the cost of a host's CPU.
    stops_between_scripts = True

    def __init__(self, emulator, sending, receiving):
        self.emulator, self.sending, self.receiving = emulator, sending, receiving
        self.await_answer()

    def receive(self, deadline):
        while time.monotonic() < deadline and self.emulator.poll() is None:
            if select.select([self.receiving], [], [], 1)[0]:
                return os.read(self.receiving, 1 << 16)
        return b""

    def await_answer(self):
        console = b""
        deadline = time.monotonic() + PATIENCE_S
        while not (console.endswith(b"\n") and (answer := ANSWER.search(console))):
            if not (more := self.receive(deadline)):
                self.emulator.kill()
                raise AssertionError(
                    "no answer from the guest\n" + console.decode(errors="replace")
                )
            console += more
        if self.stops_between_scripts:
            self.emulator.send_signal(signal.SIGSTOP)
        texts = (base64.b64decode(text).decode(errors="replace") for text in answer.groups()[1:])
        return int(answer[1]), *texts

    def run(self, script, status=0, user=False):
        """Runs a busybox shell script in /tmp, as root or as an ordinary user."""
        if user:
            script = f"su user -c {shlex.quote(script)}"
        self.emulator.send_signal(signal.SIGCONT)
        line = base64.b64encode(script.encode()) + b"\n"
        while line:
            line = line[os.write(self.sending, line) :]
        done = subprocess.CompletedProcess(script, *self.await_answer())
        assert status is None or done.returncode == status, (done.returncode, done.stderr)
        return done

    def json(self, script, **options):
        return json.loads(self.run(script, **options).stdout)

    def profile(self, arguments, **options):
        return self.json(f"pmutop --format json {arguments}", **options)

    def counts(self, arguments, **options):
        return self.json(f"pmutop stat --format json -o - {arguments}", **options)

    def view(self, arguments, *steps, **options):
        """Runs the view. Each step is a text to wait for and the keys to type then, as printf takes
        them; after the last, it quits. Returns all that was drawn."""
        waits = "".join(f"await {shlex.quote(text)}; printf '{keys}'; " for text, keys in steps)
        done = self.run(
            f"""screen=$(mktemp)
            await() {{
                for _ in $(seq {VIEW_PATIENCE_S}); do
                    grep -qF -- "$1" $screen && return; sleep 1
                done
                echo "gave up waiting for $1" >&2
            }}
            ({waits} printf '\\003') |
                on-terminal sh -c 'stty cols 120 rows 24; exec pmutop {arguments}' >$screen
            cat $screen""",
            **options,
        )
        assert not done.stderr, done.stderr + done.stdout
        return done.stdout

    def close(self):
        self.emulator.kill()
        self.emulator.communicate()
