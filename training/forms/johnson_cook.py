"""H = A + B pⁿ. Johnson and Cook, Proc. 7th Int. Symp. on Ballistics (1983) 541."""

import math
from collections.abc import Sequence

import numpy as np

from flowstress.plugin import Law, johnson_cook
from flowstress.training.forms._form import (
    NOT_NEGATIVE,
    PROOF_STRAIN,
    YIELD_SHOWN,
    Allowed,
    Constant,
    Factored,
    Points,
    Usual,
    Values,
)


class JohnsonCook(Factored):
    title = "Johnson-Cook"

    def hardening_constants(self) -> dict[str, Constant]:
        rise = self.mean_stress / math.sqrt(self.strain_limit)
        return {
            "A": self.first_yield(),
            "B": Constant(0.3 * rise, rise, 0.0, unit="MPa", allowed=NOT_NEGATIVE),
            "n": Constant(0.5, 1.0, 0.01, 1.0, allowed=Allowed("above 0 and at most 2", 1e-6, 2.0)),
        }

    def hardening(self, values: Values, strain: np.ndarray) -> np.ndarray:
        return values["A"] + values["B"] * strain ** values["n"]

    def core_law(self, values: Values, curves: Sequence[Points]) -> Law:
        return johnson_cook(**values, **self.references)

    def usual_yield(self, values: Values, first: float, last: float) -> Usual:
        """Left free, A sinks as B pⁿ takes its place."""
        if first < YIELD_SHOWN:
            proof = float(self.hardening(values, np.array(PROOF_STRAIN)))
            return Usual("A", 0.75 * proof, 0.25 * proof)
        straight, level = self.early_line(values, first, last)
        # A power law bends down, below the straight line back to zero strain.
        return Usual("A", 0.9 * straight, 0.2 * level, unseen=True)
