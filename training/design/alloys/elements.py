"""Constants of the elements that titanium is alloyed with. Every array follows SYMBOLS.

Sources:
- Mass, radius (metallic, twelve neighbours; Cordero's covalent radius for O, N and C), Pauling
  electronegativity, density and heat capacity at 298 K: mendeleev 1.4.
- Melting point: pymatgen-core 2026.12.
- Valence electrons, and bulk and shear moduli: the Miedema table of matminer 0.10. Its bulk moduli
  of Sn and Mn are out by a factor of two from pymatgen's, which agree with those metals' Young's
  moduli and are used instead.
- Work function: the polycrystalline values attributed to Michaelson, J. Appl. Phys. 48 (1977).
  Second-hand, from public tables that agree except for Si (4.60 or 4.85 eV).
- Pair enthalpies: Takeuchi and Inoue, Mater. Trans. 46 (2005) 2817, as matminer 0.10 gives them.
  They have none for oxygen, so nitrogen's stand in.
- Fermi energy: not measured. It is a free-electron stand-in, from the outer s and p electrons.
"""

import numpy as np
from scipy import constants

_NONE = np.nan
# fmt: off
_ELEMENTS = {
    #      g/mol    pm   χ     valence, s+p, melts K, g/cm³, J/mol/K, K GPa, G GPa, work eV
    "Ti": (47.867,  147, 1.54, 4,  2,     1941,  4.506, 25.06, 105.2, 39.3,  4.33),
    "Al": (26.982,  143, 1.61, 3,  3,     933,   2.70,  24.20, 72.2,  26.6,  4.28),
    "V":  (50.942,  134, 1.63, 5,  2,     2183,  6.00,  24.89, 162.0, 46.5,  4.30),
    "Mo": (95.95,   139, 2.16, 6,  1,     2896,  10.2,  24.06, 272.6, 115.8, 4.60),
    "Zr": (91.224,  160, 1.33, 4,  2,     2128,  6.52,  25.36, 83.3,  34.1,  4.05),
    "Fe": (55.845,  126, 1.83, 8,  2,     1811,  7.87,  25.10, 168.3, 81.5,  4.50),
    "Si": (28.085,  138, 1.90, 4,  4,     1687,  2.33,  19.99, 98.9,  39.7,  4.85),
    "Sn": (118.71,  163, 1.96, 4,  4,     505,   7.287, 26.99, 58.0,  18.4,  4.42),
    "Nb": (92.906,  146, 1.60, 5,  1,     2750,  8.57,  24.60, 170.3, 37.5,  4.30),
    "Cr": (51.996,  128, 1.66, 6,  1,     2180,  7.15,  23.35, 190.3, 116.7, 4.50),
    "Ta": (180.948, 146, 1.50, 5,  2,     3290,  16.4,  25.36, 200.1, 68.7,  4.25),
    "Mn": (54.938,  127, 1.55, 7,  2,     1519,  7.30,  26.32, 120.0, 76.5,  4.10),
    "W":  (183.84,  139, 1.70, 6,  2,     3695,  19.3,  24.27, 323.3, 153.0, 4.55),
    "Cu": (63.546,  128, 1.90, 11, 1,     1358,  8.96,  24.44, 131.0, 45.1,  4.65),
    "Ni": (58.693,  124, 1.91, 10, 2,     1728,  8.90,  26.07, 186.4, 75.0,  5.15),
    "Hf": (178.49,  159, 1.30, 4,  2,     2506,  13.3,  25.73, 108.9, 53.0,  3.90),
    # Interstitials: what gas or graphite is like says nothing of what they do in the metal.
    "O":  (15.999,  66,  3.44, 6,  *[_NONE] * 7),
    "N":  (14.007,  71,  3.04, 5,  *[_NONE] * 7),
    "C":  (12.011,  73,  2.55, 4,  *[_NONE] * 7),
}
# The mixing enthalpy of the equiatomic liquid, in kJ/mol, with each metal above in turn.
_PAIRS = {
    "Al": (-30,),
    "V":  (-2, -16),
    "Mo": (-4, -5, 0),
    "Zr": (0, -44, -4, -6),
    "Fe": (-17, -11, -7, -2, -25),
    "Si": (-66, -19, -48, -35, -84, -35),
    "Sn": (-21, 4, -1, 20, -43, 11, -11),
    "Nb": (2, -18, -1, -6, 4, -16, -56, -1),
    "Cr": (-7, -10, -2, 0, -12, -1, -37, 10, -7),
    "Ta": (1, -19, -1, -5, 3, -15, -56, -3, 0, -7),
    "Mn": (-8, -19, -1, 5, -15, 0, -45, -7, -4, 2, -4),
    "W":  (-6, -2, -1, 0, -9, 0, -31, 27, -8, 1, -7, 6),
    "Cu": (-9, -1, 5, 19, -23, 13, -19, 7, 3, 12, 2, 4, 22),
    "Ni": (-35, -22, -18, -7, -49, -2, -40, -4, -30, -7, -29, -8, -3, 4),
    "Hf": (0, -39, -2, -4, 0, -21, -77, -35, 4, -9, 3, -12, -6, -17, -42),
    "N":  (-190, -92, -143, -115, -233, -87, -81, -90, -174, -107, -173, -119, -103, -84, -69,
           -218),
    "C":  (-109, -36, -82, -67, -131, -50, -39, -23, -102, -61, -101, -66, -60, -33, -39, -123,
           -2, -2),
}
# fmt: on

SYMBOLS = tuple(_ELEMENTS)
(
    MASS,
    RADIUS,
    ELECTRONEGATIVITY,
    VALENCE,
    _FREE_ELECTRONS,
    MELTING_POINT,
    _DENSITY,
    HEAT_CAPACITY,
    BULK_MODULUS,
    SHEAR_MODULUS,
    WORK_FUNCTION,
) = np.array(list(_ELEMENTS.values())).T

METAL = np.isfinite(_DENSITY)
MOLAR_VOLUME = MASS / _DENSITY  # cm³/mol
YOUNG_MODULUS = 9 * BULK_MODULUS * SHEAR_MODULUS / (3 * BULK_MODULUS + SHEAR_MODULUS)
POISSON_RATIO = YOUNG_MODULUS / (2 * SHEAR_MODULUS) - 1
# E = ħ² (3π² n)^(2/3) / 2m, in eV, with n electrons a cubic metre.
FERMI_ENERGY = (
    constants.hbar**2
    * (3 * np.pi**2 * _FREE_ELECTRONS * constants.N_A * 1e6 / MOLAR_VOLUME) ** (2 / 3)
    / (2 * constants.m_e * constants.e)
)


def _pair_matrix() -> np.ndarray:
    lower = np.zeros((len(SYMBOLS), len(SYMBOLS)))
    for symbol, row in {**_PAIRS, "O": _PAIRS["N"]}.items():
        lower[SYMBOLS.index(symbol), : len(row)] = row
    return lower + lower.T


PAIR_ENTHALPY = _pair_matrix()
