"""Java's own methods on arm64, of Debian's JVM."""

import pytest
from pytest import approx

from guest.emulator import Guest
from harness import ROOT, run, share
from stacks import Stacks


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    programs = tmp_path_factory.mktemp("programs")
    run("javac --release 11 -d", programs, ROOT / "tests/runtimes/programs/Known.java")
    booted = Guest(programs=programs, packages=["default-jre-headless"])
    yield booted
    booted.close()


def start(guest, options, mode):
    guest.run(
        f"""killall -q -9 java; : >ready
        /usr/lib/jvm/default-java/bin/java -XX:-UsePerfData {options} -cp /bin Known {mode} 60 \\
            >ready 2>&1 &
        until grep -q ready ready; do
            kill -0 $! || {{ cat ready >&2; exit 1; }}; sleep 0.05
        done"""
    )


def stacks_of(guest, options):
    return Stacks(guest.run(f"pmutop --format folded --duration 0.1 {options} -p java").stdout)


def check_stacks(guest):
    for way in ("--call-graph fp", "--no-bpf"):
        stacks = stacks_of(guest, f"-e cycles:u -F 3000 {way}")
        assert stacks.share("Known.main;Known.repeat", "Known.split") > 95, stacks
        assert stacks.share("[truncated]") < 2, stacks


def test_cycles_are_split_by_compiled_method_and_line(guest):
    start(guest, "-XX:CompileCommand=dontinline,Known::*", "split")
    line = "-e cycles:u -F 7000 -s symbol,srcline --duration 0.6 -p java"
    (event,) = guest.profile(line)["events"]
    shares = [share(event, f"Known.{name}") for name in ("sixty", "thirty", "ten")]
    assert shares == approx([60, 30, 10], abs=3)
    assert event["rows"][0]["srcline"] == "Known.java:8"
    check_stacks(guest)


def test_interpreted_and_waiting_threads_have_whole_stacks(guest):
    start(guest, "-Xint", "split")
    check_stacks(guest)
    waits = stacks_of(guest, "-e off-cpu")
    assert waits.share("java.lang.ref.Finalizer$FinalizerThread.run", "java.lang.Object.wait") > 3
