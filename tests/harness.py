"""What the tests and the benchmark share: the built programs, reports, and a terminal."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PMUTOP_BUILD", ROOT / "build"))
WORKLOADS = Path(os.environ.get("PMUTOP_WORKLOADS", ROOT / "build/workloads"))
CONDA = Path(os.environ.get("PMUTOP_CONDA", ROOT / "build/conda"))
IS_SANITIZED = BUILD.name in ("asan", "tsan")
PMUTOP = BUILD / "pmutop"
STANDIN = BUILD / "tests/pmutop-standin"
WORKLOAD = WORKLOADS / "workload"
SERVICE = WORKLOADS / "service"
PATIENCE_S = float(os.environ.get("PMUTOP_PATIENCE", 20))


def words(*parts):
    """A command line: strings are split at spaces, and lists and paths are taken as they are."""
    line = []
    for part in parts:
        if isinstance(part, str):
            line += part.split()
        elif isinstance(part, (list, tuple)):
            line += [item if isinstance(item, bytes) else str(item) for item in part]
        else:
            line.append(str(part))
    return line


def run(*parts, status=0, env=None, text=True, **options):
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    done = subprocess.run(
        words(*parts),
        capture_output=True,
        text=text,
        timeout=120,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert status is None or done.returncode == status, (done.returncode, done.stderr)
    return done


def profile(*parts, program=PMUTOP, **options):
    return json.loads(run(program, "--format json", *parts, **options).stdout)


def profile_with_peak(*parts):
    """Also pmutop's peak of memory in MiB. A child of ours would count our own size too."""
    done = run("/usr/bin/time -f %M", *parts)
    return json.loads(done.stdout), int(done.stderr.split()[-1]) / 1024


def report(*parts, **options):
    return json.loads(run(PMUTOP, "report --format json -i", *parts, **options).stdout)


def counts(*parts, before=()):
    return json.loads(run(*before, PMUTOP, "stat --format json -o -", *parts).stdout)


def totals(path):
    """Of a recording, as perf_tool.totals() gives them."""
    return {
        event["name"]: {
            "samples": event["samples"],
            "period": event["period"],
            "rows": {(row["comm"], row["dso"]): row["samples"] for row in event["rows"]},
        }
        for event in report(path, "-s comm,dso --no-children")["events"]
        if event["samples"]
    }


def share(event, name, field="self_pct", key="symbol"):
    return sum(row[field] for row in event["rows"] if row[key] == name)


def notes_but_stripped(report, program):
    """For a run in which that stripped program, a pattern, may or may not have a sample."""
    return [note for note in report["notes"] if not re.match(f"{program} is stripped", note)]


def samples(event, name, key="symbol"):
    return share(event, name, "samples", key)


