"""What the scan file and the doctor say of the analyzer, and how a resume compares it."""

import pytest

import rotascan
from rotascan.acquisition.instruments import difference
from rotascan.acquisition.scanfile.header import InstrumentRecord
from tests.drivers.scpi.test_on_the_simulators import arm

# What 0.1.0 recorded for the tests' sweep, on the calibrated simulators.
SETTINGS = {
    "parameter": "S21",
    "sweep_type": "linear",
    "start_hz": 1e9,
    "stop_hz": 8e9,
    "points": 101.0,
    "if_bandwidth_hz": 1e4,
    "power_dbm": 0.0,
    **dict.fromkeys(("averaging", "trace_math", "time_domain_transform", "time_gating"), "off"),
}
KEYSIGHT = dict.fromkeys(("fixture_simulation", "port_extension", "electrical_delay"), "off")
DATE = "2026/01/05 08:30:00"


@pytest.mark.parametrize(
    ("analyzer", "settings", "calibration"),
    [
        ("e5080", KEYSIGHT, {"type": "Full 2 Port(1,2)", "set": f"CalSet {DATE}"}),
        ("znb", {}, {"date": DATE}),
    ],
)
def test_a_scan_begun_by_the_first_release_can_go_on(serve, analyzer, settings, calibration):
    setup = arm(serve(analyzer=analyzer, calibrated=True))
    now = InstrumentRecord(identity="A", settings=setup.settings, calibration=setup.calibration)
    before = now.replace(
        settings=SETTINGS | settings, calibration={"correction": "on", **calibration}
    )
    assert difference(before, now) is None
    assert "correction" in difference(before.replace(calibration={"correction": "off"}), now)
    assert "correction" in difference(before.replace(calibration={}), now)
    assert "was 'off' and is now None" in difference(
        now, before.replace(calibration=now.calibration)
    )


def test_the_doctor_names_what_could_not_be_checked():
    with rotascan.simulate("empty", speed="max", faults=["math-unanswered", "inches"]) as simulator:
        check = rotascan.diagnose(simulator.rig, "quick")["unanswered queries"]
    assert check.outcome == "skipped"
    assert check.detail.endswith("could not be checked: trace math.")
