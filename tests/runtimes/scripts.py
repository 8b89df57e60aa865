"""What the tests of Ruby and PHP share."""

import re
import struct
from pathlib import Path

from harness import PMUTOP, profile, run
from stacks import Stacks

# What `corrupt` in their programs leaves in a frame.
MARK = 0x5EED5EED << 24


def stacks_of(pid, *options):
    line = "--format folded -e cpu-clock:u -F 2000 --duration 0.3"
    return Stacks(run(PMUTOP, line, *options, "-p", pid).stdout)


def unread_notes(pid):
    notes = profile("-e cpu-clock:u --duration 0.2 -p", pid)["notes"]
    return [note for note in notes if "functions" in note]


def overwrite_beside(pid, mark, distance, word):
    """Near each copy of a word in a process's own data, writes `word(address)`."""
    places = re.findall(
        r"(?m)^(\w+)-(\w+) rw-p \w+ 00:00 0 +(?!\[stack)", Path(f"/proc/{pid}/maps").read_text()
    )
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        for start, end in [(int(start, 16), int(end, 16)) for start, end in places]:
            memory.seek(start)
            data = memory.read(min(end - start, 1 << 25))
            for found in re.finditer(re.escape(struct.pack("Q", mark)), data):
                memory.seek(start + found.start() + distance)
                memory.write(struct.pack("Q", word(start + found.start())))
