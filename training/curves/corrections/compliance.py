"""The give of the machine, taken off the stroke.

With C the compliance and F the force, the specimen's height is h + C F in compression and
h − C F in tension, where h is the height that the stroke implies. In engineering measures the
machine adds a strain g s, with g = C A₀ / h₀. The loading line shows g without any size:

    g = 1 / S − 1 / E
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from flowstress.plugin import FlowstressError, Property
from flowstress.plugin.advice import option
from flowstress.training.curves.cleaning import UnusableCurve, clean
from flowstress.training.curves.curve import Curve, Test
from flowstress.training.curves.options import DataOptions
from flowstress.training.curves.specimens.measures import require_sizes

# Errors of stress. Under the first, the doubt in E is as large as the correction. Up to the
# second, rounded knees and a ram's start pass for give in real records.
_NOTABLE_ERROR, _GRAVE_ERROR = 0.01, 0.1
# In MPa. Without a material, a specimen's own give is midway between aluminium's and steel's.
_USUAL_YOUNG = 1.05e5
# One machine gives the same in this share of the tests, within this share.
_MOST_TESTS, _SAME_GIVE = 0.75, 0.15
# A stated give cannot pass that of the loading line by this ratio, or be this engineering strain.
_MOST_OF_LINE, _MOST_STRAIN = 1.5, 0.2
# A line tells in which measures it is straight if it is this many times straighter in those, over
# this many points. A real record's toe and noise leave both alike.
_STRAIGHTER, _LEAST_ON_LINE = 5.0, 4


def without_give(
    curves: list[Curve], young: Property | None, options: DataOptions
) -> tuple[list[Curve], list[str]]:
    """The curves as a rigid machine would have recorded them, and what to tell the user."""

    def recleaned(test: Test) -> Curve:
        return clean(test, young, options.drops)

    if (mm_per_kn := options.compliance_mm_per_kn) == 0.0:
        return curves, []
    if mm_per_kn is not None:
        stiff = [_corrected_as_stated(curve, mm_per_kn, recleaned) for curve in curves]
        return stiff, [f"Took {mm_per_kn:g} mm/kN off the stroke."]
    lined = [curve for curve in curves if curve.elastic_slope]
    if options.area == "specimen" or 2 * len(lined) <= sum(not c.test.plastic for c in curves):
        return curves, []
    gives, one_machine = _gives(curves, lined, young)
    errors = [_error(curve, give) for curve, give in zip(curves, gives, strict=True)]
    worst = curves[int(np.argmax(errors))]
    error = max(errors)
    if error < (_NOTABLE_ERROR if one_machine or options.area else _GRAVE_ERROR):
        return curves, []
    area = options.area or _area_shown(lined) or ("stroke" if worst.test.converted else None)
    if area is None and one_machine and error > _GRAVE_ERROR:
        raise FlowstressError(
            f"{worst.test.source}: the tests load at only {_slope(lined):.3g} GPa, so the strain "
            "holds the machine's give. If the true stress was worked out from that strain, it is "
            f"up to {error:.0%} off: say {option('area', 'stroke')} to correct it. If the area "
            f"was measured on the specimen or corrected already, say {option('area', 'specimen')}"
        )
    if area != "stroke":
        return curves, []
    stiff = [
        _corrected(curve, give, recleaned, "give", float(f"{give:.3g}")) if give else curve
        for curve, give in zip(curves, gives, strict=True)
    ]
    hint = f" With {option('material')}, the specimen's own share of it is known better."
    return stiff, [
        f"The tests load at {_slope(lined):.3g} GPa, so the strain holds the machine's give. It "
        f"was taken off, which changes the stress by up to {error / (1.0 - error):.0%}."
        + ("" if young else hint)
        + f" If the stress needs no such correction, say {option('area', 'specimen')}."
    ]


def _gives(
    curves: list[Curve], lined: list[Curve], young: Property | None
) -> tuple[list[float], bool]:
    """Each curve's g, and whether the lines agree on it. If not, the stiffer ones bound it."""
    sized = all(c.test.specimen.height and c.test.specimen.diameter for c in curves)

    def size(curve: Curve) -> float:
        return _strain_per_stress(curve.test) if sized else 1.0

    shown = np.array([_line_give(curve, young) / size(curve) for curve in lined])
    usual = float(np.median(shown))
    agree = bool(np.mean(np.abs(shown - usual) <= _SAME_GIVE * usual) >= _MOST_TESTS)
    give = max(usual if agree else float(np.quantile(shown, 1.0 - _MOST_TESTS)), 0.0)
    gives = [0.0 if curve.test.plastic else give * size(curve) for curve in curves]
    # A test with a gauge on the specimen may stand among tests without.
    for index, curve in enumerate(curves):
        if curve.elastic_slope and (own := _line_give(curve, young)) < 0.5 * gives[index]:
            gives[index] = max(own, 0.0)
    return gives, agree


