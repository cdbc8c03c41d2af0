"""How much of a run's plastic work was done outside the law's tested box, and on which side."""

import numpy as np

SIDES = ("strain_above", "rate_below", "rate_above", "temperature_below", "temperature_above")
"""The rows of `Box.outside`."""


def work_outside(beyond: np.ndarray, work: np.ndarray) -> np.ndarray:
    """The work beyond any side, then beyond each."""
    return np.vstack([beyond.any(axis=0), beyond]) @ work


def fractions(work: np.ndarray, total: float) -> dict[str, float]:
    shares = work / total if total > 0.0 else np.zeros_like(work)
    return dict(zip(("any", *SIDES), shares.tolist(), strict=True))
