"""Remembers that a rig's zeros were worked out from one place of the target.

One place fits a mirrored rig as well as a true one. Zeros that were set from it would pass
there ever after, so that place must not be what confirms them.
"""

from dataclasses import dataclass
from pathlib import Path

from rotascan.acquisition.files import writing
from rotascan.protocols.model import Model, read_toml


class _Note(Model):
    target_deg: float


@dataclass(frozen=True)
class UnsettledPlace:
    path: Path

    def read_deg(self) -> float | None:
        return read_toml(_Note, self.path, "doctor's").target_deg if self.path.exists() else None

    def note(self, target_deg: float) -> None:
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(_Note(target_deg=target_deg).to_toml(), encoding="utf-8")

    def settle(self) -> None:
        with writing(self.path):
            self.path.unlink(missing_ok=True)
