"""The friction factor, from the barrelling of cylinders and the bores of rings.

A shape's bulge is width / width without friction − 1. One test of each shape is simulated over
the whole range of factors. That gives the trend, along which each test's own simulation is moved
until it has the measured width.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from flowstress.plugin import FlowstressError
from flowstress.plugin.experiment import Experiment, Response
from flowstress.training.calibration.measurements import Measurement, typical_of_shapes
from flowstress.training.calibration.mesh_bias import coarsened
from flowstress.training.curves.corrections.friction import correct_frictions
from flowstress.training.curves.curve import Specimen

USUAL_FRICTION, USUAL_RANGE = 0.2, (0.05, 0.5)
"""A lubricated test's factor, and the range from good glass to a foil that has failed."""
_FACTORS = np.array([0.0, 0.05, 0.1, 0.2, 0.35, 0.6, 1.0])
_FINE = np.linspace(0.0, 1.0, 501)
# A calliper's error on one specimen (mm); and the simulation's on all of them, as a share of the
# bulge and of the width. The last covers the thermal and elastic change of size.
_CALLIPER, _BULGE_ERROR, _WIDTH_ERROR = 0.02, 0.02, 5e-4
_DEVIATIONS = 1.645  # For a 90% range.


@dataclass(frozen=True)
class Friction:
    factor: float = USUAL_FRICTION
    """That of the tests which are given none."""
    range: tuple[float, float] = USUAL_RANGE
    source: str = "assumed"
    """Or "given", "barrelling", "rings" or "barrelling and rings"."""

    def of(self, measured: Measurement) -> float:
        return self.factor if measured.friction is None else measured.friction


def first_friction(measurements: Sequence[Measurement]) -> Friction:
    """The factors that are given; or else, to start from, what a plain fit makes of barrelling."""
    given = [measured.friction for measured in measurements if measured.friction is not None]
    if len(given) == len(measurements):
        return Friction(float(np.median(given)), (min(given), max(given)), "given")
    barrelled = [
        replace(
            m.curve,
            test=replace(
                m.curve.test,
                specimen=Specimen(
                    m.sizes.height, m.sizes.diameter, m.sizes.final_height, m.sizes.final_width
                ),
            ),
        )
        for m in measurements
        if m.curve and m.friction is None and m.sizes.final_width and not m.sizes.bore
    ]
    try:
        factors = [curve.corrections.get("friction", 0.0) for curve in correct_frictions(barrelled)]
    except FlowstressError:  # Its table does not reach every shape that can be simulated.
        factors = []
    return Friction(float(np.median(factors))) if factors else Friction()


class FrictionTrends:
    """How width and force change with the factor, for the tests that are given none."""

    def __init__(
        self,
        measurements: Sequence[Measurement],
        simulate: Callable[[list[Experiment]], list[Response]],
    ) -> None:
        self._measurements = measurements
        typical = typical_of_shapes([m for m in measurements if m.friction is None])
        coarse = [coarsened(measured.experiment) for measured in typical.values()]
        runs = iter(simulate([replace(each, friction=f) for each in coarse for f in _FACTORS]))
        self._runs = {shape: (m, [next(runs) for _ in _FACTORS]) for shape, m in typical.items()}

    def estimate(self, responses: Sequence[Response], last: Friction) -> Friction:
        """From simulations with the factor of `last`."""
        misses, widths, bulges, kinds = [], [], [], set()
        for measured, response in zip(self._measurements, responses, strict=True):
            sizes, strain = measured.sizes, measured.sizes.final_strain
            if measured.friction is not None or sizes.final_width is None:
                continue
            if response.strain[-1] < strain - 1e-6:
                continue
            typical, runs = self._runs[measured.shape]
            trend = _smooth([_bulge(typical, run, strain) for run in runs])
            bulge = trend(_FINE) - trend(last.factor) + _bulge(measured, response, strain)
            even = sizes.even_width(strain)
            misses.append(even * (1.0 + bulge) - sizes.final_width)
            widths.append(even)
            bulges.append(sizes.final_width - even)
            kinds.add("rings" if sizes.bore else "barrelling")
        if not misses:
            return last if last.source == "given" else Friction()
        miss, shared = np.array(misses), _BULGE_ERROR * np.array(bulges)
        # Specimens differ by more than a calliper's error if their lubrication does.
        least = np.sum(miss**2, axis=0).min() / max(len(miss) - 1, 1)
        covariance = max(_CALLIPER**2, least) * np.eye(len(miss)) + np.outer(shared, shared)
        covariance += _WIDTH_ERROR**2 * np.outer(widths, widths)
        misfit = np.sum(miss * np.linalg.solve(covariance, miss), axis=0)
        within = _FINE[misfit <= misfit.min() + _DEVIATIONS**2]
        ends = float(within[0]), float(within[-1])
        if ends[0] <= USUAL_RANGE[0] and ends[1] >= USUAL_RANGE[1]:
            return Friction()
        return Friction(float(_FINE[misfit.argmin()]), ends, " and ".join(sorted(kinds)))

    def force_change(
        self, measured: Measurement, strain: np.ndarray, first: float, second: float
    ) -> np.ndarray:
        """That of ln F at these strains of the height, from one factor to another."""
        if measured.friction is not None:
            return np.zeros(len(strain))
        runs = self._runs[measured.shape][1]
        trend = _smooth([np.interp(strain, run.strain, np.log(run.stress)) for run in runs])
        return trend(second) - trend(first)


def _bulge(measured: Measurement, response: Response, strain: float) -> float:
    """Negative for a ring, whose bore friction narrows."""
    ratios = response.width / measured.sizes.even_width(response.strain)
    return float(np.interp(strain, response.strain, ratios) - 1.0)


def _smooth(values: list) -> Callable[[np.ndarray | float], np.ndarray]:
    return scipy.interpolate.PchipInterpolator(_FACTORS, values)
