import socket

import numpy as np
import pytest

from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.registry import make_analyzer
from rotascan.drivers.visa_link import VisaLink
from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.fault import Fault
from tests.drivers.rigs import SWEEP

FAMILIES = ("s2vna", "pna", "znb", "e5080")
# What the driver must get over, and words of the message that says what happened.
PASSING = {
    "late-reply": "did not answer",
    "stalled-reply": "did not answer",
    "dropped-connection": "was lost",
    "refused-trigger": "ignored",
    "early-opc": "finished after",
    "stuck-sweep": "did not answer",
    "truncated-data": "damaged|did not answer",
    "garbled-data": "damaged",
}
HARMLESS = (
    "slow-sweep",
    "averaging-on",
    "titled-traces",
    "binary-left-on",
    "stale-errors",
    "no-block-terminator",
    "fragmented-replies",
)
REFUSED = {
    "server-off": "socket server is enabled",
    "analyzer-not-ready": "hardware is not ready",
    "time-gating": "time gating",
    "narrow-band": "stop frequency 8000000000 Hz: it reads back 6000000000",
    "decimal-comma": "decimal comma",
    "coarse-frequencies": "list of frequencies",
}


def arm(served):
    served.analyzer.connect()
    setup = served.analyzer.configure(SWEEP)
    served.analyzer.set_rf(True)
    return setup


def measure(served):
    served.analyzer.sweep()
    return served.analyzer.fetch()


def assert_measures_the_truth(served):
    truth = served.bench.truth(*served.bench.angles_deg, SWEEP.frequency_hz)
    np.testing.assert_allclose(measure(served), truth, atol=1e-4)


@pytest.mark.parametrize("analyzer", FAMILIES)
@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_voids_one_sweep_and_the_next_is_right(serve, analyzer, fault):
    served = serve(analyzer=analyzer)
    arm(served)
    measure(served)
    served.bench.inject(fault)
    started_at = served.clock.now()
    with pytest.raises(PassingError, match=PASSING[fault]):
        measure(served)
    assert served.clock.now() - started_at < 11
    with pytest.raises(PassingError, match="no finished sweep"):
        served.analyzer.fetch()
    arm(served)
    assert_measures_the_truth(served)


@pytest.mark.parametrize("analyzer", FAMILIES)
@pytest.mark.parametrize("fault", HARMLESS)
def test_an_awkward_analyzer_still_measures_right(serve, analyzer, fault):
    served = serve(analyzer=analyzer, faults=[f"{fault}@1" if fault == "slow-sweep" else fault])
    arm(served)
    for _ in range(3):
        assert_measures_the_truth(served)


def test_s2vna_is_given_time_to_find_its_hardware(serve):
    served = serve(faults=["slow-start"])
    arm(served)
    assert_measures_the_truth(served)


@pytest.mark.parametrize("fault", REFUSED)
def test_a_set_up_mistake_is_named(serve, fault):
    served = serve(faults=[fault])
    with pytest.raises(InstrumentError, match=REFUSED[fault]):
        arm(served)


@pytest.mark.parametrize("seed", range(12))
def test_a_setting_changed_in_mid_scan_voids_the_sweep_and_is_set_again(serve, seed):
    served = serve(analyzer=FAMILIES[seed % 4])
    first = arm(served)
    served.bench.inject(Fault("settings-changed", seed=seed))
    with pytest.raises(PassingError, match=r"during the scan|finished after"):
        measure(served)
    assert arm(served).settings == first.settings
    assert_measures_the_truth(served)


@pytest.mark.parametrize(
    ("analyzer", "fault", "calibrated"),
    [(analyzer, "time-gating", False) for analyzer in FAMILIES]
    + [(analyzer, "calibration-changed", False) for analyzer in FAMILIES]
    + [(analyzer, "calibration-changed", True) for analyzer in FAMILIES],
)
def test_changed_processing_or_calibration_needs_a_person(serve, analyzer, fault, calibrated):
    served = serve(analyzer=analyzer, calibrated=calibrated)
    arm(served)
    served.bench.inject(fault)
    with pytest.raises(InstrumentError, match="calibration or processing changed") as caught:
        measure(served)
    assert not isinstance(caught.value, PassingError)


@pytest.mark.parametrize(
    ("analyzer", "faults", "transfer"),
    [
        ("s2vna", [], "ascii"),
        ("pna", [], "binary"),
        ("znb", [], "binary"),
        ("pna", ["binary-ignored"], "ascii"),
        ("pna", ["format-unanswered"], "ascii"),
        ("pna", ["byte-order-ignored"], "ascii"),
    ],
)
def test_binary_is_used_only_where_it_proves_itself(serve, analyzer, faults, transfer):
    served = serve(analyzer=analyzer, faults=faults)
    assert arm(served).transfer == transfer
    assert_measures_the_truth(served)


