"""Node.js's frames on the TypeScript compiler, beside those of V8's own profiler."""

import json
import tempfile
from collections import Counter
from pathlib import Path

from bench.runtimes import compare_ranks, score_stacks
from harness import PMUTOP, run
from runtimes.languages import Node, builds_of
from stacks import Stacks

# It checks the types of its own language's libraries and of its own interface, again and again.
CHECK = """const ts = require("typescript");
function check() {
    const files = [require.resolve("typescript/lib/typescript.d.ts")];
    const options = { target: ts.ScriptTarget.ESNext, types: [] };
    ts.getPreEmitDiagnostics(ts.createProgram(files, options));
}
while (process.cpuUsage().user < 15e6) check();
"""


def witness_ranks(path):
    """It has rows for builtins and native functions, whose time goes to their callers here."""
    profile = json.loads(path.read_text())
    frames = {node["id"]: node["callFrame"] for node in profile["nodes"]}
    callers = {child: node["id"] for node in profile["nodes"] for child in node.get("children", [])}
    ranks = Counter()
    for node in profile["samples"]:
        while node in callers and not frames[node]["url"]:
            node = callers[node]
        if frames[node]["url"].endswith("/typescript.js"):
            ranks[frames[node]["functionName"] or "<anonymous>"] += 1
    return ranks


def own_ranks(stacks, names):
    """The witness keeps the collector apart."""
    ranks = Counter()
    for path, weight in stacks.weights.items():
        frames = [frame.split(" (")[0] for frame in path.partition(";check;")[2].split(";")]
        known = [frame for frame in frames if frame in names]
        if known and "CollectGarbage" not in path:
            ranks[known[-1]] += weight
    return ranks


def typescript(scores):
    node = builds_of(Node)[-1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "check.js").write_text(CHECK)
        npm = node.path.with_name("npm").resolve()
        run(node.path, npm, "install --prefix", folder, "typescript@5.9.3")
        line = [PMUTOP, "--format folded -e cpu-clock -F 2000"]
        witness = "--cpu-prof --cpu-prof-interval 500 --cpu-prof-name a.cpuprofile"
        for way in "--no-bpf", "":
            done = run(*line, way, "--", node.path, witness, "check.js", cwd=folder)
            stacks = Stacks(done.stdout)
            for path in [path for path in stacks.weights if ";start_thread;" in path]:
                del stacks.weights[path]  # the threads that compile and collect have no JavaScript
            score_stacks(scores, f"TypeScript {way}", stacks)
        other = witness_ranks(folder / "a.cpuprofile")
        compare_ranks(scores, "TypeScript", own_ranks(stacks, other), other, "--cpu-prof", 6)


BENCHMARKS = {"typescript": typescript}
