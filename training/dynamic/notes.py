"""What the user should know about a closed-form fit: its assumptions, and its weak points."""

from collections.abc import Iterator, Sequence

import numpy as np

from flowstress.training.curves.curve import BAR_RATE
from flowstress.training.dynamic.calibration import Calibration
from flowstress.training.dynamic.intervals import ASSUMED_SCATTER
from flowstress.training.dynamic.options import ROOM_TEMPERATURE, DynamicOptions
from flowstress.training.dynamic.samples import Sample, temperature_groups
from flowstress.training.dynamic.usual import WIDE_RATE_SPAN, YIELD_SHOWN
from flowstress.training.validation import POOR_FIT, misfit_notes


def treatment_notes(
    samples: Sequence[Sample], calibration: Calibration, options: DynamicOptions
) -> Iterator[str]:
    heated = [sample for sample in samples if options.heat_kept(sample.curve)]
    if heated:
        rise = max(sample.temperature[-1] - sample.curve.temperature for sample in heated)
        yield (
            f"Curves at {options.adiabatic_rate:g} /s or faster ({len(heated)} of {len(samples)}) "
            f"were taken as adiabatic, with {options.heat_fraction:.0%} of their work as heat: "
            f"they warm by up to {rise:.0f} K. The law itself is isothermal."
        )
    else:
        yield "All curves were taken as isothermal."
    if calibration.settled_strain and any(sample.curve.rate >= BAR_RATE for sample in samples):
        yield (
            f"Curves at {BAR_RATE:g} /s or faster were fitted from plastic strain "
            f"{calibration.settled_strain:g}, where the stress in the specimen has settled."
        )


def parameter_notes(samples: Sequence[Sample], calibration: Calibration) -> Iterator[str]:
    parameters = calibration.parameters
    for name, parameter in parameters.items():
        if parameter.status == "assumed":
            yield (
                f"The curves cannot determine {name}, so it has a usual value, "
                f"{parameter.value:.4g}{parameter.unit and ' MPa'}, and the intervals allow for "
                f"its usual range. {_remedy(name, samples)}"
            )
        elif parameter.status == "at bound":
            yield f"{name} ended at its bound, {parameter.value:.4g}; the intervals are rough."
    vague = [n for n, p in parameters.items() if not p.determined and p.status != "assumed"]
    if "m" in vague and len(temperature_groups([sample.curve for sample in samples])) == 1:
        vague.remove("m")
        yield (
            "All curves start at one temperature, so m rests on their own heating and on the heat "
            "fraction. Do not trust the law at higher temperatures."
        )
    if vague:
        yield (
            f"The curves cannot determine {', '.join(vague)} to within half: other values fit "
            "about as well, so do not round or change one without fitting the others again."
        )
    if calibration.scatter_assumed:
        yield (
            "There are too few conditions to measure the scatter between curves, so the intervals "
            f"assume {ASSUMED_SCATTER:.0%}."
        )


def _remedy(name: str, samples: Sequence[Sample]) -> str:
    """A test that would determine the parameter, and never one that the curves already have."""
    rates = [sample.curve.rate for sample in samples]
    if name == "C":
        test = f"a test at {max(rates) / WIDE_RATE_SPAN:.2g} /s or slower"
    elif name == "m":
        test = "a test that starts some hundreds of kelvin hotter"
    elif min(sample.strain[0] for sample in samples) >= YIELD_SHOWN:
        test = "a slow test that shows first yield"
    else:
        test = ""
    fix = f"--fix {name}=VALUE" if name in ("C", "m") else f"--fix '{name}=VALUE MPa'"
    return f"Add {test}, or give it with {fix}." if test else f"If you know it, give {fix}."


def law_notes(
    samples: Sequence[Sample], calibration: Calibration, errors: Sequence[float]
) -> Iterator[str]:
    law, flow = calibration.law, calibration.law.document["flow"]
    yield from misfit_notes([sample.curve for sample in samples], errors)
    remedy = f"A network corrects that, with --prior {flow['kind']} and no --model."
    if calibration.bends_in_rate:
        yield f"No one value of C fits all these rates, as with an upturn at high rates. {remedy}"
    elif np.mean(errors) > POOR_FIT:
        yield f"This form of law does not suit these curves. {remedy}"
    if any(sample.curve.rate < flow["reference_rate"] for sample in samples):
        yield "Some curves are slower than the reference rate, below which the law ignores rate."
    if flow["reference_temperature"] > ROOM_TEMPERATURE:
        yield (
            f"The law grows no stronger below its reference temperature, "
            f"{flow['reference_temperature']:g} K, so it underrates colder metal."
        )
    if flow["kind"] == "jc-p4":
        limit = flow["strain_limit"]
        at_limit, far = law.evaluate([limit, 100.0 * limit], 0.0, 0.0).stress
        change = far / at_limit - 1.0
        yield (
            f"Past plastic strain {limit:.3g} the quartic is not used, and the isothermal stress "
            + (
                f"levels off, with a change of {change:+.0%}."
                if abs(change) > 0.005
                else "is flat."
            )
        )
