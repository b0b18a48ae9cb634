"""Copies the archive to another folder, and checks the copy."""

from functools import partial

from rotascan.archive import Backup
from rotascan.gui.models.message import Message, count
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.audited import AuditedSheet
from rotascan.gui.widgets.controls import CheckBox
from rotascan.gui.widgets.folder import FolderField
from rotascan.gui.widgets.text import Label

import rotascan


class BackupSheet(AuditedSheet):
    """Asks for a folder, and reports what was copied to it."""

    def __init__(self, flow: Workflow) -> None:
        super().__init__(flow, "Back up the archive")
        self.folder = FolderField("Folder on another disk", self.changed)
        self.new = CheckBox("New backup")
        self.setFocusProxy(self.folder)
        advice = "The copy holds the patients' names, so keep it as safe as this computer."
        self.lay_out(Label(advice, wrap=True), self.folder, self.new, self.operator)

    def refresh(self) -> None:
        super().refresh()
        self.offer("Back up", self._back_up, self.folder.path)

    def _back_up(self) -> None:
        if folder := self.folder.path:
            new = self.new.isChecked()
            work = partial(rotascan.back_up, folder, operator=self.operator.text, new=new)
            self.task.run(work, _report, "The backup failed")


def _report(backup: Backup) -> Message:
    if not backup.ok:
        title = f"The backup has {count(len(backup.problems), 'problem')}"
        return Message("danger", title, " ".join(backup.problems[:3]))
    done = f"{count(backup.copied, 'scan')} copied, {backup.unchanged} already there."
    return Message("good", "Backed up and checked", " ".join([done, *backup.notes[:2]]))
