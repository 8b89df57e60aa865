"""Runs the fuzzers: main.py FOLDER SECONDS [NAME...]

Each starts from the inputs below, and from findings/NAME, where every input that once broke it is
kept. A new finding is left in FOLDER.
"""

import os
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import PMUTOP, WORKLOAD, run  # noqa: E402

HERE = Path(__file__).resolve().parent


def output_of(*line):
    with tempfile.TemporaryDirectory() as folder:
        run(line[0], "-o made", *line[1:], cwd=folder)
        return (Path(folder) / "made").read_bytes()


def recordings():
    burn = ["--", WORKLOAD, "faults", "0.01"]
    perf = "perf record -N --no-bpf-event -F 500"
    return [
        output_of([PMUTOP, "record"], "-N -g", burn),
        run(PMUTOP, "record -N -o -", burn, text=False).stdout,
        output_of([PMUTOP, "record"], "-N -g -F 200 --", sys.executable, "-c", ["import json"]),
        output_of(perf, "-z -g", burn),
        output_of(perf, "-e cpu-clock --call-graph dwarf,256", burn),
        output_of(perf, "-e {cpu-clock,faults}:S", burn),
    ]


def saved_profiles():
    """Whole files, and the insides of their only chunk."""
    lines = ["-F 200", "-F 200 -s symbol_daddr", "-e off-cpu" if not os.geteuid() else "-F 99"]
    files = [
        output_of([PMUTOP], "--format pmutop", line, "--", WORKLOAD, "naps 0.03") for line in lines
    ]
    return files + [run("zstdcat", input=each, text=False).stdout for each in files]


def counts():
    options = ["", "--per-process", "-r 2", "-I 10", "--per-thread"]
    line = [PMUTOP, "stat", "--format", "json"]
    return [output_of(line, each, "--", WORKLOAD, "burn 0.02") for each in options]


def records():
    sample = struct.pack("5Q", 0x3527, 0xF, 0, 0x1FF, 1) + struct.pack("IHH", 9, 2, 0)
    mapping = struct.pack("5Q", 0x10006, 0, 0, 0, 1) + struct.pack("IHH", 10, 2, 0)
    return [sample + struct.pack("Q", 2) * 40, mapping + bytes(64) + b"/bin/sh" + bytes(25)]


def go_tables():
    def table(magic):
        """One function with one inlined call. The target takes the second half for the trees."""
        is_old = magic == 0xFFFFFFF0
        start = struct.pack("IHBB8Q", magic, 0, 1, 8, 1, 1, 0, 72, 80, 84, 92, 104)
        parts = (
            b"f\0main\0\0" + bytes(4) + b"/a/b.go\0" + bytes([0, 2, 64, 0, 0, 8, 2, 56, 0, 0, 0, 0])
        )
        function = struct.pack("4I", 0, 16, 64, 0) + struct.pack("9I", 0, 0, 0, 0, 1, 1, 1, 3, 0)
        function += bytes(3 if is_old else 7) + b"\4" + struct.pack("7I", 0, 0, 4, 0, 0, 0, 0)
        whole = start + parts + function
        return whole + (bytes(12 if is_old else 4) + struct.pack("II", 2, 1)).ljust(
            len(whole), b"\0"
        )

    return [table(magic) for magic in (0xFFFFFFF1, 0xFFFFFFF0, 0xFFFFFFFA, 0xFFFFFFFB)]


def jit_dumps():
    def record(kind, body):
        return struct.pack("IIQ", kind, 16 + len(body), 1) + body

    lines = record(2, struct.pack("QQQii", 0x1000, 1, 0x1004, 7, 0) + b"a.js\0")
    load = record(0, struct.pack("5Q", 0, 0x1000, 0x1000, 32, 1) + b"int a.b(int)\0")
    move = record(1, struct.pack("6Q", 0, 0x1010, 0x1000, 0x1010, 32, 1))
    return [struct.pack("6IQQ", 0x4A695444, 1, 40, 62, 0, 1, 0, 0) + lines + load + move + load]


