"""`pmutop serve`, as its clients see it."""

import gzip
import pwd
import re
import signal
import socket
import time
from pathlib import Path

import pytest

from harness import PATIENCE_S, PMUTOP, run
from history import DAY, SAMPLE_NS, fetch, make_up, start_server, steady_ns

TOKEN = "0123456789abcdef-token"
PROFILE = "/debug/pprof/profile"


@pytest.fixture
def store(tmp_path):
    return make_up(tmp_path / "store", f"burst {DAY + 70} {DAY + 72} add {DAY} {DAY + 120}")


@pytest.fixture
def server(processes, store):
    started = start_server(processes, "--listen 0 --store", store)
    yield started
    started.send_signal(signal.SIGTERM)
    assert started.wait(PATIENCE_S) == 0, started.stdout.read()


def metrics(server):
    status, body = fetch(server.url + "/metrics")
    assert status == 200
    lines = [line.rpartition(" ") for line in body.decode().splitlines() if line[0] != "#"]
    return {name: float(value) for name, _, value in lines}


def address_of(server):
    return "127.0.0.1", int(server.url.rpartition(":")[2])


@pytest.mark.threaded
def test_counters_grow_by_what_the_store_gains_and_ratios_are_of_services(server, store):
    web = '{host="alpha",service="web.service"'
    clock = f'pmutop_events_total{web},event="cpu-clock"}}'
    assert server.url.startswith("http://127.0.0.1:")
    first = metrics(server)
    assert first[clock] == steady_ns(DAY + 60, DAY + 120) == metrics(server)[clock]
    assert first[f"pmutop_ipc{web}}}"] == 2.5
    assert first[f"pmutop_memory_bytes{web}}}"] == 64 * 2**20
    make_up(store, f"chunk 5 add {DAY + 120} {DAY + 1333}")
    later = metrics(server)
    assert later[clock] == steady_ns(DAY + 60, DAY + 1333)
    assert later[clock.replace("web", "cache")] == 36 * SAMPLE_NS
    assert later['pmutop_history_end_timestamp_seconds{host="alpha"}'] == DAY + 1333


def test_what_a_wrong_clock_has_written_ahead_hides_nothing(processes, store):
    ahead = int(time.time()) + 30 * 86400
    server = start_server(
        processes, "--listen 0 --store", make_up(store, f"add {ahead} {ahead + 9}")
    )
    make_up(store, f"add {DAY + 120} {DAY + 130}")
    assert metrics(server)['pmutop_history_end_timestamp_seconds{host="alpha"}'] == DAY + 130


def test_a_hosts_name_stays_text(processes, tmp_path):
    store = make_up(tmp_path / "odd", ["host", 'a"} 1\n\\b'], f"add {DAY} {DAY + 9}")
    found = metrics(start_server(processes, "--listen 0 --store", store))
    assert found and all(r'{host="a\"} 1\\x0a\\b"' in name for name in found)


def test_pprof_fetches_a_time_with_its_labels(server, tmp_path):
    url = f"{server.url}{PROFILE}?since={DAY + 70}&until={DAY + 72}"
    env = {"PPROF_TMPDIR": str(tmp_path), "no_proxy": "*"}
    traces = run("go tool pprof -traces", url, env=env).stdout
    assert re.search(r"service: +cache.service\n +1.80s +rehash\n +grow\n +serve\n +main", traces)
    assert "host:  alpha" in traces and "Duration: 2s" in traces


def test_the_last_seconds_are_answered_at_once(processes, tmp_path):
    now = int(time.time())
    store = make_up(tmp_path / "now", f"burst {now - 100} {now - 98} add {now - 200} {now}")
    server = start_server(processes, "--listen 0 --store", store)
    for seconds, has_burst in (150, True), (30, False):
        status, body = fetch(f"{server.url}{PROFILE}?seconds={seconds}")
        assert status == 200 and b"steady" in gzip.decompress(body)
        assert (b"rehash" in gzip.decompress(body)) == has_burst


