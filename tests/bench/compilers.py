"""How much faster clang makes Lua's interpreter with our profile, and with its own."""

import resource
import statistics
import tempfile
from pathlib import Path

import lua
from harness import PMUTOP, run

TRAINING, TIMED, ROUNDS = "2500 1", "300 2", 15


def cpu_seconds_of(program):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    answer = run(program, lua.SCRIPT, TIMED).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, answer


def instrumented(folder):
    counting = lua.build(folder / "counting", "-fprofile-generate")
    run(counting, lua.SCRIPT, TRAINING, env={"LLVM_PROFILE_FILE": f"{folder}/raw"})
    run("llvm-profdata merge -o", folder / "counts", folder / "raw")
    return lua.build(folder / "counted", f"-fprofile-use={folder}/counts")


def sampled(folder, plain, name, options):
    """None if this machine cannot sample so."""
    profile = folder / f"{name}.afdo"
    if run(
        PMUTOP, options, "-o", profile, "--", plain, lua.SCRIPT, TRAINING, status=None
    ).returncode:
        return None
    return lua.build(folder / name, lua.LINES, f"-fprofile-sample-use={profile}")


def compilers(scores):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain = lua.build(folder / "plain", lua.LINES)
        programs = {
            "plain": plain,
            "cpu-clock samples": sampled(folder, plain, "clock", "-e cpu-clock -F 10000"),
            "branch records": sampled(folder, plain, "branches", "-e cycles -b"),
            "instrumented counts": instrumented(folder),
        }
        assert programs["cpu-clock samples"]
        programs = {name: program for name, program in programs.items() if program}
        rounds = [
            {name: cpu_seconds_of(program) for name, program in programs.items()}
            for _ in range(ROUNDS)
        ]
    assert len({answer for each in rounds for _, answer in each.values()}) == 1
    scores.figure("Lua at clang -O2", statistics.median(each["plain"][0] for each in rounds), "s")
    for name in list(programs)[1:]:
        gains = [100 * (each["plain"][0] / each[name][0] - 1) for each in rounds]
        low, middle, high = statistics.quantiles(gains)
        scores.figure(f"  faster by {name}", middle, f"% (quartiles {low:.1f}, {high:.1f})")


BENCHMARKS = {"compilers": compilers}
