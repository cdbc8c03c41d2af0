"""A user's own function σ(p, ṗ, T) as a law."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from flowstress.plugin import Box, FlowstressError, Law, load_properties
from flowstress.plugin.files import PathLike
from flowstress.training.compilation.hardening import Choice, Hardening, checked_choice
from flowstress.training.compilation.spline import compile_model
from flowstress.training.curves.curve import Curve, Specimen, Test

_MOST_ERROR = 0.005
_ANOMALY = ", or permit a rise with temperature by allow_temperature_anomaly=True"


@dataclass(frozen=True)
class _Function:
    stress: Callable[[float, float, float], float]

    def log_stress(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> np.ndarray:
        points = strain, rate, temperature
        # One point a call, so that the function may use `math` and `if`.
        stress = np.vectorize(self.stress, otypes=[float])(*points)
        if not np.all(valid := (stress > 0.0) & (stress < np.inf)):
            worst = (values[valid.argmin()] for values in (stress, *points))
            raise FlowstressError(
                "the function gives {:g} MPa at plastic strain {:g}, {:g} /s and {:g} K; it must "
                "be positive and finite throughout the ranges given".format(*worst)
            )
        return np.log(stress)

    def to_document(self) -> dict[str, Any]:
        return {"kind": "function"}

    def curves(self, box: Box) -> list[Curve]:
        """A grid of tests of the function. They are in tension, for it holds no friction."""
        strain, curves = np.linspace(*box.strain, 100), []
        grid = np.geomspace(*box.rate, 9), np.linspace(*box.temperature, 9)
        for rate, temperature in itertools.product(*grid):
            stress = np.exp(self.log_stress(*np.broadcast_arrays(strain, rate, temperature)))
            test = Test(temperature, rate, strain, stress, specimen=Specimen(in_tension=True))
            curves.append(Curve(test, strain, stress, strain, {}, None))
        return curves


def law_from_function(
    stress: Callable[[float, float, float], float],
    *,
    strain: float,
    rate: tuple[float, float],
    temperature: tuple[float, float],
    material: PathLike | None = None,
    name: str = "function",
    allow_temperature_anomaly: bool = False,
    continuation: Choice = "auto",
) -> Law:
    """Compile σ (MPa) of plastic strain, rate (1/s) and temperature (K) to a spline law.

    It follows the function from no strain to `strain`, over these ranges of rate and temperature,
    which become its tested box. Beyond them it is continued like a fitted law.
    """
    box = Box((0.0, strain), rate, temperature)
    if not all(
        0.0 < low < high < np.inf for low, high in ((strain / 2, strain), rate, temperature)
    ):
        raise FlowstressError("the strain must be above 0, and each range must rise from above 0")
    model = _Function(stress)
    hardening = Hardening.of(model.curves(box), checked_choice(continuation))
    flow, record = compile_model(model, box, allow_temperature_anomaly, hardening=hardening)
    if record["largest_error"] > _MOST_ERROR:
        raise FlowstressError(
            f"a spline comes no closer than {record['largest_error']:.1%} to the function; "
            "smooth its jumps and corners, or narrow the ranges"
        )
    for place in record["overridden"]:
        if place["largest_change"] > _MOST_ERROR:
            raise FlowstressError(
                "the function falls with rate or rises with temperature within "
                "{:.3g}–{:.3g} /s and {:.0f}–{:.0f} K; ".format(
                    *place["rate"], *place["temperature"]
                )
                + "narrow the ranges to leave that out"
                + ("" if allow_temperature_anomaly else _ANOMALY)
            )
    sections = {"validation": {"spline": record}, "model": model.to_document()}
    sections["continuation"] = hardening.to_document()
    law = Law.create(name, flow, tested_box=box, domain=box, **sections)
    return law.with_properties(**({} if material is None else load_properties(material)))
