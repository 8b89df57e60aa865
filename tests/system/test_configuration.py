"""Event sets and metrics of the user's own."""

import pytest

from harness import PMUTOP, WORKLOAD, counts, run


def test_a_configuration_as_people_save_it_gives_sets_and_metrics(tmp_path):
    text = "\ufeff# mine\r\n[ Events ]\r\n Mem = page-faults , task-clock ; two\r\n[METRICS]\r\n"
    (tmp_path / "c").write_text(
        text
        + "odd = max(1, -2) + 2 * (Mine - 1)\r\nMINE2 = odd / 0\r\n".replace("Mine", "page-faults")
    )
    report = counts("--config", tmp_path / "c", "-e mem -M own true")
    assert [c["event"].split(":")[0] for c in report["counters"]] == ["page-faults", "task-clock"]
    assert report["metrics"]["odd"] == 2 * report["counters"][0]["value"] - 1
    assert report["metric_reasons"]["MINE2"] == "its divisor is 0"


def test_a_perfsuite_event_list_is_counted_as_far_as_the_cpu_can(tmp_path):
    (tmp_path / "c").write_text(
        '\ufeff\r\n<?xml version="1.0"?>\r\n<ps_hwpc_eventlist class="PAPI"><!-- a -->\r\n'
        '<ps_hwpc_event TYPE="Native" name=" cpu-clock "/>'
        '<PS_HWPC_EVENT name="papi_none"/></ps_hwpc_eventlist>'
    )
    clock, other = counts("--config", tmp_path / "c", "true")["counters"]
    assert clock["value"] > 0 and other["event"] == "PAPI_NONE" and other["reason"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("[metrics]\na = 1 +", "ends where"),
        ("[metrics]\na = a + 1", "refers to itself"),
        ("[metrics]\na = " + "(" * 9999, "nested more than"),
        ("[metrics]\na = 1" + " + 1" * 999, "more than 192"),
        ("[metrics]\nghz = 1", "already a metric"),
        ("[metrics]\ninstructions = 1", "already an event"),
        ("[metrics]\nelapsed_s = 1", "already a constant"),
        ("[events]\ndefault = page-falts,", "unknown event 'page-falts'"),
        ("\n[event]", "unknown section"),
        ("<ps_hwpc_eventlist>\n<ps_hwpc_event/>", "has no name"),
        ("<ps_hwpc_eventlist>\n</other>", "not valid XML"),
    ],
    ids=range(11),
)
def test_a_fault_in_a_configuration_names_file_line_and_cause(tmp_path, text, cause):
    (tmp_path / "c").write_text(text)
    error = run(PMUTOP, "stat --config", tmp_path / "c", "true", status=2).stderr
    assert f"{tmp_path}/c, line 2: " in error and cause in error


def test_the_picker_keeps_its_events_as_a_set(terminal, tmp_path):
    (tmp_path / "c").touch()
    view = terminal(
        PMUTOP, "--config", tmp_path / "c", "-e cpu-clock,faults --", WORKLOAD, "burn 60"
    )
    view.expect("faults")
    view.press("e")
    view.type("mine")
    view.press("C-k")
    view.expect("kept as the set 'mine'")
    assert len(counts("--config", tmp_path / "c", "-e mine true")["counters"]) == 2


def test_an_own_metric_is_a_column_of_the_dashboards(terminal, tmp_path):
    (tmp_path / "c").write_text("[metrics]\nodd_one = 0.00123 + 0 * page-faults\n")
    view = terminal(PMUTOP, "--config", tmp_path / "c", "--", WORKLOAD, "burn 60", size=(160, 24))
    view.expect("samples")
    view.press("p")
    view.expect(r"odd_one.*\n.* 0\.00123 .*workload")
