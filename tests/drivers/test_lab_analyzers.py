"""The ENA, ZNL, LibreVNA and NanoVNA on their simulators, and what a rig file says of a driver."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rotascan
from rotascan import REFERENCE_RIG, InputError, InstrumentError, PassingError, Sweep
from rotascan.drivers.clock import SystemClock
from rotascan.drivers.librevna.session import parse_points
from rotascan.drivers.nanovna import codec
from rotascan.drivers.registry import make_analyzer, make_turntable
from rotascan.service import new_rig, write_rig
from rotascan.service.daily.history import rig_digest

SWEEP = Sweep(start_hz=1e9, stop_hz=3e9, points=21, if_bandwidth_hz=1e3)
LOG, SINGLE = SWEEP.replace(spacing="log"), SWEEP.replace(frequencies_hz=[2e9])
LISTED = SWEEP.replace(frequencies_hz=[1e9, 1.1e9, 2.5e9])


def armed(served, sweep=SWEEP):
    served.analyzer.connect()
    setup = served.analyzer.configure(sweep)
    served.analyzer.set_rf(True)
    return setup


def measure(served):
    served.analyzer.sweep()
    return served.analyzer.fetch()


def with_analyzer(rig=REFERENCE_RIG, **changes):
    return rig.replace(analyzer=rig.analyzer.replace(**changes))


@pytest.mark.parametrize(
    ("model", "sweeps", "refused"),
    [
        ("e5071c", [LOG, LISTED, SINGLE], []),
        ("znle", [LOG, LISTED, SINGLE], []),
        ("librevna", [SWEEP, LOG], [LISTED, SINGLE, SWEEP.replace(power_dbm=-50)]),
        # The second takes three sweeps to average, in two requests that end in mid-sweep.
        (
            "nanovna",
            [SINGLE, SWEEP.replace(points=101, if_bandwidth_hz=130)],
            [LOG, LISTED, SWEEP.replace(points=70_001), SWEEP.replace(stop_hz=5e9)],
        ),
    ],
)
def test_it_measures_the_truth_at_the_frequencies_it_can_and_refuses_others(
    serve, model, sweeps, refused
):
    served = serve(analyzer=model)
    for sweep in sweeps:
        setup = armed(served, sweep)
        served.analyzer.select(setup.parameters)
        served.analyzer.sweep()
        data = served.analyzer.fetch_selected()
        assert len(data) == (2 if model == "nanovna" else 4)
        for parameter, values in data.items():
            where = (*served.bench.angles_deg, sweep.frequency_hz)
            truth = served.bench.truth(*where, parameter=parameter)
            np.testing.assert_allclose(values, truth, atol=4e-5)
    for sweep in refused:
        with pytest.raises(InstrumentError, match="in the protocol"):
            served.analyzer.configure(sweep)


@pytest.mark.parametrize(
    ("model", "faults"),
    [
        ("litevna", "lost-points garbled-data truncated-data stuck-sweep settings-changed"),
        ("librevna", "unlocked refused-trigger stuck-sweep garbled-data averaging-on"),
    ],
)
def test_a_spoilt_sweep_is_an_error_and_the_next_one_is_right(serve, model, faults):
    served = serve(analyzer=model)
    truth = served.bench.truth(*served.bench.angles_deg, SWEEP.frequency_hz)
    armed(served)
    for fault in [*faults.split(), "late-reply", "dropped-connection"]:
        served.bench.inject(fault)
        with pytest.raises(PassingError):
            measure(served)
        armed(served)
        np.testing.assert_allclose(measure(served), truth, atol=4e-5)


def test_a_librevna_transmits_only_while_it_sweeps_and_keeps_the_operators_traces(serve):
    served = serve(analyzer="librevna", faults=["time-gating"], calibrated=True)
    simulated = served.bench._analyzer
    assert armed(served, SWEEP.replace(power_dbm=-20)).calibration["type"] == "SOLT_12"
    assert not served.bench.rf_on
    measure(served)
    assert not served.bench.rf_on

    served.bench._loop.call(lambda: simulated.change(power_dbm=0.0))
    with pytest.raises(PassingError, match="power_dbm went from -20 to 0"):
        served.analyzer.sweep()
    assert simulated.highest_dbm == -20

    served.bench._loop.call(lambda: simulated.change(port_extension=True))
    with pytest.raises(InstrumentError, match="de-embedding"):
        served.analyzer.configure(SWEEP)
    served.analyzer.close()
    traces = served.bench._loop.call(lambda: list(simulated.settings.traces.values()))
    assert [(trace.name, trace.gating) for trace in traces] == [
        (name, True) for name in ("S11", "S21", "S12", "S22")
    ]


def test_a_litevna_that_was_left_measuring_s11_alone_gives_s21_too(serve):
    served = serve(analyzer="litevna")
    served.bench._analyzer._registers[0x44] = 1
    armed(served)
    assert measure(served).all()


def test_a_litevnas_serial_number_is_part_of_its_identity(serve):
    served = serve(analyzer="litevna")
    assert served.analyzer.connect().identity == "NanoVNA,LiteVNA,SIMULATED,2.2/2.2"
    served.bench._analyzer._registers[0xD0:0xDC] = range(244, 256)
    assert ",F4F5F6F7F8F9FAFBFCFDFEFF," in served.analyzer.connect().identity


@pytest.mark.parametrize("model", ["librevna", "nanovna", "litevna"])
def test_a_plan_knows_the_analyzers_pace_and_its_limits_without_connecting(serve, tiny, model):
    served = serve(analyzer=model)
    sweep_s = armed(served).sweep_s
    assert rotascan.plan(tiny.replace(sweep=SWEEP), served.rig).sweep_s == sweep_s
    for sweep in [LISTED] + [SWEEP.replace(parameters="S22")] * (model != "librevna"):
        with pytest.raises(InputError, match="in the protocol"):
            rotascan.plan(tiny.replace(sweep=sweep), served.rig)


@pytest.mark.parametrize("model", ["e5071c", "znl"])
def test_power_settings_are_cleared_where_a_model_has_them(serve, model):
    faults = ["power-slope", "port-2-power", "second-channel"]
    served = serve(analyzer=model, faults=faults, calibrated=True)
    armed(served)
    measure(served)
    assert served.bench._analyzer.highest_dbm == 0


def test_power_settings_that_a_model_lacks_are_recorded_as_unchecked(serve):
    settings = armed(serve(analyzer="e5063a")).settings
    assert settings["power_slope"] == settings["port_power_coupling"] == "unchecked"


@pytest.mark.parametrize(
    ("versions", "options", "outcome"),
    [
        ([2, 1, 2, 1, 2], None, 3e9),
        ([2, 1, 2, 2, 2], None, 6.3e9),
        ([2, 1, 2, 1, 4], {"Model": "litevna"}, 6.3e9),
        ([2, 1, 2, 1, 1], None, "firmware 1.1"),
        ([2, 1, 2, 255, 0], None, "started normally"),
    ],
)
def test_a_nanovna_is_told_by_its_version_numbers(serve, versions, options, outcome):
    served = serve(with_analyzer(driver="nanovna", options=options), analyzer="nanovna")
    served.bench._analyzer._registers[0xF0:0xF5] = versions
    if isinstance(outcome, str):
        with pytest.raises(InstrumentError, match=outcome):
            served.analyzer.connect()
    else:
        assert served.analyzer.connect().max_hz == outcome


@pytest.mark.parametrize("sweep", [SWEEP, SINGLE])
def test_an_ena_is_caught_with_another_calibration_of_the_same_type(serve, sweep):
    served = serve(analyzer="e5063a", calibrated=True)
    before = armed(served, sweep).calibration
    measure(served)
    served.bench.inject("calibration-changed")
    with pytest.raises(InstrumentError, match="transmission tracking went from 1"):
        measure(served)
    after = armed(served, sweep).calibration
    assert after["type"] == before["type"]
    assert after["mean_transmission_tracking"] != before["mean_transmission_tracking"]


def test_an_enas_calibration_is_recorded_alike_however_data_travels(serve):
    faults = [], ["binary-left-on"], ["binary-ignored"]
    setups = [armed(serve(analyzer="e5071c", calibrated=True, faults=f)) for f in faults]
    assert {setup.transfer for setup in setups} == {"binary", "ascii"}
    assert {setup.calibration["mean_transmission_tracking"] for setup in setups} == {"1+0j"}


def test_a_nanovna_scans_a_phantom_in_steps_and_nothing_else(rig_up, tiny, exam, tmp_path):
    simulator, scanner = rig_up("healthy", analyzer="litevna")
    phantom = rotascan.Exam(subject="phantom", cup_mm=110)
    for refused in (scanner.check_scan, scanner.scan):
        with pytest.raises(InputError, match="may not scan a patient"):
            refused(exam, tiny)
        with pytest.raises(InputError, match="no trigger"):
            refused(phantom, tiny, motion="continuous")
    with pytest.raises(InputError, match="may not scan a patient"):
        scanner.check_position(exam, tiny)
    assert simulator.sweeps == 0

    one_pass = tiny.replace(tx=tiny.tx.replace(angles_deg=(0,)))
    scan = scanner.scan(phantom, one_pass, tmp_path / "scan.h5")
    assert (scan.verdict, scan.header.analyzer.settings["power_dbm"]) == ("passed", "unchecked")
    hers = rotascan.import_arrays(tmp_path / "hers.h5", one_pass, scan.frequency_hz, scan.s21, exam)
    with pytest.raises(InputError, match="may not scan a patient"):
        scanner.resume(hers)


@pytest.mark.parametrize(("model", "top"), [("nanovna", "4.4"), ("librevna", "6")])
def test_the_doctor_keeps_to_the_rigs_band_and_power_and_says_what_it_may_not_do(model, top):
    with rotascan.simulate("empty", speed="max", analyzer=model) as simulator:
        report = rotascan.check_connection(with_analyzer(simulator.rig, max_power_dbm=-10))
    assert report.passed
    assert f"up to {top} GHz at -10 dBm" in report["rig file"].detail
    assert any("phantoms only" in check.detail for check in report.checks) == (model == "nanovna")


def test_the_bundled_protocol_for_6_ghz_fits_a_librevna():
    rig = new_rig(name="lab", analyzer_address="lab-pc", analyzer_driver="LibreVNA", port="COM3")
    assert rig.analyzer.address == "TCPIP0::lab-pc::19542::SOCKET"
    assert rotascan.plan("mammowave-6ghz", rig).sweeps == 800
    with pytest.raises(InputError, match=r"max_hz.*mammowave-6ghz"):
        rotascan.plan("mammowave", rig)


def test_a_named_dialect_drives_a_model_that_is_not_known(serve, monkeypatch):
    served = serve(analyzer="e5071c")
    identity = "Agilent Technologies,E5072A,SIMULATED,1"
    monkeypatch.setitem(vars(served.bench._analyzer.model), "identity", identity)
    with pytest.raises(InstrumentError, match=r"E5072A.*set analyzer\.dialect"):
        served.analyzer.connect()
    served.analyzer = make_analyzer(with_analyzer(served.rig, dialect=" ENA"), served.clock)
    armed(served)
    assert measure(served).all()
    served.analyzer.close()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dialect": "anritsu"}, "one of s2vna, pna"),
        ({"dialect": "ena", "driver": "librevna"}, "for the scpi driver"),
        ({"options": {"gain_db": 3}}, "a driver that has none"),
        ({"driver": "nanovna", "options": {"drive_levl": 1}}, "did you mean 'drive_level'"),
        ({"driver": "nanovna", "options": {"drive_level": 4}}, "drive_level: should be less"),
    ],
)
def test_a_wrong_dialect_or_option_is_refused_before_connecting(changes, message):
    with pytest.raises(InputError, match=message):
        make_analyzer(with_analyzer(**changes), SystemClock())


def test_options_go_through_a_rig_file_with_their_types(tmp_path):
    options = {"on": True, "count": 3, "gain_db": 1.5, "name": "3"}
    rig = with_analyzer(options=options, dialect="znl")
    rig = rig.replace(turntable=rig.turntable.replace(options={"lead_mm": 2}))
    write_rig(rig, tmp_path / "rig.toml")
    read = rotascan.load_rig(tmp_path / "rig.toml")
    assert (read, hash(read), repr(read.analyzer.options)) == (rig, hash(rig), repr(options))
    with pytest.raises(InputError, match="a driver that has none"):
        make_turntable(read, SystemClock())


def test_a_rig_without_the_new_keys_has_the_digest_that_its_daily_checks_were_stored_with():
    assert rig_digest(REFERENCE_RIG, simulated=False).startswith("6b9e7ffe7e5f9bfd")


@given(st.integers(1, 9), st.integers(1, 3), st.data())
def test_records_are_put_in_order_of_frequency_wherever_they_begin(points, sweeps, data):
    first = data.draw(st.integers(0, points - 1))
    indices = [(first + n) % points for n in range(points * sweeps)]
    reply = b"".join(struct.pack("<6iH6x", 0, 2, 0, 2 * i, -2 * i, 0, i) for i in indices)
    parsed = codec.parse_sweeps(reply, points, checksums=False)
    assert parsed["S11"].tolist() == list(range(points))
    assert parsed["S21"].tolist() == [1j * index for index in range(points)]


@given(st.integers(0, 30))
def test_a_librevna_trace_that_is_cut_anywhere_is_refused(length):
    reply, hz = "[1000,0.5,-1e-05],[2000,1,0.25]", np.array([1e3, 2e3])
    assert parse_points(reply, hz).tolist() == [0.5 - 1e-5j, 1 + 0.25j]
    with pytest.raises(PassingError):
        parse_points(reply[:length], hz)
