"""An x86-64 machine under QEMU, with a kernel that users run. It has AVX2 and no PMU.

Its clock is the host's, so a loaded host slows it: assert counts and names, not speeds.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from guest.console import ENDS_WITH_US, KERNEL_OPTIONS, Console
from harness import ROOT, run

IMAGE = Path(os.environ.get("PMUTOP_GUEST", "build/kernels"))
KERNELS = os.environ.get("PMUTOP_KERNELS", "5.10 6.1 6.12").split()

# An emulated interrupt is slow, and the kernel would take that as a reason to sample less, or to
# distrust its timers.
OPTIONS = (
    "sysctl.kernel.perf_cpu_time_max_percent=0 no_timer_check tsc=reliable nosoftlockup "
    "mitigations=off"
)


def initramfs_with(files, folder):
    """The kernel unpacks one archive after another."""
    named = [f"{file}/" if Path(file).is_dir() else file for file in files]
    run(ROOT / "tests/guest/pack", [f"{IMAGE}/root/", "/", folder], named)
    whole = Path(folder, "whole")
    whole.write_bytes((IMAGE / "initramfs").read_bytes() + Path(folder, "initramfs").read_bytes())
    return whole


class KernelGuest(Console):
    """`kernel` is one of KERNELS. Of `files`, a shared library goes to /lib, any other file to /bin
    and a folder to its own path, each with the system's libraries that it needs."""

    stops_between_scripts = False

    def __init__(self, kernel, files=(), cpus=1):
        self.kernel = kernel
        with tempfile.TemporaryDirectory(prefix="pmutop-") as folder:
            command = (
                f"qemu-system-x86_64 -accel tcg -cpu max -smp {cpus} -m 1536 -no-reboot "
                "-nic none -vga none -display none -monitor none -serial stdio"
            ).split()
            command += ["-kernel", IMAGE / f"kernel-{kernel}"]
            command += ["-initrd", initramfs_with(files, folder) if files else IMAGE / "initramfs"]
            command += ["-append", f"console=ttyS0 {KERNEL_OPTIONS} {OPTIONS}"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            qemu = subprocess.Popen(ENDS_WITH_US + command, **pipes)
            super().__init__(qemu, qemu.stdin.fileno(), qemu.stdout.fileno())
        assert self.run("uname -r").stdout.startswith(f"{kernel}.")
        self.run("mount -t tracefs none /sys/kernel/tracing")
