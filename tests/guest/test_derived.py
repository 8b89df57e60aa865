"""Metrics from live counters."""

from pytest import approx


def test_a_metric_opens_its_events_and_is_computed_from_them(boot):
    command = "pmutop stat --format json -o - -M cycles_per_ins -- family loop 200000000"
    counts = boot(cpus=1, shift=1).json(command)
    assert [counter["event"] for counter in counts["counters"]] == ["cycles", "instructions"]
    assert counts["metrics"]["cycles_per_ins"] == approx(2, rel=0.01)
