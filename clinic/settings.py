"""The site's DICOM peers, from clinic.toml. Without that file, nothing is contacted."""

import codecs
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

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
    """A DICOM server's address."""

    host: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=253)]
    """Its host name or IP address."""
    port: int = Field(ge=1, le=65535)
    """Its TCP port."""
    ae_title: Title
    """Its application entity title, which is its name in DICOM."""
    timeout_s: float = Field(default=5.0, gt=0, le=120)
    """How long to wait for the connection, and for each answer."""
    tls: bool = False
    """Whether the connection is encrypted, and the server's certificate checked."""
    ca_file: Path | None = None
    """The certificates that vouch for the server. The default is the operating system's."""
    certificate_file: Path | None = None
    """This scanner's certificate, for a server that asks for one."""
    key_file: Path | None = None
    """Its private key, unless that is in the same file."""

    @model_validator(mode="after")
    def _files_are_used(self) -> Self:
        if (self.ca_file or self.certificate_file or self.key_file) and not self.tls:
            raise ValueError("a certificate is named, so set tls = true")
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")
        return self

    def __str__(self) -> str:
        return f"{self.ae_title} at {self.host}:{self.port}"


class WorklistServer(Peer):
    """The Modality Worklist server, and what to ask it for."""

    modality: Annotated[
        str, StringConstraints(strip_whitespace=True, to_upper=True, pattern=r"^[A-Za-z]{0,16}$")
    ] = "OT"
    """List only what is scheduled for this modality. Empty means all of them."""
    station: Title | None = None
    """List only what is scheduled for this AE title."""
    encoding: Annotated[str, AfterValidator(_codec)] = "utf-8"
    """The encoding of answers that name no character set."""


class Pacs(Peer):
    """The hospital's image archive, and what is sent to it."""

    automatic: bool = True
    """Whether patient scans are queued unasked. The console waits until one is accepted."""
    accept_simulated: bool = False
    """Whether simulated scans are sent too. Set it only for a test PACS."""


class ClinicSettings(Model):
    """The content of clinic.toml."""

    ae_title: Title = "ROTASCAN"
    """This scanner's own application entity title."""
    institution: Annotated[str, StringConstraints(strip_whitespace=True, max_length=64)] = ""
    """The hospital's name, for the images."""
    station_name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=16)] = ""
    """This scanner's name, for the images. The default is its AE title."""
    worklist: WorklistServer | None = None
    """The worklist server, if the site has one."""
    pacs: Pacs | None = None
    """The PACS, if the site has one."""


def clinic_settings_path() -> Path:
    """Return the path of clinic.toml in the data folder, whether or not it exists."""
    return home() / "clinic.toml"


def clinic_settings() -> ClinicSettings:
    """Read clinic.toml. If there is none, return settings with no peers."""
    path = clinic_settings_path()
    return read_toml(ClinicSettings, path, "clinic") if path.exists() else ClinicSettings()
