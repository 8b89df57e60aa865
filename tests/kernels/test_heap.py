"""The allocator is asked under each kernel."""

from growing import HEAP, held


def test_a_leak_is_told_from_a_borrower(guest):
    """It allocates seldom, as probes are slow in an emulator. It ends with its input."""
    event = guest.json(
        f"""mkfifo orders; SIZE=50000 RATE=400000 grows leak <orders >answers & target=$!
        exec 3>orders; until [ -s answers ]; do sleep 0.1; done
        echo g >&3; pmutop --format json {HEAP} --duration 8 -p $target 3>&-
        exec 3>&-; wait; rm orders answers"""
    )["events"][0]
    owned = held(event, "allocated by")
    assert owned["leak"] > 0.85 * owned.total() > 0, event
