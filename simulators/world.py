"""The signal at the analyzer's receiver, given the scene and the antennas' true angles.

The scene is what is in the cup: a phantom, or a stored scan to replay.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rotascan.protocols.errors import InputError
from rotascan.protocols.phantom import AnyPhantom
from rotascan.protocols.rig import Axis, Rig
from rotascan.simulators.controller import Controller
from rotascan.simulators.fault import Fault, FaultKind
from rotascan.simulators.replay import Replay
from rotascan.simulators.restless import Shift, place_mm, restless_shifts
from rotascan.simulators.solver import BackgroundSolver, solve

Scene = AnyPhantom | Replay
Parameter = Literal["S11", "S21", "S12", "S22"]
"""The TX is on port 1, and the RX on port 2."""
Real = NDArray[np.float64]
Complex = NDArray[np.complex128]

BREATH_S = 4.0
TWITCH_SWEEPS = 3
SATURATION_DBM = 10.0
CUT_OFF_GHZ = 0.5
MISMATCH = {"S11": 0.15, "S22": 0.25}
"""What each antenna reflects by itself, well above its cut-off."""
SETTLED_S = 0.2
"""Frequencies left unchanged this long are taken to be the ones that will be swept."""

FAULTS = (
    FaultKind("loose-cable", "An RF connector works loose: a loss that wavers", 20, "dB"),
    FaultKind("no-signal", "An RF cable comes off"),
    FaultKind("overload", "Too much gain drives the receiver into compression", 45, "dB"),
    FaultKind("high-noise", "The noise floor is raised", 40, "dB", from_start=True),
    FaultKind("drift", "Gain and phase creep; the phase by so much at 5 GHz", 10, "deg/min"),
    FaultKind("patient-shift", "The breast moves and stays there", 2, "mm"),
    FaultKind("patient-return", "The breast goes back to where it was before any shift"),
    FaultKind("patient-twitch", "The breast moves, and is back three sweeps later", 2, "mm"),
    FaultKind("patient-creep", "The breast slides steadily in one direction", 0.2, "mm/min"),
    FaultKind("restless", "She shifts by 1 to 5 mm at random, and often returns", 12, "per hour"),
    FaultKind("breathing", "The breast swings this far each way", 0.2, "mm", from_start=True),
    FaultKind("reversed-tx", "TX turns the other way than the rig file says", from_start=True),
    FaultKind("reversed-rx", "RX turns the other way than the rig file says", from_start=True),
    FaultKind("offset-tx", "TX's zero is not where the rig file says", 10, "deg", from_start=True),
    FaultKind("offset-rx", "RX's zero is not where the rig file says", 10, "deg", from_start=True),
)


def check_scene(scene: Scene, rig: Rig) -> None:
    """Raise `InputError` if the phantom reaches an antenna's ring."""
    if isinstance(scene, AnyPhantom) and _clearance_mm(scene, rig) <= 0:
        raise InputError("The phantom reaches an antenna's ring.", "Make it smaller, or centre it.")


def _clearance_mm(phantom: AnyPhantom, rig: Rig) -> float:
    reach_mm = 0 if phantom.is_empty else abs(phantom.centre_mm) + phantom.radius_mm
    return min(rig.tx.radius_mm, rig.rx.radius_mm) - reach_mm


