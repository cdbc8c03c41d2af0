"""Hardening beyond the tested strain: each curve's Swift-Voce blend, over rate and temperature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.training.compilation.tails import Tail
from flowstress.training.curves.curve import Curve, in_series

Choice = str | float
"""One of `CHOICES`, or Swift's share of the blend."""

CHOICES = ("auto", "swift", "voce", "level")
# Hardening ends here, well past the strains of forging.
FAR_STRAIN = 10.0
# How far Swift's share may be from a half for a metal, and from the metal's for one of its curves.
_METAL_SPREAD, _CURVE_SPREAD = 0.5, 0.15
# A curve is much longer than another by this factor, and short below this share of the longest.
_MUCH_LONGER, _SHORT = 1.3, 0.9
# Differences in ln T and ln σ within which two curves are near, or are twins but for their rates.
_NEAR_TEMPERATURE, _TWIN_TEMPERATURE, _TWIN_STRESS = 0.15, 0.02, 0.3
# Beyond this difference in ln σ, the prior borrows little of one curve's slope for another.
_BORROWED_STRESS = 0.7
# The doubt in ln σ that neither law covers, for each factor of e in strain past a curve's end.
_OTHER_LAWS = 0.04


def checked_choice(choice: Choice) -> Choice:
    if isinstance(choice, str) and choice.lower() in CHOICES:
        return choice.lower()
    try:
        if 0.0 <= float(choice) <= 1.0:
            return float(choice)
    except (TypeError, ValueError):
        pass
    raise FlowstressError(
        f"{option('continuation')} must be one of {', '.join(CHOICES)}, or Swift's share from 0 "
        f"to 1, not {choice!r}"
    )


