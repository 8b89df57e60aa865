"""The BPF filter, counting for each process, and the live view."""

from harness import samples

OUTSIDER = "cp /bin/workload outsider; ./outsider burn 600 >/dev/null & outsider=$!"


def test_the_filter_keeps_a_command_and_its_children_and_nobody_else(guest):
    result = guest.json(
        f"""{OUTSIDER}
        pmutop --format json -e cpu-clock -s comm -- sh -c 'family loop 300000000; true'
        kill $outsider"""
    )
    (event,) = result["events"]
    assert result["method"] == "bpf" and event["lost"] == 0
    assert samples(event, "family", "comm") > 50 and not samples(event, "outsider", "comm")


def test_each_process_has_its_own_exact_count(guest):
    """Each child touches that many pages, and a few more to start and end."""
    pages = [300, 1000, 5000]
    counts = guest.counts("--per-process -e page-faults -- family children 300 1000 5000")
    children = counts["processes"][1:]
    assert counts["method"] == "bpf" and [int(child["comm"]) for child in children] == pages
    for child, touched in zip(children, pages):
        assert touched < child["counters"][0]["value"] < touched + 100


def test_the_view_shows_functions_stacks_and_waits(guest):
    guest.run("waits naps 9000 & echo -n $!, >pids; workload split 600 & echo $! >>pids")
    try:
        steps = ("three_quarters", "F"), ("left_caller", "W"), ("long_nap", "")
        guest.view("-d 0.5 -p $(cat pids)", *steps)
    finally:
        guest.run("kill $(tr , ' ' <pids)")
