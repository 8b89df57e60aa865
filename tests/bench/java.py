"""Java's frames on javac beside Flight Recorder's, and on a JVM with very much compiled code."""

import json
import os
import subprocess
import tempfile
import zipfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from bench.runtimes import compare_ranks, score_stacks
from harness import PMUTOP, Processes, run, share
from runtimes.languages import Java, builds_of
from stacks import Stacks

METHODS, A_CLASS = 100_000, 500


def compile_the_compiler(java, folder):
    """The words that have javac compile its own source."""
    with zipfile.ZipFile(java.path.resolve().parent.parent / "lib/src.zip") as archive:
        names = [n for n in archive.namelist() if n.startswith("jdk.compiler/com/sun/")]
        archive.extractall(folder, names)
    sources = [folder / name for name in names if name.endswith(".java")]
    patch = f"-nowarn -proc:none --patch-module jdk.compiler={folder}/jdk.compiler -d"
    return [patch, folder / "classes", sources]


def flight_recorder_ranks(java, path):
    """It samples only threads that are in Java code."""
    line = "print --json --stack-depth 1 --events jdk.ExecutionSample"
    ranks = Counter()
    for event in json.loads(run(java.path.with_name("jfr"), line, path).stdout)["recording"][
        "events"
    ]:
        for frame in (event["values"]["stackTrace"] or {"frames": []})["frames"]:
            method = frame["method"]
            ranks[f"{method['type']['name'].replace('/', '.')}.{method['name']}"] += 1
    return ranks


def javac(scores):
    java = builds_of(Java)[-1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compiling = compile_the_compiler(java, folder)
        witness = f"-J-XX:StartFlightRecording:filename={folder}/a.jfr,method-profiling=max"
        record = [PMUTOP, "-g -e cpu-clock -o", folder / "a.pmutop", "--"]
        own, other = Counter(), Counter()
        for _ in range(4):
            run(*record, java.path.with_name("javac"), witness, *compiling)
            rows = json.loads(run(PMUTOP, "report --format json -i", folder / "a.pmutop").stdout)
            for row in rows["events"][0]["rows"]:
                own[row["symbol"]] += row["period"] * (row["dso"] == "[java]")
            other += flight_recorder_ranks(java, folder / "a.jfr")
        compare_ranks(scores, "javac", own, other, "JFR", 7)
        for way in ("", "--no-bpf"):
            line = ["--format folded -e cpu-clock", way, "--", java.path.with_name("javac")]
            stacks = Stacks(run(PMUTOP, *line, *compiling).stdout)
            for path in [path for path in stacks.weights if not path.startswith("javac;")]:
                del stacks.weights[path]  # the threads that compile and collect have no Java
            score_stacks(scores, f"javac {way}", stacks)


def write_crowd(folder):
    classes = range(METHODS // A_CLASS)
    body = "".join(
        f"static long m{n}(long x) {{ for (int i = 0; i < 300; i++) x = x * x + i; return x; }}\n"
        for n in range(A_CLASS)
    )
    calls = "".join(f"x = m{n}(x);" for n in range(A_CLASS))
    text = "".join(
        f"class C{n} {{ {body} static long all(long x) {{ {calls} return x; }} }}\n"
        for n in classes
    )
    text += f"""public class Crowd {{ public static void main(String[] words) {{
        for (long x = 3, round = 0;; round++) {{
            {"".join(f"x = C{n}.all(x);" for n in classes)}
            if (round == 1 || x == 2) System.out.println("ready");
        }} }} }}"""
    (folder / "Crowd.java").write_text(text)


def crowd(scores):
    """Each of its methods is compiled at its first call, and all are equally hot."""
    java = builds_of(Java)[-1]
    flags = "-XX:-UsePerfData -Xcomp -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=400m"
    with tempfile.TemporaryDirectory() as name, closing(Processes()) as processes:
        folder = Path(name)
        write_crowd(folder)
        run(java.path.with_name("javac"), folder / "Crowd.java")
        target = processes.workload(flags, "-cp", folder, "Crowd", program=java.path)
        line = "--format json -g -e cpu-clock -F 10000 --duration 30 -s dso --no-children -o"
        profiler = processes.start(
            PMUTOP, line, folder / "a.json", "-p", target.pid, stderr=subprocess.DEVNULL
        )
        usage = os.wait4(profiler.pid, 0)[2]
        (event,) = json.loads((folder / "a.json").read_text())["events"]
        title = f"Java, {METHODS:,} methods"
        print(" ", {row["dso"]: round(row["self_pct"], 1) for row in event["rows"][:4]})
        scores.figure(f"{title}: peak memory", usage.ru_maxrss / 1024, "MiB", at_most=128)
        scores.figure(f"{title}: in [java]", share(event, "[java]", key="dso"), "%", at_least=95)


BENCHMARKS = {"javac": javac, "java-crowd": crowd}
