"""Fetch the day's scheduled patients from a DICOM Modality Worklist."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from rotascan.acquisition.exam import ORDER_FIELDS, Exam, Patient, Side
from rotascan.acquisition.identity import id_key, words
from rotascan.acquisition.orders import ordered_side
from rotascan.archive.search import search_scans
from rotascan.archive.visits import scan_states
from rotascan.clinic.errors import PeerError
from rotascan.clinic.settings import WorklistServer, clinic_settings, clinic_settings_path
from rotascan.protocols.errors import InputError, RotascanError

if TYPE_CHECKING:
    from pydicom.dataset import Dataset

MAX_ENTRIES = 5000
_MODALITY_WORKLIST = "1.2.840.10008.5.1.4.31"
_ALERTS = {"MedicalAlerts": "", "Allergies": "Allergies: ", "SpecialNeeds": "", "PatientState": ""}
_PREGNANCY = {"2": "Possibly pregnant", "3": "Pregnant"}


@dataclass(frozen=True)
class WorklistEntry:
    """One scheduled exam. Pass its `patient` and its `order` to `Exam` unchanged."""

    patient: Patient
    """The patient, as the hospital knows her."""
    accession_number: str | None = field(repr=False)
    """The hospital's number for the order."""
    study_instance_uid: str | None = field(repr=False)
    """The DICOM study in which the PACS files the images."""
    scheduled: datetime | None
    """When the exam is due, in local time."""
    description: str = field(repr=False)
    """The hospital's description of the procedure."""
    alerts: str | None = field(default=None, repr=False)
    """Her medical alerts, allergies, special needs, state and pregnancy, if any are given."""
    referrer: str | None = field(default=None, repr=False)
    """The referring physician."""
    sex: str | None = field(default=None, repr=False)
    """Her sex: F, M or O."""
    scanned: frozenset[Side] = frozenset()
    """The breasts of which the archive has a usable scan from that day."""

    @property
    def order(self) -> dict[str, Any]:
        """The order as keywords for `Exam` or `correct`."""
        fields = vars(self) | {"procedure": self.description or None}
        return {name: fields[name] for name in ORDER_FIELDS}

    @property
    def side(self) -> Side | None:
        """The breast that the order is for, if its description names just one."""
        return ordered_side(self.description)

    @property
    def progress(self) -> str:
        """How far the order has come: "done", the one side that has been scanned, or ""."""
        wanted = {self.side} if self.side else {"left", "right"}
        return "done" if wanted <= self.scanned else "".join(self.scanned)

    def matches(self, text: str) -> bool:
        """Return whether every word of a search is in her name, ID or accession number."""
        known = f"{self.patient.name or ''} {self.patient.id} {self.accession_number or ''}"
        return all(word in " ".join(words(known)) for word in words(text))


@dataclass(frozen=True)
class Worklist:
    """The exams that are scheduled for one day."""

    entries: tuple[WorklistEntry, ...]
    """The exams, earliest first."""
    problems: tuple[str, ...]
    """One message for each entry that was left out, saying why."""


def worklist(day: date | None = None) -> Worklist:
    """Return the exams that the site's worklist server has scheduled for today, or for `day`.

    Raises `PeerError` if the server cannot be reached or refuses.
    """
    settings = clinic_settings()
    if (server := settings.worklist) is None:
        raise InputError(
            "No worklist is configured.", f"Add [worklist] to {clinic_settings_path()}."
        )
    from pydicom.config import disable_value_validation

    entries, problems, day = [], [], day or datetime.now().astimezone().date()
    # pydicom's complaints about a value quote it, in a warning and in the log.
    with disable_value_validation():
        answers = _ask(settings.ae_title, server, day)
        for number, answer in enumerate(answers, 1):
            try:
                entries.append(_entry(answer, server))
            except InputError as error:
                problems.append(f"Worklist entry {number} is left out: {error}.")
    entries.sort(key=lambda entry: (entry.scheduled is None, entry.scheduled))
    with suppress(RotascanError):  # a busy archive must not keep a patient waiting
        entries = _with_progress(
            entries, day, bool(settings.pacs and settings.pacs.accept_simulated)
        )
    return Worklist(tuple(entries), tuple(problems))


def _with_progress(entries: list[WorklistEntry], day: date, testing: bool) -> list[WorklistEntry]:
    """Note which breasts have been scanned. Simulated scans count only with a test PACS."""
    scanned: dict[str, set[Side]] = {}
    for scan in scan_states(search_scans(since=day, until=day)):
        record = scan.record
        if scan.usable and record.patient_id and record.side and (testing or not record.simulated):
            scanned.setdefault(id_key(record.patient_id), set()).add(record.side)
    return [replace(e, scanned=frozenset(scanned.get(id_key(e.patient.id), ()))) for e in entries]


