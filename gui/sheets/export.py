"""Reports for the clinic and exports for research."""

from functools import partial

from rotascan.gui.models import exports
from rotascan.gui.models.review import is_sound
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.signed import SignedSheet
from rotascan.gui.widgets.controls import Segments, Tick
from rotascan.gui.widgets.field import Field
from rotascan.gui.widgets.folder import FolderField
from rotascan.gui.widgets.layout import row
from rotascan.gui.widgets.text import Label

import rotascan
from rotascan import Scan

_DEIDENTIFIED = "A pseudonym and her age stand for her, dates are shifted, and notes are left out."
_UNSOUND = "The scan is unfinished or flagged, and the file will say so."


class _Saving(SignedSheet):
    def __init__(self, flow: Workflow, title: str) -> None:
        super().__init__(flow, title, 780)
        self.folder = FolderField("Folder", self.changed)
        self.identity = Tick("Keep identity", self.changed)
        self.promise = Label(role="muted", wrap=True)
        self.setFocusProxy(self.folder)

    def show_promise(self, identified: bool) -> None:
        self.promise.setText("The file will name the patient." if identified else _DEIDENTIFIED)


class ExportSheet(_Saving):
    def __init__(self, flow: Workflow, scan: Scan) -> None:
        super().__init__(flow, "Report or export")
        self._scan = scan
        self.format = Segments(exports.CLINICAL | exports.RESEARCH, self._chosen)
        self.format.show_value("pdf")
        self.lay_out(
            Field("Format", self.format),
            row((self.folder, 2), (self.operator, 1)),
            self.promise,
            *([] if is_sound(scan) else [Label(_UNSOUND, "strong")]),
            extra=self.identity,
        )

    def refresh(self) -> None:
        super().refresh()
        clinical = self.format.value in exports.CLINICAL
        self.identity.setVisible(not clinical)
        self.show_promise(clinical or self.identity.isChecked())
        self.offer("Save", self._save, self.folder.path)

    def _chosen(self, _: str) -> None:
        self.identity.setChecked(False)
        self.changed()

    def _save(self) -> None:
        folder, format, operator = self.folder.path, self.format.value, self.operator.text
        if not (folder and format):
            return
        if format in exports.CLINICAL:
            other = self.flow.review.other
            work = partial(exports.write_clinical, self._scan, other, format, folder, operator)
        else:
            keep = self.identity.isChecked()
            work = partial(exports.write_research, self._scan, format, folder, keep, operator)
        self.errand.run(work, lambda message: message, "Not saved")


class TableSheet(_Saving):
    def __init__(self, flow: Workflow) -> None:
        super().__init__(flow, "Export a table")
        self.lay_out(
            Label("A CSV file with a row for every scan that the search finds.", wrap=True),
            row((self.folder, 2), (self.operator, 1)),
            self.promise,
            extra=self.identity,
        )

    def refresh(self) -> None:
        super().refresh()
        self.show_promise(self.identity.isChecked())
        self.offer("Save", self._save, self.folder.path)

    def _save(self) -> None:
        if folder := self.folder.path:
            records, keep, operator = (
                self.flow.records,
                self.identity.isChecked(),
                self.operator.text,
            )
            find = partial(rotascan.search_scans, records.text, patient_id=records.only_patient)
            self.errand.run(
                lambda: exports.write_table(find(), folder, keep, operator),
                lambda message: message,
                "Not saved",
            )