@dataclass(frozen=True)
class Hardening:
    """The curves that speak for their conditions, each with its tail.

    Its tables have the axes (strain, rate, temperature), at three vectors.
    """

    choice: Choice
    curves: list[Curve]
    tails: list[Tail]
    degrees: np.ndarray
    """From 0 for a curve that stays level, to 1 for one that still hardens."""
    shares: np.ndarray
    """Swift's share of each blend, in ln σ."""

    @classmethod
    def of(cls, curves: Sequence[Curve], choice: Choice = "auto") -> "Hardening":
        tails = [Tail.of(curve) for curve in curves]
        # A user who names a law vouches that a steady rise is the metal's.
        doubt = choice in ("auto", "level")
        degrees = np.array([tail.rising * (1.0 - doubt * tail.friction) for tail in tails])
        kept = np.flatnonzero(~_outlasted(curves, degrees)).tolist()
        tails, degrees = [tails[i] for i in kept], degrees[kept]
        if doubt:
            shares = _fitted_shares(tails, degrees)
        else:
            shares = np.full(len(kept), {"swift": 1.0, "voce": 0.0}.get(str(choice), choice))
        return cls(choice, [curves[i] for i in kept], tails, degrees, shares)

    @property
    def followed(self) -> np.ndarray:
        """The degrees to which the law does go on hardening."""
        return self.degrees * (self.choice != "level")

    def rise(self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        """What hardening has added to ln σ since the curves' ends."""
        return self._table(self._blends(strain), rate, temperature)

    def degree(self, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        return self._table(self.followed[:, None], rate, temperature)

    def doubt(self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        """How far ln σ may be from the law's: to the further of the two bounds, and a margin."""
        rows = [
            np.abs(tail.rises(strain) - blend).max(axis=0)
            + _OTHER_LAWS * np.log(np.maximum(strain / tail.end, 1.0))
            for tail, blend in zip(self.tails, self._blends(strain), strict=True)
        ]
        return self._table(self.degrees[:, None] * rows, rate, temperature)

    def lengthened(self, curves: Sequence[Curve]) -> list[Curve]:
        """`curves` for the prior, which would continue a short one parallel to longer ones.

        That is wrong where either hardens: a warm specimen necks early because it hardens less.
        """
        ends, levels = np.array([t.end for t in self.tails]), _levels(self.curves)
        longer = {}
        for i, curve in enumerate(self.curves):
            lenders = (ends >= ends[i]) & (np.abs(levels - levels[i]) < _BORROWED_STRESS)
            if ends[i] < _SHORT * ends.max() and self.followed[lenders].max() > 0.5:
                strain = np.geomspace(ends[i], ends.max(), 25)[1:]
                stress = curve.stress[-1] * np.exp(self._blend(i, strain))
                longer[id(curve)] = replace(
                    curve,
                    strain=np.append(curve.strain, strain),
                    stress=np.append(curve.stress, stress),
                )
        return [longer.get(id(curve), curve) for curve in curves]

    def to_document(self) -> dict[str, Any]:
        """The law file's `continuation`. It is a record: the spline holds the result."""
        rows = zip(self.curves, self.tails, self.degrees, self.shares, strict=True)
        return {
            "choice": self.choice,
            "curves": [
                {
                    "temperature": curve.temperature,
                    "rate": curve.rate,
                    "end": tail.end,
                    "hardening": round(degree, 3),
                    "swift_share": round(share, 3),
                    "swift": tail.swift,
                    "voce": tail.voce,
                }
                for curve, tail, degree, share in rows
                if degree > 0.0
            ],
        }

    def _blend(self, index: int, strain: np.ndarray) -> np.ndarray:
        swift, voce = self.tails[index].rises(strain)
        return self.followed[index] * (voce + self.shares[index] * (swift - voce))

    def _blends(self, strain: np.ndarray) -> np.ndarray:
        return np.array([self._blend(index, strain) for index in range(len(self.tails))])

    def _table(self, rows: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        """A row for each curve, made linear between the tests and constant beyond them."""
        row_of = {id(curve): row for curve, row in zip(self.curves, rows, strict=True)}
        series, planes = in_series(self.curves, "temperature"), []
        for members in series.values():
            repeats = in_series(members, "rate")
            means = [np.mean([row_of[id(c)] for c in same], axis=0) for same in repeats.values()]
            planes.append(np.transpose(means) @ _hats(np.log(rate), np.log(list(repeats))))
        return np.stack(planes, axis=-1) @ _hats(temperature, np.array(list(series)))


def _hats(places: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Each node's weight at each place, in linear interpolation."""
    return np.array([np.interp(places, nodes, unit) for unit in np.eye(len(nodes))])


def _levels(curves: Sequence[Curve]) -> np.ndarray:
    return np.log([curve.stress.max() for curve in curves])


def _outlasted(curves: Sequence[Curve], degrees: np.ndarray) -> np.ndarray:
    """The curves that leave it to a much longer one: a twin, or a near one that levels off."""
    ends = np.array([curve.strain[-1] for curve in curves])
    in_temperature, in_stress = (
        np.abs(np.subtract.outer(values, values))
        for values in (np.log([curve.temperature for curve in curves]), _levels(curves))
    )
    twin = (in_temperature < _TWIN_TEMPERATURE) & (in_stress < _TWIN_STRESS)
    levels_off = (in_temperature < _NEAR_TEMPERATURE) & (degrees < 0.5)
    return np.any((ends > _MUCH_LONGER * ends[:, None]) & (twin | levels_off), axis=1)


def _fitted_shares(tails: Sequence[Tail], degrees: np.ndarray) -> np.ndarray:
    """Each curve's best share, drawn towards that of all the curves as far as it is in doubt."""
    best = np.array([tail.best_share for tail in tails])
    own = degrees * [tail.precision for tail in tails]
    votes = own / (1.0 + own * _CURVE_SPREAD**2)
    metal = (votes @ best + 0.5 / _METAL_SPREAD**2) / (votes.sum() + _METAL_SPREAD**-2)
    return np.clip((own * best + metal / _CURVE_SPREAD**2) / (own + _CURVE_SPREAD**-2), 0.0, 1.0)
