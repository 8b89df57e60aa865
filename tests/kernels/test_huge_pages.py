"""Code on pages of hugetlbfs, which takes a setting of the system."""

from harness import ROOT, run, share


def test_code_on_huge_pages_keeps_its_names(boot, tmp_path):
    program = tmp_path / "huge-mover"
    flags = "-O2 -D_GNU_SOURCE -DPAGE_BYTES=2097152 -no-pie -o"
    run("cc", flags, program, ROOT / "tests/workloads/mover.c")
    guest = boot(files=[program])
    guest.run("echo 8 >/proc/sys/vm/nr_hugepages")
    for how in "anonymous", "memfd":
        (event,) = guest.json(
            f""": >ready; huge-mover {how} 600 >ready & target=$!
            until grep -q ready ready; do kill -0 $target || exit 1; sleep 0.1; done
            grep -q 'KernelPageSize: *2048' /proc/$target/smaps &&
                pmutop --format json --no-bpf -e cpu-clock:u --duration 0.5 -p $target
            kill $target"""
        )["events"]
        assert share(event, "moved") > 80
