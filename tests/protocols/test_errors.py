import pickle
from pathlib import Path

import pytest

import rotascan
from rotascan.drivers.travel import Mismatch, SettingsError
from rotascan.service.doctor.report import failure


def refused_fields():
    with pytest.raises(rotascan.FieldError) as caught:
        rotascan.Sweep(start_hz=1e9, stop_hz=2e9, points=1)
    return caught.value


def test_the_text_is_the_problem_and_then_the_remedy():
    error = rotascan.InstrumentError("It is off.", "Switch it on.")
    assert (error.problem, error.remedy) == ("It is off.", "Switch it on.")
    assert str(error) == "It is off. Switch it on."


def test_one_string_is_all_problem():
    error = rotascan.PassingError("It is off. Or busy.")
    assert (error.problem, error.remedy, str(error)) == ("It is off. Or busy.", "", error.problem)


@pytest.mark.parametrize("remedy", ["", "Switch it on."])
@pytest.mark.parametrize("note", ["", "RF is on."])
def test_a_note_ends_the_text_and_is_never_the_whole_remedy(remedy, note):
    error = rotascan.PassingError("It is off.", remedy)
    wrapped = rotascan.InstrumentError(*error.with_note(note))
    assert str(wrapped) == f"{error} {note}".strip()
    assert bool(wrapped.remedy) == bool(remedy)


@pytest.mark.parametrize(
    "error",
    [
        rotascan.InputError("It is off.", "Switch it on."),
        rotascan.MovedError("She moved.", "Scan again.", path=Path("scan.h5")),
        SettingsError([Mismatch("$1", "motors hold", "25", "$1=255")]),
        refused_fields(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_errors_pickle_with_their_fields(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_the_doctor_shows_the_fields_whatever_sentences_they_hold():
    result = failure(rotascan.InputError("Cannot read Dr. Who/rig.toml.", "$1=255 mends it."))
    assert (result.detail, result.fix) == ("Cannot read Dr. Who/rig.toml.", "$1=255 mends it.")


def test_a_scan_that_fails_keeps_the_fields_of_the_drivers_error(tmp_path):
    with (
        rotascan.simulate(speed="max", faults=["analyzer-gone@2"]) as simulator,
        rotascan.connect(simulator.rig) as scanner,
        pytest.raises(rotascan.ScanError) as caught,
    ):
        scanner.scan(rotascan.Exam(subject="phantom", cup_mm=110), "quick", tmp_path / "scan.h5")
    assert "analyzer" in caught.value.problem
    assert "Check" not in caught.value.problem
    assert caught.value.remedy.startswith("Check")
    assert "Trying again did not help." in caught.value.remedy
