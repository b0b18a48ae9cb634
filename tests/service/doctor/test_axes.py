"""What the controller cannot know, and the RF data shows."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import rotascan
from rotascan.acquisition.quality.view import wrap_deg
from rotascan.service.doctor.orientation import Mounting, find_errors, judge_orientation

ORIENTATION = "zero and sense"


def corrected(rig, values):
    for key, value in values.items():
        axis, field = key.split(".")
        rig = rig.replace(**{axis: getattr(rig, axis).replace(**{field: value})})
    return rig


@pytest.mark.parametrize(("ratio", "within"), [(2, 2), (0.5, 2), (1.01, 0.02)])
def test_wrong_gearing_is_found_though_controller_and_file_agree(simulator, ratio, within):
    sim = simulator("empty", faults=[f"wrong-steps:{ratio}"])
    rig = corrected(sim.rig, {"rx.steps_per_deg": 40 * ratio})
    report = rotascan.diagnose(rig, "quick")
    [failed] = report.failures
    assert failed.name == "RX steps per degree"
    assert failed.values["steps_per_deg"] == pytest.approx(40, abs=within)
    assert sim.extent_deg("rx")[0] > -370, "the cable was wound too far"


def test_backlash_is_measured_and_must_be_less_than_the_run_up(simulator):
    rig = corrected(simulator("empty", faults=["backlash:1.5"]).rig, {"tx.run_up_deg": 2})
    report = rotascan.diagnose(rig, "quick")
    assert [check.name for check in report.failures] == ["RX backlash"]
    assert "rx.run_up_deg = 3" in report["RX backlash"].fix
    for name in ("RX backlash", "TX backlash"):
        assert report[name].values["backlash_deg"] == pytest.approx(1.5, abs=0.02)


def test_lost_steps_spoil_the_repeatability_and_an_empty_cup_shows_no_target(simulator, failures):
    sim = simulator("empty", faults=["lost-steps:0.3"])
    report = rotascan.diagnose(sim.rig, "quick", targets_deg=[45])
    assert list(failures(report)) == ["repeatability", ORIENTATION]
    assert report["repeatability"].values["error_deg"] == pytest.approx(0.3, abs=0.03)
    assert "No off-axis target" in report[ORIENTATION].detail


@pytest.mark.parametrize(
    ("faults", "words", "values"),
    [
        (["reversed-tx"], "The TX axis is reversed", {"tx.sense": 1, "tx.zero_deg": -370}),
        (["reversed-rx"], "The RX axis is reversed", {"rx.sense": 1, "rx.zero_deg": -364}),
        (
            ["reversed-tx", "reversed-rx"],
            "mirrored",
            {"tx.sense": 1, "tx.zero_deg": -370, "rx.sense": 1, "rx.zero_deg": -364},
        ),
        (["offset-rx:7"], "The RX zero is off", {"rx.sense": -1, "rx.zero_deg": 3}),
    ],
)
def test_one_target_names_the_wrong_axis_and_its_values(simulator, rod, faults, words, values):
    report = rotascan.diagnose(simulator(rod(60), faults=faults).rig, "quick", targets_deg=[60])
    assert report.orientation == "failed"
    assert words in report[ORIENTATION].detail
    assert report[ORIENTATION].values == pytest.approx(values, abs=0.4)
    assert report["axis alignment"].outcome == ("pass" if words == "mirrored" else "fail")


@pytest.mark.usefixtures("sound_mechanics")
@pytest.mark.parametrize(
    ("phantom", "out_deg", "outcome"), [("empty", 0.6, "fail"), ("fatty-lesion", 0, "pass")]
)
def test_zeros_that_would_stop_a_mended_scan_fail(simulator, phantom, out_deg, outcome):
    rig = simulator(phantom, faults=[f"offset-rx:{out_deg}"]).rig
    alignment = rotascan.diagnose(rig, "quick")["axis alignment"]
    assert alignment.outcome == outcome
    assert abs(alignment.values["apart_deg"]) == pytest.approx(out_deg, abs=0.2)


@pytest.mark.usefixtures("sound_mechanics")
def test_a_mirror_is_never_confirmed_by_the_place_that_set_its_zeros(simulator, rod):
    sim = simulator(rod(45), faults=["reversed-tx", "reversed-rx", "offset-tx:30", "offset-rx:30"])
    guess = rotascan.diagnose(sim.rig, "quick", targets_deg=[45])[ORIENTATION]
    assert "target at 135 degrees" in guess.fix
    rig = corrected(sim.rig, guess.values)
    assert rotascan.diagnose(rig, "quick", targets_deg=[45]).orientation == "failed"

    places = {"her head": 90, "her left side": 0}

    def operator(question):
        for words, bearing_deg in places.items():
            if words in question:
                sim.set_scene(rod(bearing_deg))
        return True

    guided = rotascan.diagnose(rig, "quick", ask=operator)[ORIENTATION]
    assert "mirrored" in guided.detail
    with rotascan.connect(corrected(rig, guided.values)) as scanner:
        scanner.start_move(100, 200).wait()
    assert [angle % 360 for angle in sim.angles_deg] == pytest.approx([100, 200], abs=1)


mountings = st.builds(Mounting, st.sampled_from([1, -1]), st.integers(-180, 179))


@given(tx=mountings, rx=mountings, first_deg=st.integers(0, 359))
def test_two_places_give_values_that_put_any_mounting_right(tx, rx, first_deg):
    assume(all(abs(m.offset_deg) > 4 or not m.offset_deg for m in (tx, rx)))
    rig, stated = rotascan.REFERENCE_RIG, [first_deg, first_deg + 90]
    seen = [tx.inverse().true_deg(angle) % 360 for angle in stated]
    wrong = find_errors(rx.then(tx.inverse()), seen, stated)
    fixed = corrected(rig, judge_orientation(rig, wrong, seen, stated).values)
    for name, mounting in (("tx", tx), ("rx", rx)):
        for angle in (10, 100):
            believed = getattr(rig, name).to_patient(getattr(fixed, name).to_machine(angle))
            assert wrap_deg(mounting.true_deg(believed) - angle) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("targets_deg", [[0], [175], [-10], [float("nan")], [45, 225]])
def test_a_place_that_cannot_show_a_mirror_is_refused(targets_deg, simulator):
    with pytest.raises(rotascan.InputError, match="target"):
        rotascan.diagnose(simulator().rig, targets_deg=targets_deg, ask=bool)
