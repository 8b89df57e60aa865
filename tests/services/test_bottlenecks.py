"""With a fault planted in a service, the first screen points to the Waits view, which has the cause
among its first rows."""

import re
import signal
import socket
import socketserver
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from harness import PMUTOP, finish, profile, wait_until
from services.kinds import KINDS, Asyncio, Go, Gunicorn, Java, PostgreSQL, Redis, get

KEYS = "-s wait,site --no-children -p"
CLIENTS = r"keeps \d+ clients? waiting, and uses only [\d.]+ CPUs"


@pytest.fixture
def crowd(serve):
    """In place of a service's usual load, has clients ask for a path without a pause."""
    stopping, asking = threading.Event(), []

    def keep_asking(service, path, answered):
        while not stopping.is_set():
            get(service.port, path)
            answered.set()

    def gather(service, path, clients):
        service.rest()
        answered = [threading.Event() for _ in range(clients)]
        asking.extend(pool.submit(keep_asking, service, path, each) for each in answered)
        wait_until(lambda: all(each.is_set() for each in answered), service.log.read_text)

    with ThreadPoolExecutor(16) as pool:
        yield gather
        stopping.set()
    for each in asking:
        each.result()


@pytest.fixture
def slow_server():
    """The port of one that takes 30 ms to answer."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            time.sleep(0.03)
            self.request.sendall(b"42")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server.server_address[1]
        server.shutdown()


@pytest.fixture
def waits(terminal):
    def open_view(service, finding=CLIENTS):
        view = terminal(PMUTOP, "-d 0.2 -p", service.server.pid, size=(80, 24))
        view.expect(r"\[Hotspots\]")
        if finding:
            view.expect(rf"^  ({finding}): W")
        view.press("W")
        return view

    return open_view


def expect_cause(view, kind, function):
    """Among the first three rows, and with a share, which an idle row has not."""
    view.expect(rf" function +object.*\n(.*\n){{0,2}}. *[\d.]+% .*\b{kind} .* {function}\b")


def held_up(result):
    """The percent of each row that is not idle, but for waits for a CPU, which no witness sees."""
    rows = [row for row in result["events"][0]["rows"] if not row["idle"]]
    assert rows == result["events"][0]["rows"][: len(rows)]
    periods = Counter()
    for row in rows:
        periods[row["wait"], row["site"]] += row["period"] * (row["wait"] != "runnable")
    return Counter({key: 100 * period / periods.total() for key, period in periods.items()})


def test_postgresql_has_its_row_locks_first(serve, waits, processes):
    service = serve(PostgreSQL, settings=["synchronous_commit = off"])
    service.rest()
    script = service.home / "hold.sql"
    script.write_text(
        "begin; update pgbench_branches set bbalance = bbalance; select pg_sleep(0.01); commit;"
    )
    processes.start(service.connected("pgbench"), "-n -c 8 -T 60 -f", script, env=service.env)
    view = waits(service)
    expect_cause(view, "(poll|lock)", "ProcSleep")
    view.press("q")
    profiler = processes.profiler(KEYS, service.server.pid)
    look = "select wait_event_type from pg_stat_activity where query ~ '^(update|select pg_sleep)'"
    looks = f"{look} and state = 'active'; select pg_sleep(0.013);\n" * 100
    seen = Counter(service.client(service.connected("psql"), "-XAt", input=looks).split())
    shares = held_up(finish(profiler, signal.SIGINT))
    locks = sum(percent for (_, site), percent in shares.items() if site == "ProcSleep")
    # The looks sleep too.
    assert locks == approx(100 * seen["Lock"] / (seen.total() + 100), abs=10), (shares, seen)


def test_java_has_its_monitor_first_as_jstack_does(serve, crowd, waits):
    service = serve(Java)
    crowd(service, "/ledger/20", 6)
    view = waits(service)
    expect_cause(view, "lock", r"Server\.updateLedger")
    expect_cause(view, "sleep", r"Server\.pause")
    shares = held_up(profile("--duration 1.5", KEYS, service.server.pid))
    for count in range(1, 5):  # this is how jstack asks too, and the text is the same
        service.server.send_signal(signal.SIGQUIT)
        wait_until(lambda: service.log.read_text().count("JNI global ref") == count)
    dumps = service.log.read_text()
    busy = re.findall(r"State: (\w+).*\n(?:\t.*\n)*?\tat Server.updateLedger", dumps)
    blocked = 100 * busy.count("BLOCKED") / len(busy)
    assert shares["lock", "Server.updateLedger"] == approx(blocked, abs=10), (shares, busy)


def test_a_pool_that_is_too_small(serve, crowd, waits):
    service = serve(Java)
    crowd(service, "/pool/20", 6)
    expect_cause(waits(service), "lock", r"Server\.borrowConnection")


def test_go_has_its_mutex_first_as_its_block_profile_does(serve, crowd, waits):
    service = serve(Go)
    get(service.port, "/blocked/0")
    crowd(service, "/stock/10", 6)
    view = waits(service)
    expect_cause(view, "lock", r"main\.reserveStock \(sampled")
    before, began = int(get(service.port, "/blocked/0")), time.monotonic()
    shares = held_up(profile("--duration 2", KEYS, service.server.pid))
    waiting = (int(get(service.port, "/blocked/0")) - before) / 1000 / (time.monotonic() - began)
    # One more goroutine always sleeps with the mutex.
    assert shares["lock", "main.reserveStock"] == approx(100 * waiting / (waiting + 1), abs=10)


def test_gunicorn_has_its_slow_query_and_its_lock_first(slow_server, serve, crowd, waits):
    service = serve(Gunicorn, settings=["--threads", "4"])
    crowd(service, f"/cache/{slow_server}", 8)
    view = waits(service)
    expect_cause(view, "lock", "refresh_cache")
    expect_cause(view, "network", "run_query")
    assert view.screen().count("runnable") <= 1


def test_a_slow_disk_write(serve, crowd, waits):
    service = serve(Gunicorn)
    crowd(service, "/order/2000000", 2)
    # Which of them comes first depends on the speed of the disk, and on the machine's load.
    view = waits(service, rf"moves \d+ MB a second to or from a disk|{CLIENTS}")
    expect_cause(view, "disk", "save_order")


def test_an_asyncio_handler_that_awaits_a_slow_socket(slow_server, serve, crowd, waits):
    service = serve(Asyncio)
    crowd(service, f"/price/{slow_server}", 4)
    expect_cause(waits(service), r"\w+", r"fetch_price \(sampled")


def test_a_cpu_quota_opens_into_the_function_that_it_holds_up(serve, crowd, waits, quota):
    service = serve(Java)
    crowd(service, "/primes/100000", 2)
    quota(service.server.pid)
    view = waits(service, r"throttled by its CPU quota in \d+% of the periods")
    view.expect(r"^▸ *[\d.]+% .*throttled .* \[anywhere\]")
    view.press("Enter")
    view.expect(r"in these functions.*\n(.*\n){0,2}.*% +Server\.countPrimes")


def test_a_stall_of_redis_is_a_peak(serve, waits):
    service = serve(Redis, settings=["enable-debug-command yes"])
    view = waits(service, finding=None)
    view.expect("idle")
    service.await_answers(60)
    with socket.create_connection(("127.0.0.1", service.port)) as client:
        client.sendall(b"DEBUG SLEEP 0.5\r\n")
        assert client.recv(16) == b"+OK\r\n"
    service.await_answers(60)
    view.press("^")
    view.expect("peak 1")
    view.expect(r"^▸ *[\d.]+% .*sleep +[345]\d\d ms .* debugCommand")
    view.press("q")
    service.rest()
    with socket.create_connection(("127.0.0.1", service.port)) as client:
        client.sendall(b"DEBUG SLEEP 60\r\n")  # which the signal to stop cuts short
        waits(service, r"keeps 1 client waiting, and uses only 0\.00 CPUs")


@pytest.mark.parametrize("kind", [*KINDS, Asyncio], ids=lambda kind: kind.__name__)
def test_at_rest_there_is_no_bottleneck_in(serve, waits, kind):
    service = serve(kind)
    findings = profile("--duration 1.5 -p", service.server.pid)["findings"]
    # Whether it finds a free CPU depends on what else the machine runs.
    assert [each for each in findings if each["kind"] != "queued"] == [], "under its usual load"
    service.rest()
    view = waits(service, finding=None)
    view.expect(r"No bottleneck(.*\n)+. +idle ")
    rows = profile("--duration 1", KEYS, service.server.pid)["events"][0]["rows"]
    busy = [row for row in rows if not row["idle"] and row["wait"] not in ("runnable", "disk")]
    assert sum(row["period"] for row in busy) < 0.05e9, busy
