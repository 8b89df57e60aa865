"""Which waits are idle, and which function stands for each."""

import sys

import pytest

from harness import PMUTOP, WORKLOADS, profile, run


def rows_of(pid, keys="wait,site"):
    return profile(f"-s {keys} --no-children --duration 0.6 -p", pid)["events"][0]["rows"]


@pytest.fixture
def shop(root, processes):
    return processes.workload("60", program=WORKLOADS / "shop").pid


def test_one_waiting_function_is_idle_or_not_by_the_path_to_it(shop):
    rows = rows_of(shop)
    verdicts = {row["site"]: row["idle"] for row in rows if row["wait"] in ("lock", "sleep")}
    assert (
        verdicts.items()
        >= {
            "borrow_tool": False,  # which its peers hand back
            "await_approval": False,  # in the midst of a job
            "use_tool": False,
            "consider": False,
            "next_order": True,
            "next_approval": True,
            "tick": True,
        }.items()
    ), rows
    assert "await_signal" not in verdicts
    marks = [row["idle"] for row in rows]
    assert marks == sorted(marks) and rows[0]["site"] == "borrow_tool"


def test_waiter_is_the_innermost_function_and_runnable_time_is_one_row(shop):
    rows = rows_of(shop, "wait,site,waiter")
    assert {row["site"] for row in rows if row["wait"] == "runnable"} == {"[anywhere]"}
    assert {row["waiter"] for row in rows if row["site"] == "borrow_tool"} >= {"await_signal"}


def test_text_and_csv_mark_idle_rows(shop):
    line = [PMUTOP, "-s wait,site --no-children --duration 0.4 -p", shop]
    text = run(*line, "--stdio").stdout
    assert "tick (idle)\n" in text and "borrow_tool\n" in text
    titles, *rows = run(*line, "--format csv").stdout.splitlines()
    assert titles.endswith(",idle,sampled")
    assert [row[-4:] for row in rows if ",sleep,tick," in row] == [",1,0"]


HOG = """import threading, time
def hog():
    while True: pass
def poll():
    while True: time.sleep(0.001)
threading.Thread(target=poll).start()
print("ready", flush=True)
hog()"""


def test_a_wait_for_the_gil_has_the_function_that_holds_it(bpf, processes):
    rows = rows_of(processes.workload("-c", [HOG], program=sys.executable).pid, "wait,site,waiter")
    first = next(row for row in rows if row["wait"] != "runnable")
    assert (first["wait"], first["site"], first["waiter"]) == ("gil", "hog", "poll"), rows


SATURATED = {
    "retry": "import time\ndef retry(): time.sleep(0.02)",
    "convert": "import os\ndef convert(): os.system('sleep 0.02')",
    "ask": """import concurrent.futures, time
pool = concurrent.futures.ThreadPoolExecutor(1)
def ask(): pool.submit(time.sleep, 0.02).result()""",
}


@pytest.mark.parametrize("name", SATURATED)
def test_a_worker_that_is_never_without_work_is_not_idle(bpf, processes, name):
    script = f"{SATURATED[name]}\nprint('ready', flush=True)\nwhile True: {name}()"
    rows = rows_of(processes.workload("-c", [script], program=sys.executable).pid)
    assert max((row["period"], row["idle"]) for row in rows if row["site"] == name)[1] is False


def test_a_wait_in_node_holds_up_its_event_loop(bpf, processes):
    script = """function convert() { require("child_process").execSync("sleep 0.02"); }
        console.log("ready"); setInterval(convert)"""
    rows = rows_of(processes.workload("-e", [script], program="node").pid)
    assert max((row["period"], row["idle"]) for row in rows if row["site"] == "convert")[1] is False
