"""Who is at the console, and what they may do."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import rotascan
from rotascan import archive
from rotascan.archive import Account, Role
from rotascan.gui.models.background_task import BackgroundTask
from rotascan.gui.models.dispatch import Dispatcher, Failed
from rotascan.gui.models.message import Message, failure

A = TypeVar("A", bound=Callable[..., object])


class Access:
    """The person who is signed in. Practice on the simulator needs nobody, and allows all."""

    def __init__(self, dispatcher: Dispatcher, on_failure: Failed) -> None:
        """Take in `on_failure` what to call if an entry cannot be written to the audit trail."""
        self._dispatcher = dispatcher
        self._on_failure = on_failure
        self.account: Account | None = None
        self.task = BackgroundTask(dispatcher)
        """The sign-in that is being checked, or the reason why the last one failed."""
        self.on_sign_in: Callable[[], object] = lambda: None
        self.first_start = False
        """Whether the site has no accounts yet, so that its administrator must be created."""
        self.idle_minutes = 0
        self.read_settings()

    @property
    def locked(self) -> bool:
        """Whether someone must sign in before anything but progress and Stop is shown."""
        return self.account is None and not archive.is_practice()

    @property
    def name(self) -> str | None:
        """The name to put on record. In practice there is none, and a typed name is used."""
        return self.account.name if self.account else None

    def may(self, role: Role) -> bool:
        """Return whether the person at the console may do what needs `role`."""
        return self.account.has_role(role) if self.account else archive.is_practice()

    def guard(self, role: Role, action: A | None) -> A | None:
        """Return `action` if it is allowed, or else None, which disables the button it is for."""
        return action if self.may(role) else None

    def read_settings(self) -> None:
        """Read whether the site has accounts, and how long the console may be idle."""
        try:
            self.first_start = not archive.list_accounts()
            self.idle_minutes = archive.idle_minutes()
        except rotascan.RotascanError as error:
            self.first_start = False
            self.task.message = failure("The accounts cannot be read", error)

    def sign_in(self, name: str, password: str, new_password: str | None = None) -> None:
        """Check a password in the background and, if it is right, sign in.

        At the first start this creates the administrator. `new_password` replaces the right one.
        """
        first_start = self.first_start

        def work() -> Account:
            if first_start and not archive.list_accounts():
                archive.add_account(name, "administrator", password, operator=name)
            account = archive.sign_in(name, password)
            if new_password is not None:
                archive.change_account(name, password=new_password, operator=account.name)
            return account

        def accepted(account: Account) -> Message | None:
            self.account = account
            self.read_settings()
            self.on_sign_in()
            return None

        if self.locked:
            self.task.run(work, accepted, "Not signed in")

    def lock(self, idle: bool = False) -> None:
        """Sign out. Whatever the rig is doing goes on."""
        if account := self.account:
            self.account = None
            self._record(partial(archive.record_sign_out, account, idle=idle))

    def record_viewing(self, scan: Path | None = None) -> None:
        """Put on record that a scan or, with none, a list of patients is being shown."""
        self._record(partial(archive.record_viewing, self.name, scan))

    def _record(self, write: Callable[[], None]) -> None:
        self._dispatcher.run(write, id, self._on_failure)
