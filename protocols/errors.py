"""The base class of every error that rotascan raises on purpose."""

from typing import Any


class RotascanError(Exception):
    """A failure that tells a person what happened and what to do about it.

    `str(error)` is the problem followed by the remedy. Neither ever holds a patient's identity,
    so both are safe to log.
    """

    def __init__(self, problem: str = "", remedy: str = "") -> None:
        super().__init__(f"{problem} {remedy}" if remedy else problem)
        self.problem = problem
        """What happened."""
        self.remedy = remedy
        """What to do about it. Empty if there is no advice to give."""

    def with_note(self, note: str) -> tuple[str, str]:
        """Return the problem and the remedy for a new error, with `note` as its last sentence."""
        if self.remedy:
            return self.problem, f"{self.remedy} {note}".rstrip()
        return f"{self.problem} {note}".rstrip(), ""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the fields without calling `__init__`, whose arguments differ by subclass."""
        return type(self).__new__, (type(self), *self.args), vars(self)


class InputError(RotascanError, ValueError):
    """A file, option or argument was refused. Nothing has moved and nothing was written."""
