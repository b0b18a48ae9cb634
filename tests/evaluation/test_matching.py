import shutil

import pytest

import rotascan
from rotascan import InputError, Patient
from rotascan.archive.folders import site
from rotascan.archive.pseudonyms import load_pseudonyms
from rotascan.evaluation.labels import meanings
from rotascan.evaluation.matching import match
from rotascan.evaluation.table import read_rows
from tests.stored_scans import store


@pytest.fixture
def matched(tmp_path):
    """Gives the label of each scan that is used, and the reason for all that is not."""

    def run(paths, *lines):
        (table := tmp_path / "findings.csv").write_text("\n".join(lines), encoding="utf-8")
        rows = read_rows(table)
        cases, left_out = match(paths, rows, meanings(rows), load_pseudonyms(site()))
        return {c.path: c.positive for c in cases}, {one.what: one.reason for one in left_out}

    return run


def test_everything_that_is_left_out_is_reported(matched, tmp_path):
    good, unlisted, disputed = (store(Patient(id=f"T{n}")) for n in range(3))
    unfinished = store(Patient(id="T3"), status="aborted")
    copy = shutil.copy(good, tmp_path / "copy.h5")
    (junk := tmp_path / "junk.h5").write_text("junk")
    rows = ["t0,left,1", "T0,right,0", "T2,left,1", "T2,both,0", "T3,left,0", "T1,left,"]
    used, left_out = matched(
        [good, unlisted, disputed, unfinished, copy, junk], "patient,side,label", *rows
    )
    assert used == {good: True}
    assert left_out == {
        "line 3": "no scan matches it",
        "line 7": "it gives no finding",
        str(unlisted): "no finding matches it",
        str(disputed): "its findings conflict, on lines 4, 5",
        str(unfinished): "it is not complete",
        str(copy): f"it is the same scan as {good}",
        str(junk): "it cannot be read as a scan",
    }


@pytest.mark.parametrize("exported", [False, True])
def test_ids_pseudonyms_and_the_study_table_all_find_originals_and_exports(
    matched, tmp_path, exported
):
    paths = [store(Patient(id="T1"), visit_id=visit) for visit in ("V1", "V2")]
    table = rotascan.export_table(paths, tmp_path / "study.csv").read_text("utf-8-sig").splitlines()
    if exported:
        paths = [rotascan.export(p, "hdf5", tmp_path / f"{n}.h5") for n, p in enumerate(paths)]
    expected = ({paths[0]: False, paths[1]: True}, {})
    for who in ("T1", rotascan.pseudonym("T1")):
        assert matched(paths, "patient,visit,label", f"{who},v1,0", f"{who},V2,1") == expected
    second = load_pseudonyms(site()).code("VISIT", "V2")
    rows = [f"{line},{second in line}" for line in table[1:]]
    assert matched(paths, f"{table[0]},finding", *rows) == expected


def test_an_original_and_its_export_are_one_scan(matched, tmp_path):
    paths = [original := store(), rotascan.export(original, "hdf5", tmp_path / "export.h5")]
    assert matched(paths, "patient,label", "TEST-0001,1")[0] == {original: True}


def test_zeros_that_a_spreadsheet_dropped_are_made_good_only_beyond_doubt(matched):
    bond, other = store(Patient(id="007")), store(Patient(id="07"))
    assert matched([bond], "patient,label", "7,1")[0] == {bond: True}
    assert matched([bond], "patient,label", "7,1", "007,0")[0] == {bond: False}
    with pytest.raises(InputError, match="leading zeros"):
        matched([bond, other], "patient,label", "7,1")


def test_a_positive_finding_must_say_which_breast(matched):
    paths = [store(side="left"), store(side="right")]
    assert matched(paths, "patient,label", "TEST-0001,0")[0] == dict.fromkeys(paths, False)
    with pytest.raises(InputError, match="both her breasts"):
        matched(paths, "patient,label", "TEST-0001,1")


def test_a_phantom_is_found_by_its_file_and_needs_a_group(matched, tmp_path):
    paths = [store(None, tmp_path / f"{n}.h5", subject="phantom", side=None) for n in "ab"]
    used, left_out = matched(paths, "file,patient,label", r"C:\scans\A.h5,jelly,1", "b,,0")
    assert used == {paths[0]: True}
    assert "none to group it by" in left_out[str(paths[1])]


def test_a_copy_from_before_a_correction_does_not_decide_the_side(matched, tmp_path):
    path = store(side="left")
    stale = [shutil.copy(path, tmp_path / "a.h5"), rotascan.export(path, "hdf5", tmp_path / "b.h5")]
    rotascan.correct(path, side="right", reason="typing", operator="Test Operator")
    table = "patient,side,label", "TEST-0001,left,0", "TEST-0001,right,1"
    assert matched([*stale, path], *table)[0] == {path: True}
    used, left_out = matched([stale[1], rotascan.export(path, "hdf5", tmp_path / "c.h5")], *table)
    assert used == {}
    assert "disagree" in left_out[str(stale[1])]


def test_numbers_that_a_spreadsheet_respelt_still_find_their_scan(matched):
    first, second = (store(Patient(id="0042"), visit_id=visit) for visit in ("01", "02"))
    table = "patient;visit;label", "42.0;1;0", "42,00;2.0;1", "42,000;1;1", "42;3;1"
    assert matched([first, second], *table) == (
        {first: False, second: True},
        dict.fromkeys(["line 4", "line 5"], "no scan matches it"),
    )