def _line_give(curve: Curve, young: Property | None) -> float:
    assert curve.elastic_slope
    # In true measures the line bows, which changes its slope by three times its strain.
    middle = 0.55 * curve.stress[0] / curve.elastic_slope
    bow = np.exp((3.0 if curve.test.specimen.in_tension else -3.0) * middle)
    own = 1.0 / (float(young(curve.temperature)) if young else _USUAL_YOUNG)
    return float(bow / curve.elastic_slope - own)


def _on_line(curve: Curve) -> tuple[np.ndarray, np.ndarray]:
    """The recorded points in the middle of the loading line."""
    test = curve.test
    rising = slice(int(np.argmax(test.stress >= 0.8 * curve.stress[0])))
    on_line = test.stress[rising] > 0.25 * curve.stress[0]
    return test.strain[rising][on_line], test.stress[rising][on_line]


def _engineering(
    test: Test, strain: np.ndarray, stress: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    direction = 1.0 if test.specimen.in_tension else -1.0
    return direction * np.expm1(direction * strain), stress * np.exp(-direction * strain)


def _area_shown(lined: list[Curve]) -> str | None:
    """A machine is linear in force and stroke, so its line is straight in engineering measures.

    A line that is straight in the true ones instead had no part in the working out of the area.
    """
    shown = []
    for curve in lined:
        true = _on_line(curve)
        if len(true[0]) >= _LEAST_ON_LINE and np.ptp(true[1]) > 0.0:
            bows = [
                np.std(strain - np.polynomial.Polynomial.fit(stress, strain, 1)(stress))
                for strain, stress in (true, _engineering(curve.test, *true))
            ]
            if max(bows) > _STRAIGHTER * min(bows):
                shown.append("specimen" if bows[0] < bows[1] else "stroke")
    return shown[0] if len(set(shown)) == 1 and 2 * len(shown) > len(lined) else None


def _error(curve: Curve, give: float) -> float:
    """The share by which the give falsifies the stress at the curve's end."""
    strain = curve.strain[-1] + curve.stress[-1] * give
    share = (
        give * curve.stress[-1] * np.exp((-2.0 if curve.test.specimen.in_tension else 2.0) * strain)
    )
    return float(share / (1.0 + share))


def _slope(lined: list[Curve]) -> float:
    return 1e-3 * float(np.median([curve.elastic_slope or 0.0 for curve in lined]))


def _corrected_as_stated(
    curve: Curve, mm_per_kn: float, recleaned: Callable[[Test], Curve]
) -> Curve:
    test, slope = curve.test, curve.elastic_slope
    if test.plastic:
        raise FlowstressError(
            f"{test.source}: plastic strain holds no give of the machine; "
            f"leave out {option('compliance_mm_per_kn')}"
        )
    give = mm_per_kn * _strain_per_stress(test)
    if (slope and give * slope > _MOST_OF_LINE) or give * curve.stress.max() > _MOST_STRAIN:
        raise FlowstressError(
            f"{test.source}: {mm_per_kn:g} mm/kN is more give than the test shows"
            + (f", which is {mm_per_kn / (give * slope):.2g} mm/kN in all" if slope else "")
        )
    return _corrected(curve, give, recleaned, "compliance", mm_per_kn)


def _corrected(
    curve: Curve, give: float, recleaned: Callable[[Test], Curve], name: str, record: float
) -> Curve:
    test = curve.test
    direction = 1.0 if test.specimen.in_tension else -1.0
    stretch = np.exp(direction * test.strain)
    actual = (stretch - direction * give * test.stress / stretch).clip(min=1e-6)
    stiff = replace(test, strain=direction * np.log(actual), stress=test.stress * actual / stretch)
    try:
        return replace(recleaned(stiff), corrections={name: record}, uncorrected=curve)
    except UnusableCurve as cause:
        raise FlowstressError(
            f"{test.source}: without the machine's give, {test.label} is unusable ({cause}); "
            f"say {option('exclude', test.label)}"
        ) from cause


def _strain_per_stress(test: Test) -> float:
    """What a compliance of 1 mm/kN adds to the engineering strain, for each MPa."""
    height, diameter = require_sizes(test.specimen, test.source, "the compliance correction")
    return 1e-3 * 0.25 * np.pi * diameter**2 / height
