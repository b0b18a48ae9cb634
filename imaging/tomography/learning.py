"""Learning the antennas from a scan of the empty chamber and one of a centred metal rod.

The empty scan gives each harmonic only as the product of what the TX sends and what the RX hears.
The rod sends each harmonic back by a known amount, and the RX hears outgoing waves differently
from incoming ones. So the two scans together tell the TX from the RX.
"""

from dataclasses import dataclass

import numpy as np

from rotascan.imaging.measurement import Complex, Measurement, Real, wavenumber
from rotascan.imaging.tomography.antennas import (
    BAND_HZ,
    AntennaModel,
    air_wavenumber,
    multipoles,
    turns,
)
from rotascan.protocols.errors import InputError

STEP_HZ = 50e6
"""Of a finer sweep, only the frequencies nearest to the multiples of this are kept."""
PATTERN_STIFFNESS = np.array([0.003, 3.0])
"""How strongly the pattern's first and second orders are held to 0, in units of the fit's error."""
CENTRE_RANGE_MM = (-12.0, 25.0)
"""How far outside the RX's ring its phase centre is looked for."""
SPARE_ORDERS = 8
"""A wave has died away this many harmonics past its wavenumber times the radius."""
NOISE_FLOOR = 1e-7
POOR_FIT_DB = -32.0
"""A rod that is 10 mm wider or narrower than was said leaves -30 dB or more."""
LEAST_FRONT_TO_BACK = 0.5


