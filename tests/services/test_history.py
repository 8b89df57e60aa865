"""From "it was slow at 03:00" to the function, and into the systems that fleets run."""

import json
import os
import time
from pathlib import Path
from urllib.parse import quote

import pytest
from pytest import approx

from harness import PMUTOP, ROOT, cpu_seconds, run, wait_until
from history import await_history, fetch, periods, replay, start_daemon, start_server
from services.kinds import Go, Redis, get
from services.service import free_port

UNIT = "pmutop-shop.service"
SCRAPER = Path(os.environ.get("PMUTOP_SCRAPER", "/"))


@pytest.fixture
def unit(cgroup):
    """Moves a service into a cgroup of the name that systemd would give it."""
    (cgroup / UNIT).mkdir()
    yield lambda service: (cgroup / UNIT / "cgroup.procs").write_text(str(service.server.pid))
    for pid in (cgroup / UNIT / "cgroup.procs").read_text().split():
        (cgroup.parent / "cgroup.procs").write_text(pid)
    (cgroup / UNIT).rmdir()


def test_a_burst_is_found_after_the_daemon_and_the_program_are_gone(
    serve, cgroup, unit, processes, terminal, tmp_path
):
    service = serve(Go)
    service.rest()
    unit(service)
    daemon = start_daemon(processes, tmp_path / "store", "-G", cgroup.name)
    await_history(tmp_path / "store", time.time() + 4)
    began, before_s = time.time(), cpu_seconds(service.server.pid)
    while time.time() < began + 2:
        get(service.port, "/primes/300000")
    used_s = cpu_seconds(service.server.pid) - before_s
    await_history(tmp_path / "store", began + 7)
    daemon.kill()
    service.close()
    (service.home / "server").unlink()

    assert periods(replay(tmp_path / "store"))["main.countPrimes"] / 1e9 == approx(used_s, rel=0.25)
    view = terminal(PMUTOP, "replay --store", tmp_path / "store")
    view.expect("main.countPrimes")
    view.type(time.strftime("@%T\n", time.localtime(began - 2)))
    view.expect("No cpu-clock samples in this time|1 s from")
    view.expect_gone("main.countPrimes")
    view.type(time.strftime("@%T\n", time.localtime(began + 1)))
    view.expect_top("main.countPrimes")
    view.type("w^")
    seconds = "|".join(time.strftime("%T", time.localtime(began + late)) for late in (0, 1))
    view.expect(rf" [123] s from \w+ \d+ ({seconds})")
    view.expect_top("main.countPrimes")
    view.press("F")
    view.expect(r"(?s)HandlerFunc.ServeHTTP.*main.answer")  # in two rows, or folded into one
    (event, *_) = replay(tmp_path / "store", "-s service,symbol")["events"]
    assert (event["rows"][0]["service"], event["rows"][0]["symbol"]) == (UNIT, "main.countPrimes")


def test_prometheus_scrapes_a_service_and_pprof_fetches_it(
    serve, cgroup, unit, processes, tmp_path
):
    service = serve(Redis)
    unit(service)
    began, before_s = time.time(), cpu_seconds(service.server.pid)
    start_daemon(processes, tmp_path / "store", "-G", cgroup.name)
    server = start_server(processes, "--listen 0 --store", tmp_path / "store")
    target = server.url.removeprefix("http://")
    config = {
        "job_name": "pmutop",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [target]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [config]}))
    address = f"127.0.0.1:{free_port()}"
    line = [SCRAPER / "usr/bin/prometheus", "--config.file=prometheus.yml --storage.tsdb.path=data"]
    with (tmp_path / "log").open("w") as log:
        processes.start(*line, f"--web.listen-address={address}", cwd=tmp_path, stderr=log)
    await_history(tmp_path / "store", began + 6)

    def scraped():
        query = quote(f'pmutop_cpu_seconds_total{{service="{UNIT}"}} > 0.1')
        status, body = fetch(f"http://{address}/api/v1/query?query={query}")
        return status == 200 and json.loads(body)["data"]["result"]

    (series,) = wait_until(scraped, (tmp_path / "log").read_text)
    assert 0.1 < float(series["value"][1]) <= cpu_seconds(service.server.pid) - before_s + 0.02
    page = fetch(server.url + "/metrics")[1].decode()
    run(SCRAPER / "usr/bin/promtool", "check metrics", input=page)
    env = {"PPROF_TMPDIR": str(tmp_path), "no_proxy": "*"}
    url = f"{server.url}/debug/pprof/profile?since={int(began)}"
    assert UNIT in run("go tool pprof -tags", url, env=env).stdout
    assert "evalGenericCommand" in run("go tool pprof -top -nodefraction=0", url, env=env).stdout


def test_systemd_accepts_the_unit(root, tmp_path):
    unit = (ROOT / "doc/systemd/pmutop.service").read_text().replace("/usr/bin/pmutop", str(PMUTOP))
    (tmp_path / "pmutop.service").write_text(unit)
    folders = [*SCRAPER.glob("usr/lib/*-linux-gnu/systemd"), *SCRAPER.glob("usr/lib/*-linux-gnu")]
    units = ":".join(str(SCRAPER / each / "systemd/system") for each in ("lib", "usr/lib"))
    env = {"LD_LIBRARY_PATH": ":".join(map(str, folders)), "SYSTEMD_UNIT_PATH": units}
    line = [SCRAPER / "usr/bin/systemd-analyze", "verify --man=no", tmp_path / "pmutop.service"]
    assert "pmutop" not in run(*line, env=env).stderr
