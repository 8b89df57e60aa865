"""Types and fields in Lua's interpreter, beside the newest perf that Debian serves.

perf takes a timer's sample for that of the instruction after the slow one, and pmutop does not. So
their fields are compared on a copy that is relabelled as of an event without skid, where both judge
the same instructions.
"""

import re
import statistics
import struct
import tempfile
import timeit
import urllib.request
from collections import Counter
from pathlib import Path

from bench.peers import newest_perf
from harness import PMUTOP, ROOT, report, run

LUA = "pool/main/l/lua5.4/lua5.4_5.4.4.orig.tar.gz"
SHOWN_DIFFERENCES = 8
SCRIPT = """
local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
for round = 1, 12 do
    local names, list = {}, {}
    for i = 1, 100000 do names["k" .. i] = i; list[i] = (i * 7919) % 10007 end
    table.sort(list)
    for name, i in pairs(names) do list[i] = #name:gsub("%d", "x") + math.sqrt(i) end
    tree(16)
end
"""


def record_lua(folder):
    mirror = run(ROOT / "tests/guest/mirror").stdout.strip()
    urllib.request.urlretrieve(mirror + LUA, folder / "lua.tar.gz")
    run("tar -xf lua.tar.gz --strip-components 1", cwd=folder)
    sources = [path for path in (folder / "src").glob("*.c") if path.name != "luac.c"]
    run("gcc -O2 -g -o", folder / "lua", sources, "-lm")
    path = folder / "perf.data"
    run("perf record -q -e cpu-clock:u -c 250000 -o", path, folder / "lua", ["-e", SCRIPT])
    return path


def without_skid(path):
    data = bytearray(path.read_bytes())
    (first_attr,) = struct.unpack_from("Q", data, 24)
    struct.pack_into("Q", data, first_attr + 8, 2)
    copy = path.with_name("relabelled.data")
    copy.write_bytes(data)
    return copy


def seconds(*parts):
    return statistics.median(timeit.repeat(lambda: run(*parts), number=1, repeat=3))


def field_of(label):
    """A type's tag and an offset, as the two spell members and arrays in their own ways."""
    found = re.match(r"(?:struct |union )?(.+?) \+(\w+)", label)
    return found and not label.startswith(("(", "[")) and (found[1], int(found[2], 0))


def own_fields(path):
    """By instruction. A sample's time leads from our row to the place that perf names."""
    places = {}
    for line in run("perf script --ns -F time,ip,sym,symoff,dso -i", path).stdout.splitlines():
        when, _, place, dso = line.split(None, 3)
        places[when.rstrip(":")] = place if dso.endswith("/lua)") else None
    rows = report(path, "-s time,typeoff --time-quantum 1ns")["events"][0]["rows"]
    return {places[f"{row['time']:.9f}"]: row["typeoff"] for row in rows}


def fields(scores):
    with tempfile.TemporaryDirectory() as folder:
        path, perf = record_lua(Path(folder)), newest_perf()
        options = ["-i", path, "--dsos", "lua"]
        own_s = seconds(PMUTOP, "report --stdio -s typeoff", options)
        other_s = seconds(perf, "report --stdio -s typeoff", options)
        ours = own_fields(without_skid(path))
        table = run(perf, "report --stdio -qn -t | -w 8,8,99,99 -s typeoff,symoff", options).stdout
        rows = report(path, "--dsos lua -s typeoff")["events"][0]["rows"]
    resolved, differences = Counter(), Counter()
    for count, label, place in re.findall(r"\| *(\d+) *\|(.+?) *\|\[\.\] (\S+)", table):
        own, other = field_of(ours[place]), field_of(label)
        resolved.update(ours=int(count) * bool(own), theirs=int(count) * bool(other))
        if own and other:
            resolved["both"] += int(count)
            differences[place, ours[place], label] += int(count) * (own != other)
    scores.ratio("fields: time of a report", own_s, other_s, "s", 10, rival="perf 7")
    named = sum(row["samples"] for row in rows if field_of(row["typeoff"]))
    scores.figure("fields: samples resolved", named, "", at_least=resolved["theirs"])
    scores.figure("fields: of the relabelled copy", resolved["ours"], "")
    same_pct = 100 - 100 * differences.total() / resolved["both"]
    scores.figure("fields: the same as perf's", same_pct, f"% of {resolved['both']}", at_least=95)
    for (place, own, other), count in (+differences).most_common(SHOWN_DIFFERENCES):
        print(f"    {count:4} {place}: {own[:50]}; perf has {other}")


BENCHMARKS = {"fields": fields}
