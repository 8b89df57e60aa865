"""Names for code that is not simply a file with symbols."""

import http.server
import os
import re
import shutil
import signal
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from harness import PMUTOP, ROOT, WORKLOAD, WORKLOADS, finish, profile, run, share, wait_until
from stacks import FRAMES, folded


def top_of(result):
    return result["events"][0]["rows"][0]["symbol"]


def attach(pid, options=""):
    return profile("-e cpu-clock --duration 0.3", options, "-p", pid)


def jit_names(result):
    return [row["symbol"] for row in result["events"][0]["rows"] if row["dso"].startswith("[JIT]")]


@pytest.mark.parametrize("replaced", [False, True])
def test_a_program_that_is_deleted_or_replaced_keeps_its_names(tmp_path, processes, replaced):
    program = shutil.copy(WORKLOAD, tmp_path / "app")
    target = processes.workload("burn 60", program=program)
    os.remove(program)
    if replaced:
        shutil.copy(FRAMES, program)
    result = attach(target.pid, "-g")
    assert top_of(result) == "burn_cpu"
    assert share(result["events"][0], "main", "total_pct") > 95


def test_a_library_that_is_deleted_keeps_its_names(tmp_path, processes, root):
    listed = re.search(r"libc\.so\.6 => (\S+)", run("ldd", FRAMES).stdout)
    library = Path(shutil.copy(listed[1], tmp_path))
    target = processes.start(FRAMES, "sort 60", env={"LD_LIBRARY_PATH": str(tmp_path)})
    target.stdout.readline()
    library.unlink()
    assert folded("--duration 0.3 -p", target.pid).share("main;sort_numbers") > 98


class TestContainers:
    """The host has another program at the path, and /tmp is the container's own."""

    @pytest.fixture
    def contain(self, tmp_path, processes, root):
        shutil.copy(WORKLOADS / "workload-fixed", tmp_path / "app")

        def start(program, script):
            setup = f"""exec 3<{program}; mount -t tmpfs none /tmp; mkdir -p {tmp_path}
                mount -t tmpfs none {tmp_path}; cd {tmp_path}; cat <&3 >app; chmod +x app
                {script}"""
            line = "unshare --mount --pid --fork --kill-child --mount-proc sh -c"
            outer = processes.start(line, [setup])
            assert outer.stdout.readline() == "ready\n"
            return int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())

        return start

    def test_the_containers_own_file_gives_names_and_stacks(self, contain):
        stacks = folded("--duration 0.3 -p", contain(FRAMES, "exec ./app sort 60"))
        assert stacks.share("main;sort_numbers") > 98

    def test_processes_that_exit_at_once_are_named_too(self, contain):
        pid = contain(FRAMES, "echo ready; while :; do ./app sort 0.02 >/dev/null; done")
        assert share(attach(pid)["events"][0], "compare") > 5

    def test_the_map_is_found_under_the_inner_id(self, contain):
        assert jit_names(attach(contain(FRAMES, "exec ./app jit 60 map")))[0].startswith("compiled")


def test_minidebuginfo_names_a_stripped_program(tmp_path):
    mini, program = tmp_path / "mini", tmp_path / "app"
    run("objcopy --only-keep-debug", WORKLOAD, mini)
    run("objcopy --strip-debug", mini)
    run("xz", mini)
    run("objcopy --strip-all --add-section", [f".gnu_debugdata={mini}.xz"], WORKLOAD, program)
    assert top_of(profile("-e cpu-clock --", program, "burn 0.2")) == "burn_cpu"


@pytest.mark.parametrize("go", os.environ.get("PMUTOP_GOS", "go").split())
@pytest.mark.parametrize(
    "mode, linker",
    [("exe", ""), ("pie", ""), ("pie", "-linkmode=external -extldflags=-fuse-ld=lld")],
)
def test_stripped_go_has_names_lines_and_whole_stacks(tmp_path, tmp_path_factory, go, mode, linker):
    env = {"GOCACHE": str(tmp_path_factory.getbasetemp() / "go"), "GOFLAGS": ""}
    env.update({"CGO_ENABLED": "1", "CC": "cc", "GOROOT": ""})
    source = ROOT / "tests/workloads/hash.go"
    flags = [f"-buildmode={mode}", f"-ldflags=-s -w {linker}"]
    run(go, "build", flags, "-o", tmp_path / "app", source, env=env)
    stacks = folded("--", tmp_path / "app", "0.1")
    assert stacks.share("runtime.main;main.main;main.work;main.outer;main.inner;main.mix") > 90
    assert stacks.share("main.mix;main.square") > 50
    assert stacks.share("[truncated]") < 5
    hot = next(n for n, text in enumerate(source.read_text().split("\n"), 1) if "// hot" in text)
    (event,) = profile("-e cpu-clock -s srcline --", tmp_path / "app", "0.1")["events"]
    assert share(event, f"hash.go:{hot}", key="srcline") > 50


