"""A calibration's law, and its simulated tests beside the measured ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flowstress.plugin import Law
from flowstress.plugin.experiment import Response
from flowstress.training.calibration import heat_loss
from flowstress.training.calibration.friction import Friction
from flowstress.training.calibration.measurements import Measurement
from flowstress.training.curves.curve import Curve
from flowstress.training.method import Fit


@dataclass(frozen=True)
class Comparison:
    """One test, simulated with the final law. Strokes are in mm, without the machine's give."""

    label: str
    friction: float
    stroke: np.ndarray
    measured_force: np.ndarray
    """In kN. It is empty for a ring that was measured only afterwards."""
    simulated_force: np.ndarray
    widths: tuple[float, float] | None
    """The final barrel diameter or bore, measured and simulated."""
    rises: tuple[np.ndarray, np.ndarray] | None
    """Those of a credible thermocouple at each stroke, measured and simulated, in K."""
    stopped: str | None

    @property
    def force_error(self) -> float | None:
        """The mean absolute relative error, evenly over the stroke."""
        if not len(self.stroke):
            return None
        misses = np.abs(self.simulated_force / self.measured_force - 1.0)
        return float(np.average(misses, weights=np.abs(np.gradient(self.stroke))))


@dataclass(frozen=True)
class Calibration:
    fit: Fit
    """That of the metal's own curves. Its `data` are the curves as they were recorded."""
    curves: list[Curve]
    """Those that were fitted: free of friction, and of heat unless a closed form follows that."""
    friction: Friction
    tests: list[Comparison]
    notes: list[str]
    """What was read, and what was found or assumed, for the user."""

    @property
    def law(self) -> Law:
        return self.fit.law


def mean_force_error(tests: Sequence[Comparison]) -> float:
    return float(np.mean([test.force_error for test in tests if test.force_error is not None]))


def compare(
    measured: Measurement, response: Response, friction: float, thermocouple: bool
) -> Comparison:
    sizes, strain, stress, widths = measured.sizes, np.empty(0), np.empty(0), None
    if measured.curve:
        points = measured.compared(response)
        strain, stress = measured.strain[points], measured.stress[points]
    if sizes.final_width and response.strain[-1] >= sizes.final_strain - 1e-6:
        simulated = np.interp(sizes.final_strain, response.strain, response.width)
        widths = sizes.final_width, float(simulated)
    area = 1e-3 * measured.experiment.area * np.exp(strain)
    return Comparison(
        measured.label,
        friction,
        -sizes.height * np.expm1(-strain),
        area * stress,
        area * np.interp(strain, response.strain, response.stress),
        widths,
        heat_loss.rises(measured, response) if thermocouple else None,
        response.stopped,
    )
