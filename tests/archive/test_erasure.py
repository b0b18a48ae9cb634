import os
import shutil
import sys

import pytest

import rotascan
from rotascan.acquisition.files import sole_writer
from rotascan.archive import erasure, places
from rotascan.archive.folders import site
from tests.stored_scans import ADA, BEA, identity, store, traces

SIGNED = {"operator": "Test Operator"}
AS_BEA = {"patient_id": BEA.id, "patient_name": BEA.name, "birth_date": BEA.birth_date}


def erase(patient=ADA):
    return rotascan.erase(patient.id, confirm=patient.id.lower(), **SIGNED)


def queue(path, text):
    copy = site().outbox / "waiting" / f"{rotascan.open_scan(path).header.scan_id}.dcm"
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(text, encoding="utf-8")
    return copy


def test_nothing_of_an_erased_participant_is_left_but_her_pseudonym(data_folder, tmp_path):
    inside, kept = store(), store(BEA)
    outside = store(path=tmp_path / f"{ADA.name}.h5")
    moved = store(path=tmp_path / f"{ADA.id}.h5")
    rotascan.add_scans([outside, moved])
    mistyped = store(ADA.replace(id="TEST-0O01"))
    rotascan.correct(mistyped, patient_id=ADA.id, reason="typing", **SIGNED)
    broken = store()
    shutil.copy(inside, inside.with_name(".killed.h5.draft"))
    shutil.copy(outside, outside.with_name(f".{outside.name}.draft"))
    queue(inside, ADA.name)
    waiting = queue(kept, BEA.name)
    rotascan.search_scans()
    os.truncate(broken, broken.stat().st_size - 1)
    moved.unlink()
    assert traces(identity(ADA), site().index) == identity(ADA)

    done = erase()

    assert set(done.scans) == {inside, outside, mistyped, broken}
    assert done.missing == (moved,)
    assert traces([*identity(ADA), "adele"], data_folder, tmp_path) == []
    assert [record.path for record in rotascan.search_scans()] == [kept]
    assert waiting.exists()
    last = rotascan.audit_entries()[-1]
    assert (last.action, last.pseudonym, len(last.scans)) == ("erase", done.pseudonym, 5)
    assert rotascan.verify_audit().ok
    with pytest.raises(rotascan.InputError, match="no scan with this patient ID"):
        erase()


def test_a_scan_once_filed_under_her_id_stays_but_loses_her_details(data_folder):
    store()
    other = store()
    waiting = queue(other, "to be sent")
    rotascan.correct(other, side="right", reason=f"asked {ADA.name}", **SIGNED)
    rotascan.correct(other, **AS_BEA, reason=f"not {ADA.name}", **SIGNED)

    done = erase()

    assert (done.redacted, waiting.exists()) == ((other,), True)
    assert traces(identity(ADA), data_folder) == []
    assert rotascan.verify(other).ok
    assert rotascan.open_scan(other).exam.patient == BEA
    assert [(c.old, c.new) for c in rotascan.corrections(other)[:2]] == [
        ("left", "right"),
        ("(erased)", BEA.id),
    ]


@pytest.mark.parametrize(("owner", "step"), [(erasure, "_remove"), (places, "forget")])
def test_an_erasure_that_was_cut_short_is_finished_by_the_next(
    owner, step, data_folder, tmp_path, monkeypatch
):
    rotascan.add_scans([store(path=tmp_path / f"{ADA.id}.h5")])
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            erase()
    erase()
    assert traces(identity(ADA), data_folder, tmp_path) == []


def test_erasure_says_what_it_cannot_reach(tmp_path):
    path, misfiled = store(), store()
    rotascan.correct(misfiled, patient_id="TEST-0009", reason="typing", **SIGNED)
    rotascan.export(path, "mat", tmp_path / "a.mat", keep_identity=True)
    rotascan.export_table([path, store(BEA)], tmp_path / "a.csv")
    rotascan.back_up(tmp_path / "backup", new=True)
    path.with_name("junk.h5").write_text("junk")
    remarks = "\n".join(rotascan.plan_erasure(ADA.id).out_of_reach)
    for part in ("The identified mat", "de-identified csv", "Backups", "junk.h5", "still her name"):
        assert part in remarks
    assert path.exists()


def test_an_unreadable_file_outside_the_archive_may_be_something_else_and_stays(tmp_path):
    (path,) = rotascan.add_scans([store(path=tmp_path / "a.h5")])
    rotascan.search_scans()
    path.write_text("someone's other work")
    assert erase().missing == (path,)
    assert path.exists()


@pytest.mark.parametrize("confirm", ["", "yes", BEA.id, True])
def test_nothing_is_erased_without_her_id_as_confirmation(confirm):
    path = store()
    with pytest.raises(rotascan.InputError, match="nothing was erased"):
        rotascan.erase(ADA.id, confirm=confirm, **SIGNED)
    assert path.exists()


def test_nothing_is_erased_while_she_is_being_scanned():
    paths = store(), store()
    with sole_writer(paths[1]), pytest.raises(rotascan.BusyError):
        erase()
    assert all(path.exists() for path in paths)
    assert rotascan.audit_entries() == []


def test_someone_else_under_her_id_is_not_erased_unasked():
    paths = store(), store(BEA.replace(id=ADA.id))
    with pytest.raises(rotascan.ClashError, match="two people") as refusal:
        erase()
    assert not any(text in str(refusal.value) for text in identity(ADA) + identity(BEA))
    assert all(path.exists() for path in paths)
    done = rotascan.erase(ADA.id, confirm=ADA.id, allow_clash=True, **SIGNED)
    assert set(done.scans) == set(paths)


def test_a_change_of_name_does_not_hold_an_erasure_up():
    paths = store(), store(ADA.replace(name="Adèle Imaginary"))
    assert set(erase().scans) == set(paths)


def test_an_export_that_lies_in_the_archive_goes_with_her():
    hers, kept = store(), store(BEA)
    export = rotascan.export(hers, "hdf5", hers.with_name("export.h5"))
    assert set(erase().scans) == {hers, export}
    assert [record.path for record in rotascan.search_scans()] == [kept]