class World:
    """The scene, antennas and cables, with their noise and their faults.

    Without a `solver`, the phantom's field is solved when its data is first read.
    """

    def __init__(
        self,
        scene: Scene,
        rig: Rig,
        controller: Controller,
        *,
        seed: int = 0,
        gain_db: float = -10.0,
        cable_delay_s: float = 12e-9,
        breathing_mm: float = 0.0,
        solver: BackgroundSolver | None = None,
    ) -> None:
        check_scene(scene, rig)
        self.scene = scene
        self._rig, self._controller, self._solver = rig, controller, solver
        self._gain_db, self._cable_delay_s = gain_db, cable_delay_s
        self._breathing_mm, self._seed = breathing_mm, seed
        self._observations = 0
        self._faults: dict[str, float] = {}
        self._drift_since = 0.0
        self._shift_mm = 0j
        self._twitch_mm: list[complex] = []
        self._restless: list[Shift] = []
        self._creep_mm_per_s, self._creep_since, self._observed_at = 0j, 0.0, 0.0
        self._expected: tuple[float, Real] | None = None

    def set_scene(self, scene: Scene) -> None:
        """Replace the scene, and undo any movement of the breast."""
        self._lie_still()
        self.scene, self._shift_mm, self._twitch_mm = scene, 0j, []

    def inject(self, fault: Fault, now: float) -> None:
        """Start one of the faults of the patient, the RF path or the geometry."""
        size = fault.size or 0.0
        step_mm = size * np.exp(2j * np.pi * np.random.default_rng(fault.seed).random())
        if fault.name == "patient-shift":
            self._shift_mm += step_mm
        elif fault.name == "patient-return":
            self._shift_mm = 0j
        elif fault.name == "patient-twitch":
            self._twitch_mm = [step_mm] * TWITCH_SWEEPS
        elif fault.name == "patient-creep":
            self._shift_mm += self._creep_mm_per_s * (now - self._creep_since)
            self._creep_mm_per_s, self._creep_since = step_mm / 60, now
        elif fault.name == "restless":
            self._restless += restless_shifts(size, now, np.random.default_rng(fault.seed))
        else:
            if fault.name == "drift" and "drift" not in self._faults:  # gain never jumps back
                self._drift_since = now
            self._faults[fault.name] = size

    def repair(self) -> None:
        """End the lasting faults. A breast that has shifted stays where it is."""
        self._faults.clear()
        self._lie_still()

    def widen(self, band_hz: tuple[float, float]) -> tuple[float, float]:
        """Return the band, widened to hold every frequency of a replayed scan."""
        if isinstance(self.scene, AnyPhantom):
            return band_hz
        stored = self.scene.frequency_hz
        return min(band_hz[0], float(stored[0])), max(band_hz[1], float(stored[-1]))

    def expect(self, frequency_hz: Real, now: float) -> None:
        """Note new sweep frequencies, to be solved for if they stay unchanged for `SETTLED_S`."""
        if self._solver:
            self._expected = now + SETTLED_S, frequency_hz

    def next_event(self) -> float | None:
        """Return when solving for the expected frequencies is to start, or None."""
        return self._expected[0] if self._expected else None

    def advance(self, now: float) -> None:
        """Start solving for the expected frequencies, if that is due."""
        if self._expected and now >= self._expected[0]:
            self.ready(self._expected[1])
            self._expected = None

    def ready(self, frequency_hz: Real) -> bool:
        """Return whether the field is solved for these frequencies. If not, start solving."""
        if self._solver is None or isinstance(self.scene, Replay):
            return True
        return self._solver.request(self.scene, self._rig, frequency_hz).done()

    def angle_deg(self, name: Literal["tx", "rx"], times: Real) -> Real:
        """Return an antenna's true angles at these times, in the patient frame."""
        axis: Axis = getattr(self._rig, name)
        angle = (self._controller.shaft_deg(name, times) - axis.zero_deg) * axis.sense
        sense = -1 if f"reversed-{name}" in self._faults else 1
        return sense * angle + self._faults.get(f"offset-{name}", 0.0)

    def truth(
        self,
        tx_deg: float,
        rx_deg: float,
        frequency_hz: ArrayLike,
        shifted: bool = False,
        parameter: Parameter = "S21",
    ) -> Complex:
        """Return an S-parameter with no noise and no fault."""
        hz = np.atleast_1d(np.asarray(frequency_hz, dtype=np.float64))
        moved_mm = self._place_mm() if shifted else 0j
        return self._signal(
            self.scene, np.array([tx_deg]), np.array([rx_deg]), hz, moved_mm, parameter
        )

    def observe(
        self,
        hz: Real,
        times: Real,
        if_bandwidth_hz: float,
        power_dbm: float | None,
        parameter: Parameter = "S21",
    ) -> Callable[[], Complex]:
        """Record the conditions at each point's time, and return a function that computes the data.

        A `power_dbm` of None means that the source is off. Only S21 counts as a sweep of a twitch,
        so observe a sweep's other parameters before it.
        """
        self._observations += 1
        noise_seed = [self._seed, 2, self._observations]
        scene, faults = self.scene, dict(self._faults)
        tx_deg, rx_deg = self.angle_deg("tx", times), self.angle_deg("rx", times)
        self._observed_at = float(times[0])
        moved_mm = self._movement_mm(times)
        if parameter == "S21":
            del self._twitch_mm[-1:]
        drifted_min = np.maximum(times - self._drift_since, 0) / 60

        def values() -> Complex:
            random = np.random.default_rng(noise_seed)
            s21 = np.zeros(len(hz), np.complex128)
            if power_dbm is not None and "no-signal" not in faults:
                s21 = self._signal(scene, tx_deg, rx_deg, hz, moved_mm, parameter)
                s21 = _impaired(s21, hz, faults, drifted_min, power_dbm, random)
            if isinstance(scene, Replay):
                return s21
            floor_dbm_per_hz = np.where(hz > 8e9, -133, -143) + faults.get("high-noise", 0)
            noise_db = floor_dbm_per_hz + 10 * np.log10(if_bandwidth_hz) - (power_dbm or 0)
            noise = random.standard_normal(2 * len(hz)).view(np.complex128) / np.sqrt(2)
            return np.asarray(s21 + noise * 10 ** (noise_db / 20))

        return values

    def _place_mm(self) -> complex:
        """Return where the breast lay when the last sweep began, breathing and twitches aside."""
        crept_mm = self._creep_mm_per_s * max(self._observed_at - self._creep_since, 0)
        return self._shift_mm + crept_mm + place_mm(self._restless, self._observed_at)

    def _lie_still(self) -> None:
        self._shift_mm, self._restless, self._creep_mm_per_s = self._place_mm(), [], 0j

    def _movement_mm(self, times: Real) -> Complex | complex:
        moved = self._place_mm() + (self._twitch_mm[-1] if self._twitch_mm else 0)
        swing_mm = self._faults.get("breathing", self._breathing_mm)
        if not swing_mm:
            return moved
        return np.asarray(moved + 1j * swing_mm * np.sin(2 * np.pi * times / BREATH_S))

    def _signal(
        self,
        scene: Scene,
        tx_deg: Real,
        rx_deg: Real,
        hz: Real,
        moved_mm: Complex | complex,
        parameter: Parameter,
    ) -> Complex:
        """Return an S-parameter. S12 equals S21, since everything is reciprocal."""
        if isinstance(scene, Replay):
            if parameter in MISMATCH and parameter not in scene.others:
                return self._mismatch(hz, parameter)
            middle = len(tx_deg) // 2
            return scene.at(tx_deg[middle], rx_deg[middle], hz, parameter)
        room_mm = 0.99 * _clearance_mm(scene, self._rig)  # the breast cannot pass through RX
        moved = moved_mm * room_mm / np.maximum(np.abs(moved_mm), room_mm)
        tx_mm = self._rig.tx.radius_mm * np.exp(1j * np.radians(tx_deg))
        rx_mm = self._rig.rx.radius_mm * np.exp(1j * np.radians(rx_deg))
        field = solve(scene, self._rig, hz)
        if parameter not in MISMATCH:
            return field.at(tx_mm, rx_mm, moved) * self._path_gain(hz)
        antenna, place_mm = ("tx", tx_mm) if parameter == "S11" else ("rx", rx_mm)
        echo = field.echo(antenna, place_mm, moved)
        return self._mismatch(hz, parameter) + echo * self._path_gain(hz)

    def _path_gain(self, hz: Real) -> Complex:
        """Return the gain of antennas and cables: low cut-off, ripple, rising loss and delay.

        The two ports are alike, so it also holds for the way out and back through one of them.
        """
        ghz = hz / 1e9
        gain_db = self._gain_db + 0.8 * np.sin(2 * np.pi * ghz / 1.7)
        return np.asarray(10 ** (gain_db / 20) * _radiated(hz) * self.cables(hz))

    def _mismatch(self, hz: Real, parameter: Parameter) -> Complex:
        """Return an antenna's reflection in free space, which is total below its cut-off."""
        return np.asarray((1 - (1 - MISMATCH[parameter]) * _radiated(hz)) * self.cables(hz))

    def cables(self, hz: Real) -> Complex:
        """Return the loss and delay of the way through both cables, or out and back through one."""
        loss_db = 0.4 * hz / 1e9
        return np.asarray(10 ** (-loss_db / 20) * np.exp(-2j * np.pi * hz * self._cable_delay_s))


def _radiated(hz: Real) -> Real:
    """Return the antennas' high-pass response."""
    return hz**2 / (hz**2 + (CUT_OFF_GHZ * 1e9) ** 2)


def _impaired(
    s21: Complex,
    hz: Real,
    faults: dict[str, float],
    drifted_min: Real,
    power_dbm: float,
    random: np.random.Generator,
) -> Complex:
    if "drift" in faults:
        # Analyzers drift by about a tenth of a decibel for each degree.
        degrees = faults["drift"] * drifted_min
        s21 = s21 * 10 ** (-0.1 * degrees / 20) * np.exp(-1j * np.radians(degrees) * hz / 5e9)
    if "loose-cable" in faults:
        loss_db = faults["loose-cable"] * random.uniform(0.8, 1.2)
        s21 = s21 * 10 ** (-loss_db / 20) * np.exp(-2j * np.pi * hz * random.uniform(0, 20e-12))
    if "overload" in faults:
        s21 = s21 * 10 ** (faults["overload"] / 20)
        ceiling = 10 ** ((SATURATION_DBM - power_dbm) / 20)
        s21 = s21 / (1 + np.abs(s21 / ceiling) ** 4) ** 0.25
    return s21
