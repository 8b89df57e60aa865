"""The code that makes a service grow is found while it runs."""

import re
import socket
from collections import Counter

import pytest
from pytest import approx

from growing import HEAP, has_breakpoints, heap_of, held
from harness import PMUTOP, run, wait_until
from services.kinds import Gunicorn, Java, Node, QuietRedis


class LeakingGunicorn(Gunicorn):
    questions = {"/visit/100000": 100000}


def test_a_leak_in_gunicorn_is_two_keys_from_the_first_screen(serve, terminal):
    service = serve(LeakingGunicorn)
    before = service.state()
    view = terminal(PMUTOP, "-d 0.2 -p", service.server.pid, size=(80, 24))
    view.expect(r"^  grows by [\d.]+ MB a second: H")
    view.press("H")
    view.expect(r"^▸ *(8[5-9]|9\d|100)\.\d% .* \d\d\.\dMB .* allocated by remember_visit")
    view.press("a")
    view.expect(r"^▸ *[\d.]+% .*VISITS\.append")
    service.assert_untouched(before)


class TrackedRedis(QuietRedis):
    def command(self):
        return ["heaptrack", "-o", "tracked", *super().command()]


def fill(service):
    for line in f"set text:__rand_int__ {'x' * 400}", "rpush list " + "y" * 200:
        options = f"-p {service.port} -c 1 -P 4 -n 100000 -r 100000000"
        service.client(service.debian / "usr/bin/redis-benchmark", options, line)


def test_redis_has_the_sites_that_heaptrack_finds(serve, processes, tmp_path):
    tracked = serve(TrackedRedis)
    fill(tracked)
    with socket.create_connection(("127.0.0.1", tracked.port)) as client:
        client.sendall(b"SHUTDOWN NOSAVE\r\n")
    tracked.server.wait()
    peak = "--flamegraph-cost-type peak -F"
    run("heaptrack_print -f", next(tracked.home.glob("tracked.*")), peak, tmp_path / "folded")
    theirs = Counter()
    for line in (tmp_path / "folded").read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        names = [name for name in re.findall(r"([^ ;]+)[^;]*;", stack) if "alloc" not in name]
        theirs[names[-1] if names else ""] += int(count)

    service = serve(QuietRedis)
    profiler = processes.profiler(HEAP, "-p", service.server.pid)
    wait_until(lambda: has_breakpoints(service.server.pid))
    fill(service)
    ours = held(heap_of(profiler))
    for (name, count), (our_name, our_count) in zip(theirs.most_common(2), ours.most_common(2)):
        assert our_name == name, (ours, theirs)
        assert our_count / ours.total() == approx(count / theirs.total(), abs=0.15), (ours, theirs)
    assert ours.total() == approx(theirs.total(), rel=0.25)


@pytest.mark.parametrize(
    "kind, advice", [(Java, "GC.class_histogram"), (Node, "--heap-prof")], ids=["Java", "Node"]
)
def test_a_runtime_bears_the_probes_and_its_limits_are_told(serve, processes, kind, advice):
    service = serve(kind)
    before = service.state()
    profiler = processes.profiler(HEAP, "-p", service.server.pid)
    wait_until(lambda: has_breakpoints(service.server.pid))
    service.await_answers(60)
    assert any(advice in note for note in heap_of(profiler)["notes"])
    service.assert_untouched(before)
