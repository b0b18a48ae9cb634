"""Read from the wording of a hospital's order which breast it is for."""

from typing import Literal

from rotascan.acquisition.identity import words

# A worklist has no attribute for the side. These are English, French, German, Italian and Spanish.
_LEFT = {"left", "lt", "gauche", "links", "linke", "sinistra", "sinistro", "izquierda"}
_RIGHT = {"right", "rt", "droit", "droite", "rechts", "rechte", "destra", "destro", "derecha"}
_BOTH = {"both", "bilat", "bilateral", "bilaterale", "beidseits", "beidseitig"}


def ordered_side(procedure: str) -> Literal["left", "right"] | None:
    """Return the one side that a procedure names, or None if it names both or neither.

    A lone L or R counts only as the last word, since "R/O" means "rule out".
    """
    said = words(procedure)
    left = said[-1:] == ["l"] or not _LEFT.isdisjoint(said)
    right = said[-1:] == ["r"] or not _RIGHT.isdisjoint(said)
    if left == right or said[-2:] in (["l", "r"], ["r", "l"]) or not _BOTH.isdisjoint(said):
        return None
    return "left" if left else "right"
