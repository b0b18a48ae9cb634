"""Pseudonyms for IDs, and shifts for dates, derived from the site secret with HMAC-SHA-256.

They never change, and cannot be traced back without the secret.
"""

import base64
import hmac
import re
import secrets
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from rotascan.acquisition.errors import StorageError
from rotascan.acquisition.identity import id_key
from rotascan.archive.folders import Site, site, write_atomically

PSEUDONYM = re.compile(r"RS-[A-Z2-7]{12}")

_LEAST_SHIFT = timedelta(days=30)
_SHIFT_RANGE_S = 700 * 86_400


@dataclass(frozen=True)
class Pseudonyms:
    """The pseudonyms and date shifts that follow from one site secret."""

    secret: bytes = field(repr=False)

    def patient(self, patient_id: str) -> str:
        """Return the pseudonym for a patient ID."""
        return self.code("RS", patient_id)

    def recogniser(self, pseudonym: str) -> Callable[[str], bool]:
        """Return a fast test of whether an `id_key` is the one behind a pseudonym."""
        start = base64.b32decode(f"{pseudonym[3:]}AAAA")[:7]
        return lambda key: self._digest("RS", key)[:7] == start and self.patient(key) == pseudonym

    def code(self, kind: str, label: str) -> str:
        """Return the pseudonym for a label, such as a study's ID. It begins with `kind`."""
        digest = self._digest(kind, id_key(label))
        return f"{kind}-{base64.b32encode(digest).decode()[:12]}"

    def scan(self, scan_id: str) -> str:
        """Return the ID that a scan has in exports."""
        return str(uuid.UUID(bytes=self._digest("scan", scan_id)[:16], version=4))

    def shift(self, patient_id: str | None) -> timedelta:
        """Return the shift of a patient's dates. All her scans share it, to keep intervals."""
        draw = int.from_bytes(self._digest("shift", id_key(patient_id or "")))
        return -(_LEAST_SHIFT + timedelta(seconds=draw % _SHIFT_RANGE_S))

    def _digest(self, purpose: str, text: str) -> bytes:
        message = f"{purpose}\0{text}".encode(errors="surrogatepass")
        return hmac.digest(self.secret, message, "sha256")


def pseudonym(patient_id: str) -> str:
    """Return the code that stands for a patient in the audit trail and de-identified exports."""
    return load_pseudonyms(site()).patient(patient_id)


def pseudonyms(patient_ids: Iterable[str]) -> dict[str, str]:
    """Return the pseudonym of each patient ID, reading the site secret only once."""
    stand_ins = load_pseudonyms(site())
    return {patient_id: stand_ins.patient(patient_id) for patient_id in patient_ids}


def load_pseudonyms(site: Site) -> Pseudonyms:
    """Read the site secret, making one only if the site has no secret and no audit trail yet.

    A lost secret raises `StorageError`, since a new one would change every pseudonym.
    """
    if not site.secret.exists():  # reading takes no lock, which a read-only folder would refuse
        with site.lock(site.secret):
            if not site.secret.exists() and not site.trail.exists():
                write_atomically(site.secret, secrets.token_hex(32).encode() + b"\n")
    try:
        content = site.secret.read_bytes()
    except OSError:
        content = b""
    return parse_secret(content, site.secret)


def parse_secret(content: bytes, path: Path) -> Pseudonyms:
    """Return the pseudonyms for the content of a secret's file. `path` is for the error."""
    if not re.fullmatch(rb"[0-9a-f]{64}", text := content.strip()):
        raise StorageError(
            f"The site secret {path} is missing or damaged.",
            "Copy it from a backup: a new one would change every pseudonym.",
        )
    return Pseudonyms(bytes.fromhex(text.decode()))
