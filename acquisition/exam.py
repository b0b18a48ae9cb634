"""Who or what is scanned, and by whom."""

import re
import unicodedata
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator
from rotascan.protocols.model import Model
from rotascan.protocols.phantom import CUPS_MM

Side = Literal["left", "right"]
Subject = Literal["patient", "phantom", "empty"]


def _printable(text: str, allowed: str = "") -> str:
    if any(unicodedata.category(c) in ("Cc", "Cs") and c not in allowed for c in text):
        raise ValueError("must not hold control characters")
    return text


def _iso_date(value: Any) -> Any:
    # Day-first and month-first spellings cannot be told apart, and a number is no date.
    if isinstance(value, date):
        return value
    if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", str(value).strip()):
        try:
            return date(*map(int, parts.groups()))
        except ValueError:
            raise ValueError("is not a day in the calendar") from None
    raise ValueError("must be written YYYY-MM-DD")


def _plausible(born: date) -> date:
    if not date(1900, 1, 1) <= born <= datetime.now().astimezone().date():
        raise ValueError("must lie between 1900 and today")
    return born


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


# 64 characters is what DICOM allows an identifier.
Identifier = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=64),
    AfterValidator(_printable),
]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(_printable),
]
Notes = Annotated[
    str,
    StringConstraints(max_length=10_000),
    AfterValidator(lambda text: _printable(text, "\t\r\n")),
]
BirthDate = Annotated[date, BeforeValidator(_iso_date), AfterValidator(_plausible)]


class Patient(Model):
    """Identity. It is left out of `repr`, so that it cannot slip into a log or a traceback."""

    id: Identifier = Field(repr=False)
    name: Name | None = Field(default=None, repr=False)
    birth_date: BirthDate | None = Field(default=None, repr=False)


class Exam(Model):
    """One scan's subject. Phantom and empty-chamber scans take no patient."""

    subject: Annotated[Subject, BeforeValidator(_lower)] = "patient"
    patient: Patient | None = None
    side: Annotated[Side | None, BeforeValidator(_lower)] = None
    cup_mm: int | None = None
    operator: Name | None = None
    consent: bool | None = None
    study_id: Identifier | None = None
    site_id: Identifier | None = None
    visit_id: Identifier | None = None
    accession_number: Identifier | None = Field(default=None, repr=False)
    study_instance_uid: Identifier | None = Field(default=None, repr=False)
    notes: Notes | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.cup_mm not in (None, *CUPS_MM):
            raise ValueError(f"the cup must be one of {', '.join(map(str, CUPS_MM))} mm")
        if self.subject == "patient":
            needed = {
                "patient ID": self.patient,
                "side": self.side,
                "cup": self.cup_mm,
                "operator": self.operator,
            }
            if missing := [name for name, value in needed.items() if value is None]:
                raise ValueError(f"a patient scan needs the {' and the '.join(missing)}")
            if self.consent is False:
                raise ValueError("a patient scan cannot go ahead without consent")
        elif self.patient or self.side:
            raise ValueError("phantom and empty-chamber scans take no patient and no side")
        return self
