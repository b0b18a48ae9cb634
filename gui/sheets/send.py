"""Sending an image to the PACS, and the queue of those that have not arrived."""

from functools import partial

from rotascan.clinic import Send, cancel_send
from rotascan.gui.models.message import Message, format_time
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.audited import AuditedSheet
from rotascan.gui.sheets.sheet import Sheet
from rotascan.gui.widgets.controls import Button
from rotascan.gui.widgets.table import Table
from rotascan.gui.widgets.text import Label

import rotascan
from rotascan import Scan


class SendSheet(AuditedSheet):
    """Queues one scan's image for the PACS."""

    def __init__(self, flow: Workflow, scan: Scan) -> None:
        super().__init__(flow, "Send to PACS")
        self._scan = scan
        self._queued = False
        self.setFocusProxy(self.operator)
        what = f"The image of her {scan.exam.side} breast goes to the PACS under her name and ID."
        if not scan.sound:
            what += " The scan is unfinished or flagged, and the image will say so."
        self.lay_out(Label(what, wrap=True), self.operator)

    def refresh(self) -> None:
        super().refresh()
        text = "Send" if self._scan.sound else "Send it, marked unsound"
        self.offer("" if self._queued else text, self._send, complete=True)

    def _send(self) -> None:
        def queued(_: Send) -> Message:
            self._queued = True
            self.flow.clinic.deliver()
            return Message("good", "Queued", "It stays in the PACS queue until the PACS has it.")

        work = partial(
            rotascan.queue_send,
            self._scan.path,
            operator=self.operator.text,
            allow_flagged=not self._scan.sound,
        )
        self.task.run(work, queued, "Not queued")


class QueueSheet(Sheet):
    """Lists the images not yet sent. It names nobody, so it may be opened during any visit."""

    def __init__(self, flow: Workflow) -> None:
        super().__init__(flow.dispatcher, "PACS queue", 860)
        self._clinic = flow.clinic
        self.table = Table(
            "Waiting to be sent", {"Queued": 160, "State": 100, "Tries": 70, "Why": 0}
        )
        self.table.setFixedHeight(200)
        self.table.itemSelectionChanged.connect(self.changed)
        self.remove = Button(role="large")
        self.cancel.setText("Close")
        self.lay_out(self.table, extra=self.remove)
        self._clinic.refresh()

    def refresh(self) -> None:
        super().refresh()
        clinic = self._clinic
        self.table.show_rows([_cells(send) for send in clinic.queue])
        selected = None if self.table.selected is None else clinic.queue[self.table.selected]
        if shown := selected or next(iter(clinic.queue), None):
            status = Message("warn", "Not sent yet", shown.message)
        else:
            status = Message("good", "Nothing is waiting")
        self.notice.show_message(clinic.problem or self.task.message or status)
        self.remove.offer(
            "Take out of the queue", partial(self._remove, selected) if selected else None
        )
        idle = clinic.queue and not clinic.delivering
        self.confirm.offer(
            "Trying…" if clinic.delivering else "Try now", clinic.deliver if idle else None
        )

    def _remove(self, send: Send) -> None:
        work = partial(cancel_send, send.scan_id)
        self.task.run(work, lambda _: self._clinic.refresh(), "It is still in the queue")


def _cells(send: Send) -> list[str]:
    return [format_time(send.queued_at), send.state.capitalize(), str(send.attempts), send.message]
