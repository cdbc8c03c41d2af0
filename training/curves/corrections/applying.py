"""Friction and heating corrected in order, with an account of what was and was not done."""

from collections.abc import Mapping
from dataclasses import replace

from flowstress.plugin import FlowstressError, Property
from flowstress.plugin.advice import option
from flowstress.plugin.heating import HEAT_PROPERTIES, Heating
from flowstress.training.curves.corrections.friction import correct_frictions
from flowstress.training.curves.corrections.heating import (
    correct_heating,
    has_credible_temperature,
    with_borrowed_temperatures,
    with_own_heating,
)
from flowstress.training.curves.curve import MOST_CONDITIONS, Curve
from flowstress.training.curves.notes import counted, some, spanned
from flowstress.training.curves.options import DataOptions

FAST_RATE = 0.5
"""From this rate (1/s), a test keeps most of its heat."""
BAR_PRIOR = "jc-p4"
"""The closed form to advise for Hopkinson-bar curves."""
# W/m/K: about that of hot steel, titanium and nickel alloys. Whoever asks for a correction of slow
# tests is better served by it than by none.
_USUAL_CONDUCTIVITY = Property.constant(25.0)


def correct(
    curves: list[Curve], properties: Mapping[str, Property], options: DataOptions
) -> list[Curve]:
    """Friction comes first, because only the work of flow heats the specimen's middle."""
    return without_heat(correct_frictions(curves), properties, options)


def without_heat(
    curves: list[Curve], properties: Mapping[str, Property], options: DataOptions
) -> list[Curve]:
    """Curves that are free of friction, made isothermal as far as the options and data allow."""
    if options.model_integrates_heating or options.heating == "none":
        return curves
    asked = option("heating", options.heating)
    missing = " and ".join(name for name in HEAT_PROPERTIES if name not in properties)
    if options.heating == "computed" and missing:
        raise FlowstressError(f"{asked} needs {missing}; give {option('material')}")
    measured = options.heating != "computed" and _thermocouples_are_sound(curves)
    if options.heating == "thermocouple" and not measured:
        raise FlowstressError(
            f"{asked}: the tests have no credible record of their temperature; name the column "
            f"with {option('columns', thermocouple='HEADER')}, or use "
            + option("heating", "computed")
        )
    # The fit refuses more conditions than this, so no time is spent on them.
    if (missing and not measured) or len(
        {(c.temperature, c.rate) for c in curves}
    ) > MOST_CONDITIONS:
        return curves
    properties = {"conductivity": _USUAL_CONDUCTIVITY, **properties}
    heating = Heating(properties, options.heat_fraction, options.adiabatic_rate)
    filled, borrowed = with_borrowed_temperatures(curves) if measured else (curves, {})
    heated, records = [], []
    for index, curve in enumerate(filled):
        if measured and has_credible_temperature(curve):
            lender = {"borrowed_from": borrowed[index]} if index in borrowed else {}
            records.append({"source": "thermocouple", **lender})
        else:
            records.append({"source": "computed"})
            known = not missing and options.heating != "thermocouple"
            curve = (
                with_own_heating(curve, heating)
                if known
                else replace(curve, actual_temperature=None)
            )
        heated.append(curve)
    return correct_heating(heated, records)


def _thermocouples_are_sound(curves: list[Curve]) -> bool:
    """If most of a campaign's records are not credible, the others are not to be trusted either."""
    recorded = [curve for curve in curves if curve.actual_temperature is not None]
    return 2 * sum(map(has_credible_temperature, recorded)) > len(recorded)


def correction_notes(curves: list[Curve], options: DataOptions) -> list[str]:
    notes, none = [], option("heating", "none")
    if done := _having(curves, "friction"):
        factors = spanned([curve.corrections["friction"] for curve in done], ".2g")
        notes.append(f"Corrected {len(done)} of {_all(curves)} for a friction factor of {factors}.")
    if done := _having(curves, "heating"):
        records = [curve.corrections["heating"] for curve in done]
        sources = " and ".join(sorted({record["source"] for record in records}))
        largest = max((record["largest_K"] for record in records), key=abs)
        notes.append(
            f"Corrected {len(done)} of {_all(curves)} for heating ({sources}), "
            f"of up to {largest:+.0f} K. If they were corrected already, say {none}."
        )
        if lent := [c.test.label for c in done if "borrowed_from" in c.corrections["heating"]]:
            notes.append(
                "Heated as the nearest test at the same rate, for want of a credible "
                f"thermocouple: {some(lent, 2)}."
            )
    if options.model_integrates_heating or options.heating == "none":
        return notes
    recorded = [curve for curve in curves if curve.test.thermocouple is not None]
    unused = [
        c for c in recorded if c.corrections.get("heating", {}).get("source") != "thermocouple"
    ]
    if unused and options.heating != "computed":
        notes.append(
            "The thermocouple was not used, as it strays too far or falls faster than a specimen "
            f"can cool: {some([curve.test.label for curve in unused], 2)}."
        )
    if fast := _holding_heat(curves, options):
        notes.append(
            f"Fast tests were left uncorrected for heating: {counted(len(fast), 'curve')} at "
            f"{spanned(fast)} /s. A simulation that would add that heat again refuses the law. "
            f"Give {option('material', 'NAME')} to correct them, or say {none} if they are "
            "corrected already."
        )
    return notes


def _holding_heat(curves: list[Curve], options: DataOptions) -> list[float]:
    """The rates of the fast tests whose heat nobody has taken out."""
    if options.model_integrates_heating or options.heating == "none":
        return []
    return [c.rate for c in curves if c.rate >= FAST_RATE and "heating" not in c.corrections]


def held_heat(curves: list[Curve], options: DataOptions) -> dict[str, dict[str, float]]:
    """The law file's record, if its curves are softened by their own heat."""
    fast = _holding_heat(curves, options)
    return {"held_heat": {"from_rate": min(fast)}} if fast else {}


def assumptions(curves: list[Curve], options: DataOptions) -> list[str]:
    """What the law file says about the corrections that were not made."""
    said = []
    if left := len(curves) - len(_having(curves, "friction")):
        said.append(f"{left} of {_all(curves)} taken as already corrected for friction.")
    if fast := _holding_heat(curves, options):
        said.append(
            f"{len(fast)} of {_all(curves)}, from {min(fast):g} /s up, are softened by their own "
            "heat, and so is the law. A solver must not add that heat again."
        )
    elif options.heating == "none":
        said.append("The curves were taken as already corrected for deformation heating.")
    return said


def _having(curves: list[Curve], correction: str) -> list[Curve]:
    return [curve for curve in curves if correction in curve.corrections]


def _all(curves: list[Curve]) -> str:
    return counted(len(curves), "curve")
