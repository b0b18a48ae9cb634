"""Finding the breast in its own scan: tissue, skin, size and centre.

Cables and antennas multiply each frequency by an unknown complex gain. For any candidate breast
the best gain has a closed form, so only the breast is searched for, and no calibration is needed.
"""

import math
from dataclasses import asdict, dataclass, replace

import numpy as np

from rotascan.imaging.cylinder import (
    Cylinder,
    coefficients,
    direct_wave,
    echo_terms,
    orders_for,
    total_field,
)
from rotascan.imaging.measurement import Complex, Measurement, Real, chunks, wavenumber
from rotascan.protocols.errors import InputError

FIT_FREQUENCIES = 28
FIT_SWEEPS = 1200
SIZES = (0.7, 40.0)
"""The range of k0 times the cup's radius that is used: 0.71 to 28 GHz with any cup. Longer waves
resolve nothing, and shorter ones need too many orders."""
MAX_OFFSET_MM = 8.0
CONDUCTIVITIES_S_PER_M = np.array([0.05, 0.2, 0.5, 1.5])
SKIN_GUESSES_MM = (1.0, 2.2)
SKIN_MUST_LEAVE = 0.8
"""A skin has three more unknowns, so it is believed only if it cuts the misfit to this share."""
# Each unknown's lower bound, upper bound and typical step. The radius's bounds follow the cup.
TISSUE = {
    "permittivity": (1.0, 100.0, 0.2),
    "conductivity_s_per_m": (0.0, 10.0, 0.1),
    "relaxing_share": (0.0, 0.9, 0.1),
}
SKIN = {
    "skin_mm": (0.1, 6.0, 0.2),
    "skin_permittivity": (1.0, 80.0, 3.0),
    "skin_conductivity_s_per_m": (0.0, 12.0, 1.0),
}


@dataclass(frozen=True)
class Breast:
    """The cylinder that was fitted to a scan, and where its centre lies."""

    cylinder: Cylinder
    centre_mm: complex
    misfit: float
    """The share of the scan's power that the cylinder leaves, at the median frequency."""

    def summary(self) -> dict[str, float]:
        """Return the fitted values, rounded and ready for JSON."""
        fields = asdict(self.cylinder)
        if not self.cylinder.skin_mm:
            fields = {name: value for name, value in fields.items() if name not in SKIN}
        fields |= {"x_mm": self.centre_mm.real, "y_mm": self.centre_mm.imag}
        fields["misfit_db"] = 10 * np.log10(max(self.misfit, 1e-20))
        return {name: round(float(value), 3) for name, value in fields.items()}


def usable_band(data: Measurement) -> Measurement:
    """Keep the frequencies that hold a signal and that the cylinder's series can serve."""
    size = wavenumber(data.frequency_hz).real * data.radius_mm
    usable = (size >= SIZES[0]) & (size <= SIZES[1]) & (data.power() > 0)
    if not usable.any():
        raise InputError("The scan holds no signal between 0.7 and 28 GHz to estimate tissue from.")
    return data if usable.all() else data.at_frequencies(np.flatnonzero(usable))


def fit_breast(data: Measurement, permittivity: float | None = None) -> Breast:
    """Find the cylinder that best explains a scan, already cut to its `usable_band`.

    A `permittivity` that is given is kept, and the rest is fitted.
    """
    few = sample(data)
    problem = _Problem.of(few, 0, permittivity)
    start = Cylinder(data.radius_mm, permittivity or 1, 0)
    guesses = [replace(start, skin_mm=mm) for mm in (0.0, *SKIN_GUESSES_MM)]
    bare, *skinned = (problem.search(guess) for guess in guesses)
    skin = min(skinned, key=problem.cost)
    centre_mm = _fit_centre(few, min(bare, skin, key=problem.cost), 0)

    # With the surface and the centre known, the faint wave through the tissue stands out.
    problem = _Problem.of(few, centre_mm, permittivity)
    bare, skin = problem.search(bare), problem.search(skin)
    best = skin if problem.cost(skin) < SKIN_MUST_LEAVE * problem.cost(bare) else bare
    centre_mm = _fit_centre(few, best, centre_mm)
    _, left = split_gain(_unit_sweeps(few), total_field(few, best, centre_mm))
    return Breast(best, centre_mm, float(np.median(np.vecdot(left, left).real)))


