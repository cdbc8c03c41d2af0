"""Where the search may go: its test conditions, its compositions, and how far from tested ones."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.units import ROOM_TEMPERATURE
from flowstress.training.design.alloys.composition import balanced, by_element, element_index
from flowstress.training.design.alloys.descriptors import AL_COEFFICIENTS, MO_COEFFICIENTS
from flowstress.training.design.alloys.elements import METAL, SYMBOLS
from flowstress.training.design.options import SearchOptions
from flowstress.training.design.tables.dataset import Dataset
from flowstress.training.design.tables.headers import RATE, TEMPERATURE

_PREFERRED = {RATE: 3000.0, TEMPERATURE: ROOM_TEMPERATURE}
# Candidates are whole steps of 0.01 wt%, or 0.001 for interstitials, so an alloy's written name
# is exactly what was predicted and checked.
_STEPS_IN_ONE = np.where(METAL, 100.0, 1000.0)
_ROUNDING = 1e-9


def design_conditions(datasets: Sequence[Dataset], options: SearchOptions) -> dict[str, float]:
    """The conditions to design for. Each must lie within the tests of both properties."""
    asked = {RATE: options.rate, TEMPERATURE: options.temperature, **options.conditions}
    names = dict.fromkeys(name for data in datasets for name in data.conditions)
    for name, value in asked.items():
        if value is not None and name not in names:
            raise FlowstressError(f"the tests state no {name}, so {value:g} is outside the data")
    chosen = {}
    for name in names:
        tested = {data.name: data.conditions[name] for data in datasets if name in data.conditions}
        low, high = max(map(np.min, tested.values())), min(map(np.max, tested.values()))
        usual = _PREFERRED.get(name) or np.median(np.concatenate(list(tested.values())))
        value = np.clip(usual, low, high) if (given := asked.get(name)) is None else given
        if not low - _ROUNDING <= value <= high + _ROUNDING:
            ranges = ", ".join(f"{key} {x.min():g} to {x.max():g}" for key, x in tested.items())
            raise FlowstressError(f"a {name} of {value:g} is outside the data ({ranges})")
        chosen[name] = float(value)
    return chosen


class Region:
    """The compositions that meet the constraints. `tested` has each property's rows of wt%."""

    def __init__(self, tested: Sequence[np.ndarray], options: SearchOptions) -> None:
        self.options = options
        self.coefficients = np.array(
            [
                by_element({**MO_COEFFICIENTS, **options.mo_coefficients}),
                by_element({**AL_COEFFICIENTS, **options.al_coefficients}),
            ]
        )
        self._limits = np.array([options.mo_equivalent, options.al_equivalent]).T
        least = np.max([weights.min(axis=0) for weights in tested], axis=0)
        most = np.min([weights.max(axis=0) for weights in tested], axis=0)
        self.lower, self.upper = np.minimum(least, most), most.copy()
        self.beyond_data = []
        for symbol, (low, high) in options.bounds.items():
            i = element_index(symbol)
            if high > 0.0 and most[i] == 0.0:
                raise FlowstressError(
                    f"{SYMBOLS[i]} is not in the tests of both properties, so it cannot be searched"
                )
            self.lower[i], self.upper[i] = low, high
            if low < least[i] or high > most[i]:
                self.beyond_data.append(f"{SYMBOLS[i]} ({least[i]:g} to {most[i]:g} wt% tested)")
        self.lower[0] = self.upper[0] = 0.0
        self._tighten()
        if not np.any(self.lower < self.upper):
            raise FlowstressError("the bounds and limits leave no element free to vary")

    def equivalents(self, weights: np.ndarray) -> np.ndarray:
        """[Mo]eq and [Al]eq along the last axis."""
        return weights @ self.coefficients.T

    def violations(self, weights: np.ndarray) -> np.ndarray:
        """A column for each limit on the equivalents: positive where it is broken."""
        values = self.equivalents(weights)
        return np.hstack([self._limits[0] - values, values - self._limits[1]]) - _ROUNDING

    def repair(self, weights: np.ndarray) -> np.ndarray:
        """Rows within the bounds and the total, by rescaling what is above the lower bounds."""
        stepped = np.clip(np.round(weights * _STEPS_IN_ONE) / _STEPS_IN_ONE, self.lower, self.upper)
        extra = stepped - self.lower
        room = max(self.options.total_alloying - self.lower.sum(), 0.0)
        over = extra.sum(axis=1) > room + _ROUNDING
        shrunk = extra[over] * room / extra[over].sum(axis=1, keepdims=True)
        stepped[over] = self.lower + np.floor(shrunk * _STEPS_IN_ONE) / _STEPS_IN_ONE
        return balanced(stepped)

    def _tighten(self) -> None:
        """Shrink the bounds to what the other limits allow, so that few candidates are wasted."""
        rows = np.vstack([self.coefficients, -self.coefficients, np.ones(len(SYMBOLS))])
        limits = [*self._limits[1], *-self._limits[0], self.options.total_alloying]
        bounds = np.column_stack([self.lower, self.upper])
        ends = [
            linprog(sign * unit, rows, limits, bounds=bounds)
            for sign in (1, -1)
            for unit in np.eye(len(SYMBOLS))
        ]
        if not all(end.success for end in ends):
            raise FlowstressError(
                "no composition within the element bounds meets the limits on [Mo]eq, [Al]eq and "
                f"total alloying; set {option('mo_equivalent')}, {option('al_equivalent')}, "
                f"{option('total_alloying')} or {option('bounds')}"
            )
        low, high = np.abs([end.fun for end in ends]).reshape(2, -1)
        lower = np.ceil(low * _STEPS_IN_ONE - 1e-6) / _STEPS_IN_ONE
        upper = np.floor(high * _STEPS_IN_ONE + 1e-6) / _STEPS_IN_ONE
        # A range too narrow to hold a whole step becomes one value.
        self.lower, self.upper = np.where(lower <= upper, [lower, upper], low) + 0.0


class Neighbours:
    """Distance from the tested alloys, with each addition measured against its tested range.

    The unit is the gap that 95% of tested alloys have to their nearest other one. Held-out scores
    and intervals were measured across such gaps, so they say little beyond a distance of 1.
    """

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self._tested = [data.weights for data in datasets]
        spans = np.ptp(np.vstack(self._tested), axis=0)
        self._scale = np.divide(1.0, spans, out=np.zeros_like(spans), where=spans > 0.0)
        self._scale[0] = 0.0
        self._gaps = []
        for data in datasets:
            first = np.unique(data.alloys, return_index=True)[1]
            apart = self._apart(data.weights[first], data.weights)
            apart[data.alloys[first, None] == data.alloys] = np.inf
            self._gaps.append(np.quantile(apart.min(axis=1), 0.95))

    def distance(self, weights: np.ndarray) -> np.ndarray:
        """For the property whose tests are farther away."""
        pairs = zip(self._tested, self._gaps, strict=True)
        return np.max([self._apart(weights, x).min(axis=1) / gap for x, gap in pairs], axis=0)

    def nearest(self, weights: np.ndarray) -> np.ndarray:
        tested = np.vstack(self._tested)
        return tested[self._apart(weights, tested).argmin(axis=1)]

    def _apart(self, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        return cdist(these * self._scale, those * self._scale)
