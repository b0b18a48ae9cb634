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
    def __init__(self, instruments: Instruments, announce: Callable[[Check], object]) -> None:
        self.instruments = instruments
        self.checks: list[Check] = []
        self.retries: list[str] = []
        """The passing faults that were met in checks which then ran to their end."""
        self._announce = announce

    def passed(self, name: str) -> bool:
        return any((check.name, check.outcome) == (name, "pass") for check in self.checks)

    def add(self, check: Check) -> None:
        self.checks.append(check)
        self._announce(check)

    def skip(self, name: str, reason: str, fix: str = "") -> None:
        self.add(Check(name, "skipped", reason, fix))

    def ready(self, name: str, *needs: str) -> bool:
        """Whether the checks that `name` rests on have passed. If not, it is listed as skipped."""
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
        if not self.ready(name, *needs):
            return
        try:
            result = self.do(check, on)
        except RotascanError as error:
            result = failure(error)
        self.add(result.named(name))

    def do(self, work: Callable[[Steps], T], on: Instruments | None = None) -> T:
        """Ctrl-C stops the rig, and only then raises `KeyboardInterrupt`."""
        retries: list[str] = []

        def noting_retries(steps: Steps, emit: object) -> T:
            steps.report = lambda kind, message: retries.append(message)
            return work(steps)

        outcome = Job(on or self.instruments, noting_retries).wait()
        self.retries += retries
        return outcome
