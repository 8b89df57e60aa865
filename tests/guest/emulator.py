"""An arm64 machine under QEMU, whose PMU counts cycles and instructions and interrupts on overflow.

The guest's clock is its count of instructions, so a loaded host changes no result.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from guest.console import ENDS_WITH_US, KERNEL_OPTIONS, Console
from harness import ROOT, run

IMAGE = Path(os.environ.get("PMUTOP_GUEST", "build/guest"))


def qemu_command(cpus=1, shift=0, model="neoverse-n1"):
    machine = "virt,gic-version=3" if cpus > 8 else "virt"
    return (
        f"qemu-system-aarch64 -M {machine} -accel tcg -cpu {model} -smp {cpus} -no-reboot "
        f"-m {max(1024, 48 * cpus)} -icount shift={shift},sleep=off "
        "-nic none -display none -monitor none -serial stdio"
    ).split()


def archive(names, folder):
    listed = "".join(f"{name}\n" for name in names).encode()
    return run("cpio --quiet -o -H newc -R 0:0", input=listed, text=False, cwd=folder).stdout


def archive_of_packages(packages):
    """Debian's, with all that they need, at their own paths. No script of theirs is run."""
    fetch = [ROOT / "tests/guest/fetch", "arm64", "host", *packages]
    root = Path(subprocess.check_output(fetch, text=True).strip())
    tops = [top for top in ("usr", "etc", "lib") if not (root / top).is_symlink()]
    unread = "( -path usr/share/man -o -path usr/share/locale ) -prune -o -print"
    return archive(run("find", tops, unread, cwd=root).stdout.splitlines(), root)


def initramfs_with(programs, packages, folder):
    """The kernel unpacks one archive after another."""
    parts = [(IMAGE / "initramfs").read_bytes()]
    if packages:
        parts.append(archive_of_packages(packages))
    if programs:
        Path(folder, "bin").symlink_to(programs)
        parts.append(archive([f"bin/{path.name}" for path in programs.iterdir()], folder))
    whole = Path(folder, "initramfs")
    whole.write_bytes(b"".join(parts))
    return whole


class Guest(Console):
    """An instruction takes 2**shift nanoseconds and cycles. Counts are exact on one CPU only.

    The files in the folder `programs` are added to /bin. Debian's `packages` keep their paths.
    """

    def __init__(
        self,
        cpus=1,
        kernel=IMAGE / "kernel",
        kernel_options="",
        more=(),
        programs=None,
        packages=(),
        **machine,
    ):
        if cpus > 1:  # they take turns, so interrupts seem slow and the kernel would sample less
            kernel_options += " sysctl.kernel.perf_cpu_time_max_percent=0"
        command = ENDS_WITH_US + qemu_command(cpus, **machine) + [*more, "-kernel", kernel]
        command += ["-append", f"console=ttyAMA0 {KERNEL_OPTIONS} {kernel_options}"]
        with tempfile.TemporaryDirectory(prefix="pmutop-") as folder:
            whole = initramfs_with(programs, packages, folder) if programs or packages else None
            command += ["-initrd", whole or IMAGE / "initramfs"]
            qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            super().__init__(qemu, qemu.stdin.fileno(), qemu.stdout.fileno())
