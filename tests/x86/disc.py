"""Usage: disc.py ROOT FOLDER. Writes FOLDER/boot.iso, of ROOT's kernel and FOLDER's initramfs."""

import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

from guest.console import KERNEL_OPTIONS

INSTRUCTIONS_PER_S = 100_000_000
# The time stamp counter counts instructions, whatever frequency the model claims. Bochs gets
# indirect branch tracking, five-level paging and XSAVE wrong. The rest saves time.
OPTIONS = (
    f"console=ttyS0,115200 {KERNEL_OPTIONS} clearcpuid=ibt no5lvl noxsave nokaslr reboot=t "
    "oops=panic mitigations=off no_timer_check "
    f"tsc_early_khz={INSTRUCTIONS_PER_S // 1000}"
)
# native_read_pmc: endbr64; push %rbx; mov %edi,%ecx; rdpmc
READ_COUNTER = re.compile(rb"(?<=\xf3\x0f\x1e\xfa\x53\x89\xf9)\x0f\x33")
RDTSC = b"\x0f\x31"


def zstd(data, options):
    return subprocess.check_output(["zstd", "--stdout", *options.split()], input=data)


def without_rdpmc(image):
    """Bochs faults when a fixed counter is read, so this kernel reads the time instead."""
    payload_offset, payload_length = struct.unpack_from("<II", image, 0x248)
    begin = 512 * (1 + image[0x1F1]) + payload_offset
    end = begin + payload_length - 4  # the unpacked size follows
    kernel, places = READ_COUNTER.subn(RDTSC, zstd(image[begin:end], "--decompress"))
    assert places == 1, "this kernel reads counters in another way"
    # Relocations follow the ELF file. Only KASLR reads them, and as zeros they leave us room.
    (table,) = struct.unpack_from("<Q", kernel, 0x28)
    entry_size, entries = struct.unpack_from("<HH", kernel, 0x3A)
    kernel = kernel[: table + entry_size * entries].ljust(len(kernel), b"\0")
    packed = zstd(kernel, "--ultra -22")
    assert len(packed) <= end - begin, "the changed kernel is larger than its place"
    return image[:begin] + packed.ljust(end - begin, b"\0") + image[end:]


def write_disc(root, folder):
    kernel = root / "kernel-for-bochs"
    if not kernel.exists():
        kernel.with_suffix(".new").write_bytes(without_rdpmc((root / "kernel").read_bytes()))
        kernel.with_suffix(".new").rename(kernel)
    disc = folder / "disc"
    shutil.rmtree(disc, ignore_errors=True)
    disc.mkdir()
    shutil.copy(kernel, disc / "kernel")
    shutil.copy(folder / "initramfs", disc / "initrd")
    for part in ["ISOLINUX/isolinux.bin", "syslinux/modules/bios/ldlinux.c32"]:
        shutil.copy(root / "usr/lib" / part, disc)
    (disc / "isolinux.cfg").write_text(
        f"default linux\nlabel linux\nkernel /kernel\nappend initrd=/initrd {OPTIONS}\n"
    )
    burn = "xorrisofs -quiet -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table"
    subprocess.run([*burn.split(), "-o", folder / "boot.iso", disc], check=True)


if __name__ == "__main__":
    write_disc(Path(sys.argv[1]), Path(sys.argv[2]))
