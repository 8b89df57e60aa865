"""Counts and rooflines as HTML pages."""

import json
import re
import time
from html.parser import HTMLParser

from harness import PMUTOP, WORKLOAD, run


class Page(HTMLParser):
    """Its text, its table rows, and the tooltips of each figure by the figure's title."""

    def __init__(self, source):
        super().__init__()
        self.text, self.rows, self.figures, self.tags = "", [], {}, set()
        self.tag = self.figure = None
        self.feed(source)
        assert not re.search(r"\b(src|href)=|url\(|\b(nan|inf)\b", source), "fetches, or no number"

    def handle_starttag(self, tag, attributes):
        self.tag = tag
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])

    def handle_endtag(self, tag):
        self.tag = None

    def handle_data(self, data):
        self.text += data + " "
        if self.tag in ("td", "th"):
            self.rows[-1].append(data.strip())
        elif self.tag == "figcaption":
            self.figure = self.figures.setdefault(data, [])
        elif self.tag == "title" and self.figure is not None:
            self.figure.append(data.split("\n"))

    def row(self, name):
        return next(row[1:] for row in self.rows if row[0] == name)


def counters(**values):
    return [{"event": name.replace("_", "-"), "value": value} for name, value in values.items()]


def page_of(*documents, options=""):
    text = "\n".join(map(json.dumps, documents))
    return Page(run(PMUTOP, "report -i - --format html", options, input=text).stdout)


def interval(second, cpus):
    """CPU n runs n + 1 instructions a cycle."""
    parts = [
        {"cpu": n, "counters": counters(cycles=100 * second, instructions=100 * second * (n + 1))}
        for n in range(cpus)
    ]
    total = counters(cycles=100 * second * cpus, instructions=50 * second * cpus * (cpus + 1))
    return {"time_s": second, "elapsed_s": 1, "counters": total, "cpus": parts}


def test_a_page_has_the_sums_and_a_plot_for_each_cpu():
    page = page_of(*(interval(second, 2) for second in (1, 2, 3)))
    assert page.row("cycles")[0] == "1,200" and page.row("ins_per_cycle")[0] == "1.50"
    assert page.row("CPU1") == ["600", "1,200", "2.00"]
    assert page.figures["cycles"][2] == ["3 s", "CPU0: 300", "CPU1: 300"]
    assert page.figures["ins_per_cycle"][0] == ["1 s", "CPU0: 1", "CPU1: 2"]


def test_many_cpus_become_a_heat_map():
    page = page_of(interval(1, 256), interval(2, 256))
    assert page.figures["ins_per_cycle"] == [[f"CPU{n}"] for n in range(256)]


def test_a_long_run_keeps_its_totals_in_a_bounded_number_of_steps():
    page = page_of(*(interval(second, 1) for second in range(1, 1001)))
    assert page.row("cycles")[0] == f"{100 * 1000 * 1001 // 2:,}"
    assert len(page.figures["cycles"]) == 125 and "mean of 8 intervals" in page.text
    assert page.figures["cycles"][0] == ["8 s", "CPU0: 450"]


def test_runs_that_follow_each_other_get_a_section_each():
    page = page_of(interval(1, 1), interval(2, 1), interval(1, 1), {"counters": counters(cycles=7)})
    assert [row[1] for row in page.rows if row[0] == "cycles"] == ["300", "100", "7"]


def test_top_down_has_bars_a_verdict_and_a_plot():
    slots = counters(
        topdown_retiring=30,
        topdown_bad_spec=10,
        topdown_fe_bound=20,
        topdown_be_bound=40,
        topdown_mem_bound=25,
    )
    page = page_of(*({"time_s": n, "elapsed_s": 1, "counters": slots} for n in (1, 2)))
    assert page.row("all") == ["30.0%", "10.0%", "20.0%", "40.0%"]
    assert "mostly for memory" in page.text and "core 15.0%" in page.text
    assert page.figures["top-down, all"][1][-1] == "backend: 40"


def test_what_is_missing_says_why_and_names_stay_text():
    name = "<b>&\"'"
    lacking = {"event": name, "value": None, "reason": "<i>none here"}
    task = {"pid": 1, "tid": 1, "comm": name, "counters": [lacking, *counters(cycles=1)]}
    document = {"target": name, "notes": [name], "counters": task["counters"], "threads": [task]}
    page = page_of({**document, "time_s": 1, "elapsed_s": 1}, options="-M ins_per_cycle")
    assert page.row(name) == ["-", "<i>none here"] and "b" not in page.tags
    assert page.row("ins_per_cycle") == ["-", "instructions was not counted"]


def test_stat_writes_one_page_for_all_its_intervals(tmp_path):
    path = tmp_path / "page.html"
    began = time.monotonic()
    run(PMUTOP, "stat -e task-clock -I 100 -o", path, "--", WORKLOAD, "burn 0.5")
    elapsed_s = time.monotonic() - began
    page = Page(path.read_text())
    usage = re.search(r"user ([\d.]+) s\s+system ([\d.]+) s", page.text)
    (clock,) = (row for row in page.rows if row[0].startswith("task-clock"))
    # The clock runs on while the host has taken the CPU away, and the kernel's usage does not.
    assert 0.9 * (float(usage[1]) + float(usage[2])) < float(clock[1]) / 1000 < elapsed_s
    assert len(page.figures["cpus_utilized"]) >= 4 and page.text.count("Counts for") == 1
    assert "cannot be appended" in run(PMUTOP, "stat --append -o", path, "true", status=2).stderr


def test_a_roofline_page_has_the_plot_the_roofs_and_the_verdict():
    page = Page(run(PMUTOP, "roofline --format html --flops 1e6 --bytes 1e9 true").stdout)
    assert "memory bound" in page.text and "0.001 (given by the user)" in page.text
    assert "circle" in page.tags and float(page.row("DRAM")[0]) > 0


def test_an_interval_without_a_counter_is_scaled_for():
    stretches = [counters(cycles=None if n % 2 else 50, instructions=50) for n in range(1, 5)]
    page = page_of(
        *({"time_s": n, "elapsed_s": 1, "counters": each} for n, each in enumerate(stretches, 1))
    )
    assert page.row("cycles")[0] == "200 (50%)" and page.row("ins_per_cycle")[0] == "1.00"


def test_a_process_that_starts_late_stands_below_its_parent():
    def stretch(second, *family):
        rows = [
            {"pid": pid, "ppid": parent, "comm": "p", "counters": counters(cycles=1)}
            for pid, parent in family
        ]
        return {"time_s": second, "elapsed_s": 1, "counters": counters(cycles=3), "processes": rows}

    page = page_of(stretch(1, (1, 0), (2, 1), (3, 1)), stretch(2, (1, 0), (2, 1), (4, 2)))
    assert [row[0] for row in page.rows if row[0].startswith("p-")] == ["p-1", "p-2", "p-4", "p-3"]
