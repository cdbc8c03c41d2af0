"""H = k0 + k1 p + k2 p² + k3 p³ + k4 p⁴. Liu et al., J. Mater. Inf. 6 (2026) 18.

A quartic bends freely at the end of its range, where few curves hold it. Continued from that slope,
a metal that still hardens could soften by 10% in a simulation, and localise.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.polynomial import Polynomial

from flowstress.plugin import FlowstressError, Law, jc_p4
from flowstress.plugin.advice import option
from flowstress.training.forms._form import YIELD_SHOWN, Constant, Factored, Points, Usual, Values

_NAMES = tuple(f"k{power}" for power in range(5))
# The curves must fall by this much, with their heating taken out, for a final fall to be real.
_REAL_FALL = 0.01
# As shares of the fitted strain: the stretch that sets the trend, and the quickest levelling off.
_TREND, _SHORTEST = 1.0 / 3.0, 0.01


class Quartic(Factored):
    title = "JC-P4"

    def hardening_constants(self) -> dict[str, Constant]:
        sizes = {name: self.mean_stress / self.strain_limit**i for i, name in enumerate(_NAMES)}
        free = {name: Constant(0.0, size, unit="MPa") for name, size in sizes.items()}
        return free | {"k0": self.first_yield()}

    def hardening(self, values: Values, strain: np.ndarray) -> np.ndarray:
        return np.polynomial.polynomial.polyval(strain, [values[name] for name in _NAMES])

    def core_law(self, values: Values, curves: Sequence[Points]) -> Law:
        quartic = [values[name] for name in _NAMES]
        try:
            law = jc_p4(quartic, self.strain_limit, values["C"], values["m"], **self.references)
        except FlowstressError as error:
            raise FlowstressError(
                f"the best fit is not a usable law: {error}; use johnson-cook in place of jc-p4, "
                f"with no {option('fixed')} or {option('bounds')} of k0 to k4"
            ) from error
        return _with_supported_tail(law, curves)

    def usual_yield(self, values: Values, first: float, last: float) -> Usual | None:
        """Left free, a quartic swings before its data begin."""
        if first < YIELD_SHOWN:
            return None
        straight, level = self.early_line(values, first, last)
        return Usual("k0", straight, 0.1 * level, unseen=True)

    def notes(self, law: Law, slowest: float) -> Iterator[str]:
        yield from super().notes(law, slowest)
        limit = law.document["flow"]["strain_limit"]
        at_limit, far = law.evaluate([limit, 100.0 * limit], 0.0, 0.0).stress
        change = far / at_limit - 1.0
        end = f"levels off, with a change of {change:+.0%}" if abs(change) > 0.005 else "is flat"
        yield (
            f"Past plastic strain {limit:.3g} the quartic is not used, and the isothermal stress "
            f"{end}."
        )


def _with_supported_tail(law: Law, curves: Sequence[Points]) -> Law:
    """A law that goes on no further than its late trend, and ends in no spurious fall."""
    flow = law.document["flow"]
    quartic, limit = Polynomial(flow["k"]), flow["strain_limit"]
    slope = quartic.deriv()(limit)
    if slope < 0.0:
        strain = np.linspace(limit, 0.0, 2001)
        peak = strain[np.argmax(quartic.deriv()(strain) >= 0.0)]
        if 0.0 < peak < limit and _measured_slope(law, curves, peak) * (peak - limit) < _REAL_FALL:
            return law.replace(flow={**flow, "strain_limit": peak, "saturation_strain": peak})
    trend = (quartic(limit) - quartic((1.0 - _TREND) * limit)) / (_TREND * limit)
    length = limit * max(trend / slope, _SHORTEST) if slope else limit
    return law.replace(flow={**flow, "saturation_strain": min(length, flow["saturation_strain"])})


def _measured_slope(law: Law, curves: Sequence[Points], start: float) -> float:
    """d ln σ / dp past this strain at constant temperature, whatever the level of each curve."""
    moment = spread = 0.0
    for strain, rate, temperature, stress in curves:
        if (late := strain > start).sum() > 1:
            factors = law.evaluate(0.0, rate, temperature[late]).stress
            centred = strain[late] - strain[late].mean()
            moment += float(centred @ np.log(stress[late] / factors))
            spread += float(centred @ centred)
    return moment / spread if spread else 0.0
