"""Names for code that is not simply a file with symbols."""

import http.server
import os
import re
import shutil
import signal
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


def remove_map(pid):
    with suppress(FileNotFoundError):
        os.remove(f"/tmp/perf-{pid}.map")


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


@pytest.mark.parametrize("mode", ["exe", "pie"])
def test_stripped_go_has_names_and_whole_stacks(tmp_path, tmp_path_factory, mode):
    cache = {"GOCACHE": str(tmp_path_factory.getbasetemp() / "go"), "GOFLAGS": ""}
    source = ROOT / "tests/workloads/hash.go"
    run(
        "go build",
        [f"-buildmode={mode}", "-ldflags=-s -w"],
        "-o",
        tmp_path / "app",
        source,
        env=cache,
    )
    stacks = folded("--", tmp_path / "app", "0.4")
    assert stacks.share("runtime.main;main.main;main.work;main.mix") > 90
    assert stacks.share("[truncated]") < 5


def test_a_stripped_library_has_a_row_for_each_function(tmp_path):
    (tmp_path / "input").write_bytes(WORKLOAD.read_bytes() * 10 + PMUTOP.read_bytes()[:2000000])
    result = profile("-e cpu-clock -F 4000 -- xz -9 -k", tmp_path / "input")
    rows = [row for row in result["events"][0]["rows"] if row["dso"].startswith("liblzma")]
    if not rows[0]["symbol"].startswith("fn@"):
        pytest.skip("liblzma has its debug file here")
    assert len(rows) < 40
    assert any("liblzma" in note and ".debug" in note for note in result["notes"])


class TestJit:
    def test_code_compiled_after_the_attach_is_named_as_the_map_grows(self, processes, terminal):
        target = processes.workload("jit 60 map", program=FRAMES)
        try:
            view = terminal(PMUTOP, "-d 0.2 -p", target.pid)
            first = int(view.expect(r"compiled (\d+)")[1])
            view.expect(f"compiled {first + 3}")
        finally:
            remove_map(target.pid)

    def test_a_map_outlives_its_process_and_serves_a_recording(self, tmp_path):
        run(PMUTOP, "record -N -e cpu-clock -o", tmp_path / "a", "--", FRAMES, "jit 0.6 map")
        text = run(PMUTOP, "report -i", tmp_path / "a").stdout
        remove_map(re.search(r"tid (\d+)", text)[1])
        assert "compiled 0" in text and "compiled 1" in text

    def test_the_map_of_an_earlier_process_is_not_used(self, processes):
        target = processes.workload("jit 60 no-map", program=FRAMES)
        stale = Path(f"/tmp/perf-{target.pid}.map")
        ranges = re.findall(r"^(\w+)-\w+ rwxp", Path(f"/proc/{target.pid}/maps").read_text(), re.M)
        stale.write_text("".join(f"{int(start, 16) - 0x100000:x} 200000 old\n" for start in ranges))
        os.utime(stale, (0, 0))
        result = attach(target.pid)
        stale.unlink()
        assert jit_names(result) == ["[unknown]"]

    def node(self, processes, flags):
        script = """
            function spin(x) { for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0; return x }
            process.on('SIGUSR2', () => {
                for (let x = 0, end = Date.now() + 700; Date.now() < end;) x = spin(x)
                console.log('done') })
            console.log('ready'); setTimeout(() => {}, 6e4)"""
        target = processes.workload(flags, "-e", [script], program="node")
        profiler = processes.profiler("-e cpu-clock -p", target.pid)
        target.send_signal(signal.SIGUSR2)
        target.stdout.readline()
        result = finish(profiler, signal.SIGINT)
        remove_map(target.pid)
        return result

    def test_node_is_named(self, processes, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        assert "spin" in jit_names(self.node(processes, "--perf-basic-prof"))[0]

    def test_node_without_a_map_is_told_how(self, processes):
        assert "start Node.js with --perf-basic-prof" in " ".join(self.node(processes, "")["notes"])

    def test_java_is_named_once_jcmd_has_written_its_map(self, processes, tmp_path):
        if not shutil.which("jcmd"):
            pytest.skip("no JDK is installed")
        (tmp_path / "Spin.java").write_text(
            """class Spin {
            static long spin(long x) { for (int i = 0; i < 99999; i++) x = x * x + i; return x; }
            public static void main(String[] words) { long x = 0;
            for (int i = 0; x != 42; i++) { x = spin(x); if (i == 3000) System.out.println("ready");
            } } }"""
        )
        target = processes.workload(tmp_path / "Spin.java", program="java")
        profiler = processes.profiler("-e cpu-clock -p", target.pid)
        run("jcmd", target.pid, "Compiler.perfmap")
        result = finish(profiler, signal.SIGINT)
        remove_map(target.pid)
        assert "Spin." in jit_names(result)[0]

    def test_python_functions_are_in_the_stacks(self):
        pythons = [shutil.which(f"python3.{minor}") for minor in range(12, 20)]
        usable = [each for each in pythons if each and not run(each, "-V", status=None).returncode]
        if not usable:
            pytest.skip("no Python 3.12 or later is installed")
        script = "import os\ndef spin():\n sum(range(20000000))\nprint(os.getpid())\nspin()"
        done = run(PMUTOP, "--format folded -e cpu-clock --", usable[0], "-X perf -c", [script])
        remove_map(done.stderr.split()[0])
        plain = run(PMUTOP, "-e cpu-clock --", usable[0], "-c", ["for i in range(9999999): pass"])
        assert "-X perf" in plain.stdout
        assert re.search(r"py::<module>.*py::spin", done.stdout.splitlines()[0])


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

    def test_a_report_waits_for_them(self, tmp_path, server):
        server[1].set()
        result = profile("-e cpu-clock --", tmp_path / "app", "burn 0.1", env=server[0])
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
