"""The frames of Ruby beside rbspy's, and those of Ruby and PHP on real programs."""

import re
import shutil
import subprocess
import tempfile
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

from bench.runtimes import SECONDS, compare_ranks, cpu_of, ours, score_stacks
from harness import CONDA, ROOT, Processes, let_run, run
from runtimes.languages import Php, Ruby, builds_of
from stacks import Stacks

SPY = shutil.which(CONDA / "rbspy/bin/rbspy") or shutil.which("rbspy")
DECORATION = re.compile(r"[A-Z][\w:]*[#.]| \[c function\].*| - .*| \(\S*\)$")


def theirs(pid, folder, rate):
    line = f"record --silent --format collapsed -d {SECONDS} -r {rate} -p {pid}"
    return [[SPY], line, "-f", folder / "folded", "--raw-file", folder / "raw"]


@contextmanager
def running_rdoc():
    """On Ruby's own library. That lasts for one measurement, so each has its own."""
    ruby = builds_of(Ruby)[0]
    (library,) = ruby.prefix.glob("lib/ruby/[0-9]*")
    with tempfile.TemporaryDirectory() as folder, closing(Processes()) as processes:
        line = [ruby.path.with_name("rdoc"), "-q -o", Path(folder, "html"), library]
        pid = processes.start(ruby.path, *line, stderr=subprocess.DEVNULL).pid
        let_run(pid, 2)
        yield pid, Path(folder)


def innermost_methods(stacks, is_ruby):
    """rbspy gives the time in native code to the method above it, and has few classes."""
    ranks = Counter()
    for path, weight in stacks.weights.items():
        frames = [frame for frame in path.split(";") if is_ruby(frame)]
        if frames:  # and not Ruby's timer thread, which each of rbspy's stops wakes
            ranks[DECORATION.sub("", frames[-1])] += weight
    return ranks


def rdoc(scores):
    with running_rdoc() as (pid, folder):
        own = cpu_of(*ours(pid), "--duration", SECONDS)
    scores.figure("RDoc: CPU at 1,000 Hz", 100 * own / SECONDS, "% of a core", at_most=2)
    if not SPY:
        print("Ruby: rbspy is not installed, so there is nothing to compare with")
        return
    with running_rdoc() as (pid, folder):
        other = cpu_of(*theirs(pid, folder, 1000))
    scores.ratio(f"RDoc: CPU in {SECONDS} s at 1,000 Hz", own, other, "s", 10, "rbspy")
    # RDoc works in phases, so both watch the same seconds.
    with running_rdoc() as (pid, folder), closing(Processes()) as processes:
        spy = processes.start(*theirs(pid, folder, 400), stderr=subprocess.DEVNULL)
        stacks = Stacks(run(*ours(pid), "--duration", SECONDS).stdout)
        spy.wait()
        witness = innermost_methods(Stacks((folder / "folded").read_text()), bool)
    score_stacks(scores, "RDoc", stacks)
    ranks = innermost_methods(stacks, re.compile(r"(.* in )?([A-Z][\w:]*[#.]|<)").match)
    compare_ranks(scores, "RDoc", ranks, witness, "rbspy", 8)


def code_sniffer(scores):
    """Debian's package of it, on its own source."""
    architecture = run("dpkg --print-architecture").stdout.strip()
    fetched = run(ROOT / "tests/guest/fetch", architecture, "host php-codesniffer").stdout
    debian = Path(fetched.strip())
    source = debian / "usr/share/php"
    line = [f"-dinclude_path={source} -dmemory_limit=1G", debian / "usr/bin/phpcs"]
    line += ["--standard=Squiz --report=summary", source]
    with closing(Processes()) as processes:
        pid = processes.start(builds_of(Php)[0].path, *line, stdout=subprocess.DEVNULL).pid
        let_run(pid, 0.2)
        stacks = Stacks(run(*ours(pid), "--duration", SECONDS).stdout)
    score_stacks(scores, "PHP_CodeSniffer", stacks)


BENCHMARKS = {"rdoc": rdoc, "phpcs": code_sniffer}
