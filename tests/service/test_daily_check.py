import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import rotascan
from rotascan.service import DailyResult
from rotascan.service.daily.comparison import compare
from rotascan.service.daily.history import history_of, rig_digest

REAL = rotascan.REFERENCE_RIG


def add_result(rig, age_h=0, passed=True, analyzer="CMT"):
    history_of(rig).add(
        DailyResult(
            checked_at=datetime.now(UTC) - timedelta(hours=age_h),
            passed=passed,
            message="Tighten it.",
            analyzer=analyzer,
            rig_digest=rig_digest(rig, rig.simulation is not None),
        )
    )


def test_the_baseline_outlasts_the_simulator_and_vouches_for_no_real_rig(rig_up):
    first, scanner = rig_up("empty")
    with pytest.raises(rotascan.InputError, match="no baseline"):
        scanner.daily_check()
    assert (first.sweeps, scanner.daily_status().state) == (0, "missing")
    assert scanner.daily_check(set_baseline=True).is_baseline

    second, scanner = rig_up("empty", seed=5)
    assert second.rig.analyzer.address != first.rig.analyzer.address
    assert scanner.daily_status().state == "passed"
    result = scanner.daily_check(operator="Test Operator")
    assert result.passed
    assert result.difference_db < -55
    assert [r.is_baseline for r in rotascan.daily_history(second.rig)] == [True, False]
    assert rotascan.daily_status(second.rig.replace(simulation=None)).state == "missing"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"gain_db": -12}, "level has changed by -2.0 dB"),
        ({"faults": ["offset-rx:0.5"]}, "differs from the baseline"),
        ({"faults": ["no-signal@0"]}, "No signal"),
        ({"faults": ["loose-cable@0:3"]}, "connectors"),
        ({"faults": ["time-gating"]}, "time gating"),
    ],
)
def test_a_changed_rig_fails_and_the_baseline_stays(rig_up, change, words):
    _, sound = rig_up("empty")
    baseline = sound.daily_check(set_baseline=True).baseline
    sim, scanner = rig_up("empty", **change)
    result = scanner.daily_check()
    assert (result.passed, result.baseline, sim.rf_on) == (False, baseline, False)
    assert words in result.message
    assert "breast" not in result.message
    assert (sound.daily_status().state, sound.daily_status().has_baseline) == ("failed", True)


def test_only_a_sound_scan_renews_the_baseline(rig_up):
    sim, scanner = rig_up("lesion")
    old = scanner.daily_check(set_baseline=True).baseline
    assert "phantom" in scanner.daily_status().instruction
    sim.inject("no-signal")
    assert scanner.daily_check(set_baseline=True).baseline == old
    sim.repair()
    sim.set_scene(rotascan.load_phantom("healthy"))
    assert not scanner.daily_check().passed
    assert scanner.daily_check(set_baseline=True).baseline != old
    assert scanner.daily_check().passed


def test_a_damaged_baseline_is_refused_before_anything_moves(rig_up):
    sim, scanner = rig_up("empty")
    baseline = scanner.daily_check(set_baseline=True).baseline
    (history_of(sim.rig).folder / baseline.scan).write_bytes(b"junk")
    sweeps = sim.sweeps
    with pytest.raises(rotascan.InputError, match="damaged"):
        scanner.daily_check()
    assert sim.sweeps == sweeps


def test_a_stopped_check_records_nothing(rig_up, steer):
    sim, scanner = rig_up("empty")
    job = steer(3, "abort", lambda: scanner.start_daily_check(set_baseline=True))
    with pytest.raises(rotascan.AbortedError):
        job.wait()
    assert (rotascan.daily_history(sim.rig), sim.rf_on, sim.moving) == ([], False, False)


def test_a_rig_with_a_narrow_band_and_a_short_travel_can_be_checked(rig_up):
    rig = REAL.replace(
        analyzer=REAL.analyzer.replace(max_hz=4e9, max_power_dbm=-10),
        rx=REAL.rx.replace(min_deg=-200),
    )
    _, scanner = rig_up("empty", rig=rig)
    scanner.daily_check(set_baseline=True)
    assert scanner.daily_check().passed


