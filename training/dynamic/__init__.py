"""Closed-form laws from Hopkinson-bar and quasi-static curves. See docs/impact-laws.md."""

from flowstress.plugin.heating import adiabatic_curve
from flowstress.training.dynamic.estimate import estimate_law
from flowstress.training.dynamic.fitting import fit_closed_form
from flowstress.training.dynamic.options import DynamicOptions
from flowstress.training.dynamic.result import ClosedFormFit

__all__ = ["ClosedFormFit", "DynamicOptions", "adiabatic_curve", "estimate_law", "fit_closed_form"]
