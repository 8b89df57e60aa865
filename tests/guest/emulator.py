"""An arm64 machine under QEMU, whose PMU counts cycles and instructions and interrupts on overflow.

The guest's clock is its count of instructions, so a loaded host changes no result.
"""

import base64
import json
import os
import re
import select
import shlex
import signal
import subprocess
import time
from pathlib import Path

IMAGE = Path(os.environ.get("PMUTOP_GUEST", "build/guest"))
PATIENCE_S = 240
ANSWER = re.compile(rb"@@ (\d+) (\S*) (\S*)\r?\n")


class Guest:
    """An instruction takes 2**shift nanoseconds and cycles. Counts are exact on one CPU only."""

    def __init__(self, cpus=1, shift=0, model="neoverse-n1", kernel_options=""):
        if cpus > 1:  # they take turns, so interrupts seem slow and the kernel would sample less
            kernel_options += " sysctl.kernel.perf_cpu_time_max_percent=0"
        command = (
            f"qemu-system-aarch64 -M virt -accel tcg -cpu {model} -smp {cpus} -m 1024 -no-reboot "
            f"-icount shift={shift},sleep=off -nic none -display none -monitor none -serial stdio"
        ).split()
        command += ["-kernel", IMAGE / "kernel", "-initrd", IMAGE / "initramfs", "-append"]
        command += [
            f"console=ttyAMA0 quiet panic=-1 sysctl.kernel.perf_event_paranoid=2 {kernel_options}"
        ]
        self.qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.await_answer()

    def await_answer(self):
        console = b""
        deadline = time.monotonic() + PATIENCE_S
        while not (console.endswith(b"\n") and (answer := ANSWER.search(console))):
            left_s = max(deadline - time.monotonic(), 0)
            ready = select.select([self.qemu.stdout], [], [], left_s)[0]
            if not (more := ready and os.read(self.qemu.stdout.fileno(), 1 << 16)):
                self.qemu.kill()
                raise AssertionError(
                    "no answer from the guest\n" + console.decode(errors="replace")
                )
            console += more
        # An idle guest skips from timer to timer, at the cost of a host's CPU.
        self.qemu.send_signal(signal.SIGSTOP)
        texts = (base64.b64decode(text).decode(errors="replace") for text in answer.groups()[1:])
        return int(answer[1]), *texts

    def run(self, script, status=0, user=False):
        """Runs a busybox shell script in /tmp, as root or as an ordinary user."""
        if user:
            script = f"su user -c {shlex.quote(script)}"
        self.qemu.send_signal(signal.SIGCONT)
        self.qemu.stdin.write(base64.b64encode(script.encode()) + b"\n")
        self.qemu.stdin.flush()
        done = subprocess.CompletedProcess(script, *self.await_answer())
        assert status is None or done.returncode == status, (done.returncode, done.stderr)
        return done

    def json(self, script, **options):
        return json.loads(self.run(script, **options).stdout)

    def profile(self, arguments, **options):
        return self.json(f"pmutop --format json {arguments}", **options)

    def close(self):
        self.qemu.kill()
        self.qemu.communicate()
