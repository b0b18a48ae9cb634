"""The named accounts that people sign in to the console with, and their roles.

Passwords are kept only as Argon2id hashes. Accounts guard the console alone: a script runs under
the operating system's account, and may call anything here. See docs/accounts.md.
"""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Literal

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from rotascan.acquisition.errors import StorageError
from rotascan.acquisition.exam import Name
from rotascan.acquisition.identity import id_key
from rotascan.archive import audit
from rotascan.archive.folders import site, write_atomically
from rotascan.protocols.errors import InputError
from rotascan.protocols.model import Model

Role = Literal["operator", "engineer", "administrator"]
"""An operator works with patients, an engineer with the rig, and an administrator with both."""

MAX_ATTEMPTS = 5
BLOCKED_FOR = timedelta(minutes=5)
PASSWORD_LENGTHS = range(8, 257)
IDLE_MINUTES = range(1, 121)
_DEFAULT_IDLE_MINUTES = 10

_hasher = PasswordHasher()


class SignInError(InputError):
    """A name and password were not accepted."""


class Account(Model):
    """One person's account. It is never deleted, so that a name always means the same person."""

    number: int
    """Counts from 1. The audit trail names the account that was changed by this number."""
    name: Name
    """The name that is signed in with, and that scans and the audit trail record."""
    role: Role
    """What the person may do at the console."""
    active: bool = True
    """Whether the person may sign in."""

    def has_role(self, role: Role) -> bool:
        """Return whether the account may do what needs `role`. An administrator may do all."""
        return self.role in (role, "administrator")


class _Entry(BaseModel):
    """An account as it is stored."""

    account: Account
    password_hash: str
    failures: int = 0
    failed_at: AwareDatetime | None = None


class _File(BaseModel):
    """The contents of accounts.json."""

    idle_minutes: int = Field(ge=IDLE_MINUTES[0], le=IDLE_MINUTES[-1])
    entries: list[_Entry]

    def find(self, name: str) -> _Entry | None:
        return next((e for e in self.entries if _key(e.account.name) == _key(name)), None)


def list_accounts() -> list[Account]:
    """Return this site's accounts, oldest first."""
    return [entry.account for entry in _read().entries]


def add_account(name: str, role: Role, password: str, *, operator: str | None = None) -> Account:
    """Make an account, on record under `operator`. A site's first must be an administrator's."""
    with _changing() as file:
        account = Account(number=len(file.entries) + 1, name=name, role=role)
        if file.find(account.name):
            raise InputError("There is already an account with that name.")
        file.entries.append(_Entry(account=account, password_hash=_hash(password)))
        _check_administered(file)
        _record("account", operator, account, change="add", role=role)
    return account


def change_account(
    name: str,
    *,
    role: Role | None = None,
    active: bool | None = None,
    password: str | None = None,
    operator: str | None = None,
) -> Account:
    """Change what is given, on record under `operator`. A new password also ends a block."""
    with _changing() as file:
        if not (entry := file.find(name)):
            raise InputError("There is no account with that name.")
        given = {"role": role, "active": active}
        entry.account = entry.account.replace(**{k: v for k, v in given.items() if v is not None})
        if password is not None:
            entry.password_hash, entry.failures = _hash(password), 0
        _check_administered(file)
        renewed = password is not None or None
        _record("account", operator, entry.account, change="edit", password=renewed, **given)
    return entry.account


def sign_in(name: str, password: str) -> Account:
    """Return the account that a name and a password open, or raise `SignInError`.

    Each attempt goes into the audit trail. After five failures in a row, the account takes only
    one attempt every five minutes.
    """
    with _changing() as file:
        entry = file.find(name)
        if entry and (wait := _blocked_for(entry)):
            _record("sign-in", None, entry.account, outcome="blocked")
            raise SignInError(
                "There were too many wrong passwords.",
                f"Try again in {ceil(wait.total_seconds() / 60)} min, "
                "or have an administrator set a new one.",
            )
        if entry and _matches(entry, password) and entry.account.active:
            entry.failures, entry.failed_at = 0, None
            _record("sign-in", entry.account.name, entry.account, outcome="accepted")
            return entry.account
        if entry:
            entry.failures, entry.failed_at = entry.failures + 1, datetime.now(UTC)
    # What was typed is left out: it may be a password in the wrong box.
    _record("sign-in", None, entry.account if entry else None, outcome="refused")
    raise SignInError("The name or the password is wrong, or the account is switched off.")


def record_sign_out(account: Account, *, idle: bool = False) -> None:
    """Write to the audit trail that someone has locked the console, or left it `idle`."""
    _record("sign-out", account.name, account, idle=idle)


def idle_minutes() -> int:
    """Return how long the console may go untouched before it locks."""
    return _read().idle_minutes


def set_idle_minutes(minutes: int, *, operator: str | None = None) -> None:
    """Set how long the console may go untouched before it locks, on record under `operator`."""
    if minutes not in IDLE_MINUTES:
        raise InputError(f"The idle time must be {IDLE_MINUTES[0]} to {IDLE_MINUTES[-1]} minutes.")
    with _changing() as file:
        file.idle_minutes = minutes
        _record("settings", operator, None, idle_minutes=minutes)


def _key(name: str) -> str:
    return id_key(" ".join(name.split()))


def _normal(password: str) -> str:
    """Return a password in one form, since keyboards differ in how they send an accent."""
    return unicodedata.normalize("NFKC", password)


def _hash(password: str) -> str:
    if len(password) not in PASSWORD_LENGTHS:
        shortest, longest = PASSWORD_LENGTHS[0], PASSWORD_LENGTHS[-1]
        raise InputError(f"A password must have {shortest} to {longest} characters.")
    return _hasher.hash(_normal(password))


def _matches(entry: _Entry, password: str) -> bool:
    try:
        return _hasher.verify(entry.password_hash, _normal(password))
    except (VerificationError, InvalidHashError):
        return False


def _blocked_for(entry: _Entry) -> timedelta | None:
    """Return how much longer an account is blocked. A clock that was set back ends the block."""
    if entry.failures < MAX_ATTEMPTS or entry.failed_at is None:
        return None
    since = datetime.now(UTC) - entry.failed_at
    return BLOCKED_FOR - since if timedelta(0) <= since < BLOCKED_FOR else None


def _check_administered(file: _File) -> None:
    if not any(e.account.active and e.account.role == "administrator" for e in file.entries):
        raise InputError("A site needs an administrator who can sign in.", "Add one first.")


def _record(
    action: audit.Action, operator: str | None, account: Account | None, **details: audit.Detail
) -> None:
    number = account.number if account else None
    audit.record(site(), action, operator, details={"account_number": number, **details})


def _read() -> _File:
    """Return the accounts file. One that cannot be read is never taken for a site with none."""
    path = site().accounts
    try:
        return _File.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return _File(idle_minutes=_DEFAULT_IDLE_MINUTES, entries=[])
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValidationError, InputError):
        remedy = "Copy it back from a backup, or move it away and make the accounts again."
        raise StorageError(f"{path} is damaged.", remedy) from None


@contextmanager
def _changing() -> Iterator[_File]:
    """Yield the accounts file under its lock, and store any change unless an error is raised."""
    here = site()
    with here.lock(here.accounts):
        file = _read()
        before = file.model_dump_json(indent=2)
        yield file
        if (after := file.model_dump_json(indent=2)) != before:
            write_atomically(here.accounts, after.encode())
