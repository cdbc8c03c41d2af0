"""Fitting a law through a forward model of its tests, which is passed in. It needs no DOLFINx."""

from flowstress.training.calibration.pipeline import calibrate
from flowstress.training.calibration.result import Calibration

__all__ = ["Calibration", "calibrate"]
