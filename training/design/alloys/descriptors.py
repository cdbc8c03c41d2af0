"""The 17 descriptors of an alloy. c is the atomic fraction, and the equivalents use wt%."""

import numpy as np
from scipy.constants import R
from scipy.special import entr

from flowstress.training.design.alloys import elements
from flowstress.training.design.alloys.composition import (
    Alloy,
    as_weights,
    atomic_fractions,
    by_element,
)

# Second-hand: the coefficients attributed to Bania, and the usual aluminium equivalent.
MO_COEFFICIENTS = {
    "Mo": 1.0,
    "V": 0.67,
    "W": 0.44,
    "Nb": 0.28,
    "Ta": 0.22,
    "Fe": 2.9,
    "Cr": 1.6,
    "Ni": 1.25,
    "Mn": 1.7,
}
AL_COEFFICIENTS = {"Al": 1.0, "Sn": 1 / 3, "Zr": 1 / 6, "O": 10.0}
# Keeps Ω finite for an ideal solution such as Ti-Zr, in kJ/mol.
_LEAST_ENTHALPY = 0.1


def descriptors(alloy: Alloy) -> dict[str, np.ndarray]:
    """Each descriptor of one alloy, or of each row of an array of wt%.

    size_difference     δ = 100 √Σ cᵢ (1 − rᵢ/r̄)², %
    mixing_enthalpy     ΔH = Σ over i<j of 4 Hᵢⱼ cᵢ cⱼ, kJ/mol
    mixing_entropy      ΔS = −R Σ cᵢ ln cᵢ, J/mol/K
    omega               Ω = T̄m ΔS / |ΔH|
    electronegativity_difference    √Σ cᵢ (χᵢ − χ̄)²
    density             Σ cᵢ Mᵢ / Σ cᵢ Vᵢ, kg/m³, with no volume for O, N and C

    The others are means Σ cᵢ Xᵢ in eV, GPa or K. Only valence_electrons counts O, N and C.
    """
    weights = as_weights(alloy)
    c = atomic_fractions(weights)
    enthalpy = 2.0 * np.sum(c @ elements.PAIR_ENTHALPY * c, axis=-1)
    entropy = R * entr(c).sum(axis=-1)
    melting_point = metal_mean(c, elements.MELTING_POINT)
    bulk, shear = metal_mean(c, elements.BULK_MODULUS), metal_mean(c, elements.SHEAR_MODULUS)
    return {
        "mo_equivalent": weights @ by_element(MO_COEFFICIENTS),
        "al_equivalent": weights @ by_element(AL_COEFFICIENTS),
        "size_difference": 100.0 * _deviation(c, elements.RADIUS) / (c @ elements.RADIUS),
        "mixing_enthalpy": enthalpy,
        "mixing_entropy": entropy,
        "omega": melting_point * entropy / (1e3 * np.maximum(np.abs(enthalpy), _LEAST_ENTHALPY)),
        "valence_electrons": c @ elements.VALENCE,
        "work_function": metal_mean(c, elements.WORK_FUNCTION),
        "free_electron_fermi": metal_mean(c, elements.FERMI_ENERGY),
        "shear_modulus": shear,
        "young_modulus": metal_mean(c, elements.YOUNG_MODULUS),
        "bulk_modulus": bulk,
        "poisson_ratio": metal_mean(c, elements.POISSON_RATIO),
        "bulk_over_shear": bulk / shear,
        "electronegativity_difference": _deviation(c, elements.ELECTRONEGATIVITY),
        "melting_point": melting_point,
        "density": 1e3 * (c @ elements.MASS) / (c @ np.nan_to_num(elements.MOLAR_VOLUME)),
    }


def metal_mean(fractions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean over the atoms on lattice sites."""
    metals = fractions[..., elements.METAL]
    return metals @ values[elements.METAL] / metals.sum(axis=-1)


def _deviation(fractions: np.ndarray, values: np.ndarray) -> np.ndarray:
    offsets = values - (fractions @ values)[..., None]
    return np.sqrt(np.sum(fractions * offsets**2, axis=-1))
