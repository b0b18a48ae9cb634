"""What is known of a scan before its first sweep, and its place in the file."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal

import h5py
from pydantic import Field
from rotascan.acquisition.exam import Exam
from rotascan.protocols.model import Model
from rotascan.protocols.protocol import Protocol
from rotascan.protocols.rig import Rig

Motion = Literal["stepped", "continuous"]
Source = Literal["measured", "simulated", "replayed", "imported"]

# Stored as JSON, since their keys are the instrument's, such as "$110", and not valid in NeXus.
_AS_JSON = ("settings", "calibration")


class InstrumentRecord(Model):
    """What an instrument reported about itself when the scan began."""

    identity: str
    """Its identification, such as the answer to *IDN?."""
    settings: dict[str, str | float] = Field(default_factory=dict)
    """Its settings, under its own names for them."""
    calibration: dict[str, str] = Field(default_factory=dict)
    """The state of its calibration."""


class DailyCheckRecord(Model):
    """How the rig's latest daily check stood when the scan began."""

    state: Literal["passed", "failed", "stale", "missing"]
    """The check's result, or that it was too old ("stale") or never made ("missing")."""
    checked_at: datetime | None = None
    """When the check was made."""
    age_h: float | None = None
    """How long before the scan that was."""


@dataclass(frozen=True, kw_only=True)
class Header:
    """What is known of a scan before its first sweep."""

    exam: Exam
    """Who or what was scanned, and by whom."""
    protocol: Protocol
    """The frequencies and antenna positions."""
    source: Source
    """Whether the data was measured, simulated, replayed or imported."""
    motion: Motion = "stepped"
    """Whether RX stopped for each sweep ("stepped") or kept turning ("continuous")."""
    rig: Rig | None = None
    """The rig's configuration. An imported scan has none."""
    analyzer: InstrumentRecord | None = None
    """What the analyzer reported about itself."""
    turntable: InstrumentRecord | None = None
    """What the turntable's controller reported about itself."""
    has_encoders: bool = False
    """Whether the stored angles were read from encoders, rather than commanded."""
    daily_check: DailyCheckRecord | None = None
    """How the rig's daily check stood."""
    replaces: str | None = None
    """The `scan_id` of the abandoned scan that this one repeats."""
    scan_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    """The scan's UUID."""
    start_time: datetime = field(default_factory=lambda: datetime.now(UTC).astimezone())
    """When the scan began, with the local offset from UTC."""
    software_version: str = field(default_factory=lambda: version("rotascan"))
    """The version of rotascan that began the scan."""
    deidentified: bool = False
    """Whether this is an export whose IDs are pseudonyms and whose dates are shifted."""
    age_years: int | None = None
    """The patient's age at the scan. It is given only in exports."""

    @property
    def simulated(self) -> bool:
        """Whether the data came from the simulator, replays included."""
        return self.source in ("simulated", "replayed")


def add_group(parent: h5py.Group, name: str, nx_class: str = "NXcollection") -> h5py.Group:
    """Create an HDF5 group of a NeXus class, and return it."""
    group = parent.create_group(name)
    group.attrs["NX_class"] = nx_class
    return group


def write_header(entry: h5py.Group, header: Header) -> None:
    """Write a header into a new file's /entry group."""
    entry["title"] = f"{header.protocol.name} ({header.source})"
    entry["entry_identifier"] = header.scan_id
    entry["start_time"] = header.start_time.isoformat()
    entry["program_name"] = "rotascan"
    entry["program_name"].attrs["version"] = header.software_version
    write_exam(entry, header.exam)
    _write_fields(
        add_group(entry, "acquisition"),
        {
            "source": header.source,
            "simulated": int(header.simulated),
            "motion": header.motion,
            "angle_source": "encoder" if header.has_encoders else "commanded",
            "replaces": header.replaces,
            "daily_check": _dump(header.daily_check),
            "deidentified": 1 if header.deidentified else None,
            "age_years": header.age_years,
        },
    )
    _write_toml(entry, "protocol", header.protocol)
    instrument = add_group(entry, "instrument", "NXinstrument")
    if header.rig:
        _write_toml(entry, "rig", header.rig)
        instrument["name"] = header.rig.name
    _write_fields(
        instrument, {"analyzer": _dump(header.analyzer), "turntable": _dump(header.turntable)}
    )


def write_exam(entry: h5py.Group, exam: Exam) -> None:
    """Write the exam, in place of any that is there."""
    entry.pop("exam", None)
    _write_fields(entry, {"exam": _dump(exam)})


def read_header(entry: h5py.Group) -> Header:
    """Read the header from a file's /entry group."""
    acquisition, instrument = entry["acquisition"], entry["instrument"]
    records = {
        name: InstrumentRecord(**_read(instrument[name]))
        for name in ("analyzer", "turntable")
        if name in instrument
    }
    check = acquisition.get("daily_check")
    return Header(
        exam=Exam(**_read(entry["exam"])),
        protocol=Protocol.from_toml(_read(entry["protocol/data"])),
        source=_read(acquisition["source"]),
        motion=_read(acquisition["motion"]),
        rig=Rig.from_toml(_read(entry["rig/data"])) if "rig" in entry else None,
        analyzer=records.get("analyzer"),
        turntable=records.get("turntable"),
        has_encoders=_read(acquisition["angle_source"]) == "encoder",
        daily_check=DailyCheckRecord(**_read(check)) if check else None,
        replaces=_read(acquisition["replaces"]) if "replaces" in acquisition else None,
        scan_id=_read(entry["entry_identifier"]),
        start_time=datetime.fromisoformat(_read(entry["start_time"])),
        software_version=entry["program_name"].attrs["version"],
        deidentified="deidentified" in acquisition,
        age_years=_read(acquisition["age_years"]) if "age_years" in acquisition else None,
    )


def _dump(model: Model | None) -> dict[str, Any] | None:
    return model.model_dump(mode="json") if model else None


def _write_toml(entry: h5py.Group, name: str, model: Model) -> None:
    note = add_group(entry, name, "NXnote")
    note["type"] = "application/toml"
    note["data"] = model.to_toml()


def _write_fields(group: h5py.Group, fields: Mapping[str, Any]) -> None:
    for name, value in fields.items():
        if name in _AS_JSON:
            group[name] = json.dumps(value)
        elif isinstance(value, Mapping):
            _write_fields(add_group(group, name), value)
        elif value is not None:
            group[name] = value


def _read(node: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(node, h5py.Group):
        fields = {name: _read(child) for name, child in node.items()}
        return fields | {name: json.loads(fields[name]) for name in _AS_JSON if name in fields}
    return node.asstr()[()] if h5py.check_string_dtype(node.dtype) else node[()].item()