def test_a_longer_cable_shows_as_a_delay_and_not_as_a_pattern():
    frequency_hz = np.linspace(1e9, 9e9, 201)
    baseline = np.exp(1j * np.random.default_rng(0).uniform(0, 7, (24, 201)))
    found = compare(baseline, baseline * np.exp(-2j * np.pi * frequency_hz * 1e-9), frequency_hz)
    assert (found.delay_ps, found.level_db) == (1000, 0)
    assert "delay" in found.problem


@pytest.mark.parametrize(
    ("age_h", "passed", "state", "words"),
    [
        (23.5, True, "passed", "23 hours ago"),
        (24.5, True, "stale", "24 hours ago"),
        (-5, True, "stale", "clock"),
        (100, False, "failed", "4 days ago. Tighten it."),
    ],
)
def test_the_latest_result_and_its_age_decide(age_h, passed, state, words):
    add_result(REAL)
    add_result(REAL, age_h, passed)
    status = rotascan.daily_status(REAL)
    assert (status.state, status.age_h) == (state, pytest.approx(age_h, abs=0.1))
    assert words in status.message


def test_a_pass_holds_only_for_the_rig_that_earned_it():
    add_result(REAL)
    assert rotascan.daily_status(REAL, analyzer="CMT").state == "passed"
    assert rotascan.daily_status(REAL, analyzer="another").state == "stale"
    assert rotascan.daily_status(REAL.replace(rx=REAL.rx.replace(zero_deg=-5))).state == "stale"
    assert rotascan.daily_status(REAL.replace(name="Reference")).state == "missing"
    assert rotascan.daily_status(REAL, simulated=True).state == "missing"


def test_a_rigs_name_cannot_lead_out_of_the_data_folder(data_folder):
    assert data_folder in history_of(REAL.replace(name="../../x")).folder.resolve().parents


@pytest.mark.parametrize("damage", [b"", b"{", b"[]", b"\xff\xfe", b'{"passed": true}', "folder"])
def test_a_broken_latest_file_hides_no_failure_and_loses_no_trend(damage):
    add_result(REAL)
    latest = history_of(REAL).folder / "check-000002.json"
    latest.mkdir() if damage == "folder" else latest.write_bytes(damage)
    assert rotascan.daily_status(REAL).state == "missing"
    add_result(REAL)
    assert (rotascan.daily_status(REAL).state, len(rotascan.daily_history(REAL))) == ("passed", 2)


@pytest.mark.parametrize("state", ["missing", "passed", "stale", "failed", "broken"])
def test_a_patient_scan_records_the_check_and_is_never_stopped_by_it(rig_up, exam, tiny, state):
    sim, scanner = rig_up()
    age_h = 30 if state == "stale" else 2
    if state != "missing":
        add_result(sim.rig, age_h, state != "failed", scanner.analyzer_identity)
    if state == "broken":
        (history_of(sim.rig).folder / "check-000001.json").write_text("{")
    scan = scanner.scan(exam, tiny.replace(tx={"radius_mm": 300, "angles_deg": [0]}))
    record = rotascan.open_scan(scan.path).header.daily_check
    assert scan.complete
    if state in ("missing", "broken"):
        assert (record.state, record.age_h) == ("missing", None)
    else:
        assert (record.state, record.age_h) == (state, pytest.approx(age_h, abs=0.1))


def test_the_command_line_runs_the_check_shows_the_trend_and_warns(cli, tiny, tmp_path):
    fast = "--simulate", "--speed", "max", "--phantom", "empty"
    assert cli("daily-check", *fast, "--set-baseline").returncode == 0
    failed = cli("daily-check", *fast, "--fault", "offset-tx:2", "--json")
    assert (failed.returncode, json.loads(failed.stdout)["state"]) == (1, "failed")
    trend = cli("daily-check", "--simulate", "--status").stdout.splitlines()
    assert [line.split()[2] for line in trend[1:3]] == ["baseline", "FAILED"]

    (tmp_path / "tiny.toml").write_text(tiny.to_toml())
    patient = "--patient-id", "TEST-1", "--side", "left", "--cup", 110, "--operator", "Test"
    scan = cli("scan", *fast[:3], "--protocol", tmp_path / "tiny.toml", *patient)
    assert scan.returncode == 0
    assert "Warning: daily check failed" in scan.stderr
