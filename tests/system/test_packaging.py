"""What is installed, and that it works without the checkout."""

import fcntl
import os
import re
import shutil

import pytest

from harness import BUILD, PMUTOP, ROOT, run

pytestmark = pytest.mark.skipif(BUILD != ROOT / "build", reason="only the plain build is installed")


@pytest.fixture
def own_build():
    """Two suites in one checkout must not run make at the same time."""
    with open(ROOT / "Makefile") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def make(*parts):
    return run("make -s -C", ROOT, *parts, env={"MAKEFLAGS": ""})


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def commands():
    return re.findall(r"^  (\w+)  +[A-Z]", run(PMUTOP, "--help").stdout.split("Other c")[1], re.M)


def test_uninstall_removes_what_install_put_there_and_nothing_else(tmp_path, own_build):
    (tmp_path / "opt/bin").mkdir(parents=True)
    (tmp_path / "opt/bin/other").touch()
    make("install PREFIX=/opt", [f"DESTDIR={tmp_path}"])
    assert {"opt/bin/pmutop", "opt/share/zsh/site-functions/_pmutop"} <= files_in(tmp_path)
    make("uninstall PREFIX=/opt", [f"DESTDIR={tmp_path}"])
    assert files_in(tmp_path) == {"opt/bin/other"}


def test_each_command_has_examples_and_a_man_page_with_all_its_options(tmp_path):
    run(ROOT / ".make/manuals", PMUTOP, tmp_path, "/docs")
    assert {"stat", "record", "report", "info"} <= set(commands())
    for command in ["top"] + commands():
        helped = run(PMUTOP, command, "--help").stdout
        page = tmp_path / ("pmutop.1" if command == "top" else f"pmutop-{command}.1")
        text = page.read_text().replace("\\-", "-")
        assert re.search(r"Examples:\n  .*pmutop", helped)
        for option in re.findall(r"^ +(?:-., )?(--[\w-]+)", helped, re.M):
            assert re.search(rf'^\.B ".*{option}\b', text, re.M)
        if shutil.which("groff"):
            assert not run("groff -man -ww -z", page).stderr


def test_the_help_and_the_completions_have_every_sort_key_and_format():
    keys = re.findall(r'SORT_\w+\] = {"(\w+)"', (ROOT / "src/query/sort_keys.c").read_text())
    keys = {key for key in keys if not key.endswith(("_from", "_to"))}
    refusal = run(PMUTOP, "--format none", status=2).stderr
    formats = set(re.findall(r"\w+", refusal.split("the formats are")[1]))
    assert "symbol" in keys and "llvm" in formats
    scripts = [path.read_text() for path in (ROOT / "doc/completion").iterdir()]
    for text in scripts + [run(PMUTOP, "--help").stdout]:
        assert keys | formats <= set(re.findall(r"\w+", text))


def test_the_program_is_hardened():
    header = run("readelf -W -d -l --dyn-syms", PMUTOP).stdout
    for sign in ("PIE", "BIND_NOW", "GNU_RELRO", "__stack_chk_fail", "printf_chk"):
        assert sign in header
    assert re.search(r"GNU_STACK.* RW ", header)


def test_the_package_runs_alone_and_names_what_it_needs(tmp_path, own_build):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("dpkg-dev is not installed")
    make("deb")
    version = run(PMUTOP, "--version").stdout.split()[1]
    (package,) = BUILD.glob(f"pmutop_{version}_*.deb")
    needs = run("dpkg-deb -f", package, "Depends").stdout
    assert all(name in needs for name in ("libdw", "libbpf", "libpfm4", "libcapstone"))
    run("dpkg-deb -x", package, tmp_path)
    program = tmp_path / "usr/bin/pmutop"
    assert str(ROOT).encode() not in program.read_bytes()
    assert "page-faults" in run(program, "stat -- true", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "shell, typed, completed",
    [
        (shell, *case)
        for shell in ("bash", "zsh")
        for case in [
            ("pmutop repo", "pmutop report"),
            ("pmutop stat -M perfs", "-M perfsuite"),
            ("pmutop stat --per-sock", "--per-socket"),
            ("pmutop -e cycles,major-f", "cycles,major-faults"),
            ("pmutop -e cpu-clock,hea", "cpu-clock,heap"),
            ("pmutop replay --format ll", "--format llvm"),
            ("pmutop replay --since yes", "--since yesterday"),
            ("pmutop serve --tok", "--token-file"),
            ("pmutop report -F overhead,waite", "overhead,waiter"),
            ("pmutop record -e sched:sched_swi", "-e sched:sched_switch"),
        ]
    ],
)
def test_tab_completes(terminal, root, shell, typed, completed):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    folder = ROOT / "doc/completion"
    setup = f". {folder}/pmutop.bash"
    if shell == "zsh":
        setup = f"fpath=({folder} $fpath); autoload -U compinit; compinit -u -D"
    line = "bash --norc" if shell == "bash" else "zsh -f"
    view = terminal(line, env={"PATH": f"{BUILD}:{os.environ['PATH']}", "PS1": "ready>"})
    view.type(f"{setup}; echo set$((1 + 1))\n")
    view.expect("set2")
    view.type(typed + "\t")
    view.expect(re.escape(completed))
    view.press("C-u")
    view.type("exit 0\n")
    view.exit_status()
