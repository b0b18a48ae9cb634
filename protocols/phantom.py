"""A phantom: a lossy cylinder with an optional skin and any number of circular inclusions."""

import itertools
import math
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator
from rotascan.protocols.errors import InputError
from rotascan.protocols.model import Model, bundled_names, read_bundled_or_file

CUPS_MM = (95, 110, 134)
"""The diameters of the cups that hold the breast."""
MAX_INCLUSIONS = 32


class Material(Model):
    """A material, by its relative permittivity and its conductivity."""

    permittivity: float = Field(ge=1, le=100)
    conductivity_s_per_m: float = Field(ge=0, le=50)


class Inclusion(Material):
    """A cylinder of another material inside a phantom, such as a model of a lesion."""

    x_mm: float
    y_mm: float
    radius_mm: float = Field(gt=0)


class Skin(Material):
    """A layer of another material that takes up the outermost `thickness_mm` of a phantom."""

    thickness_mm: float = Field(gt=0)


class Phantom(Material):
    """A simulated breast: a lossy cylinder, with an optional skin and inclusions."""

    radius_mm: float = Field(gt=0, le=200)
    x_mm: float = 0.0
    y_mm: float = 0.0
    """Where the phantom's centre sits. Inclusions are placed relative to it."""
    skin: Skin | None = None
    inclusions: tuple[Inclusion, ...] = Field(default=(), max_length=MAX_INCLUSIONS)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        inner_mm = self.radius_mm - (self.skin.thickness_mm if self.skin else 0)
        if inner_mm <= 0:
            raise ValueError("skin.thickness_mm must be less than radius_mm")
        numbered = list(enumerate(self.inclusions, 1))
        for number, one in numbered:
            if math.hypot(one.x_mm, one.y_mm) + one.radius_mm >= inner_mm:
                raise ValueError(f"inclusion {number} does not lie inside the phantom")
        for (first, a), (second, b) in itertools.combinations(numbered, 2):
            if math.hypot(a.x_mm - b.x_mm, a.y_mm - b.y_mm) <= a.radius_mm + b.radius_mm:
                raise ValueError(f"inclusions {first} and {second} overlap")
        return self


def load_phantom(source: Phantom | str | Path, cup_mm: float = 110) -> Phantom:
    """Return a phantom from a TOML file, or a bundled one by name.

    A bundled phantom takes the diameter `cup_mm`. A `Phantom` is returned as it is.
    """
    if isinstance(source, Phantom):
        return source
    phantom = read_bundled_or_file(Phantom, source, "phantom")
    if isinstance(source, str) and source.lower() in bundled_names("phantom"):
        if cup_mm not in CUPS_MM:
            raise InputError(f"The cup must be one of {', '.join(map(str, CUPS_MM))} mm.")
        return phantom.replace(radius_mm=cup_mm / 2)
    return phantom
