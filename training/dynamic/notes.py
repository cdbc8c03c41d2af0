"""What the user should know about a closed-form fit: its assumptions, and its weak points."""

from collections.abc import Iterator, Sequence

from flowstress.plugin import Law
from flowstress.plugin.advice import option
from flowstress.plugin.heating import Heating
from flowstress.training.curves.curve import BAR_RATE, in_series
from flowstress.training.curves.notes import counted, spanned
from flowstress.training.dynamic.calibration import WIDE_RATE_SPAN, Calibration
from flowstress.training.dynamic.intervals import ASSUMED_SCATTER
from flowstress.training.dynamic.samples import Sample
from flowstress.training.forms._form import YIELD_SHOWN
from flowstress.training.validation import POOR_FIT


def treatment_notes(
    samples: Sequence[Sample], calibration: Calibration, heating: Heating
) -> Iterator[str]:
    if rise := max(sample.temperature.max() - sample.curve.temperature for sample in samples):
        yield (
            f"The specimens warm by up to {rise:.0f} K, with {heating.fraction:.0%} of their work "
            "as heat. The law itself is isothermal."
        )
        curves = [sample.curve for sample in samples]
        if cool := [c.rate for c in curves if not heating.warms(c.rate, c.test.specimen.height)]:
            yield f"Taken as isothermal: {counted(len(cool), 'curve')} at {spanned(cool)} /s."
    else:
        yield "All curves were taken as isothermal."
    if calibration.settled_strain and any(sample.curve.rate >= BAR_RATE for sample in samples):
        yield (
            f"Curves at {BAR_RATE:g} /s or faster were fitted from plastic strain "
            f"{calibration.settled_strain:g}, where the stress in the specimen has settled."
        )


def parameter_notes(samples: Sequence[Sample], calibration: Calibration) -> Iterator[str]:
    parameters, softening = calibration.parameters, calibration.form.usual_softening
    for name, parameter in parameters.items():
        if parameter.status == "assumed":
            yield (
                f"The curves cannot determine {name}, so it has a usual value, "
                f"{parameter.value:.4g} {parameter.unit}".strip()
                + ", and the intervals allow "
                f"for its usual range. {_remedy(name, samples, calibration)}"
            )
        elif parameter.status == "at bound":
            yield f"{name} ended at its bound, {parameter.value:.4g}; the intervals are rough."
    vague = [n for n, p in parameters.items() if not p.determined and p.status != "assumed"]
    one_start = len(in_series([sample.curve for sample in samples], "temperature")) == 1
    if softening and softening.name in vague and one_start:
        vague.remove(softening.name)
        yield (
            f"All curves start at one temperature, so {softening.name} rests on their own heating "
            "and on the heat fraction. Do not trust the law at higher temperatures."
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


def _remedy(name: str, samples: Sequence[Sample], calibration: Calibration) -> str:
    """A test that would determine the parameter, and never one that the curves already have."""
    rates = [sample.curve.rate for sample in samples]
    rate, softening = calibration.form.usual_rate, calibration.form.usual_softening
    if rate and name == rate.name:
        test = f"a test at {max(rates) / WIDE_RATE_SPAN:.2g} /s or slower"
    elif softening and name == softening.name:
        test = "a test that starts some hundreds of kelvin hotter"
    elif min(sample.strain[0] for sample in samples) >= YIELD_SHOWN:
        test = "a slow test that shows first yield"
    else:
        test = ""
    fix = option("fixed", {name: f"VALUE {calibration.parameters[name].unit}".strip()})
    return f"Add {test}, or give it with {fix}." if test else f"If you know it, give {fix}."


def law_notes(
    samples: Sequence[Sample], calibration: Calibration, law: Law, kind: str
) -> Iterator[str]:
    remedy = f"A network corrects that, with {option('prior', kind)} and no {option('model')}."
    if calibration.bends_in_rate and (rate := calibration.form.usual_rate):
        yield (
            f"No one value of {rate.name} fits all these rates, as with an upturn at high rates. "
            + remedy
        )
    elif calibration.error > POOR_FIT:
        yield f"This form of law does not suit these curves. {remedy}"
    yield from calibration.form.notes(law, min(sample.curve.rate for sample in samples))
