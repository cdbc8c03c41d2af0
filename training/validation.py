"""Any method's errors: on the curves that it fitted, and on whole curves that it has not seen."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from flowstress.plugin import FlowstressError, Law
from flowstress.training.curves.curve import BAR_RATE, EARLIEST_SETTLED, Curve, in_series
from flowstress.training.curves.loading import CurveSet
from flowstress.training.method import Fitted, Method

EDGES = ("hottest", "fastest", "coldest", "slowest")
GROUPS = (*EDGES, "scattered")
POOR_FIT = 0.1
LEAST_CONDITIONS = 3
"""Three curves show a trend and its bend."""
SHORTEST_SPAN = 0.005
"""A curve needs this much strain, past where it has settled, to count."""

Split = tuple[list[Curve], list[Curve]]


def validate(method: Method, data: CurveSet, hold_out: bool) -> Fitted:
    """Fit the curves, and with `hold_out` fit them again without each group.

    Every test is predicted as it was recorded, at the temperature that its specimen had.
    """
    curves = method.with_temperatures(data.curves)
    recorded = {id(curve): data.heated.get(i, curves[i]) for i, curve in enumerate(data.curves)}
    splits = {group: split(data.curves, group) for group in method.groups} if hold_out else {}
    subsets = {}
    for group, (training, held_out) in splits.items():
        if _is_enough(training, data.curves) and _scored(held_out, method.scored_from):
            try:
                subsets[group] = method.with_temperatures(data.correct_only(training))
            except FlowstressError:
                continue
    fitted = method.fit(curves, list(subsets.values()))

    def errors(law: Law, some: Sequence[Curve]) -> np.ndarray:
        return curve_errors(law, [recorded[id(curve)] for curve in some], method.scored_from)

    held = {
        group: float(errors(law, _scored(splits[group][1], method.scored_from)).mean())
        for group, law in zip(subsets, fitted.refits, strict=True)
        if law is not None
    }
    scored = _scored(data.curves, method.scored_from) or data.curves
    misses = errors(fitted.fit.law, scored)
    validation = {
        "fitted_error": float(misses.mean()),
        "from_strain": method.scored_from,
        "held_out_error": float(np.mean(list(held.values()))) if held else None,
        "held_out": held,
        **fitted.sections.get("validation", {}),
    }
    fit = dataclasses.replace(fitted.fit, notes=_misfit_notes(scored, misses) + fitted.fit.notes)
    return fitted._replace(fit=fit, sections={**fitted.sections, "validation": validation})


def curve_errors(
    law: Law, curves: Sequence[Curve], settled: float = EARLIEST_SETTLED
) -> np.ndarray:
    """Each curve's mean absolute relative error, evenly over its strain.

    The law is taken at the specimen's temperature. Bar curves count from the strain `settled`.
    """
    errors = []
    for curve in curves:
        start = settled if curve.rate >= BAR_RATE and settled < curve.strain[-1] else 0.0
        strain = np.maximum(curve.strain, start)
        at = curve.temperature_at(strain)
        misses = np.abs(law.evaluate(strain, curve.rate, at).stress / curve.stress_at(strain) - 1.0)
        errors.append(np.trapezoid(misses, strain) / np.ptp(strain))
    return np.array(errors)


def error_lines(validation: dict[str, Any]) -> list[str]:
    """A law file's errors, for a terminal or a report."""
    held = ", ".join(f"{group} {error:.1%}" for group, error in validation["held_out"].items())
    return [
        f"Mean error on the fitted curves: {validation['fitted_error']:.1%}.",
        f"On held-out curves (refitted without them): {held}."
        if held
        else "There are too few curves to hold any out, so the error beyond them is unknown.",
    ]


def split_edge(curves: Sequence[Curve], edge: str) -> Split:
    """The curves to train on, and those on one edge of the tested grid."""
    if edge not in EDGES:
        raise FlowstressError(f"the edge must be one of {', '.join(EDGES)}, not {edge!r}")
    series = in_series(curves, "temperature" if edge in ("hottest", "coldest") else "rate")
    return _without(curves, series[max(series) if edge in ("hottest", "fastest") else min(series)])


def split(curves: Sequence[Curve], group: str) -> Split:
    """An edge, or "scattered": a fifth of the conditions, drawn with a fixed seed."""
    if group != "scattered":
        return split_edge(curves, group)
    repeats = conditions(curves)
    order = np.random.default_rng(0).permutation(len(repeats))
    return _without(curves, [curve for index in order[::5] for curve in repeats[index]])


def conditions(curves: Sequence[Curve]) -> list[list[Curve]]:
    """The repeats at each nominal temperature and rate. Bar tests never repeat exactly."""
    series = in_series(curves, "temperature").values()
    return [repeats for same in series for repeats in in_series(same, "rate").values()]


def _without(curves: Sequence[Curve], held_out: list[Curve]) -> Split:
    held = set(map(id, held_out))
    return [c for c in curves if id(c) not in held], [c for c in curves if id(c) in held]


def _is_enough(training: list[Curve], curves: list[Curve]) -> bool:
    """To stand for the whole fit, the rest must still show each trend that all the curves do."""
    return len(conditions(training)) >= LEAST_CONDITIONS and all(
        len(in_series(training, axis)) >= min(2, len(in_series(curves, axis)))
        for axis in ("temperature", "rate")
    )


def _scored(curves: Sequence[Curve], settled: float) -> list[Curve]:
    return [c for c in curves if c.rate < BAR_RATE or c.strain[-1] >= settled + SHORTEST_SPAN]


def _misfit_notes(curves: Sequence[Curve], errors: np.ndarray) -> list[str]:
    """A mean error can hide a few curves that the law misses badly."""
    if not (poor := (errors > POOR_FIT).sum()):
        return []
    return [
        f"The law misses {poor} of {len(curves)} curves by more than {POOR_FIT:.0%}; the "
        f"worst is {curves[int(errors.argmax())].test.label}, by {errors.max():.0%}."
    ]