def test_the_rig_can_insist_on_text(serve):
    rig = REFERENCE_RIG.replace(analyzer=REFERENCE_RIG.analyzer.replace(force_ascii=True))
    assert arm(serve(rig, analyzer="pna")).transfer == "ascii"


@pytest.mark.parametrize("analyzer", FAMILIES)
def test_a_two_port_calibration_is_kept_and_doubles_the_time(serve, analyzer):
    served = serve(analyzer=analyzer, calibrated=True)
    setup = arm(served)
    timing = served.analyzer.sweep()
    assert setup.calibration["correction"] == "on"
    assert setup.forward_s == pytest.approx(SWEEP.duration_s, rel=0.01)
    assert setup.sweep_s == pytest.approx(timing.finished_at - timing.triggered_at, rel=0.01)
    assert setup.sweep_s == 2 * setup.forward_s


@pytest.mark.parametrize("analyzer", FAMILIES)
def test_a_thru_normalisation_sweeps_forward_only(serve, analyzer):
    served = serve(analyzer=analyzer, faults=["thru-normalisation"])
    setup = arm(served)
    assert setup.calibration["correction"] == "on"
    assert setup.forward_s == setup.sweep_s == pytest.approx(SWEEP.duration_s, rel=0.01)
    assert_measures_the_truth(served)


@pytest.mark.parametrize("analyzer", FAMILIES)
def test_a_query_that_gets_no_answer_is_recorded_as_unchecked(serve, analyzer):
    settings = arm(serve(analyzer=analyzer, faults=["math-unanswered"])).settings
    assert [name for name, value in settings.items() if value == "unchecked"] == ["trace_math"]
    assert settings["time_gating"] == "off"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"if_bandwidth_hz": 12_000}, "IF bandwidth 12000 Hz"),
        ({"power_dbm": -100}, "power -100 dBm"),
        ({"power_dbm": -0.01}, "power -0.01 dBm"),
        ({"power_dbm": 1}, "ceiling of 0 dBm"),
    ],
)
def test_a_setting_that_would_be_rounded_or_clamped_is_refused(serve, change, words):
    served = serve()
    served.analyzer.connect()
    with pytest.raises(InstrumentError, match=words):
        served.analyzer.configure(SWEEP.replace(**change))


def test_s2vna_is_never_sent_what_would_hang_it_or_lose_its_calibration(serve):
    served = serve()
    arm(served)
    measure(served)
    served.analyzer.close()
    sent = served.recording.read_text()
    assert not any(word in sent for word in ("SWE:TIME", "REAL", "PRES", "*RST"))
    assert all(word in sent for word in ("TRIG:SOUR INT", "DISP:ENAB 1"))


@pytest.mark.parametrize("fault", ["dropped-connection", "late-reply"])
def test_closing_turns_rf_off_through_a_new_connection_if_it_must(serve, fault):
    served = serve()
    arm(served)
    served.bench.inject(fault)
    served.analyzer.close()
    assert not served.bench.rf_on


def test_closing_an_analyzer_that_is_gone_raises_nothing(serve):
    served = serve()
    arm(served)
    served.bench.inject("analyzer-gone")
    with pytest.raises(PassingError, match="was lost"):
        measure(served)
    served.analyzer.close()


def test_small_writes_are_not_held_back(serve):
    served = serve()
    link = VisaLink(served.rig.analyzer, served.clock)
    try:
        assert link._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
    finally:
        link.close()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"address": "5025"}, "not a VISA address"),
        ({"visa_library": "@missing"}, "Cannot load the VISA library"),
    ],
)
def test_a_mistake_in_the_rig_file_is_named(serve, change, words):
    served = serve()
    rig = served.rig.replace(analyzer=served.rig.analyzer.replace(**change))
    with pytest.raises(InstrumentError, match=words):
        make_analyzer(rig, served.clock).connect()


@pytest.mark.parametrize(
    ("cause", "words", "passing"),
    [
        ("Please install PyUSB to use this resource type.\nNo module", "pip install pyusb", False),
        ("No device found.", "its cable is in", True),
    ],
)
def test_a_usb_address_gets_advice_about_usb(monkeypatch, cause, words, passing):
    def refuse(*_, **__):
        raise ValueError(cause)

    monkeypatch.setattr("pyvisa.ResourceManager.open_resource", refuse)
    config = REFERENCE_RIG.analyzer.replace(address="USB0::0x2A8D::0x5C18::MY1::INSTR")
    with pytest.raises(InstrumentError, match=words) as caught:
        VisaLink(config, None)
    assert isinstance(caught.value, PassingError) == passing
    assert "socket" not in str(caught.value)
