import html
import json
import os
import re
import shutil

import pytest

import synthetic as made
from harness import PMUTOP, SERVICE, WORKLOAD, run

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --allow-file-access-from-files"""

# Clicks whatever the browser has drawn in the middle of a frame, and then searches.
DRIVER = """<iframe src="%s" width="760" height="560" onload="
const page = this.contentDocument, width = f => f.width.baseVal.valueInSpecifiedUnits;
const frame = [...page.querySelectorAll('.frame')].find(
  f => f.querySelector('text').textContent == 'one_quarter');
const click = e => { e.scrollIntoView({block: 'center'}); const box = e.getBoundingClientRect();
  page.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)
    .dispatchEvent(new MouseEvent('click', {bubbles: true})); };
const before = width(frame), button = page.querySelector('.search');
click(frame.querySelector('rect'));
this.contentWindow.prompt = () => 'ONE_quarter';
click(button);
document.title = JSON.stringify([before, width(frame), parseFloat(button.textContent)]);
"></iframe>"""


@pytest.fixture
def browse(tmp_path):
    """Gives what a page that drives ours has put into its title."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")

    def title_of(driver):
        (tmp_path / "driver.html").write_text(driver)
        flags = [f"--user-data-dir={tmp_path}/user"] + ["--no-sandbox"] * (os.geteuid() == 0)
        page = run("chromium", FLAGS, flags, "--dump-dom", tmp_path / "driver.html").stdout
        return json.loads(html.unescape(re.search("<title>(.*)</title>", page)[1]))

    return title_of


@pytest.mark.parametrize("name", ["flame.svg", "page.html"])
def test_a_click_zooms_and_a_search_adds_up_in_a_browser(tmp_path, browse, name):
    run(PMUTOP, "-e cpu-clock -o", tmp_path / name, "--", WORKLOAD, "split 0.4")
    before, after, found = browse(DRIVER % name)
    assert before < 50 and after == pytest.approx(100) and found == pytest.approx(before, abs=2)


# Drags across the last third of the strip, and reads the table and the graph before and after.
DRAGGER = """<iframe src="page.html" width="760" height="900" onload="
const page = this.contentDocument, box = page.querySelector('.strip').getBoundingClientRect();
const mouse = (type, share) => page.querySelector('.strip').dispatchEvent(
  new MouseEvent(type, {bubbles: true, clientX: box.x + box.width * share}));
const read = name => [
  [...page.querySelectorAll('tr')].find(r => r.textContent.includes(name)),
  [...page.querySelectorAll('.frame')].filter(f => f.querySelector('text').textContent == name)];
const state = () => ['serial_part', 'parallel_part'].map(read).map(([row, frames]) => [
  parseFloat(row.querySelector('.total').textContent),
  frames.reduce((sum, f) => sum + f.width.baseVal.valueInSpecifiedUnits, 0)]);
const before = state();
mouse('mousedown', 0.65); mouse('mousemove', 0.8); mouse('mouseup', 0.95);
const chosen = state();
mouse('dblclick', 0.5);
document.title = JSON.stringify([before, chosen, state()]);
"></iframe>"""


def test_dragging_across_the_strip_chooses_the_time_of_the_table_and_the_graph(tmp_path, browse):
    run(PMUTOP, "-e cpu-clock -o", tmp_path / "page.html", "--", SERVICE, "phases 0.5 1")
    before, (serial, parallel), again = browse(DRAGGER)
    assert before[0][0] > 15 and serial == [0, 0] and parallel[0] > 95
    assert parallel[1] == pytest.approx(parallel[0], abs=0.5)
    assert sum(again, []) == pytest.approx(sum(before, []), abs=0.02)


# The room between the last wide frame and the table, and whether the deepest can be scrolled to.
MEASURER = """<iframe src="page.html" width="760" height="900" onload="
const page = this.contentDocument, box = page.querySelector('.graph');
const wide = [...page.querySelectorAll('.frame rect')].map(r => r.getBoundingClientRect())
  .filter(r => r.width > 100);
const bottom = Math.max(...wide.map(r => r.bottom));
document.title = JSON.stringify([page.querySelector('table').getBoundingClientRect().y - bottom,
  box.getBoundingClientRect().bottom - bottom, box.scrollHeight]);
"></iframe>"""


def test_a_thin_tower_leaves_no_blank_above_the_table(tmp_path, browse):
    def sample(depth):
        chain = made.chain(made.USER, *range(0x1000, 0x1000 + depth))
        return made.record(9, made.words(0x1000) + made.task(1) + chain)

    event = made.event(made.IP | made.TID | made.CALLCHAIN)
    code = made.mapping(0x1000, 0x1000, "/absent")
    (tmp_path / "perf.data").write_bytes(made.piped(event, code, sample(100), *[sample(3)] * 500))
    run(PMUTOP, "report -o page.html", cwd=tmp_path)
    to_table, to_edge, height = browse(MEASURER)
    assert 0 < to_edge < to_table < 100 and height > 100 * 18
