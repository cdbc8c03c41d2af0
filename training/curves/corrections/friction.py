"""Friction between a compressed cylinder and its dies, as a shear stress m σ / √3.

Friction does work of its own, and its dead zones leave the rest of the metal to strain further and
faster than the height does. At a true strain ε and rate ε̇ of the height, the mean pressure is

    P(ε) = G σ(ε exp(g), ε̇ exp(r))

G, g and r come from simulations (`friction_table`), and the correction solves this for σ.
They are those of σ = K ṗᴺ, with N the sum of the metal's exponents of rate and of strain: by
Ilyushin's theorem, hardening evens the flow out as rate sensitivity does. In a fast test each bit
of metal keeps its own heat, so the σ that is found is that of an even specimen, heat included.
"""

import math
from collections.abc import Sequence

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.training.curves.corrections.friction_table import unevenness
from flowstress.training.curves.curve import WARM, Curve, Test, in_series
from flowstress.training.curves.specimens.measures import require_sizes

# d ln σ / d ln ε̇ of most metals in hot work and cold, for a curve with no neighbour to show it.
_HOT_SENSITIVITY, _COLD_SENSITIVITY = 0.15, 0.02
# That of superplastic flow. A steeper slope, or a negative one, is scatter or heating.
_MOST_SENSITIVITY = 0.6
# Rates nearer than this ratio show more of the specimens' scatter than of the sensitivity.
_DISTINCT_RATES = 3.0
# The share of the bulge that a calliper and the table's mesh leave in doubt.
_BULGE_DOUBT = 0.03
_FACTORS = np.arange(201) / 200


def correct_frictions(curves: Sequence[Curve]) -> list[Curve]:
    """Each curve corrected with the rate sensitivity that those at its temperature show."""
    series = in_series(curves, "temperature").values()
    neighbours = {id(curve): members for members in series for curve in members}
    return [correct_friction(curve, neighbours[id(curve)]) for curve in curves]


def correct_friction(curve: Curve, neighbours: Sequence[Curve] = ()) -> Curve:
    """The curve as it is, if neither a friction factor nor barrelling is known.

    `neighbours` are uncorrected curves at the same temperature.
    """
    test, specimen = curve.test, curve.test.specimen
    factor = specimen.friction
    if factor == 0.0 or (factor is None and specimen.barrel_diameter is None):
        return curve
    if specimen.in_tension:
        raise FlowstressError(f"{test.source}: a tension test has no die friction to correct")
    sensitivity = _rate_sensitivity(curve, neighbours)
    exponents = sensitivity + _hardening_exponents(curve)
    if factor is None:
        factor = friction_from_barrelling(test, float(exponents.mean()))
    if not factor:
        return curve
    height, diameter = require_sizes(specimen, test.source, "the friction correction")
    uneven = unevenness(height / diameter, factor, exponents, curve.strain)
    # The table's pressure holds its own metal's answer to the faster flow. This one's replaces it.
    excess = (1.0 + uneven.pressure) * np.exp((sensitivity - uneven.exponent) * uneven.rate_gain)
    reached = np.maximum.accumulate(curve.strain * np.exp(uneven.strain_gain))
    stress = np.interp(curve.strain, reached, curve.stress / excess)
    history = curve.history and curve.history._replace(
        stress=curve.history.stress * stress / curve.stress
    )
    return curve.corrected("friction", factor, stress=stress, history=history)


def _hardening_exponents(curve: Curve) -> np.ndarray:
    """n of the σ = K pⁿ that has the same stress and has done the same work, at each strain."""
    strain, stress = curve.strain, curve.stress
    means = np.append(stress[0], 0.5 * (stress[1:] + stress[:-1]))
    work = np.cumsum(means * np.diff(strain, prepend=0.0))
    return np.divide(stress * strain, work, out=np.ones_like(work), where=work > 0.0) - 1.0


def _rate_sensitivity(curve: Curve, neighbours: Sequence[Curve]) -> float:
    """d ln σ / d ln ε̇, between the nearest slower and faster tests or the curve itself."""
    slower = [c for c in neighbours if c.rate * _DISTINCT_RATES <= curve.rate]
    faster = [c for c in neighbours if c.rate >= curve.rate * _DISTINCT_RATES]
    slow = max(slower, key=lambda c: c.rate, default=curve)
    fast = min(faster, key=lambda c: c.rate, default=curve)
    if slow is fast:
        return _HOT_SENSITIVITY if curve.temperature > WARM else _COLD_SENSITIVITY
    # Early in the tests, before their heat has softened the faster one much.
    strain = np.linspace(0.1, 0.4, 7) * min(slow.strain[-1], fast.strain[-1])
    ratio = np.median(fast.stress_at(strain) / slow.stress_at(strain))
    return float(np.clip(np.log(ratio) / math.log(fast.rate / slow.rate), 0.0, _MOST_SENSITIVITY))


def friction_from_barrelling(test: Test, exponent: float) -> float:
    """The least factor whose simulated specimen bulges as much as this one did. `exponent` is N.

    Once the ends stick, more friction adds no bulge and little load. A bulge that reaches that
    limit gives the factor at which they begin to.
    """
    start, diameter = require_sizes(test.specimen, test.source, "friction from barrelling")
    height, barrel = test.specimen.final_height, test.specimen.barrel_diameter
    if height is None or barrel is None or height >= start:
        raise FlowstressError(
            f"{test.source}: friction from barrelling needs a final height below the first; "
            f"give {option('final_height_mm')}, or a column final_height_mm"
        )
    even = diameter * math.sqrt(start / height)
    # A little under is within the error of a calliper, and a parabolic side has no ends past √1.5.
    if not 0.98 * even <= barrel <= math.sqrt(1.5) * even:
        raise FlowstressError(
            f"{test.source}: a barrel diameter of {barrel:g} does not keep the specimen's volume; "
            f"without barrelling it would be {even:.4g}"
        )
    strain = math.log(start / height)
    bulges = strain * unevenness(start / diameter, _FACTORS, exponent, strain).barrel
    bulge = min(barrel / even - 1.0, (1.0 - _BULGE_DOUBT) * bulges.max())
    return float(_FACTORS[np.argmax(bulges >= bulge)])
