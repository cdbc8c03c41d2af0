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
from flowstress.training.models.domain import domain_of

# An equation is its own extrapolation, so the spline follows it as far as forgings and shots go.
_FAR_STRAIN, _FAR_RATE = 3.0, 1e6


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
    tested, smooth = heated_box(samples), form.smooth_box()
    near = domain_of(tested)
    far = {
        "strain": (0.0, _FAR_STRAIN),
        "rate": (near.rate[0], max(near.rate[1], _FAR_RATE)),
        "temperature": (near.temperature[0], form.melting_temperature),
    }
    ranges = {}
    for axis, wanted in far.items():
        (low, high), (first, last) = np.clip(wanted, *getattr(smooth, axis)), getattr(tested, axis)
        ranges[axis] = min(low, first), max(high, last)
    domain = Box(**ranges)
    flow, record = compile_model(_Equation(calibration), domain)
    return Law.create(form.title, flow), {"domain": domain, "validation": {"spline": record}}


def heated_box(samples: Sequence[Sample]) -> Box:
    """The tests reached higher temperatures than they started from."""
    box = tested_box([sample.curve for sample in samples])
    hottest = max(sample.temperature.max() for sample in samples)
    return dataclasses.replace(box, temperature=(box.temperature[0], hottest))