def test_a_wrong_request_gets_its_status_and_a_reason(server):
    for query in "seconds=0", "seconds=-5", "seconds=x", "since=9&until=3", "since=1e99":
        assert fetch(f"{server.url}{PROFILE}?{query}")[0] == 400, query
    status, body = fetch(f"{server.url}{PROFILE}?since=5&until=9")
    assert status == 404 and b"it reaches from" in body
    assert fetch(server.url + "/other")[0] == 404
    assert fetch(server.url + "/metrics", "POST")[0] == 405
    assert fetch(server.url + "/metrics", Host="elsewhere.example")[0] == 403
    with socket.create_connection(address_of(server), PATIENCE_S) as client:
        client.sendall(b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 20000 + b"\r\n\r\n")
        assert b" 431 " in client.recv(100)
    assert metrics(server)


def test_silent_clients_do_not_keep_it_busy_for_long(server):
    silent = [socket.create_connection(address_of(server), PATIENCE_S) for _ in range(32)]
    assert all(client.recv(1) == b"" for client in silent)
    assert metrics(server)


def test_beyond_loopback_it_needs_a_token_and_then_asks_for_it(processes, store, tmp_path):
    for address in "0.0.0.0:0", ":0", "[::]:0", "192.0.2.1:0":
        done = run(PMUTOP, "serve --store", store, "--listen", address, status=2)
        assert "--token-file" in done.stderr
    assert "--listen" in run(PMUTOP, "serve --store", store, status=2).stderr
    assert "takes PORT" in run(PMUTOP, "serve --listen localhost --store", store, status=2).stderr
    line = ["--listen 0 --store", store, "--token-file", tmp_path / "token"]
    (tmp_path / "token").write_text("short\n")
    assert "one word of 16" in run(PMUTOP, "serve", *line, status=2).stderr
    (tmp_path / "token").write_bytes(f"\ufeff{TOKEN} \r\n".encode())
    url = start_server(processes, *line).url + "/metrics"
    assert fetch(url)[0] == 401
    for wrong in TOKEN[:-1], TOKEN + "x", "":
        assert fetch(url, Authorization=f"Bearer {wrong}")[0] == 401
    assert fetch(url, Authorization=f"Bearer {TOKEN}")[0] == 200


def test_it_needs_no_privilege(user, processes, store):
    run("cp -r", store, user.folder)
    run(f"chown -R 0:{user.id}", user.folder / "store")
    server = start_server(
        processes, "--listen 0 --store", user.folder / "store", program=user.pmutop
    )
    assert metrics(server)
    assert fetch(f"{server.url}{PROFILE}?since={DAY}")[0] == 200


@pytest.mark.parametrize("address", ["127.0.0.1:0", "[::1]:0"])
def test_without_a_token_profiles_are_for_those_who_may_read_the_store(
    root, processes, store, address
):
    if "::" in address and not Path("/proc/net/if_inet6").exists():
        pytest.skip("no IPv6")
    url = start_server(processes, "--store", store, "--listen", [address]).url
    store.chmod(0o750)
    nobody = pwd.getpwnam("nobody")
    ask = "import http.client as h, sys; c = h.HTTPConnection(sys.argv[1]); "
    ask += "c.request('GET', sys.argv[2]); print(c.getresponse().status)"

    def status(path=f"{PROFILE}?since={DAY}"):
        become = f"setpriv --reuid={nobody.pw_uid} /usr/bin/python3 -c"
        return int(run(become, [ask, url.removeprefix("http://"), path]).stdout)

    assert (status(), status("/metrics")) == (403, 200)
    assert fetch(f"{url}{PROFILE}?since={DAY}")[0] == 200
    run("chgrp -R", nobody.pw_gid, store)
    run("chmod -R g+rX,o-rx", store)
    assert status() == 200
    store.chmod(0o700)
    assert status() == 403
    run("chmod -R g-r", store)
    store.chmod(0o755)
    assert status() == 403
