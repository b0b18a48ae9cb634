import pytest

from rotascan.evaluation.phantoms import measure
from rotascan.protocols.phantom import load_phantom
from rotascan.protocols.protocol import load_protocol


@pytest.fixture(scope="session")
def protocol():
    """The MammoWave geometry, over a band that is quick to image."""
    full = load_protocol("mammowave")
    return full.replace(sweep=full.sweep.replace(stop_hz=4e9, points=16))


@pytest.fixture(scope="session")
def lesion(protocol):
    """The lesion is at (-25, 10) mm."""
    return measure(load_phantom("lesion"), protocol, seed=1)


@pytest.fixture(scope="session")
def healthy(protocol):
    return measure(load_phantom("healthy"), protocol, seed=2)
