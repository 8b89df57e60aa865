"""Builds programs against an installed libpmutop, and makes up the files of ranks."""

import json

from harness import BUILD, ROOT, run

SOURCES = ROOT / "tests/library"


def install(prefix):
    run("make -o all -C", ROOT, [f"BUILD={BUILD}", f"PREFIX={prefix}"], "install-libraries")
    return prefix


def build(prefix, source, package, compiler="cc", more=()):
    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = run("pkg-config --cflags --libs", package, env=env).stdout
    program = prefix / f"{source.stem}-{package}"
    rpath = [f"-Wl,-rpath,{prefix}/lib"]
    run(compiler, "-O2 -Wall -Werror -pthread", source, more, "-o", program, flags, rpath, "-lm")
    return program


def write_ranks(folder, count, per_node):
    for rank in range(count):
        calls = [
            dict(name=f"MPI_{name}", kind="wait", calls=2, time_s=0.1, bytes=8)
            for name in "Send Recv Wait Bcast Reduce Barrier Allreduce Waitall".split()
        ]
        counters = [{"event": "page-faults", "value": 100 + rank}]
        counters += [{"event": "energy-pkg", "unit": "Joules", "per_node": True, "value": 50}]
        counters += [{"event": f"r{i}", "value": 10**9, "running_pct": 100} for i in range(6)]
        document = dict(rank=rank, ranks=count, elapsed_s=9, counters=counters)
        document["machine"] = {"host": f"node{rank // per_node}"}
        document["mpi"] = dict(mpi_s=0.8, application_s=8 if rank == 2 else 7, calls=calls)
        (folder / f"rank{rank}.json").write_text(json.dumps(document, indent=1))
    return [f"rank{rank}.json" for rank in range(count)]
