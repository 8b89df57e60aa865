"""An arm64 machine under QEMU, whose PMU counts cycles and instructions and interrupts on overflow.

The guest's clock is its count of instructions, so a loaded host changes no result.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from guest.console import ENDS_WITH_US, KERNEL_OPTIONS, Console
from harness import run

IMAGE = Path(os.environ.get("PMUTOP_GUEST", "build/guest"))


def qemu_command(cpus=1, shift=0, model="neoverse-n1"):
    machine = "virt,gic-version=3" if cpus > 8 else "virt"
    return (
        f"qemu-system-aarch64 -M {machine} -accel tcg -cpu {model} -smp {cpus} -no-reboot "
        f"-m {max(1024, 48 * cpus)} -icount shift={shift},sleep=off "
        "-nic none -display none -monitor none -serial stdio"
    ).split()


def initramfs_with(programs):
    """The kernel unpacks one archive after another. This one is made beside the folder."""
    listed = "".join(f"bin/{path.name}\n" for path in programs.iterdir()).encode()
    with tempfile.TemporaryDirectory() as tree:
        Path(tree, "bin").symlink_to(programs)
        added = run("cpio --quiet -o -H newc -R 0:0", input=listed, text=False, cwd=tree).stdout
    whole = programs.with_suffix(".initramfs")
    whole.write_bytes((IMAGE / "initramfs").read_bytes() + added)
    return whole


class Guest(Console):
    """An instruction takes 2**shift nanoseconds and cycles. Counts are exact on one CPU only.

    The files in the folder `programs` are added to /bin.
    """

    def __init__(
        self, cpus=1, kernel=IMAGE / "kernel", kernel_options="", more=(), programs=None, **machine
    ):
        if cpus > 1:  # they take turns, so interrupts seem slow and the kernel would sample less
            kernel_options += " sysctl.kernel.perf_cpu_time_max_percent=0"
        command = ENDS_WITH_US + qemu_command(cpus, **machine) + [*more, "-kernel", kernel]
        command += ["-initrd", initramfs_with(programs) if programs else IMAGE / "initramfs"]
        command += ["-append", f"console=ttyAMA0 {KERNEL_OPTIONS} {kernel_options}"]
        qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        super().__init__(qemu, qemu.stdin.fileno(), qemu.stdout.fileno())
