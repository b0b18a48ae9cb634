"""The signal between realistic antennas, with any phantom between them.

The phantom's response to cylindrical harmonics is solved once, and then serves every angle and
every rigid shift. A sweep of many points is worked out at fewer frequencies, the nodes, and
interpolated. Each path (the direct one, and each echo of the chamber) is interpolated apart, with
its time of flight taken off. If the antennas move during the sweep, a node takes their places at
the moment when the sweep passes its frequency.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rotascan.protocols.errors import InputError
from rotascan.protocols.phantom import IDEAL_ANTENNAS, AnyPhantom, Rod
from rotascan.simulators.anatomy import true_section
from rotascan.simulators.field.antennas import Real, Sources, horn, paths, receiver
from rotascan.simulators.field.bessel import Complex, hankel0, hankel_ratios, outgoing_waves, turns
from rotascan.simulators.field.inclusions import harmonics_for
from rotascan.simulators.field.rings import metal_response, section_response, wavenumber

# A fatty breast rings, with resonances about a seventh of their frequency wide.
NODE_STEP, NODE_STEP_HZ = 0.03, (25e6, 120e6)  # a part of the frequency, within these bounds
ACCURATE_TO_HZ = 10e9  # above this the nodes thin out, so that a wide band takes a bounded time
SPLINE_DEGREE = 5
NEAR_FIELD_ORDERS = 18  # harmonics that do not radiate, but reach an RX close to the skin


class ChamberField:
    """The signal at the RX, on the scale of `Field`, which it equals for ideal antennas.

    The first `at` solves the phantom; later ones are quick at any position.
    """

    def __init__(self, phantom: AnyPhantom, frequency_hz: ArrayLike) -> None:
        from scipy.interpolate import make_interp_spline

        self.phantom, self._antennas = phantom, phantom.antennas or IDEAL_ANTENNAS
        self.frequency_hz = np.atleast_1d(np.asarray(frequency_hz, dtype=np.float64))
        self._nodes_hz = nodes = _nodes(self.frequency_hz)
        self._spline: Real | None = None
        if nodes is not self.frequency_hz:
            basis = make_interp_spline(nodes, np.eye(len(nodes)), SPLINE_DEGREE)
            self._spline = basis(self.frequency_hz)
        self._k = wavenumber(nodes)
        size = self._k * phantom.radius_mm
        self._order = harmonics_for(size.max()) + NEAR_FIELD_ORDERS
        self._first = 1 / hankel0(size)
        self._steps = 1 / hankel_ratios(size.astype(np.complex128), self._order).T

    def at(self, tx_xy_mm: ArrayLike, rx_xy_mm: ArrayLike, moved_mm: ArrayLike = 0) -> Complex:
        """Return the signal at each frequency, with the phantom displaced by `moved_mm`.

        A position is x + jy in the patient frame. Give one for all frequencies, or one for each.
        """
        tx_mm, rx_mm, moved = map(self._at_nodes, (tx_xy_mm, rx_xy_mm, moved_mm))
        rx = receiver(self._antennas, rx_mm, self._k)
        ways = paths(self._antennas, tx_mm)
        *scattered, own_echo = self._scattered([*(way.sources for way in ways), rx], moved)
        bounces = self._bounces(own_echo)
        total = np.zeros(len(self.frequency_hz), np.complex128)
        at_points = paths(self._antennas, np.atleast_1d(np.asarray(tx_xy_mm, dtype=np.complex128)))
        for way, whole, from_phantom in zip(ways, at_points, scattered, strict=True):
            signal = (self._direct(way.sources, rx) + from_phantom) * bounces
            total += self._interpolated(signal, way.last_mm, whole.last_mm + whole.before_mm)
        return total

    def echo(self, antenna: str, xy_mm: ArrayLike, moved_mm: ArrayLike = 0) -> Complex:
        """Return what the "tx" or the "rx" hears of its own wave, sent back by the phantom."""
        place, moved = self._at_nodes(xy_mm), self._at_nodes(moved_mm)
        if antenna == "tx":
            (echo,) = self._scattered([horn(self._antennas, place)], moved)
        else:
            (echo,) = self._scattered([receiver(self._antennas, place, self._k)], moved)
            echo *= self._bounces(echo)
        there_and_back_mm = 2 * np.abs(place[:1])
        return self._interpolated(echo, there_and_back_mm, there_and_back_mm)

    @cached_property
    def _response(self) -> NDArray[np.complex64]:
        phantom, problem = self.phantom, (self._nodes_hz, self._order)
        if isinstance(phantom, Rod):
            return metal_response(phantom.radius_mm, *problem).astype(np.complex64)
        return section_response(true_section(phantom), *problem).astype(np.complex64)

    def _bounces(self, own_echo: Complex) -> Complex:
        """Return the gain from waves that go back and forth between the RX and the phantom."""
        return 1 / (1 + self._antennas.rx_scatter * own_echo)

    def _direct(self, source: Sources, rx: Sources) -> Complex:
        apart_mm = abs(source.xy_mm[:, None] - rx.xy_mm)
        if apart_mm.min() == 0:
            raise InputError("The two antennas cannot be in the same place.")
        waves = source.weights[:, None] * rx.weights * hankel0(self._k * apart_mm)
        return np.asarray(waves.sum(axis=(0, 1)))

    def _scattered(self, groups: list[Sources], moved_mm: Complex) -> Complex:
        """Return what the last group hears of each group's wave, as (group, node)."""
        if self.phantom.is_empty:
            return np.zeros((len(groups), len(self._k)), np.complex128)
        xy_mm = np.concatenate([one.xy_mm for one in groups]) - self.phantom.centre_mm - moved_mm
        radius_mm = abs(xy_mm)
        if radius_mm.min() < self.phantom.radius_mm:
            raise InputError("The phantom reaches an antenna.", "Make it smaller, or centre it.")
        waves = outgoing_waves(self._k * radius_mm, self._first, self._steps)
        harmonics = np.concatenate([waves[:0:-1], waves], dtype=np.complex64)
        harmonics *= turns(xy_mm / radius_mm, self._order)
        parts = np.split(
            harmonics, np.cumsum([len(one.xy_mm) for one in groups[:-1]], dtype=int), 1
        )
        incoming = np.array(
            [
                (part * one.weights.astype(np.complex64)).sum(axis=1)
                for part, one in zip(parts, groups, strict=True)
            ]
        )
        # By reciprocity, an antenna hears harmonic n as strongly as it sends harmonic -n.
        heard = np.ascontiguousarray(incoming[-1, ::-1].T)[:, None] @ self._response
        return np.asarray((incoming * heard[:, 0].T).sum(axis=1), dtype=np.complex128)

    def _at_nodes(self, places: ArrayLike) -> Complex:
        given = np.asarray(places, dtype=np.complex128)
        if self._spline is None or given.size == 1:
            return np.broadcast_to(given, self._k.shape)
        return np.asarray(np.interp(self._nodes_hz, self.frequency_hz, given))

    def _interpolated(self, signal: Complex, removed_mm: Real, restored_mm: Real) -> Complex:
        """Return a signal at every frequency, with one length of path exchanged for another."""
        smooth = signal * np.exp(1j * self._k * removed_mm)
        if self._spline is not None:
            smooth = self._spline @ smooth.real + 1j * (self._spline @ smooth.imag)
        return np.asarray(smooth * np.exp(-1j * wavenumber(self.frequency_hz) * restored_mm))


def _nodes(frequency_hz: Real) -> Real:
    """Return the frequencies to solve at: the given array itself, unless fewer will do."""
    nodes = [frequency_hz[0]]
    while nodes[-1] < frequency_hz[-1]:
        step_hz = NODE_STEP * nodes[-1]
        if nodes[-1] < ACCURATE_TO_HZ:
            step_hz = np.clip(step_hz, *NODE_STEP_HZ)
        nodes.append(nodes[-1] + step_hz)
    count = max(len(nodes), SPLINE_DEGREE + 1)
    if count >= len(frequency_hz) or np.any(np.diff(frequency_hz) <= 0):
        return frequency_hz
    spaced = np.interp(np.linspace(0, len(nodes) - 1, count), np.arange(len(nodes)), nodes)
    return np.asarray(np.interp(spaced, spaced[[0, -1]], frequency_hz[[0, -1]]))
