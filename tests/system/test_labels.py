"""Pools, services, containers and pods as sort keys, zooms and targets."""

import json

import pytest

from harness import PMUTOP, WORKLOAD, profile, report, run

DOCKER_ID = "ab12" * 16
POD_ID = "cd34" * 16
POD_UID = "0f3c2a1e-5b6d-4c7e-8f90-123456789abc"
GROUPS = {
    "shop": "system.slice/pmutop-shop.service",
    "docker": f"system.slice/docker-{DOCKER_ID}.scope",
    "pod": f"kubepods-pod{POD_UID.replace('-', '_')}.slice/cri-containerd-{POD_ID}.scope",
}
KEYS = "-s comm,service,container,pod --no-children"
EXPECTED = {
    ("shop", "pmutop-shop.service", None, None),
    ("docker", None, "pmutop-cache", None),
    ("pod", None, "api", "prod/web-7d9"),
}


@pytest.fixture
def tenants(cgroup, processes):
    """A busy process in each group, which has its name."""
    for name, path in GROUPS.items():
        (cgroup / path).mkdir(parents=True)
        pid = processes.workload("named 60", name).pid
        (cgroup / path / "cgroup.procs").write_text(str(pid))
    yield cgroup
    processes.close()
    for folder in sorted((each for each in cgroup.rglob("*") if each.is_dir()), reverse=True):
        folder.rmdir()


@pytest.fixture
def pmutop():
    """In a mount namespace with the files that Docker and the kubelet keep."""
    config = json.dumps({"Name": "/pmutop-cache"})
    script = f"""
        mount -t tmpfs none /var/lib && mount -t tmpfs none /var/log || exit
        mkdir -p /var/lib/docker/containers/{DOCKER_ID} /var/log/containers
        echo '{config}' > /var/lib/docker/containers/{DOCKER_ID}/config.v2.json
        mkdir -p /var/log/pods/prod_web-7d9_{POD_UID}
        touch /var/log/containers/web-7d9_prod_api-{POD_ID}.log
        exec "$@"
    """
    return ["unshare", "-m", "sh", "-c", script, "sh", PMUTOP]


def owners(document):
    rows = document["events"][0]["rows"]
    return {(row["comm"], row["service"], row["container"], row["pod"]) for row in rows}


def test_samples_know_their_service_container_and_pod(tenants, pmutop, tmp_path):
    target = ["-e", "cpu-clock", "--duration", "0.5", "-G", tenants.name]
    assert owners(profile(KEYS, target, program=pmutop)) == EXPECTED

    run(pmutop, "record -N -o", tmp_path / "perf.data", target)
    recorded = run(pmutop, "report --format json -i", tmp_path / "perf.data", KEYS)
    assert owners(json.loads(recorded.stdout)) == EXPECTED

    run(pmutop, "-o", tmp_path / "run.pmutop", target)
    assert owners(report(tmp_path / "run.pmutop", KEYS)) == EXPECTED


def test_without_their_files_containers_and_pods_have_their_ids(tenants):
    found = owners(profile(KEYS, "-e cpu-clock --duration 0.5 -G", tenants.name))
    assert {("docker", None, DOCKER_ID[:12], None), ("pod", None, POD_ID[:12], POD_UID)} <= found


@pytest.mark.parametrize(
    "name, command",
    [
        ("pmutop-shop", "shop"),
        ("pmutop-shop.service", "shop"),
        ("pmutop-cache", "docker"),
        (POD_ID[:12], "pod"),
        (DOCKER_ID, "docker"),
    ],
)
def test_a_target_can_be_a_service_or_a_container(name, command, tenants, pmutop):
    found = owners(profile(KEYS, "-e cpu-clock --duration 0.3 -G", name, program=pmutop))
    assert [row[0] for row in found] == [command]


def test_a_name_that_two_cgroups_have_is_refused(tenants):
    (tenants / "pmutop-shop.service").mkdir()
    done = run(PMUTOP, "--stdio -G pmutop-shop -- true", status=2)
    assert "several cgroups are called 'pmutop-shop'" in done.stderr
    assert GROUPS["shop"] in done.stderr


def test_what_a_process_did_before_it_moved_stays_where_it_was(tenants):
    move = f"echo $$ > {tenants}/{GROUPS['shop']}/cgroup.procs"
    script = f"{WORKLOAD} named 0.3 before; {move}; exec {WORKLOAD} named 0.3 after"
    found = owners(profile(KEYS, "-e cpu-clock -- sh -c", [script]))
    assert {row[1] for row in found if row[0] == "after"} == {"pmutop-shop.service"}
    assert "pmutop-shop.service" not in {row[1] for row in found if row[0] == "before"}


def test_numbered_threads_are_one_pool():
    names = ["worker-1", "worker-12", "GC Thread#3", "x264"]
    script = "".join(f"{WORKLOAD} named 0.1 '{name}';" for name in names)
    rows = profile("-s comm,pool -e cpu-clock -- sh -c", [script])["events"][0]["rows"]
    pools = {row["comm"]: row["pool"] for row in rows}
    assert [pools[name] for name in names] == ["worker", "worker", "GC Thread", "x264"]


def test_the_screen_groups_by_service_and_zooms_to_one(tenants, terminal):
    view = terminal(PMUTOP, "-e cpu-clock -s comm -G", tenants.name)
    for name in GROUPS:
        view.expect(rf"%.* {name}\b")
    view.press("s")
    view.expect("grouped by service")
    view.press("/")
    view.type("shop\n")
    view.expect_cursor("pmutop-shop.service")
    view.press("Enter")
    view.expect(r"(9\d|100)\.\d+%.* burn")


def test_the_table_of_cgroups_has_their_pods(tenants, pmutop, terminal):
    view = terminal(pmutop, "-d 0.2 -e cpu-clock -G", tenants.name, size=(80, 24))
    view.expect("Hotspots")
    view.press("p", "v", "v", "v")
    view.expect(rf" pod .*(\n.*)+ prod/web-7d9 .* k8s {POD_ID[:12]}")


def test_a_cgroup_that_runs_out_of_its_quota_shows_it(processes, quota, terminal):
    target = processes.workload("burn 60")
    quota(target.pid)
    view = terminal(PMUTOP, "-d 0.5 -e cpu-clock -p", target.pid, size=(80, 24))
    view.expect("throttled by its CPU quota")
    view.press("p", "v", "v", "v")
    end = len(view.expect(r"^.* throttled(?= .*cgroup or container)")[0])
    view.expect(rf"^▸.{{{end - 5}}}( [5-9]\d|100)% ")
