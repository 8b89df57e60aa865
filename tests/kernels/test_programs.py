"""Every BPF program passes each kernel's verifier, as pmutop itself loads it."""

import re
from collections import defaultdict

import pytest

from harness import BUILD, ROOT, run

LIST = "bpftool prog show --json >listed"
# The programs that read frames are loaded once a Python runs.
LIST_FROM_PYTHON = f"""python3 -c 'import os
while os.system("{LIST}; test $(grep -o perf_event listed | wc -l) = 2"): pass'"""
# Only the view keeps command lines.
LIST_FROM_DASHBOARD = f"""(for _ in $(seq 60); do
        printf p; sleep 1; {LIST}; grep -q on_flush listed && break
    done; printf '\\003') | on-terminal sh -c 'stty cols 120 rows 24; exec pmutop'"""

# For each bpf/NAME.bpf.c, the commands that load its programs between them.
COMMANDS = {
    "probes/allocations": [f"pmutop --stdio -e heap -- sh -c '{LIST}'"],
    "probes/calls": [
        f"pmutop calls --max-overhead 100 -e page-faults -f /bin/calls:square -- sh -c '{LIST}'",
        f"pmutop calls --max-overhead 100 --syscalls -- sh -c '{LIST}'",
    ],
    "charge": [LIST_FROM_DASHBOARD],
    "filter": [f"pmutop --stdio -e cpu-clock -- sh -c '{LIST}'"],
    "frames": [f"pmutop --stdio --duration 60 -e cpu-clock -- {LIST_FROM_PYTHON}"],
    "waits": [f"pmutop --stdio -e off-cpu -- sh -c '{LIST}'"],
}
# Its probes are placed in one process each, so it need not follow the target.
NEVER_LOADED = {"probes/allocations": {"on_fork", "on_exec"}}


def programs_in(name):
    """The kernel keeps 15 letters of a name. What lies in .text is called by the programs."""
    table = run("objdump -t", BUILD / f"bpf/{name}.bpf.o").stdout
    return {found[:15] for found in re.findall(r" g +F (?!\.text\s)\S+\s.* (\w+)$", table, re.M)}


def test_no_program_is_left_out():
    assert set(ROOT.glob("bpf/**/*.bpf.c")) == {ROOT / f"bpf/{name}.bpf.c" for name in COMMANDS}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_kernel_loads(guest, name):
    """Programs of one file share their types, which tells them from namesakes in other files."""
    wanted, loaded = programs_in(name) - NEVER_LOADED.get(name, set()), set()
    for command in COMMANDS[name]:
        files = defaultdict(set)
        for program in guest.json(f"rm -f listed; {command} >/dev/null && cat listed"):
            files[program.get("btf_id")].add(program.get("name", "")[:15])
        loaded = loaded.union(*(names for names in files.values() if names <= wanted))
    assert wanted and loaded == wanted
