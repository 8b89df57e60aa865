"""Input beyond the documented limits is refused quickly, in bounded memory."""

import struct

import pytest

from harness import BUILD, PMUTOP, run
from synthetic import event, mapping, piped, record

pytestmark = pytest.mark.skipif(BUILD.name != "build", reason="sanitizers need more address space")


def refusal(*parts, status=1, **options):
    bounded = ["prlimit", f"--as={2 << 30}", "--cpu=20", PMUTOP]
    message = run(bounded, *parts, status=status, **options).stderr
    assert "out of memory" not in message
    return message


def fork(child):
    return record(7, struct.pack("IIIIQ", child, 1, child, 1, 0))


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: piped(event() * 2000), "more than 1024 events"),
        (
            lambda: piped(
                event(),
                *(mapping(i << 16, 4096, "/a") for i in range(20000)),
                *map(fork, range(2, 20000)),
            ),
            "inherit over 33,554,432 mappings",
        ),
        (lambda: b'{"counters": ' + b"[" * 1000000, "depth"),
    ],
    ids=["events", "forks", "nesting"],
)
def test_a_file_beyond_a_limit(tmp_path, make, message):
    (tmp_path / "input").write_bytes(make())
    assert message in refusal("report -i", tmp_path / "input")


@pytest.mark.parametrize(
    "text, message",
    [
        ("[metrics]\na = " + "(" * 100000, "deep"),
        ("[metrics]\na = " + "1 + " * 100000 + "1", "192"),
        ("[metrics]\nm0 = cs\n" + "".join(f"m{n + 1} = m{n} + m{n}\n" for n in range(99)), "192"),
        ("#" * (2 << 20), "MiB"),
    ],
    ids=["nesting", "terms", "doubling", "size"],
)
def test_a_configuration_beyond_a_limit(tmp_path, text, message):
    (tmp_path / "config").write_text(text)
    assert message in refusal("stat --config", tmp_path / "config", "-- true", status=2)


@pytest.mark.parametrize(
    "events, message",
    [(",".join(["cs"] * 2000), "1024"), ("x" * 100000, "long"), ("{" * 50000, "group")],
    ids=["many", "long", "nested"],
)
def test_an_event_list_beyond_a_limit(events, message):
    assert message in refusal("-e", [events], "-- true", status=2)
