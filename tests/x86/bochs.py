"""An Intel machine under Bochs, for which Linux loads its real driver of that model's PMU.

What opens, what fits together and which codes reach the CPU are true. The counts are arbitrary, and
no counter ever overflows.
"""

import os
import re
import subprocess
import tty
from pathlib import Path

from disc import INSTRUCTIONS_PER_S
from guest.console import ENDS_WITH_US, Console

IMAGE = Path(os.environ.get("PMUTOP_GUEST", "build/x86")).resolve()

# IA32_PERF_CAPABILITIES: the PEBS format, and from Ice Lake on the top-down metrics.
CAPABILITIES = {"corei7_skylake_x": 0x33C5, "corei7_icelake_u": 0xE4C0, "sapphire_rapids": 0xE4C0}
# What the driver probes and Bochs lacks: the counters, their wide aliases, offcore and PEBS.
ADDED_REGISTERS = [*range(0xC1, 0xC9), *range(0x4C1, 0x4C9), 0x1A6, 0x1A7, 0x3F6, 0x3F7]
SELECTION = re.compile(r"PERFEVTSEL\d+: ([0-9a-f]{8}):([0-9a-f]{8})")
ENABLED = 1 << 22


def settings(root, model, serial):
    firmware = root / "usr/share/bochs"
    return [
        "megs: 512",
        f"cpu: model={model}, ips={INSTRUCTIONS_PER_S}, msrs=registers, ignore_bad_msrs=1, "
        "reset_on_triple_fault=0",
        f"romimage: file={firmware}/BIOS-bochs-latest, options=fastboot",
        f"vgaromimage: file={firmware}/VGABIOS-lgpl-latest",
        f"ata0-master: type=cdrom, path={IMAGE}/boot.iso, status=inserted",
        "boot: cdrom",
        f"com1: enabled=1, mode=term, dev={serial}",
        "display_library: term",
        "clock: sync=none",
        "sound: driver=dummy",
        "log: log",
        "panic: action=fatal",
        "error: action=ignore",
    ]


class IntelGuest(Console):
    def __init__(self, model, folder):
        root = (IMAGE / "root").resolve()
        libraries = root / "usr/lib/x86_64-linux-gnu"
        self.model, self.log = model, folder / "log"
        line, self.far_end = os.openpty()
        tty.setraw(self.far_end)
        values = {**dict.fromkeys(ADDED_REGISTERS, 0), 0x345: CAPABILITIES[model]}
        (folder / "registers").write_text(
            "".join(f"{at:#x} 0 0 {value:x} 0 0 0 0\n" for at, value in values.items())
        )
        (folder / "settings").write_text(
            "\n".join(settings(root, model, os.ttyname(self.far_end))) + "\n"
        )
        # It is of a newer Debian than the host may be, so it runs on that one's C library.
        command = [*ENDS_WITH_US, libraries / "ld-linux-x86-64.so.2", "--library-path"]
        command += [f"{libraries}:{libraries}/pulseaudio", root / "usr/bin/bochs-bin"]
        bochs = subprocess.Popen(
            [*command, "-q", "-f", "settings"],
            cwd=folder,
            env={
                "PATH": os.defpath,
                "TERM": "vt100",
                "LTDL_LIBRARY_PATH": libraries / "bochs/plugins",
            },
            stdin=subprocess.PIPE,
            stdout=(folder / "output").open("w"),
            stderr=subprocess.STDOUT,
        )
        super().__init__(bochs, line, line)

    def programmed_during(self, action):
        """What the action returns, and the codes that general counters were started with."""
        start = self.log.stat().st_size
        result = action()
        with self.log.open(errors="replace") as log:
            log.seek(start)
            values = [int(high + low, 16) for high, low in SELECTION.findall(log.read())]
        return result, {value & 0xFF84FFFF for value in values if value & ENABLED}

    def close(self):
        super().close()
        os.close(self.sending)
        os.close(self.far_end)
