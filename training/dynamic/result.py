"""What a closed-form fit hands back."""

from dataclasses import dataclass, replace

import numpy as np

from flowstress.plugin import Law
from flowstress.training.curves.curve import Curve
from flowstress.training.dynamic.calibration import Parameter
from flowstress.training.dynamic.options import DynamicOptions
from flowstress.training.forms import Form


@dataclass(frozen=True)
class ClosedFormFit:
    law: Law
    """Isothermal: a simulation adds the heating."""
    parameters: dict[str, Parameter]
    notes: list[str]
    isothermal_curves: list[Curve]
    """The input curves, with the softening by their own heat taken out by the fitted law."""
    options: DynamicOptions
    settled_strain: float
    """The plastic strain from which the Hopkinson-bar curves were fitted."""
    form: Form

    @property
    def title(self) -> str:
        return self.form.title

    def predict(self, curve: Curve, strain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The stress and temperature that the law gives for this curve's test."""
        heating, specimen = self.options.heating(self.law.properties), curve.test.specimen
        if "heating" in curve.corrections:
            heating = replace(heating, fraction=0.0)
        return heating.curve(
            self.law, strain, curve.rate, curve.temperature, specimen.height, specimen.in_tension
        )

    def parameter_table(self) -> list[tuple[str, str, str, str]]:
        """A header, then each parameter's name, value, interval and any remark."""
        rows = [("Parameter", "Value", f"{100 * self.options.confidence:g}% interval", "Remark")]
        for name, parameter in self.parameters.items():
            remarks = [] if parameter.determined else ["undetermined"]
            remarks += [] if parameter.status == "fitted" else [parameter.status]
            interval = " to ".join(_number(end) for end in parameter.interval or ())
            value = f"{_number(parameter.value)} {parameter.unit}".strip()
            rows.append((name, value, interval, ", ".join(remarks)))
        return rows

    def references_sentence(self) -> str:
        return (
            f"{self.title} with reference rate {self.form.reference_rate:g} /s, reference "
            f"temperature {self.form.reference_temperature:g} K and melting at "
            f"{self.form.melting_temperature:g} K."
        )

    def summary_lines(self) -> list[str]:
        """The law and its parameters, for a terminal."""
        rows = self.parameter_table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return [self.references_sentence(), *table]


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"
