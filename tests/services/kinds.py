"""The services: how each starts, and questions whose answers are known without it."""

import gzip
import http.client
import random
import shutil
import signal
import socket
import sys
from pathlib import Path

from harness import PATIENCE_S, run, wait_until
from services.service import AS_NOBODY, Service

SERVERS = Path(__file__).with_name("servers")
# From the published tables of the prime-counting function.
PRIMES_BELOW = {1000: 168, 5000: 669, 10000: 1229, 20000: 2262, 50000: 5133, 100000: 9592}


def get(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        assert response.status == 200, response.status
        return response.read()
    finally:
        connection.close()


class PostgreSQL(Service):
    """pgbench moves money at a fixed rate, and the books must balance at every moment."""

    probed = "^PortalRun$"
    churn = r"home/data/(base|global|pg_\w+)(/|$)"
    stop_signal = signal.SIGINT

    def program(self, name):
        return next(self.debian.glob(f"usr/lib/postgresql/*/bin/{name}"))

    def connected(self, name):
        return [self.program(name), *f"-h 127.0.0.1 -p {self.port} -U postgres".split()]

    def command(self):
        self.env["PGDATABASE"] = "postgres"
        line = "-U postgres -A trust --no-sync --no-locale -D data"
        self.client(AS_NOBODY, self.program("initdb"), line, cwd=self.home)
        lines = ["listen_addresses = '127.0.0.1'", f"port = {self.port}", "jit = off"]
        lines += ["unix_socket_directories = '/tmp'", "log_checkpoints = off", *self.settings]
        (self.home / "data/postgresql.auto.conf").write_text("\n".join(lines) + "\n")
        return [self.program("postgres"), "-D", "data"]

    def prepare(self):
        wait_until(lambda: "ready to accept" in self.log.read_text(), self.log.read_text)
        self.client(self.connected("pgbench"), "-iq")
        self.pgbench = self.processes.start(
            self.connected("pgbench"), f"-n -c 2 -R 100 -T {self.load_s}", env=self.env
        )

    def ask(self, number):
        count = 20000 + number
        books = """(select sum(abalance) from pgbench_accounts),
            (select sum(tbalance) from pgbench_tellers),
            (select sum(bbalance) from pgbench_branches),
            (select coalesce(sum(delta), 0) from pgbench_history)"""
        query = f"select sum(n::bigint * n), {books} from generate_series(1, {count}) n"
        squares, *sums = self.client(self.connected("psql"), "-XAtc", [query]).strip().split("|")
        assert int(squares) == count * (count + 1) * (2 * count + 1) // 6
        assert len(sums) == 4 and len(set(sums)) == 1, sums
        assert self.pgbench.poll() is None, "pgbench has ended"

    def rest(self):
        super().rest()
        if hasattr(self, "pgbench"):
            self.pgbench.kill()


class Redis(Service):
    probed = "^processCommand$"
    COUNT_PRIMES = (
        "local found = 0 for n = 2, ARGV[1] - 1 do local d = 2 "
        "while d * d <= n and n % d > 0 do d = d + 1 end "
        "if d * d > n then found = found + 1 end end return found"
    )

    def command(self):
        lines = ["bind 127.0.0.1", f"port {self.port}", 'save ""', *self.settings]
        (self.home / "redis.conf").write_text("\n".join(lines) + "\n")
        return [self.debian / "usr/bin/redis-server", "./redis.conf"]

    def number_from(self, command):
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE_S) as connection:
            connection.sendall(f"{command}\r\n".encode())
            return int(connection.makefile().readline().removeprefix(":"))

    def ask(self, number):
        limit = (5000, 10000)[number % 2]
        assert self.number_from(f'EVAL "{self.COUNT_PRIMES}" 0 {limit}') == PRIMES_BELOW[limit]
        assert self.number_from(f"INCRBY sum {number}") == number * (number + 1) // 2


class QuietRedis(Redis):
    """With no load but what it is given."""

    def keep_asking(self):
        pass

    def await_answers(self, count):
        pass


class Nginx(Service):
    """Two workers compress a page for each request."""

    probed = "^deflate$"
    PAGE = " ".join(map(str, random.Random(1).choices(range(1000), k=40000))).encode()

    def command(self):
        (self.home / "page.html").write_bytes(self.PAGE)
        spools = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        (self.home / "nginx.conf").write_text(
            f"""daemon off; worker_processes 2; pid nginx.pid; error_log stderr info;
            events {{}}
            http {{
                {" ".join(f"{name}_temp_path /tmp/{name};" for name in spools)}
                access_log off; gzip on; gzip_comp_level 6; keepalive_timeout 0;
                server {{ listen 127.0.0.1:{self.port}; root .; {" ".join(self.settings)} }}
            }}"""
        )
        return [self.debian / "usr/sbin/nginx", "-e", "stderr", "-p", self.home, "-c", "nginx.conf"]

    def ask(self, number):
        page = gzip.decompress(get(self.port, "/page.html", **{"Accept-Encoding": "gzip"}))
        assert page == self.PAGE, "another page"


class Application(Service):
    """A server from servers/. The load asks for the paths of `questions` in turn."""

    questions = {f"/primes/{limit}": PRIMES_BELOW[limit] for limit in (50000, 100000)}

    def ask(self, number):
        path, answer = list(self.questions.items())[number % len(self.questions)]
        assert get(self.port, path).decode() == str(answer), path


class Gunicorn(Application):
    probed = "^(__libc_|__)?send$"
    questions = {f"/primes/{limit}": PRIMES_BELOW[limit] for limit in (5000, 10000)}

    def command(self):
        shutil.copy(SERVERS / "app.py", self.home)
        self.env["PYTHONPATH"] = str(self.debian / "usr/lib/python3/dist-packages")
        line = f"-B -m gunicorn --workers 2 --bind 127.0.0.1:{self.port}".split()
        return [sys.executable, *line, *self.settings, "app"]

    def prepare(self):
        wait_until(lambda: self.log.read_text().count("Booting worker") == 2, self.log.read_text)


class Java(Application):
    probed = "^(__GI_)?(__libc_|__)?write$"

    def command(self):
        run("javac -d", self.home, SERVERS / "Server.java")
        return ["java", "-Xmx128m", *self.settings, "Server", self.port]


class Node(Application):
    probed = "^uv__io_poll$"

    def command(self):
        # The program may lie where only its owner can reach it.
        node = shutil.copy(shutil.which("node"), self.folder)
        return [node, *self.settings, shutil.copy(SERVERS / "server.js", self.home), self.port]


class Go(Application):
    probed = r"^main\.countPrimes$"

    def command(self):
        built = {"CGO_ENABLED": "0", "GOFLAGS": "-buildvcs=false"}
        run("go build -o", self.home / "server", SERVERS / "server.go", env=built)
        return [self.home / "server", self.port, *self.settings]


class Asyncio(Application):
    questions = {}

    def command(self):
        return [sys.executable, "-B", shutil.copy(SERVERS / "prices.py", self.home), self.port]

    def ask(self, number):
        """It has nothing to say without another server."""


KINDS = [PostgreSQL, Redis, Nginx, Gunicorn, Java, Node, Go]
