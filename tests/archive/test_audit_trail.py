import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rotascan
from rotascan.archive import audit, trail
from rotascan.archive.folders import site
from tests.stored_scans import ADA, BEA, identity, store, traces


def add(count=1, operator="Test Operator"):
    for _ in range(count):
        audit.record(site(), "export", operator, ADA, ["any"], {"format": "mat"})


@pytest.fixture
def lines():
    add(4)
    assert rotascan.verify_audit().ok
    return site().trail.read_bytes().splitlines(keepends=True)


HARMS = {
    "edited": lambda a, b, c, d: [a, b.replace(b"Test", b"Else"), c, d],
    "last edited": lambda a, b, c, d: [a, b, c, d.replace(b"mat", b"pdf")],
    "removed": lambda a, b, c, d: [a, c, d],
    "first removed": lambda a, b, c, d: [b, c, d],
    "reordered": lambda a, b, c, d: [a, c, b, d],
    "repeated": lambda a, b, c, d: [a, b, c, d, d],
    "truncated": lambda a, b, c, d: [a, b, c],
    "cut within an entry": lambda a, b, c, d: [a, b, c, d[:40]],
    "emptied": lambda a, b, c, d: [],
}


@pytest.mark.parametrize("harm", HARMS)
def test_tampering_is_detected_and_later_entries_do_not_hide_it(harm, lines):
    site().trail.write_bytes(b"".join(HARMS[harm](*lines)))
    assert not rotascan.verify_audit().ok
    add(2)
    assert not rotascan.verify_audit().ok


def test_the_edited_entry_is_named(lines):
    site().trail.write_bytes(b"".join(HARMS["edited"](*lines)))
    assert rotascan.verify_audit().problems == ("entry 2 was changed, or the link to it",)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_any_changed_byte_is_detected(lines, data):
    content = bytearray(b"".join(lines))
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    site().trail.write_bytes(content)
    assert not trail.check(*trail.snapshot(site())).ok


def test_deleting_the_head_does_not_hide_a_truncation(lines):
    site().trail.write_bytes(b"".join(lines[:2]))
    site().head.unlink()
    assert not rotascan.verify_audit().ok
    add()
    assert "head was lost after entry 2" in rotascan.verify_audit().problems[0]


def test_a_trail_rewritten_whole_is_detected_against_a_backup(lines, tmp_path):
    store()
    rotascan.back_up(tmp_path)
    assert rotascan.verify_audit(tmp_path).ok
    site().trail.unlink(), site().head.unlink()
    assert rotascan.verify_audit().problems == ("it is missing, though the archive has scans",)
    add(6, "Someone Else")
    assert rotascan.verify_audit().notes == ("Scans in the archive that have no entry: 1.",)
    assert not rotascan.verify_audit(tmp_path).ok


@pytest.mark.parametrize(("written", "kept"), [(30, 0), (-1, 1), (None, 1)])
def test_a_crash_while_appending_leaves_a_sound_trail(lines, written, kept):
    head = site().head.read_bytes()
    add()
    last = site().trail.read_bytes().splitlines(keepends=True)[-1]
    site().trail.write_bytes(b"".join(lines) + last[:written])
    site().head.write_bytes(head)
    assert rotascan.verify_audit().ok
    add()
    check = rotascan.verify_audit()
    assert (check.ok, check.entries, len(check.notes)) == (True, 6, 1 - kept)


@pytest.mark.parametrize("earlier", [0, 1, 40])
@pytest.mark.parametrize("lost", [slice(0, 100), slice(100, 200), slice(200, None)])
def test_a_power_cut_that_keeps_only_some_sectors_leaves_a_sound_trail(earlier, lost):
    trail.replace(site(), b"", b'{"number": 0, "digest": "%s"}' % (b"0" * 64))
    for _ in range(earlier):
        trail.append(site(), {"action": "export", "filling": "x" * 200})
    before, head = trail.snapshot(site())
    trail.append(site(), {"action": "export", "filling": "x" * 9000})
    last = bytearray(site().trail.read_bytes()[len(before) :])
    last[lost] = bytes(len(last[lost]))
    site().trail.write_bytes(before + last)
    assert not trail.check(*trail.snapshot(site())).ok, "the head says that it had been stored"
    site().head.write_bytes(head)
    assert trail.snapshot(site()) == (before, head)
    trail.append(site(), {"action": "export"})
    check = trail.check(*trail.snapshot(site()))
    assert (check.ok, check.entries, len(check.notes)) == (True, earlier + 2, 1)


def test_several_programs_can_append_at_once(data_folder):
    script = (
        "import pathlib, sys; from rotascan.archive import audit, folders\n"
        "for _ in range(15): audit.record(folders.Site(pathlib.Path(sys.argv[1])), 'backup', None)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, data_folder]) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    check = rotascan.verify_audit()
    assert (check.ok, check.entries) == (True, 30)


def test_the_trail_takes_no_identity():
    add(operator="fictional, adèle")
    assert rotascan.audit_entries(ADA.id)[0].operator == rotascan.pseudonym(ADA.id)
    assert rotascan.audit_entries(BEA.id) == []
    with pytest.raises(ValueError, match="no free text"):
        audit.record(site(), "send", None, details={"outcome": f"refused for {ADA.name}"})
    assert traces(identity(ADA), site().trail) == []


def test_a_lost_secret_is_never_replaced_by_another():
    add()
    site().secret.unlink()
    with pytest.raises(rotascan.StorageError, match="Copy it from a backup"):
        rotascan.pseudonym(ADA.id)
    assert not site().secret.exists()
