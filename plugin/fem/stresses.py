"""Measures of stress (MPa) at points, one row a point."""

import numpy as np

_MANDEL_INDEX = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])
_MANDEL_FACTOR = np.where(np.eye(3, dtype=bool), 1.0, np.sqrt(0.5))
# A von Mises stress below this (MPa) is what a solver's tolerance leaves in an unloaded body.
_UNSTRESSED = 1e-4
# Pure pressure has infinite triaxiality, which no plot or mean could hold.
_LARGEST_TRIAXIALITY = 100.0


def from_mandel(stress: np.ndarray) -> np.ndarray:
    """Mandel vectors (n, 6) as symmetric tensors (n, 3, 3)."""
    return stress[:, _MANDEL_INDEX] * _MANDEL_FACTOR


def from_piola(stress: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Cauchy's σ = P Fᵀ / det F."""
    return stress @ gradient.swapaxes(1, 2) / np.linalg.det(gradient)[:, None, None]


def mean_stress(cauchy: np.ndarray) -> np.ndarray:
    """tr σ / 3, positive in tension."""
    return np.trace(cauchy, axis1=1, axis2=2) / 3.0


def von_mises(cauchy: np.ndarray) -> np.ndarray:
    """q = √(3/2 s : s), with s the deviator of σ."""
    deviator = cauchy - mean_stress(cauchy)[:, None, None] * np.eye(3)
    return np.sqrt(1.5 * np.sum(deviator**2, axis=(1, 2)))


def triaxiality(cauchy: np.ndarray) -> np.ndarray:
    """The mean stress over q: 1/3 in tension, −1/3 in compression, and 0 without stress."""
    mean = mean_stress(cauchy)
    ratio = mean / np.maximum(von_mises(cauchy), _UNSTRESSED / _LARGEST_TRIAXIALITY)
    limited = ratio.clip(-_LARGEST_TRIAXIALITY, _LARGEST_TRIAXIALITY)
    return np.where(np.abs(mean) < _UNSTRESSED, 0.0, limited)
