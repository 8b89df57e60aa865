import html
import json
import os
import re
import shutil

import pytest

from harness import PMUTOP, WORKLOAD, run

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --allow-file-access-from-files"""

# Clicks whatever the browser has drawn in the middle of a frame, and then searches.
DRIVER = """<iframe src="%s" width="760" height="560" onload="
const page = this.contentDocument, width = f => f.width.baseVal.valueInSpecifiedUnits;
const frame = [...page.querySelectorAll('.frame')].find(
  f => f.querySelector('text').textContent == 'one_quarter');
const click = e => { const box = e.getBoundingClientRect();
  page.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)
    .dispatchEvent(new MouseEvent('click', {bubbles: true})); };
const before = width(frame), button = page.querySelector('.search');
click(frame.querySelector('rect'));
this.contentWindow.prompt = () => 'ONE_quarter';
click(button);
document.title = JSON.stringify([before, width(frame), parseFloat(button.textContent)]);
"></iframe>"""


@pytest.mark.parametrize("name", ["flame.svg", "page.html"])
def test_a_click_zooms_and_a_search_adds_up_in_a_browser(tmp_path, name):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    run(PMUTOP, "-e cpu-clock -o", tmp_path / name, "--", WORKLOAD, "split 0.4")
    (tmp_path / "driver.html").write_text(DRIVER % name)
    flags = [f"--user-data-dir={tmp_path}/user"] + ["--no-sandbox"] * (os.geteuid() == 0)
    page = run("chromium", FLAGS, flags, "--dump-dom", tmp_path / "driver.html").stdout
    before, after, found = json.loads(html.unescape(re.search("<title>(.*)</title>", page)[1]))
    assert before < 50 and after == pytest.approx(100) and found == pytest.approx(before, abs=2)
