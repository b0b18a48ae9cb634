"""The site's DICOM peers. Without the file, there are none and nothing is contacted."""

import codecs
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints
from rotascan.archive.folders import home
from rotascan.protocols.model import Model, read_toml


def _title(text: str) -> str:
    if not (1 <= len(text) <= 16 and text.isascii() and text.isprintable()) or "\\" in text:
        raise ValueError("must be 1 to 16 ASCII characters, with no backslash")
    return text


def _codec(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError:
        raise ValueError("must name an encoding, such as utf-8 or latin-1") from None
    return name


Title = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_title)]


class Peer(Model):
    host: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=253)]
    port: int = Field(ge=1, le=65535)
    ae_title: Title
    timeout_s: float = Field(default=5.0, gt=0, le=120)
    """For the connection, and for each answer."""

    def __str__(self) -> str:
        return f"{self.ae_title} at {self.host}:{self.port}"


class WorklistServer(Peer):
    modality: Annotated[
        str, StringConstraints(strip_whitespace=True, to_upper=True, pattern=r"^[A-Za-z]{0,16}$")
    ] = "OT"
    """Empty for every modality."""
    station: Title | None = None
    """List only what is scheduled for this AE title."""
    encoding: Annotated[str, AfterValidator(_codec)] = "utf-8"
    """Of answers that name no character set."""


class Pacs(Peer):
    automatic: bool = True
    """Whether each patient scan is queued without being asked for."""
    accept_simulated: bool = False
    """For a test PACS."""


class ClinicSettings(Model):
    ae_title: Title = "ROTASCAN"
    worklist: WorklistServer | None = None
    pacs: Pacs | None = None


def clinic_settings_path() -> Path:
    return home() / "clinic.toml"


def clinic_settings() -> ClinicSettings:
    path = clinic_settings_path()
    return read_toml(ClinicSettings, path, "clinic") if path.exists() else ClinicSettings()
