"""What is particular to PHP."""

import itertools
import socket
import struct
import threading

import pytest
from pytest import approx

from harness import ROOT, profile, run, share, wait_until
from languages import PROGRAMS, Php, builds_of
from scripts import MARK, overwrite_beside, stacks_of, unread_notes

CASES = PROGRAMS / "cases.php"
METHODS = r"{main};names;class@anonymous::go;Shop\Cart::open;Shop\Cart::total;array_map"
PRICE = r"Shop\Cart::price;spin"
newest_only = pytest.mark.parametrize("php", builds_of(Php)[-1:], ids=str, indirect=True)


@pytest.fixture(params=builds_of(Php), ids=str)
def php(request):
    return request.param.path


@pytest.fixture
def case(php, start):
    return lambda name, *options: start([php, *options, CASES], name)


def ask(php, question):
    return run(php, "-r", [f"echo {question};"]).stdout


def line_of(mark):
    lines = CASES.read_text().splitlines()
    return next(f"cases.php:{n}" for n, text in enumerate(lines, 1) if text.endswith(f"// {mark}"))


@pytest.mark.parametrize(
    "name, path",
    [
        ("names", [METHODS, PRICE]),
        ("generators", ["{main};generators;outermost;first;second;innermost;spin"]),
        ("called_back", ["{main};called_back;usort;compare;spin"]),
        ("too_deep", ["[truncated]" + ";descend" * 500]),
    ],
)
def test_stacks_have_classes_generators_and_built_in_functions(case, name, path):
    stacks = stacks_of(case(name))
    assert stacks.share(*path) > 80, stacks


@newest_only
def test_a_fiber_lies_on_what_resumed_it(case):
    stacks = stacks_of(case("fibers"))
    assert stacks.share("{main};fibers;Fiber::resume;in_fiber;spin") > 95, stacks


def test_lines_that_call_nothing_are_told(case):
    (event,) = profile("-e cpu-clock:u -F 4000 -s srcline --duration 0.4 -p", case("lines"))[
        "events"
    ]
    lines = [
        share(event, line_of(mark), key="srcline") for mark in ("three quarters", "one quarter")
    ]
    assert lines == approx([75, 25], abs=5)


@newest_only
def test_code_that_is_freed_keeps_its_own_name(case):
    (event,) = profile("-e cpu-clock:u -F 4000 -s srcline --duration 0.4 -p", case("generated"))[
        "events"
    ]
    files = [line_of(mark).replace(":", "(") + ") : eval()'d code:1" for mark in ("long", "short")]
    assert [share(event, file, key="srcline") for file in files] == approx([74, 25], abs=5)


@pytest.mark.parametrize(
    "distance, word, path",
    [
        (-56, lambda address: 8, "[truncated];forever"),
        (-32, lambda address: address - 80, "[truncated]" + ";marked" * 500),
    ],
    ids=["function", "circle"],
)
@newest_only
def test_corrupt_memory_gives_a_cut_stack(php, processes, distance, word, path):
    process = processes.workload(CASES, "corrupt", program=php)
    assert process.stdout.readline() == "inside\n"
    overwrite_beside(process.pid, MARK, distance, word)
    stacks = stacks_of(process.pid)
    assert stacks.share(path) > 95, stacks


@newest_only
def test_a_wait_is_charged_to_the_caller_of_a_built_in_function(case):
    (event,) = profile("-e off-cpu -s site --duration 0.3 -p", case("waits"))["events"]
    assert event["rows"][0]["site"] == "in_read"


def opcache_options(php):
    return [] if ask(php, "extension_loaded('Zend OPcache')") else ["-dzend_extension=opcache"]


def test_compiled_code_has_its_function_and_no_stale_line(php, case):
    settings = "enable_cli=1", "jit_buffer_size=16M", "jit=tracing", "file_update_protection=0"
    pid = case("names", *opcache_options(php), *[f"-dopcache.{each}" for each in settings])
    stacks = stacks_of(pid)
    assert stacks.share(METHODS, PRICE) > 80 and stacks.share("[unknown]") < 2, stacks
    (event,) = profile("-e cpu-clock:u -s dso,symbol,srcline --duration 0.3 -p", pid)["events"]
    top = event["rows"][0]
    assert (top["dso"], top["symbol"], top["srcline"]) == ("[php]", "spin", "[unknown]")


