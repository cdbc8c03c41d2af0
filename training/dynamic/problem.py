"""The least-squares problem of a closed-form law."""

from collections.abc import Mapping, Sequence

import numpy as np
import scipy

from flowstress.training.dynamic.intervals import margins
from flowstress.training.dynamic.samples import Sample
from flowstress.training.forms._form import Constant, Form
from flowstress.training.validation import conditions

_STEP = 1e-5


class Problem:
    """The weighted relative errors, one row a curve. Each parameter is scaled by its size."""

    def __init__(
        self,
        samples: Sequence[Sample],
        form: Form,
        unknowns: dict[str, Constant],
        level_weight: float = 1.0,
    ) -> None:
        """`level_weight` is that of a curve's mean error, against 1 for the error in its shape."""
        self._level_weight = level_weight
        self.form, self.unknowns = form, unknowns
        rows = {id(sample.curve): row for row, sample in enumerate(samples)}
        groups = conditions([sample.curve for sample in samples])
        self._conditions = [[rows[id(curve)] for curve in repeats] for repeats in groups]
        self.strain = np.array([sample.strain for sample in samples])
        self._stress = np.array([sample.stress for sample in samples])
        self._weights = np.empty((len(samples), 1))
        for repeats in self._conditions:
            self._weights[repeats] = len(repeats) ** -0.5
        rate = np.array([[sample.curve.rate] for sample in samples])
        temperature = np.array([sample.temperature for sample in samples])
        self._equation = form.stress_at(self.strain, rate, temperature)

    def errors(self, values: Mapping[str, float]) -> np.ndarray:
        return self._equation(values) / self._stress - 1.0

    def residuals(self, values: Mapping[str, float]) -> np.ndarray:
        errors = self.errors(values)
        if self._level_weight != 1.0:
            # In logarithms, so that a missed level does not also scale the shape.
            errors = np.log(np.maximum(1.0 + errors, 1e-3))
            errors -= (1.0 - self._level_weight) * errors.mean(axis=1, keepdims=True)
        return self._weights * errors

    def solve(self, free: list[str], held: dict[str, float]) -> dict[str, float]:
        """All values: the best for the free parameters, with the others held or fixed."""
        start = {name: unknown.start for name, unknown in self.unknowns.items()} | held
        if not free:
            return start
        chosen = [self.unknowns[name] for name in free]
        first, sizes, low, high = np.array([(u.start, u.size, u.low, u.high) for u in chosen]).T

        def values(scaled: np.ndarray) -> dict[str, float]:
            return start | dict(zip(free, np.clip(scaled * sizes, low, high).tolist(), strict=True))

        best = scipy.optimize.least_squares(
            lambda scaled: self.residuals(values(scaled)).ravel(),
            first / sizes,
            bounds=(low / sizes, high / sizes),
            ftol=1e-10,
            gtol=1e-12,
            # Only a crawl along a flat valley lasts this long, and the intervals then show it.
            max_nfev=300,
        )
        return values(best.x)

    def half_widths(
        self, values: dict[str, float], free: list[str], confidence: float
    ) -> tuple[dict[str, float], bool]:
        """Of the intervals of these parameters; and whether the scatter had to be assumed."""
        if not free:
            return {}, False
        jacobian = self._jacobian(values, free)
        found = margins(self.residuals(values), jacobian, self._conditions, confidence)
        return self._unscaled(free, found.half_widths), found.scatter_assumed

    def response(self, values: dict[str, float], free: list[str], held: str) -> dict[str, float]:
        """How the best value of each free parameter moves with that of a held one."""
        jacobian = self._jacobian(values, [*free, held]).reshape(self._stress.size, -1)
        slopes = np.linalg.lstsq(jacobian[:, :-1], -jacobian[:, -1], rcond=1e-8)[0]
        return self._unscaled(free, slopes / self.unknowns[held].size)

    def _jacobian(self, values: dict[str, float], names: list[str]) -> np.ndarray:
        stepped = (values | {n: values[n] + _STEP * self.unknowns[n].size} for n in names)
        base = self.residuals(values)
        return np.dstack([self.residuals(step) - base for step in stepped]) / _STEP

    def _unscaled(self, names: list[str], scaled: np.ndarray) -> dict[str, float]:
        pairs = zip(names, scaled.tolist(), strict=True)
        return {name: value * self.unknowns[name].size for name, value in pairs}
