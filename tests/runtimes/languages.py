"""The languages whose frames are read, each with a program whose profile is known.

`PROGRAM MODE SECONDS` warms up, prints "ready", and has `repeat` do this for so long:

    split   `split` calls `sixty`, `thirty` and `ten`, which take those shares. The lines on which
            each spends its time end in a comment with its name
    deep    200 frames of `descend`, and then `sixty`
    timed   30 frames of `descend` and `sixty`, for 10 ms or so; prints each round's seconds
    naps    `nap` waits for 10 ms
    sleep   `nap` waits for a minute

PMUTOP_RUNTIMES lists the builds to try, as the paths of their programs.
"""

import functools
import os
import re
import tempfile
from pathlib import Path

from harness import run

PROGRAMS = Path(__file__).parent / "programs"


class Language:
    program = dso = source = None
    works_without_bpf = False

    def __init__(self, path):
        self.path = Path(path)
        self.prefix = self.path.parent.parent

    def __str__(self):
        return self.prefix.name

    def command(self, *options):
        """Without its mode and time."""
        return [self.path, *options, PROGRAMS / self.source]

    def function(self, name):
        """As pmutop shows it."""
        return name

    def functions(self, *names):
        return [self.function(name) for name in names]

    def lines(self, mark, source=None):
        source = source or self.source
        text = (PROGRAMS / source).read_text().splitlines()
        found = [n for n, line in enumerate(text, 1) if re.search(rf"(#|//) {mark}$", line)]
        return [f"{source}:{number}" for number in found]


class Java(Language):
    program, dso, source = "java", "[java]", "Known.java"
    works_without_bpf = True

    @functools.cache
    def classes(self, source):
        """A folder that anyone may read, and that lasts as long as this object."""
        folder = tempfile.TemporaryDirectory(prefix="pmutop-")
        os.chmod(folder.name, 0o755)
        run(self.path.with_name("javac"), "-d", Path(folder.name), PROGRAMS / source)
        return folder

    def command(self, *options, source=source):
        """Without its shared memory, the JVM leaves no file when it is killed."""
        classes = self.classes(source).name
        return [self.path, "-XX:-UsePerfData", *options, "-cp", classes, Path(source).stem]

    def function(self, name):
        return f"Known.{name}"


class Node(Language):
    program, dso, source = "node", "[js]", "known.js"
    works_without_bpf = True


class Ruby(Language):
    program, dso, source = "ruby", "[ruby]", "known.rb"

    def command(self, *options):
        """Loading RubyGems would take longer than a short run."""
        return super().command("--disable-gems", *options)

    def function(self, name):
        return f"Object#{name}"


class Php(Language):
    program, dso, source = "php", "[php]", "known.php"


LANGUAGES = [Java, Node, Ruby, Php]
BUILDS = [
    language(path)
    for path in os.environ.get("PMUTOP_RUNTIMES", "").split()
    for language in LANGUAGES
    if Path(path).name.startswith(language.program)
]


def builds_of(language):
    return [build for build in BUILDS if isinstance(build, language)]
