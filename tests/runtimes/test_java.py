"""What is particular to HotSpot."""

import os
import random
import re
import signal
import struct
from pathlib import Path

import pytest

from harness import PMUTOP, let_run, process_state, profile, run, share, wait_until
from languages import Java, builds_of
from stacks import Stacks

LINE = "--format folded -e cpu-clock:u -F 4000 --duration"
BOTH_WAYS = pytest.mark.parametrize("way", ["--call-graph fp", "--no-bpf"])


@pytest.fixture(params=builds_of(Java), ids=str)
def java(request):
    return request.param


def cases(java, *options):
    return java.command(*options, source="Cases.java")


def stacks_of(pid, way="--call-graph fp", seconds=0.3):
    return Stacks(run(PMUTOP, LINE, seconds, way, "-p", pid).stdout)


@BOTH_WAYS
@pytest.mark.parametrize("tier", ["-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_each_tier_gives_the_same_stack_and_line(java, start, tier, way):
    """C2 inlines both of the inner methods. Only G1 has it describe the inside of their loop."""
    pid = start(cases(java, tier, "-XX:+UseG1GC"), "inlining")
    stacks = stacks_of(pid, way)
    whole = "Cases.main;Cases.once;Cases.inlining;Cases.between;Cases.stir"
    assert stacks.share(whole) > 90, stacks
    (event,) = profile("-e cpu-clock:u -s srcline --duration 0.2", way, "-p", pid)["events"]
    assert [event["rows"][0]["srcline"]] == java.lines("stir", "Cases.java")


def test_a_stack_goes_on_through_the_jvms_own_call(java, start):
    flags = ["-Dsun.reflect.inflationThreshold=2000000000", "-Djdk.reflect.useNativeAccessorOnly"]
    stacks = stacks_of(start(cases(java, flags[0], flags[1] + "=true"), "reflection"))
    paths = [path for path in stacks.weights if "invoke0;Cases.reflected;" in path]
    assert stacks.share("Cases.main;Cases.once", "Cases.reflected") > 80 and paths, stacks


@BOTH_WAYS
def test_classes_that_take_each_others_place_keep_their_own_names(java, start, way):
    """Each new class also has its callers deoptimized."""
    stacks = stacks_of(start(cases(java, "-XX:+UseSerialGC", "-Xmx16m"), "churn"), way, 1.5)
    pairs = [re.search(r";Cases\.(even|odd);Cases\$Job(\d)x(\d+)", path) for path in stacks.weights]
    pairs = {pair.groups() for pair in pairs if pair}
    assert [pair for pair in pairs if pair[:2] not in (("even", "0"), ("odd", "1"))] == []
    for path in stacks.weights:
        if re.search(r"Job\d+x\d+\.applyAsLong", path) and not re.search(r"\[(unk|trunc)", path):
            assert re.search(r"Cases.main;Cases.once;Cases.churn;Cases.(even|odd);Cases\$Job", path)
    assert stacks.share("Cases.churn") > 20, stacks
    if way != "--no-bpf":  # which does not believe what it first sees after a collection
        assert pairs, stacks


@pytest.mark.parametrize("java", builds_of(Java)[-1:], ids=str)
def test_a_virtual_threads_stack_is_whole_or_marked(java, start):
    stacks = stacks_of(start(cases(java), "virtual"))
    stirring = [path for path in stacks.weights if "Cases.parkAndStir;Cases.stir" in path]
    assert stacks.share("Cases.parkAndStir;Cases.stir") > 50, stacks
    for path in stirring:
        assert path.count("Cases.descend;") == 151 or "[truncated]" in path, path


def test_a_lambda_has_the_same_name_in_every_run(java, start):
    stacks = stacks_of(start(java.command(), "split"))
    assert stacks.share("Known.repeat;Known$$Lambda.applyAsLong;Known.split") > 90, stacks


def stack_pointer_of_spinner(pid):
    """Of a stopped process. The launcher's thread has the same name, but waits in a system call."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        call, *_, pointer, _ = wait_until(
            lambda: (words := (task / "syscall").read_text().split())[0] != "running" and words
        )
        if call == "-1" and (task / "comm").read_text() == "java\n":
            return int(pointer, 16)


@BOTH_WAYS
@pytest.mark.parametrize("harm", ["random", "shuffled", "circle"])
def test_a_corrupt_stack_is_cut(java, start, harm, way):
    """The thread never returns to the frames that are overwritten, and the JVM never looks."""
    quiet = ["-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0", "-Xint"]
    pid = start(cases(java, *quiet), "forever")
    let_run(pid, 0.05)
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: process_state(pid) == "T")
    begin, count, chance = stack_pointer_of_spinner(pid) + 1024, 256, random.Random(1)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        words = struct.unpack(f"{count}Q", os.pread(memory.fileno(), 8 * count, begin))
        words = {
            "random": [chance.getrandbits(64) for _ in words],
            "shuffled": chance.sample(words, count),
            "circle": [min(w, begin + 256) if w - begin in range(4096) else w for w in words],
        }[harm]
        os.pwrite(memory.fileno(), struct.pack(f"{count}Q", *words), begin)
    os.kill(pid, signal.SIGCONT)
    stacks = stacks_of(pid, way, 0.15)
    assert stacks.share("[truncated]", "Cases.forever;Cases.stir") > 90, stacks
    assert not stacks.share("Cases.main"), stacks


LATER_JVM = r"""
struct row { const char *type, *field; long is_static, offset; void *address; };
static int version = 99;
static struct row rows[2] = {{"Abstract_VM_Version", "_vm_major_version", 1, 0, &version}};
struct row *gHotSpotVMStructs = rows;
long gHotSpotVMStructEntryTypeNameOffset = 0, gHotSpotVMStructEntryFieldNameOffset = 8,
    gHotSpotVMStructEntryIsStaticOffset = 16, gHotSpotVMStructEntryOffsetOffset = 24,
    gHotSpotVMStructEntryAddressOffset = 32, gHotSpotVMStructEntryArrayStride = 40;
"""


def test_an_unknown_version_gets_one_note(processes, tmp_path):
    run("cc -shared -fPIC -xc - -o", tmp_path / "libjvm.so", input=LATER_JVM)
    settings = {**os.environ, "LD_PRELOAD": str(tmp_path / "libjvm.so")}
    pid = processes.workload("burn 60", env=settings).pid
    result = profile("-e cpu-clock:u --duration 0.2 -p", pid)
    (note,) = result["notes"]
    assert "Java 99" in note and "11 to 25" in note and "DumpPerfMapAtExit" in note
    assert not share(result["events"][0], "[java]", key="dso")


def test_a_pause_for_a_collection_has_its_kind(java, start):
    pid = start(cases(java, "-XX:+UseSerialGC", "-Xmx16m"), "churn")
    (event,) = profile("-s wait,site,comm --no-children --duration 0.6 -p", pid)["events"]
    paused = [row for row in event["rows"] if row["wait"] == "gc"]
    assert [(row["site"], row["comm"], row["idle"]) for row in paused] == [
        ("[anywhere]", "java", False)
    ], event["rows"][:6]
