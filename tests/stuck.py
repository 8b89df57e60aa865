"""What the waits of the stuck workloads must be, on the host and in a guest."""

import re
import struct

from pytest import approx

from harness import share

# The numbers that recordings hold. Reports show a condition as a lock, and a request as network.
LOCK, CONDITION, NETWORK, SLEEP, POLL, OTHER, REQUEST = 1, 2, 4, 6, 8, 12, 13
BLOCKED = {
    REQUEST: "accept tcp_server unix_server udp_server poll_listener poll_server select_server",
    NETWORK: "tcp_client unix_client udp_client server_writes poll_client poll_to_write "
    "select_client",
    POLL: "poll_three epoll",
    SLEEP: "sleep poll_none",
    LOCK: "timed_mutex writer newer_mutex",
    CONDITION: "timed_condition third_signal parked newer_condition",
    OTHER: "blocked",
}


def check_blocked_threads(recording):
    """Each thread's last wait, by the file's format alone. A wait's record precedes its sample."""
    at, size = struct.unpack_from("QQ", recording, 40)
    end, names, last, wait = at + size, {}, {}, None
    while at < end:
        record, _, length, first = struct.unpack_from("IHH8s", recording, at)
        if record == 3:
            (tid,) = struct.unpack_from("I", recording, at + 12)
            names[tid] = recording[at + 16 : at + length].split(b"\0")[0].decode()
        elif record == 78 and first == b"pmutop\0\3":
            wait = struct.unpack_from("IIQQ", recording, at + 24)
        elif record == 9 and wait:
            (tid,) = struct.unpack_from("I", recording, at + 28)
            last[tid] = max(last.get(tid, (0, 0)), (wait[3], wait[0]))
            wait = None
        at += length
    expected = {name: kind for kind, group in BLOCKED.items() for name in group.split()}
    assert {names[tid]: kind for tid, (_, kind) in last.items()} == expected


def check_stuck_threads(event):
    assert {(row["site"], row["wait"]) for row in event["rows"]} == {
        ("take_mutex", "lock"),
        ("await_work", "lock"),
        ("read_pipe", "pipe"),
        ("read_socket", "network"),
        ("poll_pipe", "pipe"),
        ("poll_nothing", "sleep"),
        ("await_child", "child"),
    }
    assert not event["truncated_pct"] and share(event, "[still waiting]", key="waker") > 99.9


def check_rush(event, said):
    """Against the kernel's own count of the times that each function blocked."""
    blocked = {name: int(count) for name, count in re.findall(r"(ask_\w+) (\d+)", said)}
    rows = [row for row in event["rows"] if row["site"] in blocked and row["wait"] == "network"]
    for site, count in blocked.items():
        own = [row for row in rows if row["site"] == site]
        assert sum(row["samples"] for row in own) == approx(count, rel=0.02), site
        waker = "answer_late" if site == "ask_once" else "answer"
        assert sum(row["samples"] for row in own if row["waker"] == waker) >= 0.9 * count, site
    assert len(blocked) == 3 and blocked["ask_once"] == 1 and not event["lost"]
