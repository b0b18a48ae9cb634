"""The addresses of the worklist server and the PACS."""

from functools import partial
from typing import Any

from PyQt6.QtWidgets import QWidget

from rotascan import FieldError
from rotascan.clinic import ClinicSettings, check_peers, save_clinic_settings
from rotascan.gui.models.message import Message, failure
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.sheet import Sheet
from rotascan.gui.widgets.controls import Button, CheckBox
from rotascan.gui.widgets.field import TextField
from rotascan.gui.widgets.layout import STRETCH, column, fill, row
from rotascan.gui.widgets.text import Label

_OWN = {"ae_title": "This scanner's AE title", "institution": "Hospital", "station_name": "Station"}
_ADDRESS = {"host": "host", "port": "port", "ae_title": "AE title"}
_FILES = {"ca_file": "CA file", "certificate_file": "certificate file", "key_file": "key file"}


class ClinicSettingsSheet(Sheet):
    """Edits clinic.toml. Settings that it does not show keep their values."""

    def __init__(self, flow: Workflow, settings: ClinicSettings) -> None:
        super().__init__(flow.dispatcher, "Worklist and PACS", 1080)
        self._flow = flow
        self._stored = stored = settings.model_dump(mode="json")
        self.own = {key: TextField(caption) for key, caption in _OWN.items()}
        for key, field in self.own.items():
            field.show_text(stored[key])
        self.peers = {
            "worklist": _Peer("Worklist", stored["worklist"], {}),
            "pacs": _Peer("PACS", stored["pacs"], {"automatic": "Send each accepted scan"}),
        }
        self.test = Button(role="large")
        self.setFocusProxy(self.own["ae_title"])
        peers = row(*((peer, 1) for peer in self.peers.values()), gap=30)
        self.lay_out(row(*self.own.values()), peers, extra=self.test)

    def refresh(self) -> None:
        super().refresh()
        idle = not self.task.busy
        self.test.offer("Test", self._test if idle else None)
        self.confirm.offer("Save", self._save if idle else None)

    def _settings(self) -> ClinicSettings | None:
        """Return the settings as typed, or say what is wrong with them and return None."""
        typed: dict[str, Any] = {key: field.text for key, field in self.own.items()}
        typed |= {key: peer.values() for key, peer in self.peers.items()}
        try:
            return ClinicSettings(**self._stored | typed)
        except FieldError as error:
            self.task.message = failure("Check the settings", error)
            self.changed()
            return None

    def _test(self) -> None:
        def report(found: tuple[bool, list[str]]) -> Message:
            answered, lines = found
            return Message("good" if answered else "danger", "Tested", " ".join(lines))

        if settings := self._settings():
            self.task.run(partial(check_peers, settings), report, "The test failed")

    def _save(self) -> None:
        def saved(_: None) -> None:
            self._flow.clinic.refresh()
            self._flow.administration.open("pacs")
            self.dismiss()

        if settings := self._settings():
            work = partial(save_clinic_settings, settings, operator=self._flow.access.name)
            self.task.run(work, saved, "Not saved")


class _Peer(QWidget):
    """One server's fields. An empty host means that the site has no such server."""

    def __init__(self, name: str, stored: dict[str, Any] | None, switches: dict[str, str]) -> None:
        super().__init__()
        self._stored = stored or {}
        captions = _ADDRESS | _FILES
        self.texts = {key: TextField(f"{name} {caption}") for key, caption in captions.items()}
        self.ticks = {key: CheckBox(text) for key, text in switches.items()}
        self.ticks["tls"] = CheckBox(f"{name} uses TLS", self._show_files)
        text = self.texts
        parts = (
            row(Label(name, "heading"), STRETCH, Label("With no host, it is not used.", "caption")),
            row((text["host"], 3), (text["port"], 2), (text["ae_title"], 3), gap=8),
            row(*reversed(self.ticks.values())),
            row(*(text[key] for key in _FILES), gap=8),
        )
        fill(self, column(*parts, STRETCH, gap=6))
        for key, field in text.items():
            field.show_text(str(self._stored.get(key) or ""))
        for key, tick in self.ticks.items():
            tick.setChecked(self._stored.get(key, key in switches))
        self._show_files(self.ticks["tls"].isChecked())

    def values(self) -> dict[str, Any] | None:
        """Return the server's settings as typed, or None if there is no host."""
        typed: dict[str, Any] = {
            key: None if field.isHidden() else field.text or None
            for key, field in self.texts.items()
        }
        typed |= {key: tick.isChecked() for key, tick in self.ticks.items()}
        given = {key: value for key, value in (self._stored | typed).items() if value is not None}
        return given if typed["host"] else None

    def _show_files(self, tls: bool) -> None:
        for key in _FILES:
            self.texts[key].setVisible(tls)
