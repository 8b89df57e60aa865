"""Whatever the live screen shows of a service, the service sees no difference."""

import re

import pytest

from harness import PMUTOP
from services.kinds import KINDS

ROW = r"^▸.*\d%"


def tour(function):
    """Each view as its name, the keys that lead there from the last, and what it then shows.
    The name of a tab has a capital."""
    return [
        ("Hotspots", [], ROW),
        ("since the start", ["w"], "since"),
        ("stacks", ["g"], r"▼.* total "),
        ("Processes", ["p"], r"^▸ *\d+ "),
        ("one process", ["Enter"], r"its hotspots"),
        ("CPUs", ["c"], r"% busy"),
        ("Flame", ["F"], r"^▸all"),
        ("Lanes", ["L"], r"^▸ *\d+:"),
        ("Waits", ["W"], r"^▸.* [mun]?s +[\d,]+ "),
        ("one wait", ["Enter"], r"stacks, from the wait outward"),
        ("Heap", ["H"], r"MB .*\[already there\]"),
        ("Data", ["D"], r"\[types\](.*\n)+▸.*\d%"),
        ("sharing", ["X"], r"⏎ source"),
        ("Branches", ["J"], r"⏎ source +/ filter"),
        ("events", ["o", "e"], r"type to search"),
        ("help", ["Escape", "?"], r"Up Down scroll"),
        ("a function", ["Escape", "/", *function, "Enter"], r"filter .*\n(.*\n)+▸.*\d%"),
        ("callers", ["Enter"], r"share of the call"),
        ("annotate", ["a"], r"a source or code"),
        ("the function again", ["Escape", "Escape"], r"⏎ callers"),
        ("Calls", ["u"], r" [1-9][\d,]* calls\b(.*\n)+.*probes cost"),
        ("system calls", ["S"], r"errors(.*\n)+.* (close|write|sendto)$"),
    ]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_no_view_changes_an_answer_the_output_or_a_file_of(serve, terminal, kind):
    service = serve(kind)
    before = service.state()
    view = terminal(PMUTOP, "-d 0.2 -p", service.server.pid, size=(160, 50))
    steps = tour(service.probed)
    for name, keys, shown in steps:
        print("opening", name)
        view.press(*keys)
        if name[0].isupper():
            view.expect(rf"\[{name}\]")
        view.expect(shown)
        service.assert_untouched(before)

    tabs = re.findall(r"[:\[]([A-Z]\w+)", view.expect(r"^.*Hotspots.*?(?= busy|$)")[0])
    assert len(tabs) > 7 and set(tabs) <= {name for name, *_ in steps}, "the tour leaves out a tab"
    view.press("q")
    assert view.exit_status() == 0
    service.await_answers(20)
    service.assert_untouched(before)
