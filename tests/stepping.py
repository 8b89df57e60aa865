"""The branches that a static x86-64 program takes, by following it one instruction at a time."""

import ctypes
import os
import re
import signal

from harness import run

TRACE_ME, PEEK_USER, SINGLE_STEP, RIP = 0, 3, 9, 16 * 8


def taken_branches(program):
    """As pairs of addresses, until a signal ends it."""
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long
    code = run("objdump -d --no-show-raw-insn", program).stdout
    starts = [int(each, 16) for each in re.findall(r"^ +(\w+):\t", code, re.M)]
    following = dict(zip(starts, starts[1:]))
    if not (pid := os.fork()):
        try:
            if ptrace(TRACE_ME, 0, 0, 0) == 0:
                os.execv(program, [program])
        finally:
            os._exit(1)
    path = []
    while os.WSTOPSIG(status := os.waitpid(pid, 0)[1]) == signal.SIGTRAP:
        path.append(ptrace(PEEK_USER, pid, RIP, 0))
        ptrace(SINGLE_STEP, pid, 0, 0)
    assert os.WIFSTOPPED(status)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return [(at, to) for at, to in zip(path, path[1:-1]) if following.get(at) != to]
