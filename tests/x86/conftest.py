import pytest

from bochs import CAPABILITIES, IntelGuest


@pytest.fixture(scope="session", params=CAPABILITIES)
def guest(request, tmp_path_factory):
    """Each model in turn, with the NMI watchdog on a counter as on most machines."""
    booted = IntelGuest(request.param, tmp_path_factory.mktemp(request.param))
    assert booted.run("cat /proc/sys/kernel/nmi_watchdog").stdout == "1\n"
    yield booted
    booted.close()