def script_stacks():
    """A method of Ruby 3.1 and a function of PHP 8.0, each with a layout and words at addresses."""

    def image(layout, places):
        memory = bytearray(layout.ljust(1400, b"\0"))
        for address, words in places.items():
            struct.pack_into(f"{len(words)}Q", memory, address, *words)
        return bytes(memory)

    thread = {128: [144], 144: [200, 16, 200, 0, 0, 0, 1160], 1200: [144]}
    frame = {200: [1000, 0, 400, 0, 376], 360: [700, 0, 0x11110003], 400: [0x701A, 0, 440]}
    body = {440: [100 << 32, 400], 504: [600, 600, 600, 3], 560: [640, 0, 2, 640]}
    method = {600: [5 | 1 << 14, 0, ord("a")], 640: [1], 700: [0x601A, 0, 740, 0, 800]}
    owner = {800: [2, 0, 0, 840], 848: [860], 900: [1, 920], 920: [0, 16, 600]}
    ruby = struct.pack("QiHBBQ9H", 0, 0, 1, 0, 0, 8, 301, 169, 40, 64, 120, 4096, 0, 0, 0)
    calls = {128: [200], 200: [800, 0, 0, 400, 0, 0, 280], 280: [0, 0, 0, 0, 900, 8, 0]}
    function = {400: [2, 700, 740], 464: [1 << 32, 800], 544: [700, 1], 700: [6 << 32, 0, 1, 97]}
    rest = {748: [700], 956: [200], 1052: [1100]}
    php = struct.pack("16x5H", 0, 68, 72, 144, 0)
    return [
        image(ruby, thread | frame | body | method | owner),
        image(php, calls | function | rest),
    ]


def texts(*samples):
    return lambda: [text.encode() for text in samples]


SEEDS = {
    "records": records,
    "perf_data": recordings,
    "saved_profile": saved_profiles,
    "saved_counts": counts,
    "go_table": go_tables,
    "machine_code": lambda: [
        bytes.fromhex("554889e5534883ec18e8f2ffffff85c075f7c9c3cc"),
        bytes.fromhex("fd7bbfa9fd030091feffff97e0ffff35fd7bc1a8c0035fd6"),
    ],
    "jit_dump": jit_dumps,
    "python_lines": lambda: [struct.pack("ii", 1, 20) + bytes([128, 0, 216, 4, 9, 233, 65, 2])],
    "java_lines": lambda: [bytes([9, 255, 0, 200, 3, 33, 0]), b"a/B$$Lambda$1+0x10"],
    "script_frames": script_stacks,
    "v8_tables": lambda: [bytes([0, 0, 0, 0, 14, 0, 2, 2, 1, 12, 4, 0, 4, 14, 9, 2, 2, 46])],
    "jit_map": texts("1000 20 a::b<c<d>>::operator<<\n0x1010 0x8 JS:*f /a.js:1\n"),
    "formulas": texts("100 * min(max(cycles - 'a/b=1/', -1e3), ins_per_cycle) / elapsed_s"),
    "configuration": texts(
        "[events]\nmemory = cs, faults # a\n[metrics]\na = cs / 2\nb = a * (1 + a)\n",
        '<ps_hwpc_eventlist><ps_hwpc_event type="preset" name="PAPI_TOT_INS"/></ps_hwpc_eventlist>',
    ),
    "event_names": texts(
        "{cycles,instructions}:upp,r01c7",
        "msr/tsc,name=x/,cpu-clock/freq=9/",
        "L1-dcache-load-misses,PAPI_TOT_CYC,perf::PAGE-FAULTS,sched:sched_s*",
    ),
}


def fuzz(folder, seconds, name):
    corpus = folder / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (corpus / f"seed{number}").write_bytes(seed)
    line = [folder / "tests/fuzz" / name, corpus, *HERE.glob(f"findings/{name}")]
    limits = [f"-max_total_time={seconds}", "-timeout=20", "-malloc_limit_mb=1024"]
    line += limits + ["-print_final_stats=1", f"-artifact_prefix={folder}/{name}-"]
    done = subprocess.run(line, capture_output=True, text=True, errors="replace")
    lines = [each for each in done.stderr.splitlines() if not each.startswith("#")]
    summary = [each for each in lines if each.startswith("Done")]
    print(f"{name}:", "\n".join(lines[-60:] if done.returncode else summary), flush=True)
    return done.returncode == 0


def main():
    folder, seconds, *names = sys.argv[1:]
    with tempfile.TemporaryDirectory() as os.environ["HOME"]:
        names = names or sorted(path.stem for path in HERE.glob("*.c"))
        with ThreadPoolExecutor(2) as pool:
            return int(not all([*pool.map(lambda name: fuzz(Path(folder), seconds, name), names)]))


if __name__ == "__main__":
    sys.exit(main())
