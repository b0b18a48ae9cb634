"""Carries a step of work through pauses and transient faults."""

from collections.abc import Callable
from typing import TypeVar

from rotascan.acquisition.control import Control
from rotascan.acquisition.errors import AbortedError
from rotascan.acquisition.instruments import Instruments
from rotascan.drivers.errors import HaltedError, InstrumentError, PassingError

TRIES_PER_STEP = 4
MIN_RETRIES_PER_JOB = 20
_BACK_OFF_S = 0.25

T = TypeVar("T")


class Steps:
    """Runs the steps of one job, within a limit of retries for each step and for the job."""

    def __init__(self, instruments: Instruments, control: Control) -> None:
        self._instruments = instruments
        self.control = control
        self.retries_left = MIN_RETRIES_PER_JOB
        self.report: Callable[[str, str], None] = lambda kind, message: None
        """Told of each "pause", "retry" and "warning"."""

    def run(self, step: Callable[[], T]) -> T:
        """Return the result of `step`, starting it again after each pause or transient fault."""
        failures = 0
        disturbed = False
        while True:
            try:
                if disturbed or self.control.interrupted():
                    self._come_to_rest()
                    self._instruments.clock.sleep(_BACK_OFF_S * max(failures - 1, 0))
                return step()
            except HaltedError:
                pass
            except PassingError as error:
                failures += 1
                self.retries_left -= 1
                if failures >= TRIES_PER_STEP or self.retries_left < 0:
                    raise InstrumentError(*error.with_note("Trying again did not help.")) from error
                self.report("retry", str(error))
            disturbed = True

    def warn_of_rf(self) -> None:
        """Report a warning if RF could not be switched off."""
        if warning := self._instruments.rf_warning:
            self.report("warning", warning)

    def _come_to_rest(self) -> None:
        self._instruments.release()
        if self.control.state == "pausing":
            self.report("pause", "Paused on request.")
            self.warn_of_rf()
        if not self.control.rest():
            raise AbortedError("Stopped on request.")
