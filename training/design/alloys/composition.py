"""Compositions as arrays of wt% that follow SYMBOLS and sum to 100, and their written forms."""

import re
from collections.abc import Mapping

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.training.design.alloys.elements import MASS, SYMBOLS

Alloy = str | Mapping[str, float] | np.ndarray

_ADDITION = re.compile(r"(\d+\.?\d*|\.\d+)([A-Za-z]{1,2})")


def element_index(symbol: str) -> int:
    """The place in SYMBOLS of an addition to titanium, in any letter case."""
    if symbol.strip().capitalize() not in SYMBOLS[1:]:
        raise FlowstressError(f"'{symbol}' is not one of the additions {', '.join(SYMBOLS[1:])}")
    return SYMBOLS.index(symbol.strip().capitalize())


def by_element(values: Mapping[str, float]) -> np.ndarray:
    """An array that follows SYMBOLS, with zero for titanium and for elements not named."""
    array = np.zeros(len(SYMBOLS))
    for symbol, value in values.items():
        array[element_index(symbol)] = value
    return array


def balanced(percent: np.ndarray) -> np.ndarray:
    """A copy in which titanium makes up the 100%."""
    result = np.array(percent, dtype=float)
    result[..., 0] = 100.0 - result[..., 1:].sum(axis=-1)
    return result


def as_weights(alloy: Alloy) -> np.ndarray:
    """The wt% of "Ti-6Al-4V", or of {"Al": 6, "V": 4}. An array is taken to be that already."""
    if isinstance(alloy, np.ndarray):
        return alloy
    additions = _parse(alloy) if isinstance(alloy, str) else dict(alloy)
    additions.pop("Ti", None)
    weights = balanced(by_element(additions))
    if not (weights.min() >= 0.0 and weights[0] > 0.0):
        raise FlowstressError(f"{alloy}: additions must be 0 or more, and total less than 100%")
    return weights


def _parse(name: str) -> dict[str, float]:
    base, *parts = re.split(r"[-–−]", re.sub(r"\s", "", name).replace(",", "."))
    found = [match for part in parts if (match := _ADDITION.fullmatch(part))]
    additions = {match[2].capitalize(): float(match[1]) for match in found}
    if base.lower() != "ti" or len(additions) != len(parts):
        raise FlowstressError(f"'{name}' is not a composition such as Ti-6Al-4V")
    return additions


def alloy_name(weights: np.ndarray) -> str:
    """Such as Ti-6Al-4V, to 0.001 wt%."""
    amounts = zip(SYMBOLS[1:], np.round(weights[1:], 3), strict=True)
    return "-".join(["Ti", *(f"{amount:g}{symbol}" for symbol, amount in amounts if amount)])


def atomic_fractions(weights: np.ndarray) -> np.ndarray:
    moles = weights / MASS
    return moles / moles.sum(axis=-1, keepdims=True)


def weights_from_atomic(atomic: np.ndarray) -> np.ndarray:
    masses = atomic * MASS
    return 100.0 * masses / masses.sum(axis=-1, keepdims=True)
