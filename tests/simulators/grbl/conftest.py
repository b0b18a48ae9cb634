import pytest

from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.grbl import GrblController
from tests.simulators.host import Host


@pytest.fixture
def connect():
    """connect(*faults) gives a host that has opened the port, with the greeting in its inbox."""

    def start(*faults, rig=REFERENCE_RIG, firmware="grbl"):
        host = Host(GrblController(rig, 1, firmware))
        for fault in faults:
            host.inject(fault)
        host.open()
        host.run(3)
        return host

    return start


@pytest.fixture
def homed(connect):
    host = connect()
    assert host.ask("$H\n")[-1] == "ok"
    return host
