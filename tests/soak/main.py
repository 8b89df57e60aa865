"""Leaves the live view running under load: main.py SECONDS [load|programs|switches]

Fails if memory passes the budget or keeps growing, descriptors leak, or samples go missing.
"""

import json
import os
import re
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import PMUTOP, ROOT, WORKLOAD, WORKLOADS, Processes, Terminal, run  # noqa: E402

BUDGET_MIB = 128
CHILDREN = 100_000
SWITCHES = 1000
LOOKS = 20
SMALL_BUDGET_MIB = 64
EXECUTABLES = 2000


def look(pid):
    """Anonymous resident MiB, and open descriptors."""
    resident = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(resident) / 1024, len(os.listdir(f"/proc/{pid}/fd"))


def judge(looks, budget_mib=BUDGET_MIB):
    memory, descriptors = zip(*looks)
    half = len(looks) // 2
    print("MiB:", *(f"{each:.0f}" for each in memory), "\ndescriptors:", *descriptors, flush=True)
    assert max(memory) <= budget_mib, "over the budget"
    assert max(memory[half:]) <= max(memory[:half]) * 1.1 + 2, "still growing"
    assert min(descriptors[half:]) <= max(descriptors[:half]), "descriptors leak"


def save_since_start(view):
    view.press("w", "i")
    result = json.loads(view.save("all.json").read_text())
    (event,) = result["events"]
    assert sum(row["samples"] for row in event["rows"]) == event["samples"], "rows do not add up"
    return result["duration_s"], event


def load(folder, processes, seconds):
    """A second profiler, with no stacks to fold, witnesses what the kernel had to give."""
    children = CHILDREN * seconds // 1200
    processes.workload("stacks", 2 * seconds, 1 << 25)
    spawn = f"import os, time\nfor _ in range({children}):\n"
    spawn += " os.waitpid(os.posix_spawn('/bin/true', ['true'], {}), 0); time.sleep(0.005)"
    line = "-a --native -F 25000 -e cpu-clock"
    with closing(Terminal(folder, PMUTOP, line, "-g", size=(120, 40))) as view:
        view.expect("function")
        witness = processes.profiler(line, "-s comm")
        spawner = processes.start([sys.executable, "-c", spawn])
        looks = [time.sleep(seconds / LOOKS) or look(view.pid) for _ in range(LOOKS)]
        assert spawner.wait() == 0
        duration_s, event = save_since_start(view)
    witness.terminate()
    seen = json.loads(witness.stdout.read())
    ours = (event["samples"] + event["lost"]) / duration_s
    theirs = (seen["events"][0]["samples"] + seen["events"][0]["lost"]) / seen["duration_s"]
    print(f"{children:,} processes; {event['samples']:,} samples and {event['lost']:,} lost,")
    print(f"{ours:,.0f} a second, where the witness had {theirs:,.0f}")
    judge(looks)
    assert abs(ours / theirs - 1) < 0.02, "samples are missing"


def distinct_copy(program, path):
    """With a build id of its own."""
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf -n", program).stdout)[1])
    path.write_bytes(program.read_bytes().replace(build_id, os.urandom(len(build_id))))
    path.chmod(0o755)
    return path


def run_programs(folder, count, started):
    """Each executable is new. Between them come JIT processes, and compilers of some 100 MB."""
    sources = sorted((ROOT / "tests/workloads").glob("*.c"))
    for number in range(started, started + count):
        program = distinct_copy(WORKLOAD, Path(folder) / f"program-{number}")
        run(program, "burn 0.02")
        program.unlink()
        if number % 4 == 0:
            pid = int(run(WORKLOADS / "jit", f"function-{number} 0.02").stdout)
            os.remove(f"/tmp/perf-{pid}.map")
        if number % 20 == 0:
            run("clang -O2 -D_GNU_SOURCE -c -o /dev/null", sources[number // 20 % len(sources)])


def programs(folder, _, seconds):
    """By source line and with whole stacks. With clang's debug files installed, it reads those."""
    each = max(EXECUTABLES, EXECUTABLES * seconds // 200) // LOOKS
    line = f"-g -s srcline --children -e cpu-clock --max-memory {SMALL_BUDGET_MIB}M -p"
    with closing(Terminal(folder, PMUTOP, line, os.getpid(), size=(120, 40))) as view:
        view.expect("samples")
        looks = [run_programs(folder, each, each * i) or look(view.pid) for i in range(LOOKS)]
        _, event = save_since_start(view)
    print(f"{each * LOOKS:,} executables; {event['samples']:,} samples and {event['lost']:,} lost")
    judge(looks, SMALL_BUDGET_MIB)


def switches(folder, processes, _):
    """With stacks on a process, each switch closes two events and opens two."""
    target = processes.workload("stacks 100000 16")
    looks = []
    with closing(Terminal(folder, PMUTOP, "-g -p", target.pid, size=(120, 40))) as view:
        view.expect("function")
        for count in range(SWITCHES):
            view.press(str(2 - count % 2))
            view.expect(rf"\[{2 - count % 2} ")
            if count % (SWITCHES // LOOKS) == SWITCHES // LOOKS - 1:
                looks.append(look(view.pid))
        _, event = save_since_start(view)
    print(f"{SWITCHES:,} switches; {event['samples']:,} samples and {event['lost']:,} lost")
    judge(looks)


def main():
    for part in (load, programs, switches):
        with tempfile.TemporaryDirectory() as folder, closing(Processes()) as processes:
            if part.__name__ in (sys.argv[2:] or [part.__name__]):
                part(folder, processes, int(sys.argv[1]))


if __name__ == "__main__":
    main()
