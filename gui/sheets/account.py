"""Makes an account, or changes one."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from rotascan.archive import Account, Role, add_account, change_account
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.sheet import Sheet
from rotascan.gui.widgets.controls import Action, ButtonGroup, CheckBox
from rotascan.gui.widgets.field import Field, PasswordField, TextField
from rotascan.gui.widgets.layout import row
from rotascan.gui.widgets.text import Label

_ROLES = (
    "An operator works with patients. An engineer works with the rig, and sees no patient. "
    "An administrator may do everything."
)


class AccountSheet(Sheet):
    """Asks for an account's name, role and password, and calls `saved` once it is stored."""

    def __init__(self, flow: Workflow, account: Account | None, saved: Action) -> None:
        super().__init__(flow.dispatcher, "Change an account" if account else "New account", 640)
        self._access, self._account, self._saved = flow.access, account, saved
        self.name = TextField("Full name", self.changed)
        roles: dict[Role, str] = {role: role.capitalize() for role in get_args(Role)}
        self.role = ButtonGroup(roles, self.changed)
        self.role.show_value(account.role if account else "operator")
        caption = "New password (optional)" if account else "Password"
        self.password = PasswordField(caption, self.changed)
        self.again = PasswordField("The same again", self.changed)
        self.active = CheckBox("May sign in")
        self.lay_out(
            self.name,
            Field("Role", self.role),
            Label(_ROLES, "muted", wrap=True),
            row(self.password, self.again),
            extra=self.active,
        )
        self.active.setChecked(account is None or account.active)
        self.active.setHidden(account is None)
        self.name.show_text(account.name if account else "")
        self.name.setEnabled(account is None)
        self.setFocusProxy(self.password if account else self.name)

    def refresh(self) -> None:
        super().refresh()
        differ = self.password.text != self.again.text
        self.again.show_problem("The two passwords differ." if differ and self.again.text else "")
        complete = self.name.text and (self._account or self.password.text) and not differ
        self.confirm.offer("Save", self._save if complete and not self.task.busy else None)

    def _save(self) -> None:
        name, role, password = self.name.text, self.role.value, self.password.text
        assert role is not None
        work: Callable[..., Account] = partial(add_account, name, role, password)
        if self._account:
            active = self.active.isChecked()
            work = partial(
                change_account, name, role=role, active=active, password=password or None
            )
        self.task.run(partial(work, operator=self._access.name), self._done, "Not saved")

    def _done(self, account: Account) -> None:
        self.dismiss()
        self._saved()
        mine = self._access.account
        if mine and mine.number == account.number and mine != account:
            self._access.lock()  # the role that they signed in with is no longer theirs
