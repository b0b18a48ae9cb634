"""Accounts, their limits, and the way back in for a site that is locked out."""

import json
from datetime import timedelta

import pytest
from argon2 import PasswordHasher, profiles
from typer.testing import CliRunner

import rotascan
from rotascan.archive import (
    SignInError,
    accounts,
    add_account,
    change_account,
    list_accounts,
    set_idle_minutes,
    sign_in,
)
from rotascan.cli.main import app

PASSWORD = "not a real passw\N{LATIN SMALL LETTER O WITH DIAERESIS}rd"


@pytest.fixture
def admin(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
    return add_account("Demo Admin", "administrator", PASSWORD)


def test_only_a_costly_hash_is_stored_and_it_survives_a_restore(data_folder, tmp_path, monkeypatch):
    made = add_account("Demo Admin", "administrator", PASSWORD)
    [entry] = json.loads((data_folder / "accounts.json").read_bytes())["entries"]
    assert entry["password_hash"].startswith("$argon2id$v=19$m=65536,")
    assert not any(b"real pass" in p.read_bytes() for p in data_folder.rglob("*") if p.is_file())
    rotascan.back_up(tmp_path / "backup", new=True)
    monkeypatch.setenv("ROTASCAN_HOME", str(tmp_path / "new"))
    rotascan.restore_backup(tmp_path / "backup")
    assert sign_in(" demo  ADMIN", "not a real passwo\N{COMBINING DIAERESIS}rd") == made


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: add_account("demo admin", "operator", PASSWORD), "already"),
        (lambda: add_account(" ", "operator", PASSWORD), "name"),
        (lambda: add_account("Other", "owner", PASSWORD), "role"),
        (lambda: add_account("Other", "operator", "1234567"), "8 to 256"),
        (lambda: add_account("Other", "operator", "x" * 257), "8 to 256"),
        (lambda: change_account("Nobody", active=False), "no account"),
        (lambda: change_account("Demo Admin", active=False), "needs an administrator"),
        (lambda: change_account("Demo Admin", role="engineer"), "needs an administrator"),
        (lambda: set_idle_minutes(0), "1 to 120"),
    ],
)
def test_a_refused_change_leaves_no_trace(admin, change, cause):
    with pytest.raises(rotascan.InputError, match=cause):
        change()
    assert list_accounts() == [admin]
    assert len(rotascan.audit_entries()) == 1


def test_attempts_are_limited_for_each_account_and_all_are_on_record(admin, monkeypatch):
    add_account("Demo Operator", "operator", PASSWORD)
    for name in ["a password in the wrong box", *["Demo Operator"] * 5]:
        with pytest.raises(SignInError, match="is wrong"):
            sign_in(name, "a wrong guess")
    with pytest.raises(SignInError, match="Try again in 5 min"):
        sign_in("Demo Operator", PASSWORD)
    assert sign_in("Demo Admin", PASSWORD) == admin
    monkeypatch.setattr(accounts, "BLOCKED_FOR", timedelta(0))
    assert sign_in("Demo Operator", PASSWORD).role == "operator"
    change_account("Demo Operator", active=False)
    with pytest.raises(SignInError, match="switched off"):
        sign_in("Demo Operator", PASSWORD)

    entries = [entry for entry in rotascan.audit_entries() if entry.action == "sign-in"]
    outcomes = [*["refused"] * 6, "blocked", "accepted", "accepted", "refused"]
    assert [entry.details["outcome"] for entry in entries] == outcomes
    assert "wrong" not in repr(entries)


def test_a_locked_out_site_recovers_from_the_command_line(admin):
    for _ in range(5):
        with pytest.raises(SignInError):
            sign_in("Demo Admin", "forgotten")
    run = CliRunner().invoke
    reset = run(app, ["accounts", "reset", "Demo Admin", "--operator", "IT"], "a new password\r\n")
    assert reset.exit_code == 0
    last = rotascan.audit_entries()[-1]
    assert (last.action, last.operator, last.details["password"]) == ("account", "IT", True)
    assert sign_in("Demo Admin", "a new password") == admin
    run(app, ["accounts", "add", "Demo Engineer", "--role", "Engineer"], "another one\n")
    listed = json.loads(run(app, ["accounts", "list", "--json"]).stdout)["accounts"]
    assert [account["role"] for account in listed] == ["administrator", "engineer"]


@pytest.mark.parametrize("content", [b"", b"{}", b'{"entries": [{"account": {"name": 1}}]}'])
def test_a_damaged_file_is_never_taken_for_a_new_site(admin, data_folder, content):
    (data_folder / "accounts.json").write_bytes(content)
    for call in (list_accounts, lambda: add_account("Passer-by", "administrator", PASSWORD)):
        with pytest.raises(rotascan.StorageError, match="damaged"):
            call()


def test_practice_has_a_data_folder_of_its_own(admin, data_folder):
    listed = CliRunner().invoke(app, ["--practice", "accounts", "list", "--json"])
    assert json.loads(listed.stdout) == {"accounts": []}
    assert rotascan.home() == data_folder / "practice"
    assert (list_accounts(), rotascan.audit_entries()) == ([], [])
