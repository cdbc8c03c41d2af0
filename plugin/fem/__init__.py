"""A law inside a DOLFINx problem. Lengths are in mm where forces are to be in newtons."""

from flowstress.plugin.fem.material import Material
from flowstress.plugin.fem.problem import NodalForces, Problem
from flowstress.plugin.fem.snapshot import Snapshot

__all__ = ["Material", "NodalForces", "Problem", "Snapshot"]
