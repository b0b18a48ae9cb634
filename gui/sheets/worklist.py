"""Picks today's patient from the site's Modality Worklist."""

from rotascan.clinic import Worklist, WorklistEntry
from rotascan.gui.models.message import Message
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.sheet import Sheet
from rotascan.gui.widgets.table import Table

import rotascan

_COLUMNS = {"Time": 80, "ID": 150, "Name": 0, "Born": 115, "Accession": 140, "Procedure": 170}


class WorklistSheet(Sheet):
    """Lists today's worklist, and copies the chosen entry into the patient form."""

    def __init__(self, flow: Workflow) -> None:
        super().__init__(flow.dispatcher, "Today's worklist", 980)
        self._form = flow.form
        self._entries: tuple[WorklistEntry, ...] = ()
        self.table = Table("Worklist", _COLUMNS)
        self.table.setFixedHeight(270)
        self.table.itemSelectionChanged.connect(self.changed)
        self.table.activated.connect(self._pick)
        self.setFocusProxy(self.table)
        self.lay_out(self.table)
        self.task.run(rotascan.worklist, self._listed, "No worklist. Type her details instead")

    def may_dismiss(self) -> bool:
        return True  # a server that is down must not keep a patient waiting

    def refresh(self) -> None:
        super().refresh()
        self.table.show_rows([_cells(entry) for entry in self._entries])
        self.confirm.offer("This is her", None if self.table.selected is None else self._pick)

    def _listed(self, worklist: Worklist) -> Message | None:
        self._entries = worklist.entries
        if worklist.problems:
            return Message("warn", "Some entries are left out", " ".join(worklist.problems[:2]))
        return None if worklist.entries else Message("accent", "Nobody is scheduled for today")

    def _pick(self) -> None:
        if self.table.selected is not None:
            entry = self._entries[self.table.selected]
            self._form.pick(
                entry.patient,
                accession_number=entry.accession_number,
                study_instance_uid=entry.study_instance_uid,
            )
            self.dismiss()


def _cells(entry: WorklistEntry) -> list[str]:
    patient = entry.patient
    time = f"{entry.scheduled:%H:%M}" if entry.scheduled else ""
    born = str(patient.birth_date or "")
    accession = entry.accession_number or ""
    return [time, patient.id, patient.name or "", born, accession, entry.description]