def _ask(own_title: str, server: WorklistServer, day: date) -> list["Dataset | None"]:
    from pydicom.dataset import Dataset
    from pydicom.uid import UID

    from rotascan.clinic.association import associated, check_status

    step, query = Dataset(), Dataset()
    step.Modality = server.modality
    step.ScheduledStationAETitle = server.station or ""
    step.ScheduledProcedureStepStartDate = f"{day:%Y%m%d}"
    step.ScheduledProcedureStepStartTime = step.ScheduledProcedureStepDescription = ""
    query.SpecificCharacterSet = "ISO_IR 192"
    query.PatientName = query.PatientID = query.PatientBirthDate = ""
    query.AccessionNumber = query.StudyInstanceUID = query.RequestedProcedureDescription = ""
    for keyword in (*_ALERTS, "PregnancyStatus", "PatientSex", "ReferringPhysicianName"):
        setattr(query, keyword, None)
    query.ScheduledProcedureStepSequence = [step]

    answers = []
    with associated(own_title, server, UID(_MODALITY_WORKLIST)) as association:
        for status, answer in association.send_c_find(query, _MODALITY_WORKLIST):
            check_status(status, server)
            if status.Status in (0xFF00, 0xFF01):
                answers.append(answer)
            if len(answers) > MAX_ENTRIES:
                association.abort()
                raise PeerError(f"{server} lists over {MAX_ENTRIES} entries.", "Name a station.")
    return answers


def _entry(answer: "Dataset | None", server: WorklistServer) -> WorklistEntry:
    if answer is None:
        raise InputError("it cannot be decoded")
    step = (answer.get("ScheduledProcedureStepSequence") or [answer])[0]
    encoding = None if answer.get("SpecificCharacterSet") else server.encoding

    def text(keyword: str, item: "Dataset" = answer) -> str | None:
        return _text(item, keyword, encoding)

    if not (patient_id := text("PatientID")):
        raise InputError("it has no patient ID")
    patient = Patient(id=patient_id, name=text("PatientName"), birth_date=text("PatientBirthDate"))
    alerts = [f"{label}{said}" for key, label in _ALERTS.items() if (said := text(key))]
    alerts += filter(None, [_PREGNANCY.get(text("PregnancyStatus") or "")])
    # Either description may be the one that names the side.
    both = text("ScheduledProcedureStepDescription", step), text("RequestedProcedureDescription")
    described = [" ".join(one.split()) for one in both if one]
    if described and described[-1].casefold() in described[0].casefold():
        del described[1:]
    # Refused here, what an exam cannot hold does not surface with the patient on the table.
    order = Exam(
        subject="phantom",
        accession_number=text("AccessionNumber"),
        study_instance_uid=text("StudyInstanceUID"),
        procedure=": ".join(reversed(described)),
        alerts=" ".join("; ".join(alerts).replace("\\", "; ").split()) or None,
        referrer=text("ReferringPhysicianName"),
        sex=sex if (sex := text("PatientSex")) in ("F", "M", "O") else None,
    )
    scheduled = None
    with suppress(ValueError):
        clock = (text("ScheduledProcedureStepStartTime", step) or "").replace(":", "")
        start = f"{text('ScheduledProcedureStepStartDate', step)} {clock[:4]:0<4}"
        scheduled = datetime.strptime(start, "%Y%m%d %H%M").astimezone()
    fields = order.order
    return WorklistEntry(
        patient, scheduled=scheduled, description=fields.pop("procedure"), **fields
    )


def _text(item: "Dataset", keyword: str, encoding: str | None) -> str | None:
    """Return an attribute's text, or None if it is empty.

    `encoding` is for an answer that names no character set, which pydicom has read as Latin-1.
    """
    if keyword not in item or item[keyword].is_empty:
        return None
    element = item[keyword]
    text = "\\".join(map(str, element.value)) if element.VM > 1 else str(element.value)
    if encoding:
        text = text.encode("latin-1", errors="replace").decode(encoding, errors="replace")
    if "\N{REPLACEMENT CHARACTER}" in text:
        fix = f"{encoding}. Set `encoding` under [worklist]" if encoding else "what it claims"
        raise InputError(f"its text is not in {fix}")
    return text.strip() or None
