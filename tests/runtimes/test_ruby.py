"""What is particular to Ruby."""

import re
import shutil
import signal
import struct
from pathlib import Path

import pytest
from pytest import approx

from harness import PMUTOP, is_sampling, let_run, profile, run, share, wait_until
from languages import PROGRAMS, Ruby, builds_of
from scripts import MARK, overwrite_beside, stacks_of, unread_notes
from stacks import Stacks

CASES = PROGRAMS / "cases.rb"
# As a backtrace of Ruby 3.4 has them.
NAMES = (
    "Object#names;Shop.serve;Shop::Late#go;Shop::Cart.open;Shop::Cart#total;Array#each;"
    "block in Shop::Cart#total;Array#map;block (2 levels) in Shop::Cart#total;"
    "Shop::Priced#größe;Object#spin"
)
newest_only = pytest.mark.parametrize("ruby", builds_of(Ruby)[-1:], ids=str, indirect=True)


@pytest.fixture(params=builds_of(Ruby), ids=str)
def ruby(request):
    return request.param.path


@pytest.fixture
def case(ruby, start):
    return lambda name, *options, **more: start([ruby, *options, CASES], name, **more)


@pytest.mark.parametrize(
    "name, path",
    [
        ("names", ["<main>;Kernel#loop;block in <main>;" + NAMES]),
        ("forked", ["<main>", "Object#forked;Kernel#fork;block in Object#forked", "Object#spin"]),
        ("too_deep", ["[truncated]" + ";Object#descend" * 500]),
    ],
)
def test_stacks_have_classes_blocks_and_c_methods(case, name, path):
    stacks = stacks_of(case(name))
    assert stacks.share(*path) > 80, stacks


def test_threads_have_frames_with_and_without_the_lock(case):
    stacks = stacks_of(case("threads"))
    compresses = stacks.share("Object#compress", "Zlib::Deflate.deflate")
    counts = stacks.share("Object#count", "Object#spin")
    assert min(compresses, counts) > 2 and compresses + counts > 95, stacks


@pytest.mark.parametrize("name", ["fibers", "ractors"])
def test_each_fiber_and_ractor_has_its_own_stack(case, name):
    stacks = stacks_of(case(name))
    shares = [stacks.share(f"Object#in_{which};Object#spin") for which in ("first", "second")]
    assert min(shares) > 10 and sum(shares) > 85, stacks
    assert not stacks.share("<main>", "Object#in_first") and not stacks.share("[truncated]"), stacks


def test_lines_that_lie_far_apart_are_told(case):
    (event,) = profile("-e cpu-clock:u -F 4000 -s srcline --duration 0.4 -p", case("far_lines"))[
        "events"
    ]
    lines = [share(event, f"far.rb:{number}", key="srcline") for number in (1002, 2003)]
    assert lines == approx([49, 49], abs=8)


def test_code_that_is_freed_or_moved_keeps_its_own_name(case, processes):
    pid = case("generated")
    profiler = processes.start(PMUTOP, "--format folded -e cpu-clock:u -F 4000 -p", pid)
    wait_until(lambda: is_sampling(profiler.pid))
    let_run(pid, 0.6)
    profiler.send_signal(signal.SIGINT)
    stacks = Stacks(profiler.stdout.read())
    for kind, other in ("odd", "evn"), ("evn", "odd"):
        method = f"{kind.capitalize()}#{kind}"
        assert (
            stacks.share(f"Object#from_{kind};{method};Array#each;block in {method}") > 10
        ), stacks
        called = [path for path in stacks.weights if f";Object#from_{kind};" in path]
        assert not [path for path in called if other in path.lower()]
    assert stacks.share("GC.compact") > 0, stacks


@pytest.mark.parametrize("distance", [-8, 8], ids=["code", "environment"])
@newest_only
def test_corrupt_memory_gives_a_cut_stack(ruby, processes, distance):
    process = processes.workload(CASES, "corrupt", program=ruby)
    assert process.stdout.readline() == "inside\n"
    overwrite_beside(process.pid, 2 * MARK + 1, distance, lambda address: address + 8)
    stacks = stacks_of(process.pid)
    assert stacks.share("[truncated];Object#forever") > 95, stacks


@newest_only
def test_a_wait_is_charged_to_the_program_and_not_to_its_library(case):
    (event,) = profile("-e off-cpu -s site --duration 0.4 -p", case("waits"))["events"]
    sites = {row["site"] for row in event["rows"]}
    assert {"Object#in_read", "Object#in_queue", "Object#waits"} <= sites


@pytest.fixture
def copied(ruby, tmp_path):
    """A copy of its library, and the environment in which it uses that."""
    ask = 'puts File.read("/proc/self/maps")[%r{/.*libruby.*}], $:.join(":")'
    library, folders = run(ruby, "-e", [ask]).stdout.splitlines()
    copy = Path(shutil.copy(library, tmp_path))
    return copy, {"LD_PRELOAD": copy, "RUBYLIB": folders}


@newest_only
def test_one_note_names_a_version_that_is_not_known(ruby, case, copied):
    library, environment = copied
    version = map(int, run(ruby, "-e", ["puts RUBY_VERSION"]).stdout.split(".")[:2])
    known = struct.pack("3I", *version, 0)
    (address,) = re.findall(r"(\w+) R ruby_api_version", run("nm -D", library).stdout)
    pid = case("names", env=environment)  # first, as it checks its own version when it starts
    with library.open("r+b") as file:
        file.seek(int(address, 16))
        assert file.read(len(known)) == known
        file.seek(int(address, 16))
        file.write(struct.pack("2I", 9, 7))
    (note,) = unread_notes(pid)
    assert note.startswith("the functions of this Ruby 9.7 ") and "CRuby 3.1 to" in note


@newest_only
def test_a_stripped_ruby_has_c_methods_and_the_c_between_its_frames(case, copied):
    library, environment = copied
    run("strip", library)
    stacks = stacks_of(case("names", env=environment))
    assert stacks.share(NAMES) > 85, stacks
    stacks = stacks_of(case("called_back", env=environment))
    between = re.compile(r"Zlib::Inflate#inflate;[^#]+;block in Object#called_back;")
    through_c = sum(weight for path, weight in stacks.weights.items() if between.search(path))
    assert through_c / stacks.weights.total() > 0.3, stacks


def test_compiled_code_has_its_method_and_no_stale_line(ruby, case):
    if "+YJIT" not in run(ruby, "--yjit -v").stdout:
        pytest.skip("this Ruby was built without YJIT")
    pid = case("names", "--yjit")
    stacks = stacks_of(pid)
    assert stacks.share(NAMES) > 60 and stacks.share("[unknown]") < 2, stacks
    (event,) = profile("-e cpu-clock:u -s dso,symbol,srcline --duration 0.3 -p", pid)["events"]
    top = event["rows"][0]
    assert (top["dso"], top["symbol"], top["srcline"]) == ("[ruby]", "Object#spin", "[unknown]")
