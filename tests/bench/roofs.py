"""The roofs beside those of likwid-bench, on the same working sets."""

import json
import re


from harness import PMUTOP, ROOT, run

SUFFIXES = {"AVX-512 FMA": "_avx512_fma", "AVX FMA": "_avx_fma", "AVX": "_avx", "SSE2": "_sse"}
ROUNDS = 2


def likwid(kernel, size, threads, unit):
    rates = []
    for _ in range(ROUNDS):
        text = run(f"likwid-bench -s 1 -t {kernel} -W N:{size // 1000}kB:{threads}").stdout
        rates.append(float(re.search(rf"{unit}/s:\s+([\d.]+)", text)[1]) / 1000)
    return max(rates)


def roofline(scores):
    run(ROOT / ".make/packages", "install bench")
    report = json.loads(run(PMUTOP, "roofline --format json").stdout)
    suffix = SUFFIXES.get(report["vectors"], "")
    for roofs in report["roofs"]:
        threads = roofs["threads"]
        rows = [("peak", roofs["gflops"], "peakflops", 16000 * threads, "MFlops")]
        rows += [(v["name"], v["gb_s"], "stream", v["bytes"], "MByte") for v in roofs["levels"]]
        for name, ours, kernel, size, unit in rows:
            theirs = likwid(kernel + suffix, size, threads, unit)
            side = f"% off ({ours:.1f}, {theirs:.1f})"
            scores.figure(
                f"roofline: {name}, {threads} threads",
                100 * abs(ours / theirs - 1),
                side,
                at_most=10,
            )


BENCHMARKS = {"roofline": roofline}
