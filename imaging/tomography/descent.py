"""Improving an estimate at a few frequencies, by damped Gauss-Newton steps.

The cost is the logarithm of the misfit, plus the maps' total variation and area, plus the squares
of the numbers. Because of the logarithm, detail is let in as the fit gets better, and no level of
noise needs to be known. Each frequency has a free complex gain, which is projected out.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rotascan.imaging.measurement import Complex, Mask, Real
from rotascan.imaging.tissue import split_gain
from rotascan.imaging.tomography.antennas import air_wavenumber
from rotascan.imaging.tomography.observations import Observation
from rotascan.imaging.tomography.pixels import Pixels
from rotascan.imaging.tomography.solver import ComplexSingle, Rim, Single, cached_basis, solve
from rotascan.imaging.tomography.subject import Estimate, Section, Subject

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NUMBER_COST = 0.01
"""A number one spread from its expected value must lower the misfit by this share."""
EXCESS_COST_PER_MM2 = 0.01
"""The same for 1 mm2 of a map, times the square of how far it is above the subject's usual top."""
ROUNDING = 0.02
"""The total variation is rounded off for steps smaller than this, to have a derivative."""
FAINT_STEP, FAINT_VALUE = 0.15, 0.05
"""Past these, steps and values cost ever less. So ripples go, and real things keep their height."""
FIRST_DAMPING = 1.0
DAMPING_PER_MM2, DAMPING_PER_NUMBER = 0.003, 0.05
REWEIGHTINGS = 3
SETTLED = 0.06
"""A step that lowers the cost by less than this ends a descent."""
MISFIT_FLOOR = 3e-5
"""The solver's own error. To fit more closely than this is to put that error into the map."""
EFFECT_COST = 0.3
"""An effect of the antennas at its full size must lower the misfit by this share to be believed."""


@dataclass(frozen=True, eq=False)
class _Solved:
    """The solution at one frequency."""

    field: ComplexSingle
    predicted: Complex
    gain: complex
    residual: Complex


def _eased(values: Real, faint: float) -> float:
    return float(faint * np.log1p(values / faint).sum())


def _compare(observation: Observation, field: ComplexSingle, response: Complex) -> _Solved:
    """Fit what the antennas' model leaves open: the gain, and its `antenna_effects`."""
    predicted = observation.predicted(response)
    gain, left = split_gain(observation.measured.ravel(), predicted.ravel())
    effects = gain * observation.antenna_effects(predicted, response)
    _, effects = split_gain(effects, predicted.ravel())
    doubt = (EFFECT_COST * np.vdot(left, left) + MISFIT_FLOOR) * np.eye(len(effects))
    shares = np.linalg.solve(effects.conj() @ effects.T + doubt, effects.conj() @ left)
    return _Solved(field, predicted, complex(gain), left - shares @ effects)


@dataclass(frozen=True, eq=False)
class Fit:
    """An estimate, and how well it explains each frequency."""

    estimate: Estimate
    section: Section
    solved: list[_Solved]
    misfits: Real
    penalty: float

    @property
    def errors(self) -> Real:
        """The misfits, evened out so that no frequency is fitted at the others' expense."""
        return np.asarray(self.misfits + self.misfits.mean() + 2 * MISFIT_FLOOR)

    @property
    def cost(self) -> float:
        """What a descent lowers."""
        return float(np.log(self.errors).mean()) + self.penalty


