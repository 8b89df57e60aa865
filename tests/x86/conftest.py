import os

import pytest

from bochs import IntelGuest


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    """With the NMI watchdog on a counter, as on most machines."""
    booted = IntelGuest(os.environ["PMUTOP_MODEL"], tmp_path_factory.mktemp("bochs"))
    assert booted.run("cat /proc/sys/kernel/nmi_watchdog").stdout == "1\n"
    yield booted
    booted.close()
