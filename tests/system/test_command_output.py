"""All that a launched command prints under the live view reaches the terminal in the end."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness import PATIENCE_S, PMUTOP, words


def printed(script, folder, before=()):
    """Quits the view when the command has said "done", and returns the numbers that follow it."""
    ours, theirs = pty.openpty()
    view = subprocess.Popen(
        words(before, PMUTOP, "-d 0.1 -e cpu-clock -- sh -c", [script]),
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm", "TMPDIR": str(folder)},
    )
    os.close(theirs)
    seen, has_quit = bytearray(), False
    try:
        while select.select([ours], [], [], PATIENCE_S)[0]:
            seen += os.read(ours, 1 << 16)
            if not has_quit and b"done" in seen:
                has_quit = os.write(ours, b"q")
    except OSError:  # the other end is closed
        pass
    finally:
        os.close(ours)
        view.kill()
        view.wait()
    after = seen.rpartition(b"\033[?1049l")[2]
    return [int(number) for number in re.findall(rb"(\d+)\r\n", after)]


@pytest.mark.parametrize("before", [[], ["prlimit", "--fsize=1500000"]], ids=["", "a full disk"])
def test_megabytes_arrive_whole_and_in_order_and_leave_no_file(tmp_path, before):
    assert printed("seq 600000; echo done", tmp_path, before) == list(range(1, 600001))
    assert not list(tmp_path.iterdir())


def test_last_words_that_overfill_the_pipe_arrive_too(tmp_path):
    script = "trap 'seq 50000; exit' TERM; echo done; sleep 60 & wait"
    assert printed(script, tmp_path) == list(range(1, 50001))