def split_gain(measured: Complex, model: Complex) -> tuple[Complex, Complex]:
    """Return the least-squares gain along the last axis, and what `gain * model` leaves over."""
    gain = np.vecdot(model, measured) / np.vecdot(model, model).real
    return gain, measured - gain[..., None] * model


def calibrate(data: Measurement, breast: Breast) -> tuple[Complex, Measurement]:
    """Return each frequency's gain, and what the cylinder leaves, divided by that gain."""
    gain = np.empty(len(data.frequency_hz), dtype=np.complex128)
    remainder = np.full_like(data.s21, np.nan)
    orders = orders_for(data.frequency_hz, data.radius_mm)
    for band in chunks(len(gain), data.rx_deg.size * orders):
        part = data.at_frequencies(band)
        model = total_field(part, breast.cylinder, breast.centre_mm)
        gain[band], left = split_gain(part.s21[data.acquired].T, model)
        remainder[data.acquired, band] = left.T / gain[band]
    return gain, data.with_s21(remainder)


def sample(data: Measurement) -> Measurement:
    """Thin the scan for fitting. Uneven frequency steps keep one delay from aliasing another."""
    count = len(data.frequency_hz)
    index = np.arange(count)
    if count > FIT_FREQUENCIES:
        spread = np.linspace(0, 1, FIT_FREQUENCIES) ** 1.5 * (count - FIT_FREQUENCIES)
        index = spread.round().astype(np.intp) + np.arange(FIT_FREQUENCIES)
    begun = data.passes
    passes = min(len(begun), max(3, FIT_SWEEPS // data.rx_deg.shape[1]))
    chosen = begun[np.linspace(0, len(begun), passes, endpoint=False).astype(np.intp)]
    data = data.at_frequencies(index).of_passes(chosen)
    thinned = slice(None, None, math.ceil(data.rx_deg.size / FIT_SWEEPS))
    return replace(data, s21=data.s21[:, thinned], rx_deg=data.rx_deg[:, thinned])


def _unit_sweeps(data: Measurement) -> Complex:
    """Return (frequency, sweep) data with each frequency of unit length, so all count alike."""
    sweeps = data.s21[data.acquired].T
    return np.asarray(sweeps / np.linalg.norm(sweeps, axis=1, keepdims=True).clip(1e-300))


def _fit_centre(data: Measurement, cylinder: Cylinder, start_mm: complex) -> complex:
    """Fit the centre by Gauss-Newton, with no search: the misfit is smooth over millimetres."""
    sweeps = _unit_sweeps(data)

    def left(centre_mm: complex) -> Real:
        return split_gain(sweeps, total_field(data, cylinder, centre_mm))[1].ravel().view(float)

    centre_mm, nudge_mm = complex(start_mm), 1e-4
    for _ in range(6):
        here = left(centre_mm)
        slopes = np.array([left(centre_mm + way * nudge_mm) - here for way in (1, 1j)]) / nudge_mm
        # An empty cup has no centre to find: the damping then keeps it on the axis.
        normal = slopes @ slopes.T + 1e-4 * np.eye(2)
        step_mm = complex(*np.linalg.solve(normal, -slopes @ here))
        if abs(centre_mm + step_mm) > min(MAX_OFFSET_MM, data.clearance_mm - cylinder.radius_mm):
            break
        centre_mm += step_mm
        if abs(step_mm) < 0.02:
            break
    return centre_mm


@dataclass(frozen=True)
class _Problem:
    """The fit at one centre, reduced by QR from hundreds of sweeps to one number an order."""

    frequency_hz: Real
    cup_radius_mm: float
    max_radius_mm: float
    terms: Complex
    """(frequency, row, 1 + order): the direct wave, then the echo's terms."""
    measured: Complex
    permittivity: float | None
    """None if it is unknown."""

    @classmethod
    def of(cls, data: Measurement, centre_mm: complex, permittivity: float | None) -> "_Problem":
        echo = echo_terms(data, centre_mm, orders_for(data.frequency_hz, data.radius_mm))
        columns = [direct_wave(data)[..., None], echo, _unit_sweeps(data)[..., None]]
        reduced = np.asarray(np.linalg.qr(np.concatenate(columns, axis=-1), mode="r"))
        # The last row is what no cylinder explains. Where that is large, the signal is weak.
        reduced, rest = np.split(reduced, [echo.shape[-1] + 1], axis=1)
        noise = (np.abs(rest[..., -1]) ** 2).sum(axis=1) + 1e-4
        weight = np.sqrt(np.minimum(1, 3 * np.median(noise) / noise))[:, None]
        largest_mm = min(data.radius_mm + 3, data.clearance_mm)
        return cls(
            data.frequency_hz,
            data.radius_mm,
            largest_mm,
            reduced[..., :-1],
            reduced[..., -1] * weight,
            permittivity,
        )

    def left(self, cylinder: Cylinder) -> Complex:
        """Return what each candidate leaves unexplained, as (candidate, frequency, row)."""
        orders = self.terms.shape[-1] - 1
        reflected, _ = coefficients(cylinder, self.frequency_hz, orders, self.cup_radius_mm)
        by_frequency = reflected.reshape(-1, *reflected.shape[-2:]).transpose(1, 0, 2)
        echo = (by_frequency @ self.terms[..., 1:].mT).transpose(1, 0, 2)
        return split_gain(self.measured, self.terms[..., 0] + echo)[1]

    def costs(self, cylinder: Cylinder) -> Real:
        left = self.left(cylinder)
        return np.asarray(np.vecdot(left, left).real.sum(axis=-1))

    def cost(self, cylinder: Cylinder) -> float:
        return float(self.costs(cylinder)[0])

    def search(self, guess: Cylinder) -> Cylinder:
        """The best tissue under the guess's surface, then everything refined together.

        The wave through the breast turns once for each small change of refractive index, and
        every turn is a local minimum, so the whole range is tried in steps of a fifth of a turn.
        """
        crossing = 2 * wavenumber(self.frequency_hz).real.max() * self.cup_radius_mm
        fatty = np.arange(1, 4.5, min(0.1, 1.25 / crossing))
        index = np.concatenate([fatty, np.arange(4.5, 8.5, 0.2)])  # denser tissue absorbs that wave
        tried = index**2 if self.permittivity is None else [self.permittivity]
        grid = np.stack(np.meshgrid(tried, CONDUCTIVITIES_S_PER_M)).reshape(2, -1, 1)

        def candidates(part: slice) -> Cylinder:
            return replace(guess, permittivity=grid[0, part], conductivity_s_per_m=grid[1, part])

        parts = chunks(grid.shape[1], self.measured.size, budget=50_000)
        best = np.concatenate([self.costs(candidates(part)) for part in parts]).argmin()
        found = replace(guess, permittivity=grid[0, best, 0], conductivity_s_per_m=grid[1, best, 0])
        return min((self.refine(found), guess), key=self.cost)

    def refine(self, start: Cylinder) -> Cylinder:
        from scipy import optimize

        unknowns = TISSUE | (SKIN if start.skin_mm else {})
        if self.permittivity is not None:
            del unknowns["permittivity"]
        unknowns["radius_mm"] = (0.7 * self.cup_radius_mm, self.max_radius_mm, 0.2)
        lower, upper, step = np.array(list(unknowns.values())).T

        def left(points: Real) -> Real:
            cylinders = replace(start, **dict(zip(unknowns, points.T[..., None], strict=True)))
            return np.ascontiguousarray(self.left(cylinders)).reshape(len(points), -1).view(float)

        def left_at(point: Real) -> Real:
            return np.asarray(left(point[None])[0])

        def slopes(point: Real) -> Real:
            here, *nudged = left(np.vstack([point, point + np.diag(step * 1e-5)]))
            return np.asarray((np.array(nudged) - here).T / (step * 1e-5))

        inward = 0.05 * step  # a start on a bound would stay there
        fit = optimize.least_squares(
            left_at,
            np.clip([getattr(start, name) for name in unknowns], lower + inward, upper - inward),
            slopes,
            bounds=(lower, upper),
            x_scale=step,
            ftol=1e-3,
            max_nfev=25,
        )
        return replace(start, **dict(zip(unknowns, fit.x.tolist(), strict=True)))
