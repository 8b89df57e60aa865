"""stat --mpi with real ranks on this machine, and merging the files of ranks."""

import pytest

from harness import PMUTOP, WORKLOADS, report, run
from library_tools import SOURCES, write_ranks

STAT = [PMUTOP, "stat", "--mpi", "-e", "page-faults", "-o", "rank%r.json", "--"]
FORTRAN = """program p
use {}
integer :: e, x(4)
call MPI_Init(e)
call MPI_Bcast(x, 4, MPI_INTEGER, 0, MPI_COMM_WORLD, e)
call MPI_Barrier(MPI_COMM_WORLD, e)
call MPI_Finalize(e)
end
"""


def measure(folder):
    run("mpiexec.mpich -launcher fork -n 2", STAT, "./a.out", cwd=folder)
    calls = report("rank0.json rank1.json", cwd=folder)["mpi"]["calls"]
    return {call["name"][4:]: (call["calls"], call["bytes"]) for call in calls}


def test_calls_and_bytes_are_exact(tmp_path):
    run("mpicc.mpich", SOURCES / "ranks.c", cwd=tmp_path)
    files = dict(File_open=(2, 0), File_close=(2, 0), File_write_at_all=(2, 128))
    assert measure(tmp_path) == dict(Send=(10, 8000), Recv=(10, 8000), Allreduce=(2, 80), **files)


def test_requests_count_the_bytes_that_moved_and_waiting_for_a_rank_is_time_in_mpi(tmp_path):
    run("mpicc.mpich -w", SOURCES / "requests.c", cwd=tmp_path)
    calls = measure(tmp_path)
    assert calls["Irecv"] == calls["Send"] == (47, 47 * 8) and calls["Start"] == (20, 16000)
    assert calls["Bcast_c"] == (2, 48) and calls["Comm_split"] == (2, 0)
    assert report("rank0.json rank1.json", cwd=tmp_path)["job"]["slowest_rank"] == 1


def test_the_regions_of_ranks_merge_by_their_paths(tmp_path):
    for rank in "01":
        env = {"PMI_RANK": rank, "PMI_SIZE": "2", "PMUTOP_EVENTS": "page-faults"}
        run(WORKLOADS / "inside", "threads", env=env | {"PMUTOP_OUTPUT": "r"}, cwd=tmp_path)
    job = report("r.0 r.1", cwd=tmp_path)
    outer, inner = job["regions"]
    assert (outer["calls"], inner["calls"], inner["depth"]) == (4, 12, 1)
    assert inner["counters"][0]["value"] == pytest.approx(18000, abs=20)
    assert "outer/inner:elapsed_s" in [spread["name"] for spread in job["job"]["spread"]]


def test_a_rank_that_is_killed_leaves_no_file(tmp_path):
    run(STAT, ["sh", "-c", "kill -9 $PPID"], cwd=tmp_path, status=-9)
    assert not list(tmp_path.iterdir())


def test_an_earlier_file_does_not_pass_for_that_of_a_rank_that_is_killed(tmp_path):
    line = ["env PMI_RANK=1 PMI_SIZE=2", PMUTOP, "stat -o rank%r.json --"]
    for _ in range(2):
        run(*line, "true", cwd=tmp_path)
        assert [path.name for path in tmp_path.iterdir()] == ["rank1.json"]
    earlier = (tmp_path / "rank1.json").read_text()

    def files():
        return {path.name: path.read_text() for path in tmp_path.iterdir()}

    run(*line, "./mistyped", cwd=tmp_path, status=127)
    assert files() == {"rank1.json": earlier}
    assert "rank 1 of 2 alone" in run(PMUTOP, "report -i", tmp_path / "rank1.json").stdout
    run(*line, ["sh", "-c", "kill -9 $PPID"], cwd=tmp_path, status=-9)
    assert files() == {"rank1.json.earlier": earlier}
    run(*line, "true", cwd=tmp_path)
    assert list(files()) == ["rank1.json"]


@pytest.mark.parametrize("module", ["mpi", "mpi_f08"])
def test_fortran_is_measured(tmp_path, module):
    (tmp_path / "p.f90").write_text(FORTRAN.format(module))
    run("mpif90.mpich p.f90", cwd=tmp_path)
    assert measure(tmp_path) == dict(Bcast=(2, 32), Barrier=(2, 0))


def test_a_binding_that_bypasses_the_wrapper_is_not_shown_as_zero_calls(tmp_path):
    script = "import ctypes as c; m = c.CDLL('libmpich.so'); m.PMPI_Init(0, 0); m.PMPI_Finalize()"
    run(STAT, ["/usr/bin/python3", "-c", script], cwd=tmp_path)
    mpi = report(tmp_path / "rank0.json")["mpi"]
    assert mpi["calls"] is None and "bypasses" in mpi["reason"]


def test_another_mpi_is_refused_and_its_program_runs_unharmed(tmp_path):
    (tmp_path / "other.c").write_text(
        "#include <string.h>\nint ompi_mpi_comm_world;\n"
        'int PMPI_Get_library_version(char *t) { strcpy(t, "Open MPI v4"); return 0; }\n'
        "int MPI_Barrier(int *c) { return *c; }\nint PMPI_Barrier(int *c) { return *c; }\n"
    )
    (tmp_path / "p.c").write_text(
        "#include <stdio.h>\nint MPI_Barrier(int *);\n"
        'int main(void) { int c = 42; printf("%d", MPI_Barrier(&c)); }\n'
    )
    run("cc -shared -fPIC other.c -o other.so", cwd=tmp_path)
    run("cc p.c ./other.so", cwd=tmp_path)
    done = run(STAT, "./a.out", cwd=tmp_path, status=1)
    assert done.stdout == "42" and "the program uses Open MPI v4" in done.stderr


@pytest.mark.parametrize("command", ["stat", "record"])
def test_a_name_that_ranks_would_share_is_refused(tmp_path, command):
    env = {"PMI_RANK": "1", "PMI_SIZE": "2"}
    done = run(PMUTOP, command, "-o %h.1 -- true", env=env, cwd=tmp_path, status=2)
    assert "overwrite each other" in done.stderr


def test_ranks_merge_with_few_descriptors_and_bad_files_are_named(tmp_path):
    names = write_ranks(tmp_path, 200, 50)
    (tmp_path / "rank7.json").unlink()
    (tmp_path / "rank8.json").write_text('{"rank": 8, "coun')
    text = run("prlimit --nofile=32", PMUTOP, "report -i", names, cwd=tmp_path).stdout
    for said in ["198 ranks on 4 nodes; the slowest is rank 2", "ranks: 7-8", *names[7:9]]:
        assert said in text
    counters = report(names, cwd=tmp_path)["counters"]
    assert [each["value"] for each in counters[:2]] == [sum(range(100, 300)) - 215, 4 * 50]


def test_recordings_of_ranks_merge_though_one_is_missing(tmp_path):
    for rank in "01":
        env = {"PMI_RANK": rank, "PMI_SIZE": "3"}
        work = [WORKLOADS / "family", "loop", "300000000"]
        run(PMUTOP, "record -N -e cpu-clock -o %r.data --", work, env=env, cwd=tmp_path)
    parts = [report(tmp_path / f"{rank}.data")["events"][0]["samples"] for rank in "01"]
    whole = report("0.data 1.data 2.data", cwd=tmp_path)
    assert whole["events"][0]["samples"] == sum(parts) > 0
    assert "left out 2.data" in str(whole["notes"])
