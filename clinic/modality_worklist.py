"""Fetch the day's scheduled patients from a DICOM Modality Worklist."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING

from rotascan.acquisition.exam import Exam, Patient
from rotascan.clinic.errors import PeerError
from rotascan.clinic.settings import WorklistServer, clinic_settings, clinic_settings_path
from rotascan.protocols.errors import InputError

if TYPE_CHECKING:
    from pydicom.dataset import Dataset

MAX_ENTRIES = 5000
_MODALITY_WORKLIST = "1.2.840.10008.5.1.4.31"


@dataclass(frozen=True)
class WorklistEntry:
    """One scheduled exam. Pass its patient, accession number and UID to `Exam` unchanged."""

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

    entries, problems = [], []
    # pydicom's complaints about a value quote it, in a warning and in the log.
    with disable_value_validation():
        answers = _ask(settings.ae_title, server, day or datetime.now().astimezone().date())
        for number, answer in enumerate(answers, 1):
            try:
                entries.append(_entry(answer, server))
            except InputError as error:
                problems.append(f"Worklist entry {number} is left out: {error}.")
    entries.sort(key=lambda entry: (entry.scheduled is None, entry.scheduled))
    return Worklist(tuple(entries), tuple(problems))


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
    # Refused here, what an exam cannot hold does not surface with the patient on the table.
    order = Exam(
        subject="phantom",
        accession_number=text("AccessionNumber"),
        study_instance_uid=text("StudyInstanceUID"),
    )
    scheduled = None
    with suppress(ValueError):
        clock = (text("ScheduledProcedureStepStartTime", step) or "").replace(":", "")
        start = f"{text('ScheduledProcedureStepStartDate', step)} {clock[:4]:0<4}"
        scheduled = datetime.strptime(start, "%Y%m%d %H%M").astimezone()
    description = text("ScheduledProcedureStepDescription", step)
    description = " ".join((description or text("RequestedProcedureDescription") or "").split())
    return WorklistEntry(
        patient, order.accession_number, order.study_instance_uid, scheduled, description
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
