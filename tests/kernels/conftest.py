import pytest

from kernels.machine import KERNELS, KernelGuest


@pytest.fixture(scope="session", params=KERNELS)
def kernel(request):
    """Each version in turn, such as "6.1"."""
    return request.param


@pytest.fixture(scope="session")
def guest(kernel):
    """One CPU, shared by the tests that change no setting."""
    booted = KernelGuest(kernel)
    yield booted
    booted.close()


@pytest.fixture
def boot(kernel):
    """Boots a guest for this test alone, with the options of KernelGuest."""
    booted = []

    def boot_guest(**options):
        booted.append(KernelGuest(kernel, **options))
        return booted[-1]

    yield boot_guest
    for each in booted:
        each.close()
