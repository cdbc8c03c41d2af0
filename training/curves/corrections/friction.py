"""Friction between a compressed cylinder and its dies, as a shear stress m σ / √3.

The slab method gives the mean pressure on a cylinder of diameter D and height H:

    p = σ (1 + m D / (3 √3 H)),    D / H = (D0 / H0) exp(3 ε / 2)
"""

import math

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.training.curves.curve import Curve, Test
from flowstress.training.curves.specimens.measures import require_sizes

_ROOT_3 = math.sqrt(3.0)


def correct_friction(curve: Curve) -> Curve:
    """The curve as it is, if neither a friction factor nor barrelling is known."""
    test, specimen = curve.test, curve.test.specimen
    factor = specimen.friction
    if factor is None and specimen.barrel_diameter is not None:
        factor = friction_from_barrelling(test)
    if not factor:
        return curve
    if specimen.in_tension:
        raise FlowstressError(f"{test.source}: a tension test has no die friction to correct")
    height, diameter = require_sizes(specimen, test.source, "the friction correction")
    squatness = diameter / height * np.exp(1.5 * curve.strain)
    stress = curve.stress / (1.0 + factor * squatness / (3.0 * _ROOT_3))
    return curve.corrected("friction", factor, stress=stress)


def friction_from_barrelling(test: Test) -> float:
    """Ebrahimi and Najafizadeh's estimate, from the largest radius R_M at the final height H.

    R = R0 √(H0 / H) is the mean radius, and R_T = √(3 R² − 2 R_M²) that of the ends. Then

        b = 4 (R_M − R_T) / R · H / (H0 − H),    m = (R / H) b / (4 / √3 − 2 b / (3 √3))
    """
    start, diameter = require_sizes(test.specimen, test.source, "friction from barrelling")
    height, barrel = test.specimen.final_height, test.specimen.barrel_diameter
    if height is None or barrel is None or height >= start:
        raise FlowstressError(
            f"{test.source}: friction from barrelling needs a final height below the first; "
            f"give {option('final_height_mm')}, or a column final_height_mm"
        )
    radius, largest = 0.5 * diameter * math.sqrt(start / height), 0.5 * barrel
    # A little under the mean radius is within the error of a calliper.
    if not 0.98 * radius <= largest <= math.sqrt(1.5) * radius:
        raise FlowstressError(
            f"{test.source}: a barrel diameter of {barrel:g} does not keep the specimen's volume; "
            f"without barrelling it would be {2.0 * radius:.4g}"
        )
    end = math.sqrt(max(3.0 * radius**2 - 2.0 * largest**2, 0.0))
    barrelling = 4.0 * (largest - end) / radius * height / (start - height)
    denominator = 4.0 / _ROOT_3 - 2.0 * barrelling / (3.0 * _ROOT_3)
    factor = radius / height * barrelling / denominator if denominator > 0.0 else 1.0
    return min(max(factor, 0.0), 1.0)
