"""What can be asked of imaging. It stands apart so that checking a request loads no SciPy."""

from rotascan.protocols.errors import InputError

METHODS = ("focused", "huygens", "das", "dmas")
ARTEFACT_REMOVALS = ("doublet", "average", "reference", "model")


def check_choices(
    method: str | None, removal: str | None, has_reference: bool, conductivity_s_per_m: float | None
) -> tuple[str | None, str | None]:
    """The method and the artefact removal, as far as the request settles them, in lower case."""
    method = _known(method, METHODS, "imaging method")
    removal = _known(removal, ARTEFACT_REMOVALS, "artefact removal")
    if has_reference and removal not in (None, "reference"):
        raise InputError(f"Artefact removal by {removal} takes no reference scan.")
    if conductivity_s_per_m is not None:
        if not 0 <= conductivity_s_per_m <= 50:
            raise InputError("The conductivity must lie between 0 and 50 S/m.")
        method = _only("huygens", method, "A conductivity")
    if removal == "model":
        method = _only("focused", method, "Artefact removal by model")
    return method, "reference" if has_reference else removal


def _known(name: str | None, names: tuple[str, ...], what: str) -> str | None:
    if name is not None and name.lower() not in names:
        raise InputError(f"No {what} is called {name!r}. Choose from: {', '.join(names)}.")
    return name and name.lower()


def _only(owner: str, method: str | None, setting: str) -> str:
    if method not in (None, owner):
        raise InputError(f"{setting} belongs to the method {owner}, not to {method}.")
    return owner
