"""Lab tests simulated in memory: the forward model of a calibration."""

from flowstress.fem_examples.specimens.pool import Simulator

__all__ = ["Simulator"]
