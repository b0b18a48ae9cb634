"""Runs checks one at a time, each as a job that leaves the motors stopped and RF off."""

from collections.abc import Callable
from typing import TypeVar

from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.job import Job
from rotascan.acquisition.steps import Steps
from rotascan.protocols.errors import RotascanError
from rotascan.service.doctor.report import Check, Result, failure

T = TypeVar("T")


class Checklist:
    """The checks made so far, and the means to run the next."""

    def __init__(self, instruments: Instruments, announce: Callable[[Check], object]) -> None:
        self.instruments = instruments
        self.checks: list[Check] = []
        self.retries: list[str] = []
        """The passing faults that were met in checks which then ran to their end."""
        self._announce = announce

    def passed(self, name: str) -> bool:
        """Return whether the check of that name has been made and has passed."""
        return any((check.name, check.outcome) == (name, "pass") for check in self.checks)

    def add(self, check: Check) -> None:
        """List a finished check, and announce it."""
        self.checks.append(check)
        self._announce(check)

    def skip(self, name: str, reason: str, fix: str = "") -> None:
        """List a check as skipped, with the reason and how to have it run."""
        self.add(Check(name, "skipped", reason, fix))

    def ready(self, name: str, *needs: str) -> bool:
        """Return whether the checks in `needs` have passed. If not, list `name` as skipped."""
        if lacking := [need for need in needs if not self.passed(need)]:
            self.skip(name, f"Needs a pass on {lacking[0]}.")
        return not lacking

    def run(
        self,
        name: str,
        check: Callable[[Steps], Result],
        *needs: str,
        on: Instruments | None = None,
    ) -> None:
        """Run and list a check, if those in `needs` have passed. An error counts as a failure."""
        if self.ready(name, *needs):
            self.attempt(name, lambda: self.do(check, on))

    def attempt(self, name: str, check: Callable[[], Result | str]) -> None:
        """List a check's outcome. An error is a failure, and text is the reason for a skip."""
        try:
            result = check()
        except RotascanError as error:
            result = failure(error)
        self.add(Check(name, "skipped", result) if isinstance(result, str) else result.named(name))

    def do(self, work: Callable[[Steps], T], on: Instruments | None = None) -> T:
        """Run work as a job, and return its result. Ctrl-C stops the rig before it is raised."""
        retries: list[str] = []

        def noting_retries(steps: Steps, emit: object) -> T:
            steps.report = lambda kind, message: retries.append(message)
            return work(steps)

        outcome = Job(on or self.instruments, noting_retries).wait()
        self.retries += retries
        return outcome