def test_a_stripped_library_has_a_row_for_each_function(tmp_path):
    (tmp_path / "input").write_bytes(WORKLOAD.read_bytes() * 10 + PMUTOP.read_bytes()[:2000000])
    result = profile("-e cpu-clock -F 4000 -- xz -9 -k", tmp_path / "input")
    rows = [row for row in result["events"][0]["rows"] if row["dso"].startswith("liblzma")]
    if not rows[0]["symbol"].startswith("fn@"):
        pytest.skip("liblzma has its debug file here")
    assert len(rows) < 40
    assert any(
        "liblzma" in note and "set DEBUGINFOD_URLS=https://" in note for note in result["notes"]
    )


class TestDebuginfod:
    @pytest.fixture
    def server(self, tmp_path):
        """Has the names of a stripped program, and holds back half of them until it is told."""
        run("objcopy --only-keep-debug", WORKLOAD, tmp_path / "debug")
        run("objcopy --strip-all", WORKLOAD, tmp_path / "app")
        build_id = re.search(r"Build ID: (\w+)", run("readelf -n", WORKLOAD).stdout)[1]
        body, go_on = (tmp_path / "debug").read_bytes(), threading.Event()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                if self.path != f"/buildid/{build_id}/debuginfo":
                    return self.send_error(404)
                self.send_response(200)
                self.send_header("Content-Length", len(body))
                self.end_headers()
                self.wfile.write(body[:5000])
                go_on.wait()
                with suppress(OSError):
                    self.wfile.write(body[5000:])

        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
            threading.Thread(target=listener.serve_forever).start()
            settings = {
                "DEBUGINFOD_URLS": f"http://127.0.0.1:{listener.server_port}",
                "no_proxy": "*",
            }
            yield settings, go_on
            go_on.set()
            listener.shutdown()

    @pytest.mark.threaded
    def test_the_view_runs_on_while_names_are_downloaded(self, tmp_path, server, terminal):
        settings, go_on = server
        view = terminal(PMUTOP, "-d 0.2 --", tmp_path / "app", "burn 60", env=settings)
        view.expect(r"downloading the names of app: [\d.]+ of [\d.]+ MB")
        view.expect("^▸.*fn@0x")
        go_on.set()
        view.expect_top("burn_cpu")
        view.expect_gone("downloading")

    @pytest.mark.parametrize("name", ["a.pb.gz", "a.svg", "a.html"])
    def test_saving_and_quitting_do_not_wait_for_them(self, tmp_path, server, terminal, name):
        view = terminal(PMUTOP, "-d 0.2 -g --", tmp_path / "app", "burn 60", env=server[0])
        view.expect("downloading the names of app")
        view.expect("^▸.*fn@0x")
        assert view.save(name).stat().st_size > 100
        view.press("q")
        assert view.exit_status() == 0

    def test_a_report_waits_for_them(self, tmp_path, server):
        server[1].set()
        result = profile("-e cpu-clock --", tmp_path / "app", "burn 0.1", env=server[0])
        assert top_of(result) == "burn_cpu"

    def test_roots_downloads_into_a_users_home_are_the_users(self, root, tmp_path, server):
        server[1].set()
        with tempfile.TemporaryDirectory() as home:
            os.chown(home, 3_000_000, 3_000_000)
            settings = server[0] | {"HOME": home}
            result = profile("-e cpu-clock --", tmp_path / "app", "burn 0.1", env=settings)
            assert {path.stat().st_uid for path in Path(home).rglob("*")} == {3_000_000}
        assert top_of(result) == "burn_cpu"

    def test_ctrl_c_gives_them_up_and_keeps_the_report(self, tmp_path, server, processes):
        line = [PMUTOP, "--format", "json", "--", tmp_path / "app", "burn", "0.1"]
        profiler = processes.start(line, env=os.environ | server[0])
        wait_until(lambda: list(Path.home().rglob("debuginfo*.*")))
        wait_until(lambda: profiler.send_signal(signal.SIGINT) or profiler.poll() is not None)
        assert top_of(finish(profiler)).startswith("fn@")


def test_hidden_kernel_addresses_are_explained(user):
    if not run(user.become, "head -1 /proc/kallsyms").stdout.startswith("0000"):
        pytest.skip("this kernel shows its addresses to everyone")
    able = user.become + ["--inh-caps=+perfmon", "--ambient-caps=+perfmon", user.pmutop[-1]]
    result = profile("-e cpu-clock --", user.workload_path, "system-calls 0.3", program=able)
    assert top_of(result) == "[unknown]"
    assert "kernel hides its addresses" in " ".join(result["notes"])
