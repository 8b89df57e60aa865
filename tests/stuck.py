"""What the waits of the stuck workload must be, on the host and in a guest."""

from harness import share


def check_stuck_threads(event):
    assert {(row["site"], row["wait"]) for row in event["rows"]} == {
        ("take_mutex", "lock"),
        ("await_work", "lock"),
        ("read_pipe", "pipe"),
        ("read_socket", "network"),
        ("poll_pipe", "poll"),
        ("poll_nothing", "sleep"),
        ("await_child", "child"),
    }
    assert not event["truncated_pct"] and share(event, "[still waiting]", key="waker") > 99.9