class Descent:
    """The fit of a subject to some frequencies, on one grid."""

    def __init__(
        self, subject: Subject, observations: Sequence[Observation], step_mm: float, pool: Executor
    ) -> None:
        self.subject, self.observations, self._pool = subject, observations, pool
        self.pixels = Pixels(subject.radius_mm, step_mm)
        top_hz = max(one.frequency_hz for one in observations)
        self._basis = cached_basis(
            subject.basis_size(top_hz),
            subject.layers,
            max(subject.edge_order(top_hz), *(one.order for one in observations)),
            step_mm / subject.radius_mm,
        )
        self._rims = [
            Rim.of(self._basis, air_wavenumber(one.frequency_hz) * subject.rim_mm, one.order)
            for one in observations
        ]

    def run(self, start: Estimate, steps: int, progress: Callable[[float], None]) -> Fit:
        """Try up to so many steps from an estimate, which may be on another grid."""
        fit = self.evaluate(Estimate(self.pixels, start.at(self.pixels.xy_mm), start.numbers))
        damping, normal = FIRST_DAMPING, None
        for step in range(steps):
            progress(step / steps)
            normal = normal or self._linearise(fit)
            trial = self.evaluate(self._step(fit.estimate, *normal, damping))
            gained = fit.cost - trial.cost
            if gained > 0:
                fit, damping, normal = trial, damping / 3, None
                if gained < SETTLED and damping < FIRST_DAMPING:
                    break
            else:
                damping *= 8
        return fit

    def evaluate(self, estimate: Estimate) -> Fit:
        """Solve for the fields of an estimate, and compare them with the scan."""
        section = self.subject.section(estimate, self._basis)
        assembling = self._pool.submit(section.mesh.stiffness)
        masses = np.array(list(self._pool.map(self._basis.integral, section.patterns)))
        stiffness = assembling.result()

        def solved(observation: Observation, rim: Rim) -> _Solved:
            hz = observation.frequency_hz
            squares = air_wavenumber(hz) ** 2 * section.materials(hz)
            field, response = solve(self._basis, stiffness, masses, squares, rim)
            return _compare(observation, field, response)

        solutions = list(self._pool.map(solved, self.observations, self._rims))
        misfits = np.array([np.linalg.norm(one.residual) ** 2 for one in solutions])
        return Fit(estimate, section, solutions, misfits, self._penalty(estimate))

    def _penalty(self, estimate: Estimate) -> float:
        step_mm, subject = self.pixels.step_mm, self.subject
        edges_mm = step_mm * sum(
            _eased(self._steepness(one) - ROUNDING, FAINT_STEP) for one in estimate.maps
        )
        return float(
            subject.edge_cost_per_mm * edges_mm
            + subject.area_cost_per_mm2 * step_mm**2 * _eased(estimate.maps, FAINT_VALUE)
            + EXCESS_COST_PER_MM2
            * step_mm**2
            * ((estimate.maps - subject.usual_top).clip(0) ** 2).sum()
            + NUMBER_COST * estimate.numbers @ estimate.numbers
        )

    def _steepness(self, values: Real) -> Real:
        return np.hypot(self.pixels.steepness(values), ROUNDING)

    def _linearise(self, fit: Fit) -> tuple[Mask, Single, Real]:
        """Return which unknowns may move, and the misfit's curvature and downhill slope in them."""
        mesh, estimate = fit.section.mesh, fit.estimate
        in_core = (self._basis.element == 0)[:, None] * mesh.area_mm2
        gather = self.pixels.interpolation(mesh.xy_mm).T.multiply(in_core.ravel())
        shares = 1 / fit.errors
        weights = np.sqrt(2 * (shares + shares.mean()) / len(shares))
        rows = partial(self._sensitivities, fit, gather.tocsr().astype(np.float32))
        parts = list(self._pool.map(rows, self.observations, fit.solved, weights))
        downhill = np.sum([slope for _, slope in parts], axis=0)

        # A pixel at 0 that the cost would push lower stays out of the system, as most fat does.
        free = np.ones(len(downhill), bool)
        pull = downhill - self._penalty_terms(estimate, estimate)[1]
        free[: estimate.maps.size] = (estimate.maps.ravel() > 0) | (pull[: estimate.maps.size] > 0)

        def curvature(half: int) -> Single:
            jacobians = [jacobian[free] for jacobian, _ in parts[half::2]]
            stacked = np.hstack(jacobians) if jacobians else np.zeros((free.sum(), 1), np.float32)
            return stacked @ stacked.T

        first, second = self._pool.map(curvature, range(2))
        return free, np.add(first, second, out=first), downhill[free]

    def _sensitivities(
        self,
        fit: Fit,
        gather: "csr_array",
        observation: Observation,
        solved: _Solved,
        weight: float,
    ) -> tuple[Single, Single]:
        """Return one frequency's (unknown, datum) Jacobian, and its product with the residual.

        By reciprocity, the sensitivity to a point is the TX's field there times the field that the
        RX would send.
        """
        hz, (passes, harmonics) = observation.frequency_hz, observation.tx_loads.shape
        sent = solved.field @ observation.tx_loads.T.astype(np.complex64)
        fields = self._basis.at_points(np.hstack([sent, solved.field[:, ::-1]]))
        products = fields[:, :passes, None] * fields[:, None, passes:]
        products = products.reshape(len(fields), -1)
        by_pixel = (gather @ products.view(np.float32)).view(np.complex64)
        materials = fit.section.materials(hz)[: len(fit.estimate.maps)].astype(np.complex64)
        by_number = fit.section.by_numbers(hz).astype(np.complex64, copy=False) @ products
        on_rim = np.vstack([*(one * by_pixel for one in materials), by_number])

        scale = weight * solved.gain * air_wavenumber(hz) ** 2 / (2 * np.pi)
        to_data = (scale * observation.rx_weights.mT).astype(np.complex64)
        jacobian = (on_rim.reshape(-1, passes, harmonics).swapaxes(0, 1) @ to_data).swapaxes(0, 1)
        jacobian = np.ascontiguousarray(jacobian).reshape(len(on_rim), -1)
        along = (solved.predicted / np.linalg.norm(solved.predicted)).astype(np.complex64).ravel()
        jacobian -= np.outer(jacobian @ along.conj(), along)
        residual = (weight * solved.residual).astype(np.complex64).ravel()
        return jacobian.view(np.float32), jacobian.view(np.float32) @ residual.view(np.float32)

    def _penalty_terms(self, estimate: Estimate, near: Estimate) -> tuple["csr_array", Real]:
        """Return the penalty's curvature and slope, as a parabola that is fitted at `near`."""
        from scipy import sparse

        step_mm, blocks = self.pixels.step_mm, []
        for values in near.maps:
            steepness = self._steepness(values)
            eased = 1 + (steepness - ROUNDING) / FAINT_STEP
            weight = self.subject.edge_cost_per_mm * step_mm / (steepness * eased)
            along_x, along_y = (one.T.multiply(weight) @ one for one in self.pixels.differences)
            blocks.append(along_x + along_y)
        numbers = sparse.diags_array(np.full(len(estimate.numbers), 2 * NUMBER_COST))
        curvature = sparse.block_diag([*blocks, numbers], format="csr")
        slope = curvature @ np.append(estimate.maps, estimate.numbers)
        eased = 1 + near.maps.ravel() / FAINT_VALUE
        slope[: estimate.maps.size] += self.subject.area_cost_per_mm2 * step_mm**2 / eased
        stiff = 2 * EXCESS_COST_PER_MM2 * step_mm**2 * (near.maps > self.subject.usual_top).ravel()
        slope[: len(stiff)] += stiff * (estimate.maps.ravel() - self.subject.usual_top)
        return curvature + sparse.diags_array(np.pad(stiff, (0, len(estimate.numbers)))), slope

    def _step(
        self, estimate: Estimate, free: Mask, curvature: Single, downhill: Real, damping: float
    ) -> Estimate:
        """Return the estimate after one step, found again as edges sharpen and pixels reach 0."""
        from scipy import linalg

        count, now = estimate.maps.size, np.append(estimate.maps, estimate.numbers)
        is_pixel = np.flatnonzero(free) < count
        per_pixel = DAMPING_PER_MM2 * self.pixels.step_mm**2
        diagonal = damping * np.where(is_pixel, per_pixel, DAMPING_PER_NUMBER)
        moved, held = estimate, np.zeros(len(is_pixel), bool)
        for _ in range(REWEIGHTINGS):
            bend, slope = self._penalty_terms(estimate, moved)
            entries = bend[free][:, free].tocoo()
            system = curvature.copy()
            system[entries.row, entries.col] += entries.data
            # The small multiple keeps the system positive in spite of single precision.
            system[np.diag_indices_from(system)] += diagonal + 1e-5 * curvature.diagonal()
            change = np.where(held, -now[free], 0).astype(np.float32)
            pull = (downhill - slope[free]).astype(np.float32)
            factors = linalg.cho_factor(
                system[np.ix_(~held, ~held)].T, overwrite_a=True, check_finite=False
            )
            change[~held] = linalg.cho_solve(
                factors, (pull - system @ change)[~held], check_finite=False
            )
            after = now.copy()
            after[free] += change
            held = np.where(held, pull < system @ change, is_pixel & (after[free] < 0))
            maps = after[:count].clip(0).reshape(estimate.maps.shape)
            moved = replace(estimate, maps=maps, numbers=after[count:])
        return moved
