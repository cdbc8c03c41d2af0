"""The kind of test against the shape of its curves, and cracks against the share that they cut."""

from dataclasses import replace

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.training.curves.cleaning import UnusableCurve, clean
from flowstress.training.curves.curve import BAR_RATE, WARM, Curve, Test
from flowstress.training.curves.notes import counted, some

# A neck takes at least these shares of a test's strain and of its stress; a braking ram takes
# less strain.
_NECK_STRAIN, _NECK_FALL = 0.1, 0.04
# However long a test is, a fall over this strain is too long for braking.
_LONG_FALL = 0.05
# From this rate (1/s) on, a specimen keeps enough of its heat to soften, even a cold one.
_HEATING_RATE = 0.05
# Each third of a neck's fall is this many times the one before. Softening levels off instead.
_STEEPENING = 1.3
# In ln σ per unit strain, at a test's end. Hot metal softens more slowly than the first, at which
# even the force on a compressed specimen would fall. Cold metal hardly softens at all.
_HOT_FALL, _COLD_FALL = 1.0, 0.4
# Cold metal in compression is still hardening faster than this when the ram brakes.
_LEVEL = 0.15
# A crack that cuts this share of the strain under load leaves a law with little of the test.
_LARGE_CUT = 0.5


def check_loading(curves: list[Curve]) -> None:
    """Asks if half of the curves end as tension tests do, and nobody has said that they are."""
    # A bar test's unloading looks the same.
    slow = [curve for curve in curves if curve.rate < BAR_RATE]
    unsaid = [curve for curve in curves if "loading" in curve.test.assumed]
    falling = [c.test for c in slow if _necks(c) or (c.test.converted and _ends_falling(c))]
    necked = [test for test in falling if "loading" in test.assumed]
    # A neck forms at every rate, so cold, slow tests without one show that the falls are heating.
    unheated = {id(c.test) for c in unsaid if _stays_cold(c)}
    heating = bool(unheated) and not any(id(test) in unheated for test in necked)
    if necked and 2 * len(necked) >= len(unsaid) and not heating:
        measures = "measures" in necked[0].assumed
        raise FlowstressError(
            f"{necked[0].source}: {counted(len(necked), 'curve')} of {len(unsaid)} end falling, as "
            f"in tension tests. If they are, say {option('loading', 'tension')}"
            + (f" with {_either_measure()}" if measures else "")
            + f"; if not, say {option('loading', 'compression')}"
        )
    pulled = [c.test for c in slow if c.test.specimen.in_tension and "measures" in c.test.assumed]
    necked = [test for test in pulled if _record_necks(test)]
    if necked and 2 * len(necked) >= len(pulled):
        raise FlowstressError(
            f"{necked[0].source}: the curves go on past necking, as a machine's engineering "
            f"curves do: say {_either_measure()}"
        )


def _record_necks(test: Test) -> bool:
    try:
        return _necks(clean(replace(test, specimen=replace(test.specimen, in_tension=False))))
    except UnusableCurve:
        return False


def _necks(curve: Curve) -> bool:
    """Whether the curve falls from its peak to its end ever faster, or too fast for cold metal."""
    peak, end = curve.strain[curve.stress.argmax()], curve.strain[-1]
    falls = -np.diff(np.log(curve.stress_at(np.linspace(peak, end, 4))))
    if curve.temperature < WARM and _ends_level(curve) and _record_falls_on(curve):
        return True  # A short neck, which cleaning has taken for the ram's braking.
    if end - peak < _NECK_STRAIN * end or falls.sum() < _NECK_FALL:
        return False
    steepening = np.all(falls[1:] > _STEEPENING * falls[:-1])
    return bool(_ends_falling(curve) and (steepening or curve.temperature < WARM))


def _stays_cold(curve: Curve) -> bool:
    return curve.temperature < WARM and curve.rate < _HEATING_RATE


def _ends_falling(curve: Curve) -> bool:
    return -_last_slope(curve) > (_COLD_FALL if _stays_cold(curve) else _HOT_FALL)


def _ends_level(curve: Curve) -> bool:
    """Whether the curve hardens and then stops doing so, as at the greatest force."""
    return _last_slope(curve) < _LEVEL and curve.stress.max() > (1.0 + _NECK_FALL) * curve.stress[0]


def _last_slope(curve: Curve) -> float:
    """Of ln σ, over the last 15% of the strain."""
    strain = curve.strain[0] + np.ptp(curve.strain) * np.linspace(0.85, 1.0, 8)
    return float(np.polyfit(strain - strain[0], np.log(curve.stress_at(strain)), 1)[0])


def _record_falls_on(curve: Curve) -> bool:
    """Whether the record loses stress over a long strain, while it still carries most of it."""
    strain, stress = curve.recorded_strain, curve.test.stress
    # Heating explains the gentle fall that cleaning has kept.
    peak = curve.stress.max() if _stays_cold(curve) else curve.stress[-1]
    strong, carrying = (strain[stress > share * peak].max(initial=0.0) for share in (0.99, 0.7))
    late = stress[(strain <= carrying) & (strain >= 0.5 * (strong + carrying))]
    long = len(late) > 0 and carrying - strong > min(_NECK_STRAIN * carrying, _LONG_FALL)
    return bool(long and np.median(late) < (1.0 - _NECK_FALL) * peak)


def check_cuts(curves: list[Curve], drops: str | None) -> list[str]:
    """Asks if cracks would take most of the strain from most of the tests; else names them."""
    large = [curve for curve in curves if curve.cut_share > _LARGE_CUT]
    if drops is None and 2 * len(large) > len(curves):
        raise FlowstressError(
            f"{large[0].test.source}: the stress falls suddenly at a strain of "
            f"{large[0].strain[-1]:.2g}, though the test goes on under load, and so it does in "
            f"{counted(len(large), 'test')} of {len(curves)}. Say {option('drops', 'cracks')} to "
            f"end the curves there, or {option('drops', 'flow')} if the metal itself softens so"
        )
    cut = [f"{c.test.label} at {c.strain[-1]:.2g}" for c in curves if c.cut_share > _NECK_STRAIN]
    advice = "" if drops else f" If the metal itself softens so, say {option('drops', 'flow')}."
    return [f"Ended at a crack: {some(cut)}.{advice}"] if cut else []


def _either_measure() -> str:
    return f"{option('measures', 'engineering')} or {option('measures', 'true')}"
