"""The allocator is asked under each kernel."""

from growing import HEAP, MB, held

# A breakpoint makes a page of code the process's own.
HAS_BREAKPOINTS = "awk '/^[0-9a-f]+-/ {code = /r-xp/} code && /^Anonymous: +[1-9]/' | grep -q ."


def test_a_leak_is_told_from_a_borrower(guest):
    """It allocates seldom, as probes are slow in an emulator. It ends with its input."""
    event = guest.json(
        f"""mkfifo orders answers
        SIZE=50000 RATE=400000 grows leak <orders >answers & target=$!
        exec 3>orders 4<answers; read ready <&4
        pmutop --format json {HEAP} -p $target 3>&- & profiler=$!
        until </proc/$target/smaps {HAS_BREAKPOINTS}; do kill -0 $profiler || exit; sleep 1; done
        until echo g >&3 && read bytes <&4 && [ $bytes -gt {3 * MB} ]; do sleep 1; done
        kill $profiler; wait $profiler
        exec 3>&- 4<&-; wait; rm orders answers"""
    )["events"][0]
    owned = held(event, "allocated by")
    assert owned["leak"] > 0.85 * owned.total() > 0, event
