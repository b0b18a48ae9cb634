import os
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from datetime import date

import pytest

import rotascan
from rotascan.acquisition.files import sole_writer
from rotascan.acquisition.scanfile.reader import reading
from rotascan.archive import index, places
from rotascan.archive.folders import site
from tests.stored_scans import ADA, BEA, edited, identity, store, traces


def found(*text, **conditions):
    return [record.path for record in rotascan.search_scans(*text, **conditions)]


@pytest.fixture
def settled(monkeypatch):
    """Files count as old enough for the index to trust their stamps."""
    monkeypatch.setattr(places, "_TICK_NS", -1)


def test_scans_are_found_by_patient_date_side_status_and_quality(tmp_path):
    first = store(ADA, day="2024-01-10", study_id="Trial")
    second = store(ADA, day="2024-02-10", side="right", status="aborted")
    third = store(BEA, tmp_path / "outside.h5", day="2024-03-10")
    with edited(third) as file:
        file["entry/quality/verdict"][()] = b"flagged"
    assert rotascan.add_scans([tmp_path, first]) == [third]

    assert found() == [third, second, first]
    assert found(limit=1) == found(quality="flagged") == [third]
    assert found(patient_id=" test-0001 ") == found("FICTIONAL adele") == [second, first]
    assert found("0002") == found(rotascan.pseudonym(BEA.id).lower()) == [third]
    assert found(since=date(2024, 2, 10), until=date(2024, 2, 10)) == [second]
    assert found(side="Right") == found(status="aborted") == [second]
    assert found("adèle", side="left") == found(study_id="trial") == [first]
    record = rotascan.search_scans(status="aborted")[0]
    assert (record.patient_name, record.birth_date) == (ADA.name, ADA.birth_date)
    assert (record.acquired, record.total, record.simulated) == (3, 6, False)
    assert ADA.id not in repr(record)


@pytest.mark.parametrize("text", ["%", "_", "' OR 1=1 --", "\udcff", "RS-AAAAAAAAAAAA"])
def test_search_text_is_only_text(text):
    store()
    assert found(text) == found(patient_id=text) == found(study_id=text) == []


def test_an_unknown_choice_is_refused():
    with pytest.raises(rotascan.InputError, match="left, right"):
        found(side="both")


def other_version(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE scans(path)")


@pytest.mark.parametrize(
    "harm",
    [
        os.unlink,
        lambda path: path.write_bytes(b"not a database" * 500),
        lambda path: os.truncate(path, 5000),
        other_version,
    ],
)
def test_a_lost_index_is_rebuilt_with_the_scans_kept_elsewhere(harm, tmp_path, settled):
    store()
    rotascan.add_scans([store(BEA, tmp_path / "outside.scan")])
    before = rotascan.search_scans()
    harm(site().index)
    assert rotascan.search_scans() == before
    assert rotascan.rebuild_index() == len(before) == 2


def test_only_changed_files_are_read_again(monkeypatch, settled):
    kept, changed, deleted = store(), store(), store()
    found()
    read = []
    monkeypatch.setattr(index, "reading", lambda p: read.append(p) or reading(p))
    with edited(changed) as file:
        file["entry/acquisition/status"][()] = b"failed"
    os.utime(changed, (1e9, 1e9))
    deleted.unlink()
    assert {r.path: r.status for r in rotascan.search_scans()} == {
        kept: "complete",
        changed: "failed",
    }
    assert read == [changed]


def test_a_file_that_turns_unreadable_is_still_listed_under_its_patient():
    path = store()
    found()
    os.truncate(path, 100)
    junk = path.with_name("junk.h5")
    junk.write_text("junk")
    assert found(patient_id=ADA.id, status="unreadable") == [path]
    assert set(found(status="unreadable")) == {path, junk}


def test_a_moved_data_folder_needs_no_repair(data_folder, tmp_path, monkeypatch):
    name = store().name
    found()
    monkeypatch.setenv("ROTASCAN_HOME", str(shutil.move(data_folder, tmp_path / "moved")))
    assert found() == [tmp_path.resolve() / "moved" / "scans" / name]


def test_searches_and_additions_can_run_at_once(tmp_path):
    paths = [store(path=tmp_path / f"{number}.h5") for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        seen = list(pool.map(lambda path: rotascan.add_scans([path]) and found(), paths))
    assert all(path in then for path, then in zip(paths, seen, strict=True))
    assert sorted(found()) == paths


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_only_the_owner_can_read_the_records(tmp_path):
    rotascan.add_scans([store(path=tmp_path / "a.h5")])
    found()
    records = site().records
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (records, *records.glob("[!.]*"))}
    assert modes == {0o700, 0o600}


def test_only_scans_worth_resuming_are_offered():
    killed = store(status="incomplete")
    store(side="right", status="abandoned")
    store(BEA, status="failed", day="2024-01-01")
    store(BEA, day="2024-01-02")
    replaced = store(BEA, side="right", status="aborted")
    scan_id = rotascan.open_scan(replaced).header.scan_id
    store(BEA, side="right", status="abandoned", header={"replaces": scan_id})
    with sole_writer(store(status="incomplete")):
        assert [record.path for record in rotascan.interrupted_scans()] == [killed]
    assert rotascan.interrupted_scans(BEA.id) == []


def test_a_returning_patient_is_known_even_if_her_last_scan_gave_no_name():
    store(day="2024-01-01")
    store(rotascan.Patient(id=ADA.id), day="2024-02-01")
    assert rotascan.find_patient("test-0001") == ADA
    assert rotascan.find_patient(BEA.id) is None


@pytest.mark.parametrize(
    ("changes", "fields"),
    [
        ({"name": "FICTIONAL^ADELE"}, None),
        ({"name": None, "birth_date": None}, None),
        ({"id": "TEST-0003", "birth_date": None}, None),
        ({"name": BEA.name}, ("name",)),
        ({"name": BEA.name, "birth_date": "1970-04-03"}, ("name", "birth date")),
        ({"id": "TEST-0010"}, ("ID",)),
    ],
)
def test_an_id_that_does_not_fit_the_name_or_birth_date_is_a_clash(changes, fields):
    store()
    clash = rotascan.find_clash(ADA.replace(**changes))
    assert (clash and clash.fields) == fields
    assert not clash or clash.known == ADA


@pytest.mark.parametrize("index_is", ["missing", "busy"])
def test_a_clash_is_found_without_reading_other_patients_scans(index_is, monkeypatch):
    hers, _, read = store(), store(BEA), []
    monkeypatch.setattr("rotascan.archive.patients.PATIENT_WAITING_S", 0)
    monkeypatch.setattr(index, "reading", lambda path: read.append(path) or reading(path))
    with site().lock(site().index) if index_is == "busy" else nullcontext():
        assert rotascan.find_clash(ADA.replace(name=BEA.name)).fields == ("name",)
        assert rotascan.find_clash(ADA.replace(id="TEST-0010")).fields == ("ID",)
        assert rotascan.find_patient(ADA.id.lower()) == ADA
    assert set(read) == {hers}
    assert len(rotascan.search_scans()) == 2


def test_a_look_up_follows_a_change_that_the_index_has_not_seen():
    path = store()
    rotascan.search_scans()
    path.unlink()
    store(BEA, path)
    assert (rotascan.find_patient(ADA.id), rotascan.find_patient(BEA.id)) == (None, BEA)


def test_a_look_up_leaves_nothing_of_an_erased_patient_in_the_index():
    _, hers = store(), store(BEA)
    rotascan.find_patient(ADA.id)
    hers.unlink()
    index.purge(site())
    assert not traces(identity(BEA), site().index)
