"""In CI a test may skip only for a reason that is listed here. Any other skip fails.

What CI can install does not belong here: add it to .make/packages.tsv.
"""

import os
import re

import pytest

# A pattern for the test's id, one for the reason that it gives, and why that is no gap.
ALLOWED = [
    ("", "sanitizers need more", "`make test` runs it on the plain build"),
    ("test_packaging", "only the plain build is installed", "`make test` runs it"),
    ("test_script.*converter", "`make test-converter` installs it", "that target runs it"),
    ("test_compilers", "no Go 1.21|test-compilers", "`make test-compilers` runs it"),
    ("test_jit.*python", "no Python 3.12 or later", "`make test-pythons` runs it"),
    ("", "this machine has hardware counters", "it tests what happens without them"),
    ("test_each_default_hardware_event_works", "", "perf lacks the event too; the guests have it"),
    ("test_library", "the installed PAPI has no perf events", "PAPI needs a PMU that it knows"),
    ("test_encoding", "perf orders a hybrid CPU's PMUs", "it depends on the CPU"),
    ("test_symbols.*vdso", "this clock source is read by a system call", "it depends on the host"),
    ("test_symbols", "net.core.bpf_jit_kallsyms is off", "no test changes a setting of the host"),
    ("test_names", "this kernel shows its addresses to everyone", "likewise a setting of the host"),
    ("test_probe_plans", "no system calls of 32 bits", "it depends on the kernel's build"),
    ("test_stat", "reports no counts at an exit", "it depends on the kernel; births are tested"),
    ("test_serve", "no IPv6", "it depends on the kernel's build"),
    ("", r"shared/(recordings|perfsuite-listings\.json) is absent", "others' data stay outside"),
]


def is_allowed(test, reason):
    """A target that has just installed what its tests need sets PMUTOP_SKIPS to "none"."""
    rule = os.environ.get("PMUTOP_SKIPS", "listed" if os.environ.get("CI") else "any")
    listed = any(re.search(name, test) and re.search(text, reason) for name, text, _ in ALLOWED)
    return rule == "any" or (rule == "listed" and listed)


def judge(report):
    """An expected failure counts as a skip."""
    if not report.skipped:
        return
    reason = report.wasxfail if hasattr(report, "wasxfail") else report.longrepr[2]
    if not is_allowed(report.nodeid, reason):
        vars(report).pop("wasxfail", None)
        report.outcome = "failed"
        report.longrepr = f"{reason}\nThis test may not skip here: see tests/skips.py."


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    judge((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    judge((yield).get_result())
