import pytest

from benchmarks import mending
from benchmarks.ring_field import RingField
from rotascan.protocols.phantom import Breast

TEN_PASSES = mending.PROTOCOL.replace(sweep=mending.PROTOCOL.sweep.replace(points=16, stop_hz=6e9))


@pytest.fixture(scope="module")
def field():
    """The field of an anatomical breast at the frequencies of `TEN_PASSES`."""
    return RingField(Breast(seed=3, density=0.2, cup_mm=110), TEN_PASSES.sweep.frequency_hz)
