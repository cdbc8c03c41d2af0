"""Friction and heating corrected in order, with an account of what was and was not done."""

from collections.abc import Mapping

from flowstress.plugin import FlowstressError, Property
from flowstress.plugin.advice import option
from flowstress.plugin.heating import HEAT_PROPERTIES, Heating
from flowstress.training.curves.corrections.friction import correct_friction
from flowstress.training.curves.corrections.heating import (
    correct_heating,
    has_credible_temperature,
    with_own_heating,
)
from flowstress.training.curves.curve import BAR_RATE, Curve
from flowstress.training.curves.notes import counted, some, spanned
from flowstress.training.curves.options import DataOptions

FAST_RATE = 0.5
BAR_PRIOR = "jc-p4"
"""The closed form to advise for Hopkinson-bar curves."""
# The slab formula agrees with simulated tests at 0.1, and not at 0.3: benchmarks/friction.py.
_SLIDING_FRICTION = 0.2
# W/m/K: about that of hot steel, titanium and nickel alloys. Whoever asks for a correction of slow
# tests is better served by it than by none.
_USUAL_CONDUCTIVITY = Property.constant(25.0)


def correct(
    curves: list[Curve], properties: Mapping[str, Property], options: DataOptions
) -> list[Curve]:
    """Friction comes first, because only the work of flow heats the specimen's middle."""
    curves = [correct_friction(curve) for curve in curves]
    if options.model_integrates_heating or options.heating == "none":
        return curves
    asked, computed = option("heating", options.heating), option("heating", "computed")
    if options.heating == "computed":
        if missing := " and ".join(name for name in HEAT_PROPERTIES if name not in properties):
            raise FlowstressError(f"{asked} needs {missing}; give {option('material')}")
        properties = {"conductivity": _USUAL_CONDUCTIVITY, **properties}
        heating = Heating(properties, options.heat_fraction, options.adiabatic_rate)
        curves = [with_own_heating(curve, heating) for curve in curves]
    elif not _thermocouples_are_sound(curves):
        if options.heating == "auto":
            return curves
        raise FlowstressError(
            f"{asked}: the tests have no credible record of their temperature; name the column "
            f"with {option('columns', thermocouple='HEADER')}, or use {computed}"
        )
    curves = correct_heating(
        curves, "computed" if options.heating == "computed" else "thermocouple"
    )
    if options.heating != "auto" and not _having(curves, "heating"):
        raise FlowstressError(
            f"{asked} needs tests at two or more temperatures at one rate, "
            "to show how the stress depends on temperature"
        )
    return curves


def _thermocouples_are_sound(curves: list[Curve]) -> bool:
    """If most of a campaign's records are not credible, the others are not to be trusted either."""
    recorded = [curve for curve in curves if curve.actual_temperature is not None]
    return 2 * sum(map(has_credible_temperature, recorded)) > len(recorded)


def correction_notes(curves: list[Curve], options: DataOptions) -> list[str]:
    notes, none, computed = [], option("heating", "none"), option("heating", "computed")
    if done := _having(curves, "friction"):
        factors = spanned([curve.corrections["friction"] for curve in done], ".2g")
        notes.append(f"Corrected {len(done)} of {_all(curves)} for a friction factor of {factors}.")
        if max(curve.corrections["friction"] for curve in done) > _SLIDING_FRICTION:
            notes[-1] += (
                " With this much friction a specimen's ends stick, and the slab formula can leave "
                "the stress 5% to 15% too low; see Friction in docs/cleaning.md."
            )
    if done := _having(curves, "heating"):
        records = [curve.corrections["heating"] for curve in done]
        largest = max((record["largest_K"] for record in records), key=abs)
        notes.append(
            f"Corrected {len(done)} of {_all(curves)} for heating ({records[0]['source']}), "
            f"of up to {largest:+.0f} K. If they were corrected already, say {none}."
        )
        if lent := [c.test.label for c in done if "borrowed_from" in c.corrections["heating"]]:
            notes.append(
                "Heated as the nearest test at the same rate, for want of a credible "
                f"thermocouple: {some(lent, 2)}."
            )
    if options.model_integrates_heating or options.heating == "none":
        return notes
    left = [curve for curve in curves if "heating" not in curve.corrections]
    recorded = [curve for curve in left if curve.actual_temperature is not None]
    lost = [curve.test.label for curve in recorded if not has_credible_temperature(curve)]
    if lost:
        notes.append(
            "Not corrected for heating, as the temperature strays too far or falls faster than "
            f"a specimen can cool: {some(lost, 2)}."
        )
    if recorded and not lost:
        notes.append("Not corrected for heating: that takes two or more temperatures at one rate.")
    if fast := [curve.rate for curve in left if curve.rate >= FAST_RATE]:
        notes.append(
            f"Fast tests were left uncorrected for heating: {counted(len(fast), 'curve')} at "
            f"{spanned(fast)} /s. Say {none} if they are corrected already."
        )
        if len({curve.temperature for curve in curves}) > 1:
            notes[-1] += f" If not, correct them with {computed} {option('material', 'NAME')}."
        if max(fast) >= BAR_RATE:
            notes[-1] += (
                f" {option('prior', BAR_PRIOR)} fits Hopkinson-bar curves through their heating."
            )
    return notes


def assumptions(curves: list[Curve], options: DataOptions) -> list[str]:
    """What the law file says about the corrections that were not made."""
    effects = {"friction": "friction"}
    if not options.model_integrates_heating:
        effects["heating"] = "deformation heating"
    said = []
    for correction, effect in effects.items():
        if left := len(curves) - len(_having(curves, correction)):
            said.append(f"{left} of {_all(curves)} taken as already corrected for {effect}.")
    return said


def _having(curves: list[Curve], correction: str) -> list[Curve]:
    return [curve for curve in curves if correction in curve.corrections]


def _all(curves: list[Curve]) -> str:
    return counted(len(curves), "curve")