def fit_antennas(empty: Measurement, rod: Measurement, rod_mm: float) -> AntennaModel:
    """Learn the antennas from scans of the empty chamber and of a centred metal rod this wide."""
    from scipy import optimize

    _check_pair(empty, rod, rod_mm)
    pairs = [_Pair(empty, rod, index, rod_mm) for index in _frequencies(empty, rod)]
    sample = pairs[:: max(1, len(pairs) // 6)]
    low_mm, high_mm = empty.rx_radius_mm + np.array(CENTRE_RANGE_MM)
    # A phase centre in the wrong place shows as a pattern with large outer terms.
    centre_mm = optimize.minimize_scalar(
        lambda mm: sum(np.log(pair.fit(mm).cost) for pair in sample),
        bounds=(low_mm, high_mm),
        options={"xatol": 0.2},
    ).x
    _check_fits([pair.fit(centre_mm) for pair in sample], rod_mm)
    fits = [pair.fit(centre_mm) for pair in pairs]
    most = max(fit.incident.shape[1] for fit in fits)
    padded = [np.pad(f.incident, ((0, 0), ((most - f.incident.shape[1]) // 2,) * 2)) for f in fits]
    return AntennaModel(
        frequency_hz=np.array([pair.frequency_hz for pair in pairs]),
        tx_deg=empty.tx_deg,
        tx_radius_mm=empty.tx_radius_mm,
        rx_radius_mm=empty.rx_radius_mm,
        incident=np.array(padded),
        rx_pattern=np.array([fit.pattern for fit in fits]),
        rx_centre_mm=float(centre_mm),
        misfit_db=_misfit_db(fits),
    )


def _misfit_db(fits: list["_Fit"]) -> float:
    return float(10 * np.log10(np.median([fit.misfit for fit in fits]) + 1e-20))


def _check_fits(fits: list["_Fit"], rod_mm: float) -> None:
    """Refuse scans that no antennas explain, or only an RX that is deaf to the rod's echo."""
    if (misfit_db := _misfit_db(fits)) > POOR_FIT_DB:
        cause = f"the misfit is {misfit_db:.0f} dB, and must be below {POOR_FIT_DB:.0f} dB"
    elif np.median([fit.front_to_back for fit in fits]) < LEAST_FRONT_TO_BACK:
        cause = "the RX hears too little of the rod"
    else:
        return
    raise InputError(
        f"The scans do not fit an empty chamber and a centred metal rod of {rod_mm:g} mm: {cause}.",
        "Check the order of the scans and the rod's diameter, and that the rod is centred.",
    )


def _check_pair(empty: Measurement, rod: Measurement, rod_mm: float) -> None:
    if not 0 < rod_mm < 2 * empty.clearance_mm:
        raise InputError(f"A rod of {rod_mm:g} mm does not fit inside the antennas.")
    for name in ("frequency_hz", "tx_deg", "tx_radius_mm", "rx_radius_mm"):
        first, second = getattr(empty, name), getattr(rod, name)
        if np.shape(first) != np.shape(second) or not np.allclose(first, second):
            raise InputError(f"The two scans differ in {name}.", "Make both with one protocol.")


def _frequencies(empty: Measurement, rod: Measurement) -> list[int]:
    """Return the indices of the frequencies to learn: those that the RX's steps can resolve."""
    hz = empty.frequency_hz
    steps_deg = [
        np.diff(np.sort(angles[held] % 360), append=360 + np.min(angles[held] % 360)).max()
        if held.any()
        else 360
        for scan in (empty, rod)
        for angles, held in zip(scan.rx_deg, scan.acquired, strict=True)
    ]
    orders = np.ceil(wavenumber(hz).real * empty.rx_radius_mm) + SPARE_ORDERS
    resolved = 2 * orders * max(steps_deg) < 360
    usable = (hz >= BAND_HZ[0]) & (hz <= BAND_HZ[1]) & (empty.power() > 0) & (rod.power() > 0)
    if not usable.any():
        low, high = np.array(BAND_HZ) / 1e9
        raise InputError(f"The scans hold no signal between {low:g} and {high:g} GHz.")
    if not (usable & resolved).any():
        raise InputError(
            f"The scans leave a gap of {max(steps_deg):g} degrees between RX points.",
            "To learn the antennas, the RX must go all the way round in small steps.",
        )
    index = np.flatnonzero(usable & resolved)
    wanted = np.arange(BAND_HZ[0], BAND_HZ[1] + 1, STEP_HZ)
    return sorted({int(index[np.abs(hz[index] - one).argmin()]) for one in wanted})


@dataclass(frozen=True)
class _Fit:
    incident: Complex
    pattern: Complex
    misfit: float
    cost: float
    front_to_back: float
    """How well the RX hears a wave from the axis, against one from behind."""


class _Pair:
    """The harmonics of the two scans at one frequency."""

    def __init__(self, empty: Measurement, rod: Measurement, index: int, rod_mm: float) -> None:
        from scipy import special

        self.frequency_hz = float(empty.frequency_hz[index])
        k = air_wavenumber(self.frequency_hz)
        order = np.ceil(k * empty.rx_radius_mm) + SPARE_ORDERS
        self._n = np.arange(-order, order + 1)
        self._echo = -special.jv(self._n, k * rod_mm / 2) / special.hankel2(self._n, k * rod_mm / 2)
        self._empty, self._rod = (self._harmonics(scan, index) for scan in (empty, rod))

    def _harmonics(self, scan: Measurement, index: int) -> Complex:
        """Return each pass's harmonics about its TX, scaled to a total power of 1."""
        waves = turns(scan.rx_deg - scan.tx_deg[:, None], self._n) * scan.acquired[..., None]
        s21 = np.where(scan.acquired, scan.s21[..., index], 0)
        harmonics = np.linalg.solve(waves.conj().mT @ waves, waves.conj().mT @ s21[..., None])
        return np.asarray(harmonics[..., 0] / np.linalg.norm(harmonics))

    def fit(self, centre_mm: float) -> _Fit:
        """Fit the RX's pattern, the TX's wave and the ratio of the two scans' gains."""
        from scipy import optimize

        standing, outgoing = multipoles(self.frequency_hz, centre_mm, self._n)
        around_rod = standing + self._echo[:, None] * outgoing

        def responses(z: Complex) -> tuple[Complex, Complex, Complex]:
            # z holds the ratio of the gains, and the pattern's two orders. The pattern is taken to
            # be symmetric, since these scans cannot tell an RX that squints from a TX that does.
            first, second = z[..., 1], z[..., 2]
            pattern = np.stack([second, first, np.ones_like(first), -first, second], axis=-1)
            return pattern, pattern @ standing.T, z[..., :1] * (pattern @ around_rod.T)

        def left_over(z: Complex) -> Complex:
            _, empty, rod = (one[..., None, :] for one in responses(z))
            return (self._rod * empty - self._empty * rod) / np.hypot(abs(empty), abs(rod))

        def residuals(x: Real, error: float) -> Real:
            z = x.view(np.complex128)
            held = error * PATTERN_STIFFNESS * z[1:]
            return np.concatenate([left_over(z).ravel(), held]).view(np.float64)

        # Start from the best of a few patterns, from one that faces in to one that faces out.
        starts = np.zeros((9, 3), np.complex128)
        starts[:, 0], starts[:, 1] = 1, 1j * np.linspace(-0.6, 0.6, 9)
        _, empty, rod = (one[:, None] for one in responses(starts))
        ours, theirs = ((self._empty * rod).reshape(9, -1), (self._rod * empty).reshape(9, -1))
        starts[:, 0] = np.vecdot(ours, theirs) / np.vecdot(ours, ours)
        z = starts[np.linalg.norm(left_over(starts), axis=(1, 2)).argmin()]
        for _ in range(2):
            error = float(np.linalg.norm(left_over(z))) + 1e-5
            found = optimize.least_squares(
                residuals, z.view(np.float64), method="lm", args=(error,), ftol=1e-4, max_nfev=300
            )
            z = found.x.view(np.complex128)

        pattern, empty, rod = responses(z)
        power = abs(empty) ** 2 + abs(rod) ** 2
        incident = (self._empty * empty.conj() + self._rod * rod.conj()) / (power + NOISE_FLOOR)
        # With the field on the axis as the unit, the cables drop out, and what is left changes
        # slowly enough with frequency to be interpolated.
        incident /= incident[:, len(self._n) // 2].mean()
        misfit = float(np.linalg.norm(left_over(z)) ** 2 / 2)
        front = outgoing[len(self._n) // 2]
        front_to_back = abs(pattern @ front) / abs(pattern @ front.conj())
        return _Fit(incident, pattern, misfit, 2 * found.cost + 1e-20, front_to_back)
