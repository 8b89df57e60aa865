import pytest

from guest.emulator import Guest


@pytest.fixture(scope="session")
def guest():
    """One CPU, shared by the tests that change no setting."""
    booted = Guest()
    yield booted
    booted.close()


@pytest.fixture
def boot():
    """Boots a guest for this test alone, with the options of Guest."""
    booted = []

    def boot_guest(**options):
        booted.append(Guest(**options))
        return booted[-1]

    yield boot_guest
    for each in booted:
        each.close()
