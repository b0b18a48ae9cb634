"""Stand-ins for IDs and dates. They never change, and cannot be undone without the site secret."""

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
    secret: bytes = field(repr=False)

    def patient(self, patient_id: str) -> str:
        return self.code("RS", patient_id)

    def recogniser(self, pseudonym: str) -> Callable[[str], bool]:
        """A quick test of whether an `id_key` is the one behind a pseudonym."""
        start = base64.b32decode(f"{pseudonym[3:]}AAAA")[:7]
        return lambda key: self._digest("RS", key)[:7] == start and self.patient(key) == pseudonym

    def code(self, kind: str, label: str) -> str:
        digest = self._digest(kind, id_key(label))
        return f"{kind}-{base64.b32encode(digest).decode()[:12]}"

    def scan(self, scan_id: str) -> str:
        return str(uuid.UUID(bytes=self._digest("scan", scan_id)[:16], version=4))

    def shift(self, patient_id: str | None) -> timedelta:
        """One step back in time for all of a patient's scans, so their intervals are kept."""
        draw = int.from_bytes(self._digest("shift", id_key(patient_id or "")))
        return -(_LEAST_SHIFT + timedelta(seconds=draw % _SHIFT_RANGE_S))

    def _digest(self, purpose: str, text: str) -> bytes:
        message = f"{purpose}\0{text}".encode(errors="surrogatepass")
        return hmac.digest(self.secret, message, "sha256")


def pseudonym(patient_id: str) -> str:
    """What stands for this patient in the audit trail and in de-identified exports."""
    return load_pseudonyms(site()).patient(patient_id)


def pseudonyms(patient_ids: Iterable[str]) -> dict[str, str]:
    """The same for many at once."""
    stand_ins = load_pseudonyms(site())
    return {patient_id: stand_ins.patient(patient_id) for patient_id in patient_ids}


def load_pseudonyms(site: Site) -> Pseudonyms:
    """The secret is made on first use and never again: another would give other pseudonyms."""
    with site.lock(site.secret):
        if not site.secret.exists() and not site.trail.exists():
            write_atomically(site.secret, secrets.token_hex(32).encode() + b"\n")
        content = site.secret.read_bytes() if site.secret.exists() else b""
    return parse_secret(content, site.secret)


def parse_secret(content: bytes, path: Path) -> Pseudonyms:
    if not re.fullmatch(rb"[0-9a-f]{64}", text := content.strip()):
        raise StorageError(
            f"The site secret {path} is missing or damaged. Copy it from a backup: "
            "a new one would change every pseudonym."
        )
    return Pseudonyms(bytes.fromhex(text.decode()))
