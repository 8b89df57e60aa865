"""pmutop roofline."""

import json
from xml.etree import ElementTree

from pytest import approx

from harness import PMUTOP, run


def test_the_roofline_takes_given_figures_and_notes_a_failed_command():
    done = run(PMUTOP, "roofline --format json --flops 1e6 --bytes 1e9 false")
    assert "ended with status 1" in done.stdout + done.stderr
    report = json.loads(done.stdout)
    command, roofs = report["command"], report["roofs"][0]
    assert (
        command["bound"] == "memory"
        and command["flops_given"]
        and command["flops_per_byte"] == 0.001
    )
    assert command["roof_gflops"] == approx(roofs["levels"][-1]["gb_s"] / 1000)


def test_the_roofline_is_drawn_as_svg():
    text = run(PMUTOP, "roofline --format svg --flops 1e9 --bytes 1e3 true").stdout
    assert "compute bound (given by the user)" in "".join(ElementTree.fromstring(text).itertext())
