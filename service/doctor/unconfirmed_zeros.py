"""Remembers that a rig's zeros were worked out from a single place of the target.

A single place fits a mirrored rig as well as a correct one. Zeros that were set from it would
always pass with the target there, so only another place may confirm them.
"""

from dataclasses import dataclass
from pathlib import Path

from rotascan.acquisition.files import remove, writing
from rotascan.archive.folders import write_atomically
from rotascan.protocols.model import Model, read_toml


class _Note(Model):
    target_deg: float


@dataclass(frozen=True)
class UnconfirmedZeros:
    """The file that holds the target angle from which unconfirmed zeros were worked out."""

    path: Path

    def read_deg(self) -> float | None:
        """Return the stored angle, or None if no zeros await confirmation."""
        return read_toml(_Note, self.path, "doctor's").target_deg if self.path.exists() else None

    def note(self, target_deg: float) -> None:
        """Store the angle."""
        write_atomically(self.path, _Note(target_deg=target_deg).to_toml().encode())

    def confirm(self) -> None:
        """Delete the file, once another place has confirmed the zeros."""
        with writing(self.path):
            remove(self.path)