def wait_until(condition, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting\n" + describe()
        time.sleep(0.03)
    return result


def is_sampling(pid):
    """Whether pmutop has opened its events: its collector thread starts last."""
    try:
        names = [(task / "comm").read_text() for task in Path(f"/proc/{pid}/task").iterdir()]
    except OSError:
        return False
    return "pmutop-collect\n" in names


def maps_mib(pid):
    """What the kernel says that a process's BPF maps take."""
    texts = run("cat", *Path(f"/proc/{pid}/fdinfo").iterdir(), status=None).stdout  # some close
    maps = re.findall(
        r"map_type:\s+(\d+)\n(?:.*\n){2}max_entries:\s+(\d+)\n(?:.*\n)+?"
        r"memlock:\s+(\d+)\nmap_id:\s+(\d+)",
        texts,
    )
    ring = "27"  # whose size older kernels leave out
    sizes = {id: int(entries if kind == ring else locked) for kind, entries, locked, id in maps}
    return sum(sizes.values()) / 2**20


def cpu_seconds(pid):
    """Of all threads, dead ones too, to the nanosecond."""
    return time.clock_gettime((~pid << 3) | 2)


def let_run(pid, seconds):
    """Waits until a busy process has had that much more CPU time, however crowded the machine."""
    enough = cpu_seconds(pid) + seconds
    wait_until(lambda: cpu_seconds(pid) >= enough)


def cgroup_root():
    """Of the hierarchy that perf events follow; or None."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [m[1] for m in mounts if m[2] == "cgroup" and "perf_event" in m[3]]
    roots += [m[1] for m in mounts if m[2] == "cgroup2"]
    return Path(roots[0]) if roots else None


def children_of(pid):
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def process_state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return None


class Processes:
    """Starts processes, and ends those, by id, that are left."""

    def __init__(self):
        self.started = []

    def start(self, *parts, **options):
        options.setdefault("stdout", subprocess.PIPE)
        options.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen(words(*parts), text=True, **options)
        self.started.append(process)
        return process

    def workload(self, *parts, program=WORKLOAD, **options):
        process = self.start(program, *parts, **options)
        assert process.stdout.readline() == "ready\n"
        return process

    def profiler(self, *parts, program=PMUTOP):
        process = self.start(program, "--format json", *parts)
        wait_until(lambda: is_sampling(process.pid))
        return process

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
            if process.stdout:
                process.stdout.close()


def finish(profiler, stop=None):
    if stop:
        profiler.send_signal(stop)
    output = profiler.stdout.read()
    assert profiler.wait() == 0
    return json.loads(output)


class Terminal:
    """A command in a tmux of its own, under a shell with job control that outlives it."""

    def __init__(self, folder, *parts, size=(100, 30), env=None):
        self.folder = Path(folder)
        self.socket = self.folder / "tmux"
        settings = {"LC_ALL": "C.UTF-8", "TERM": "screen-256color", **(env or {})}
        command = shlex.join(["env"] + [f"{k}={v}" for k, v in settings.items()] + words(*parts))
        (self.folder / "command").write_text(f"echo $$ > pid; exec {command}\n")
        script = "set -m; stty -g > before; sh command; echo $? > status; exec sh"
        width, height = size
        self.tmux(f"new-session -d -x {width} -y {height} -c", self.folder, ["sh", "-c", script])

    def tmux(self, *parts):
        return run("tmux -u -f /dev/null -S", self.socket, *parts).stdout

    def read_number(self, name):
        path = self.folder / name
        return int(wait_until(lambda: path.exists() and path.read_text(), self.screen))

    @property
    def pid(self):
        return self.read_number("pid")

    def exit_status(self):
        return self.read_number("status")

    def screen(self, colours=False):
        return self.tmux("capture-pane -p", "-e" if colours else "")

    def press(self, *keys):
        for key in keys:
            self.tmux("send-keys", [key])
            if key == "Escape":  # or it would be taken for the start of a sequence
                time.sleep(0.1)

    def type(self, text):
        self.tmux("send-keys -l --", [text])

    def save(self, name):
        """Saves the view, and returns the file's path."""
        self.press("P", "C-u")
        self.type(name + "\n")
        wait_until((self.folder / name).exists, self.screen)
        return self.folder / name

    def click(self, x, y):
        self.type(f"\033[M {chr(33 + x)}{chr(33 + y)}\033[M#{chr(33 + x)}{chr(33 + y)}")

    def drag(self, x, to_x, y):
        self.type(f"\033[M {chr(33 + x)}{chr(33 + y)}")
        self.type(f"\033[M#{chr(33 + to_x)}{chr(33 + y)}")

    def resize(self, width, height):
        self.tmux(f"resize-window -x {width} -y {height}")

    def expect(self, pattern):
        return wait_until(lambda: re.search(pattern, self.screen(), re.M), self.screen)

    def expect_gone(self, pattern):
        wait_until(lambda: not re.search(pattern, self.screen(), re.M), self.screen)

    def expect_top(self, name):
        """The row under the titles."""
        return self.expect(rf"(▼| v ).*\n.*\s{re.escape(name)}(\s|$)")

    def expect_cursor(self, name):
        return self.expect(rf"^[▸>].*{re.escape(name)}")

    def is_restored(self):
        flags = "#{alternate_on}#{cursor_flag}#{mouse_any_flag}#{keypad_cursor_flag}"
        device = self.tmux("display -p #{pane_tty}").strip()
        modes = run("stty -g -F", device).stdout
        same_modes = modes == (self.folder / "before").read_text()
        return same_modes and self.tmux("display -p", flags).strip() == "0100"

    def close(self):
        """Returns the exit status of a command that was still running, and else 0."""
        status = 0
        if not (self.folder / "status").exists():
            os.kill(self.pid, signal.SIGTERM)
            status = self.exit_status()
        screen = self.screen()
        self.tmux("kill-server")
        return status, screen