def request(address, script):
    """One of FastCGI, for a script at a short path."""

    def record(kind, body=b""):
        return struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body

    names = {b"SCRIPT_FILENAME": bytes(script), b"REQUEST_METHOD": b"GET"}
    pairs = b"".join(bytes([len(key), len(text)]) + key + text for key, text in names.items())
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(10)
        client.connect(str(address))
        client.sendall(record(1, struct.pack(">H6x", 1)) + record(4, pairs) + record(4) + record(5))
        return b"".join(iter(lambda: client.recv(4096), b""))


@pytest.fixture(scope="module")
def debian():
    """Unpacked and not installed, so that no system service is set up."""
    architecture = run("dpkg --print-architecture").stdout.strip()
    return ROOT / run(ROOT / "tests/guest/fetch", architecture, "host php-fpm").stdout.strip()


@pytest.fixture(params=[False, True], ids=["compiling", "opcache"])
def fpm(request, debian, processes, tmp_path):
    """Debian's stripped build, with workers that are soon replaced."""
    pool = f"listen={tmp_path}/socket\npm=static\npm.max_children=2\npm.max_requests=150\n"
    (tmp_path / "conf").write_text(f"[global]\nerror_log={tmp_path}/log\n[pool]\n{pool}")
    (program,) = debian.glob("usr/sbin/php-fpm*")
    (opcache,) = debian.glob("usr/lib/php/*/opcache.so")
    options = [f"-dzend_extension={opcache}", "-dopcache.file_update_protection=0"] * request.param
    libraries = ":".join(str(folder) for folder in debian.glob("usr/lib/*-linux-gnu"))
    master = processes.start(
        program, "-nFR -y", tmp_path / "conf", options, env={"LD_LIBRARY_PATH": libraries}
    )
    wait_until((tmp_path / "socket").exists)
    yield master.pid
    master.terminate()
    master.wait()


@pytest.mark.skipif(not builds_of(Php), reason="no PHP is to be tried")
def test_the_requests_of_fpm_keep_their_own_names(fpm, tmp_path):
    """The two pages differ only in their names, so their functions have the same addresses."""
    page = """<?php class KIND_page { static function KIND_show() {
        for ($i = 0; $i < TURNS; $i++); echo 'KIND done'; } } KIND_page::KIND_show();"""
    for kind, turns in ("odd", "300000"), ("evn", "100000"):
        (tmp_path / f"{kind}.php").write_text(page.replace("KIND", kind).replace("TURNS", turns))
    answers, done = [], threading.Event()

    def load():
        for kind in itertools.takewhile(
            lambda _: not done.is_set(), itertools.cycle(["odd", "evn"])
        ):
            answer = request(tmp_path / "socket", tmp_path / f"{kind}.php")
            answers.append(f"{kind} done".encode() in answer)

    client = threading.Thread(target=load)
    client.start()
    try:
        wait_until(lambda: answers)
        (event,) = profile("-e cpu-clock:u -F 4000 -s symbol,srcline --duration 1.5 -p", fpm)[
            "events"
        ]
    finally:
        done.set()
        client.join()
    odd, evn = [share(event, f"{kind}_page::{kind}_show") for kind in ("odd", "evn")]
    assert all(answers) and odd + evn > 70, event["rows"][:6]
    assert odd / (odd + evn) == approx(0.75, abs=0.05)
    named = [row for row in event["rows"] if "_page" in row["symbol"]]
    assert all(row["srcline"][:3] in (row["symbol"][:3], "[un") for row in named), named


@newest_only
def test_one_note_names_a_version_that_is_not_known(php, start, tmp_path):
    copy = tmp_path / "php"
    copy.write_bytes(php.read_bytes().replace(b"X-Powered-By: PHP/8", b"X-Powered-By: PHP/9"))
    copy.chmod(0o755)
    pid = start([copy, CASES], "names", env={"LD_LIBRARY_PATH": php.parent.parent / "lib"})
    (note,) = unread_notes(pid)
    assert note.startswith("the functions of this PHP 9.") and "PHP 8.0 to" in note
