"""The lower and upper edges of a law's band, as laws that a solver can run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from flowstress.fem_examples.common.case import melting_point
from flowstress.plugin import FlowstressError, Law

_KNOTS = ("strain_knots", "log_rate_knots", "temperature_knots")
# A closed form is tabulated from rest to past any impact, in 1/s, and up to this many K.
_RATE_OFFSET, _FASTEST, _HOTTEST = 1e-6, 1e9, 4000.0
# MPa. A closed form may start from no stress, which has no logarithm.
_LEAST_STRESS = 1e-6


def edge_laws(law: Law) -> tuple[Law, Law]:
    """Splines whose ln σ is the law's, less and plus the band's half-width.

    Each coefficient is shifted by the half-width at its own (Greville) abscissae.
    """
    if law.document["uncertainty"] is None:
        raise FlowstressError(
            f"the law '{law.name}' has no uncertainty band; run it without one, or fit a law to "
            "test curves, which gives it one"
        )
    flow = law.document["flow"]
    if flow["kind"] != "spline":
        if np.isfinite(melting := melting_point(law)):
            law = law.with_properties(melting_temperature=melting)
        flow = _as_spline(law)
    points = _abscissae(flow)
    stress, highest = law.evaluate(*points).stress, law.band(*points)[1]
    width = np.log(np.divide(highest, stress, out=np.ones_like(stress), where=stress > 0.0))
    middle = np.reshape(flow["coefficients"], width.shape)
    # A band may widen faster than the law rises with rate, but a solver needs σ never to fall.
    # No metal is then weaker than its lower edge at a slower rate, nor stronger than the reverse.
    lower = np.maximum.accumulate(middle - width, axis=1)
    upper = np.minimum.accumulate((middle + width)[:, ::-1], axis=1)[:, ::-1]
    weak, strong = (law.replace(flow={**flow, "coefficients": c.ravel()}) for c in (lower, upper))
    return weak, strong


def _as_spline(law: Law) -> dict[str, Any]:
    """Knots crowd where Johnson-Cook is steep: at yield, at its reference and at melting."""
    flow = law.document["flow"]
    temperatures = np.linspace(0.0, _HOTTEST, 41)
    if flow.get("melting_temperature"):
        cold, hot = flow["reference_temperature"], flow["melting_temperature"]
        shares = np.concatenate([[0.0], 0.5 + 0.5 * np.tanh(np.linspace(-4.0, 4.0, 101)), [1.0]])
        anchors = cold * np.array([0.0, 0.5, 0.9, 0.99, 0.999, 0.9999])
        temperatures = np.union1d(anchors, cold + (hot - cold) * shares)
    spline = {
        "kind": "spline",
        "rate_offset": _RATE_OFFSET,
        "strain_knots": np.append(0.0, np.geomspace(1e-4, 20.0, 70)),
        "log_rate_knots": np.linspace(np.log(_RATE_OFFSET), np.log(_FASTEST), 36),
        "temperature_knots": temperatures,
    }
    stress = law.evaluate(*_abscissae(spline)).stress
    return {**spline, "coefficients": np.log(np.maximum(stress, _LEAST_STRESS))}


def _abscissae(spline: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strain, rate and temperature of each coefficient, to be broadcast."""
    strain, log_rate, temperature = np.ix_(
        *(np.convolve(np.pad(spline[key], 2, "edge"), np.ones(3) / 3.0, "valid") for key in _KNOTS)
    )
    return strain, np.maximum(np.exp(log_rate) - spline["rate_offset"], 0.0), temperature
