"""The main job on other Debian releases, other kernels and a large machine. These take minutes."""

import json
import os
import subprocess

import pytest
from pytest import approx

from guest.emulator import Guest
from harness import ROOT, share


@pytest.mark.skipif(os.geteuid() != 0, reason="a root of another release needs root")
@pytest.mark.parametrize("release", ["bullseye", "bookworm", "trixie"])
def test_it_builds_and_profiles_in_a_bare_root(release):
    done = subprocess.run(
        [ROOT / "tests/releases/build-in-root", release], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    report, end = json.JSONDecoder().raw_decode(done.stdout)
    hashing = ["sha256sum", "libcrypto.so.3"]  # the second from Debian 13 on
    assert sum(share(report["events"][0], name, key="dso") for name in hashing) > 50
    assert "ok" in [check["status"] for check in json.loads(done.stdout[end:])["checks"]]
    assert "warning:" not in done.stderr[done.stderr.index("  CC ") :]
    assert ("Built without BPF" in done.stderr) == (release == "bullseye")


@pytest.fixture
def boot():
    booted = []
    yield lambda **options: booted.append(Guest(**options)) or booted[-1]
    for each in booted:
        each.close()


@pytest.mark.parametrize(
    "release, package",
    [
        ("bullseye", "kernel"),
        ("trixie-backports", "kernel"),
        ("trixie", "linux-image-arm64-16k"),
    ],
    ids=["the oldest kernel", "the newest kernel", "16 KiB pages"],
)
def test_the_default_view_works_under(boot, release, package):
    fetch = [ROOT / "tests/guest/fetch", "arm64", release, package]
    guest = boot(kernel=subprocess.check_output(fetch, text=True).strip() + "/kernel")
    print(guest.run("uname -r").stdout)
    for user in [False, True]:
        for stacks in ["", "-g"]:
            cycles = guest.profile(f"{stacks} -- workload split 0.5", user=user)["events"][0]
            # Before Linux 5.16 a user may lock too little for the stacks of the first burst.
            assert cycles["lost"] <= (10 if stacks and user else 0)
            assert share(cycles, "three_quarters") == approx(75, abs=5)
        guest.run("pmutop info --check", user=user)
        guest.run("workload burn 3 >/dev/null &", user=user)
        guest.view("", ("burn_cpu", ""), user=user)


def test_64_cpus_lose_nothing(boot):
    """Work moves over all of them, and programs start meanwhile. The user has the kernel's default
    limits. The CPUs share one clock of instructions, so they cannot all be busy at once."""
    guest = boot(cpus=64)
    for user in [False, True]:
        report = guest.json(
            """while :; do for cpu in $(seq 0 63); do
                taskset -c $cpu workload burn 0.01
            done; done >/dev/null & tour=$!
            pmutop --format json -s cpu --duration 3; kill $tour""",
            user=user,
        )
        cycles = report["events"][0]
        print(report["method"], report["notes"], cycles["samples"], len(cycles["rows"]))
        assert [event["lost"] for event in report["events"]] == [0, 0]
        assert not [note for note in report["notes"] if "lost" in note or "limit" in note]
        assert cycles["samples"] > 1000 and len(cycles["rows"]) > 48
