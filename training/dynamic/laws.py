"""A fitted form as a law: the core's own if it has the form, and otherwise a spline."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from flowstress.plugin import Box, Law
from flowstress.training.compilation.spline import compile_model
from flowstress.training.curves.curve import tested_box
from flowstress.training.dynamic.calibration import Calibration
from flowstress.training.dynamic.samples import Sample
from flowstress.training.models.domain import RATE_FACTOR, domain_of

# An equation is its own extrapolation, so the spline follows it as far as forgings and shots go,
# and down to liquid nitrogen.
_FAR_STRAIN, _FAR_RATE, _FAR_COLD = 3.0, 1e6, 77.0
# ln σ has no value at melting, so the spline stops short by this share of the way there.
_BEFORE_MELTING = 0.02


@dataclasses.dataclass(frozen=True)
class _Equation:
    calibration: Calibration

    def log_stress(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> np.ndarray:
        form, values = self.calibration.form, self.calibration.values
        return np.log(form.stress_at(strain, rate, temperature)(values))

    def to_document(self) -> dict[str, Any]:
        return dict(self.calibration.values)


def make_law(calibration: Calibration, samples: Sequence[Sample]) -> tuple[Law, dict[str, Any]]:
    """The law, and the sections that a compiled one adds to its file."""
    form = calibration.form
    points = [(s.strain, s.curve.rate, s.temperature, s.stress) for s in samples]
    if law := form.core_law(calibration.values, points):
        return law, {}
    tested, melting = heated_box(samples), form.melting_temperature
    hottest = melting - _BEFORE_MELTING * (melting - form.reference_temperature)
    (slowest, fastest), (cold, hot) = domain_of(tested).rate, tested.temperature
    domain = Box(
        (0.0, max(tested.strain[1], _FAR_STRAIN)),
        (min(slowest, form.reference_rate / RATE_FACTOR), max(fastest, _FAR_RATE)),
        (min(cold, _FAR_COLD), max(hot, hottest)),
    )
    flow, record = compile_model(_Equation(calibration), domain)
    return Law.create(form.title, flow), {"domain": domain, "validation": {"spline": record}}


def heated_box(samples: Sequence[Sample]) -> Box:
    """The tests reached higher temperatures than they started from."""
    box = tested_box([sample.curve for sample in samples])
    hottest = max(sample.temperature.max() for sample in samples)
    return dataclasses.replace(box, temperature=(box.temperature[0], hottest))
