"""Stacks without frame pointers: their cost, and how whole they are beside perf's."""

import os
import re
import shutil
import statistics
import tempfile
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import perf_tool
from bench import live, recordings
from harness import PMUTOP, ROOT, Processes, run
from stacks import FRAMES, Stacks

PYTHON = """import json, re
def parse(text): return [re.findall(r'\\w+', key) for key in json.loads(text)]
for i in range(2500): parse(json.dumps({f'key {n} of {i}': n for n in range(500)}))"""
SQL = """create table t as with recursive n(i) as (select 1 union all select i + 1 from n
    where i < 1000000) select i, hex(randomblob(8)) x from n;
    create index x on t(x); select count(*) from t a join t b on a.x = b.x"""
JAVASCRIPT = """function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }
for (let i = 0; i < 900; i++) JSON.parse(JSON.stringify(Array(3000).fill({a: fib(26)})))"""
JAVA = """class Work { public static void main(String[] words) {
    var sorted = new java.util.TreeMap<String, Integer>();
    for (int i = 0; i < 6000000; i++) sorted.merge("key " + i * 31 % 50021, 1, Integer::sum); } }"""
MAP_AT_EXIT = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]  # for perf
C_SHARP = """var sorted = new System.Collections.Generic.SortedDictionary<string, int>();
for (int i = 0; i < 600000; i++) sorted["key " + i * 31 % 50021] = i;"""
# The frames in which a thread of these programs begins.
ROOTS = r"_start|__libc_start_\w+|start_thread|(__GI_)?_*clone3?|runtime\.(goexit|mstart|main)\S*"
ROOTS += "|<module>"


def recorded(scores):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "perf.data"
        perf_tool.record(
            path, "-e cpu-clock -F 4000 -m 4096 --call-graph dwarf --", FRAMES, "sort 5.2"
        )
        scores.figure(
            "DWARF report: recorded", recordings.samples_in(path), "samples", at_least=20000
        )
        line = f"report --stdio --children --no-inline -i {path}"
        recordings.compare(scores, "DWARF report", line, 20)


def unwound_live(scores):
    with closing(Processes()) as processes:
        target = processes.workload("sort 1000", program=FRAMES)
        line = [PMUTOP, "-g", "-F", "4000", "-p", target.pid]
        runs = [live.watch(line, first_row="compare") for _ in range(live.RUNS)]
    scores.figure(
        "live unwinding at 4 kHz: CPU",
        statistics.median(each["cpu"] for each in runs),
        "% of a core",
        at_most=2,
    )
    scores.figure(
        "live unwinding at 4 kHz: lost", sum(each["lost"] for each in runs), "samples", at_most=0
    )


def dotnet_program(folder):
    run("dotnet new console --no-restore -n work", cwd=folder)
    (folder / "work/Program.cs").write_text(C_SHARP)
    run("dotnet build -c Release -o out --source . --disable-build-servers", cwd=folder / "work")
    return {".NET": ["env", "DOTNET_PerfMapEnabled=3", "dotnet", folder / "work/out/work.dll"]}


def programs(folder):
    run("go build -ldflags=-s -o", folder / "hash", ROOT / "tests/workloads/hash.go")
    run("c++ -O2 -g -o", folder / "solver", ROOT / "tests/workloads/solver.cc")
    (folder / "input").write_bytes(Path(shutil.which("perf")).read_bytes()[:5_000_000])
    java = folder / "Work.java"
    java.write_text(JAVA)
    return {
        "Python": ["/usr/bin/python3", "-c", PYTHON],
        **(
            {"Java": ["java", "-XX:+PreserveFramePointer", *MAP_AT_EXIT, java]}
            if shutil.which("javac")
            else {}
        ),
        **(dotnet_program(folder) if shutil.which("dotnet") else {}),
        "SQLite": ["sqlite3", ":memory:", SQL],
        "xz": ["xz", "-9", "-k", "-f", folder / "input"],
        "Node.js": ["node", "--perf-basic-prof", "-e", JAVASCRIPT],
        "Go, stripped": [folder / "hash", "2"],
        "C++, -O2": [folder / "solver", "2"],
    }


def stacks_of_perf(path):
    """Outermost first; the leaf as a report's row would have it."""
    text = run("perf script --no-inline -F ip,sym -i", path).stdout
    for block in filter(str.strip, text.split("\n\n")):
        frames = [line.split(None, 1) for line in block.strip().splitlines()]
        yield [name if name != "[unknown]" else "0x" + address for address, name in frames][::-1], 1


def stacks_of_ours(text):
    for path, weight in Stacks(text).weights.items():
        yield path.split(";")[1:-1], weight


def judge(stacks):
    """Percent named, the number of rows, and percent whole, by one rule for both tools."""
    sums, rows = Counter(), set()
    for frames, weight in stacks:
        rows.add(frames[-1])
        sums["all"] += weight
        sums["named"] += weight * (not frames[-1].startswith(("0x", "fn@", "[unknown]")))
        sums["whole"] += weight * any(re.fullmatch(ROOTS, frame) for frame in frames[:3])
    return 100 * sums["named"] / sums["all"], len(rows), 100 * sums["whole"] / sums["all"]


def real_programs(scores):
    """Prints the table of the manual. Each tool runs each program itself."""
    del scores
    columns = ["pmutop -g", "perf -g", "perf --call-graph dwarf"]
    print(f"{'named, rows, whole':20}", *(f"{name:26}" for name in columns))
    with tempfile.TemporaryDirectory() as name:
        folder, maps = Path(name), set()
        for title, command in programs(folder).items():
            # Without it their stacks begin in their own language, which ROOTS cannot judge.
            by_map = "--native" if title in ("Java", "Node.js") else ""
            line = f"{by_map} --format folded --no-inline -e cpu-clock -F 499 --"
            results = [judge(stacks_of_ours(run(PMUTOP, line, command, cwd=folder).stdout))]
            for method in ("fp", "dwarf"):
                line = f"-N -e cpu-clock -F 499 --call-graph {method} --"
                path = perf_tool.record(folder / "perf.data", line, command, cwd=folder)
                results.append(judge(stacks_of_perf(path)))
            print(
                f"{title:20}", *("{:5.1f}% {:5} {:5.1f}%       ".format(*each) for each in results)
            )
            maps |= {log.name.split("-")[2] for log in folder.glob("isolate-*-v8.log")}
        for pid in maps:
            with suppress(FileNotFoundError):
                os.remove(f"/tmp/perf-{pid}.map")


BENCHMARKS = {"dwarf-report": recorded, "dwarf-live": unwound_live, "programs": real_programs}
