"""The options that point the hardware tests at a real rig."""


def pytest_addoption(parser):
    group = parser.getgroup("rotascan")
    group.addoption(
        "--rig", metavar="RIG.toml", help="run tests/hardware on this rig, not on the simulators"
    )
    group.addoption(
        "--allow-motion",
        action="store_true",
        help="let the tests home and turn that rig's antennas; nobody may be on the table",
    )
