"""The line that a service spends its time on is found in its own language, as it runs."""

import re

import pytest

from harness import profile
from services.kinds import SERVERS, Go, Gunicorn, Java, Node


class BusyJava(Java):
    """With the usual questions, its compilers and its HTTP server take half of the time."""

    questions = {"/primes/300000": 25997}


SOURCES = {Gunicorn: "app.py", BusyJava: "Server.java", Node: "server.js", Go: "server.go"}


@pytest.mark.parametrize("kind", SOURCES, ids=lambda kind: kind.__name__)
def test_the_loop_that_divides_is_the_hottest_line_of(serve, kind):
    text = (SERVERS / SOURCES[kind]).read_text().splitlines()
    first = next(number for number, line in enumerate(text, 1) if re.search("% ?divisor", line))
    service = serve(kind)
    service.await_answers(100)
    before = service.state()
    (event,) = profile("-e cpu-clock:u -s srcline --duration 1.5 -p", service.server.pid)["events"]
    loop = [f"{SOURCES[kind]}:{first + more}" for more in (0, 1)]
    hot = [row for row in event["rows"] if row["srcline"].rpartition("/")[2] in loop]
    assert hot[:1] == event["rows"][:1], event["rows"][:5]
    assert sum(row["self_pct"] for row in hot) > 40, event["rows"][:5]
    service.await_answers(20)
    service.assert_untouched(before)
