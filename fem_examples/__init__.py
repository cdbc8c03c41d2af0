"""Ready-made DOLFINx simulations, run from case files or in memory. They use only the plugin."""

from flowstress.fem_examples.common.loop import Observer, Results
from flowstress.fem_examples.common.workpiece import Workpiece
from flowstress.fem_examples.simulation import build_case, run, simulate

__all__ = ["Observer", "Results", "Workpiece", "build_case", "run", "simulate"]
