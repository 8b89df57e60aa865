"""What the other tests of this folder rely on."""

from harness import run


def test_a_program_comes_with_its_own_library_and_with_the_system_s(boot, tmp_path):
    (tmp_path / "own.c").write_text("int own(void) { return 42; }")
    (tmp_path / "sums.c").write_text(
        """#include <stdio.h>
        #include <zlib.h>
        int own(void);
        int main(void) { printf("%d %lx", own(), crc32(0, (const Bytef *)"123456789", 9)); }"""
    )
    run("cc -shared -fPIC own.c -o libown.so", cwd=tmp_path)
    run("cc sums.c -L. -lown -lz -o sums", cwd=tmp_path)
    guest = boot(files=[tmp_path / "sums", tmp_path / "libown.so"])
    assert guest.run("sums").stdout == "42 cbf43926"


def test_the_guest_has_avx2_tracepoints_and_python(guest):
    guest.run("grep -qw avx2 /proc/cpuinfo && test -d /sys/kernel/tracing/events/sched")
    assert guest.run("python3 -c 'import threading; print(6 * 7)'").stdout == "42\n"
