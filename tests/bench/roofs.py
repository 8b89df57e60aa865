"""The roofs beside those of likwid-bench, on the same working sets."""

import json
import re
from collections import defaultdict

from harness import PMUTOP, ROOT, run

SUFFIXES = {"AVX-512 FMA": "_avx512_fma", "AVX FMA": "_avx_fma", "AVX": "_avx", "SSE2": "_sse"}
# A shared machine changes speed from second to second. So the tools take turns, each gets the same
# number of trials, and the best counts. likwid-bench needs longer ones than ours: in 40 ms it
# reads about a fifth less from L3 than in 400.
ROUNDS = 3
TRIALS = 4
TRIAL_S = 0.4


def likwid(kernel, size, threads, unit, passes):
    line = f"likwid-bench -i {max(round(passes), 1)} -t {kernel} -W N:{size // 1000}kB:{threads}"
    texts = [run(line).stdout for _ in range(TRIALS)]
    return max(float(re.search(rf"{unit}/s:\s+([\d.]+)", text)[1]) / 1000 for text in texts)


def one_round():
    report = json.loads(run(PMUTOP, "roofline --format json").stdout)
    suffix = SUFFIXES.get(report["vectors"], "")
    for roofs in report["roofs"]:
        threads, peak = roofs["threads"], roofs["gflops"]
        size = 16000 * threads
        passes = TRIAL_S * peak * 1e9 / (4 * size)  # it does about 4 FLOPs for each byte
        yield f"peak, {threads}", peak, likwid(
            "peakflops" + suffix, size, threads, "MFlops", passes
        )
        for level in roofs["levels"]:
            passes = TRIAL_S * level["gb_s"] * 1e9 / level["bytes"]
            theirs = likwid("stream" + suffix, level["bytes"], threads, "MByte", passes)
            yield f"{level['name']}, {threads}", level["gb_s"], theirs


def roofline(scores):
    run(ROOT / ".make/packages", "install bench")
    rates = defaultdict(list)
    for _ in range(ROUNDS):
        for name, *pair in one_round():
            rates[name].append(pair)
    for name, pairs in rates.items():
        ours, theirs = map(max, zip(*pairs))
        side = f"% off ({ours:.1f}, {theirs:.1f})"
        scores.figure(f"roofline: {name} threads", 100 * abs(ours / theirs - 1), side, at_most=10)


BENCHMARKS = {"roofline": roofline}
