"""A SYNTHETIC table of impact tests, for the example and for checking the method.

No alloy here was made or tested. The properties are invented functions of the descriptors that
the paper found, so the right selection and the true front are known.
"""

import functools

import numpy as np
from scipy.optimize import minimize

from flowstress.plugin.files import PathLike
from flowstress.plugin.outputs import write_file
from flowstress.training.design.alloys.composition import balanced, by_element
from flowstress.training.design.alloys.descriptors import descriptors
from flowstress.training.design.alloys.elements import SYMBOLS
from flowstress.training.design.searching.region import Region

PLANTED = {
    "strength": ("free_electron_fermi", "omega"),
    "ductility": ("bulk_over_shear", "mixing_enthalpy"),
}
MOST = {"Al": 8, "V": 5, "Mo": 4, "Zr": 6, "Fe": 1, "Si": 0.4, "Sn": 4, "Nb": 3, "Cr": 2}
_STRENGTH_SCATTER, _DUCTILITY_SCATTER = 0.01, 0.5


def true_properties(weights: np.ndarray, rate: float | np.ndarray) -> np.ndarray:
    """Strength (MPa) and ductility (%) without scatter, along the last axis."""
    values = descriptors(weights)
    fermi, omega = (values[name] for name in PLANTED["strength"])
    ratio, enthalpy = (values[name] for name in PLANTED["ductility"])
    speed = np.log(rate / 3000.0)
    strength = 1500 + 250 * np.tanh((fermi - 8.85) / 0.2) + 150 * np.tanh(np.log(omega) / 0.6)
    ductility = 22 + 5 * np.tanh((ratio - 2.68) / 0.04) + 7 * np.tanh((enthalpy + 9) / 6)
    return np.stack([strength * (1 + 0.05 * speed), ductility + 3 * speed], axis=-1)


def write_synthetic_table(
    path: PathLike, rows: int = 300, seed: int = 0, *, force: bool = False
) -> None:
    """Two tests an alloy, at 1,000 to 5,000 /s. One row in ten lacks one of the properties."""
    random = np.random.default_rng(seed)
    shape = (-(-rows // 2), len(SYMBOLS))
    amounts = by_element(MOST) * random.uniform(size=shape)
    present = random.uniform(size=shape) < 0.6
    present[:, SYMBOLS.index("Al")] = True
    weights = np.repeat(balanced(np.round(amounts * present, 2)), 2, axis=0)[:rows]
    rates = 100.0 * random.integers(10, 51, rows)
    strength, ductility = true_properties(weights, rates).T
    strength *= 1 + _STRENGTH_SCATTER * random.normal(size=rows)
    ductility += _DUCTILITY_SCATTER * random.normal(size=rows)
    lacking = random.integers(20, size=rows)
    header = [f"{symbol} (wt%)" for symbol in MOST]
    lines = [
        "SYNTHETIC DATA: invented by flowstress. No alloy here was made or tested.",
        ",".join([*header, "strain_rate", "strength_MPa", "ductility_percent"]),
    ]
    for i in range(rows):
        cells = [f"{weights[i, SYMBOLS.index(symbol)]:g}" for symbol in MOST]
        cells.append(f"{rates[i]:g}")
        cells.append("" if lacking[i] == 0 else f"{strength[i]:.0f}")
        cells.append("" if lacking[i] == 1 else f"{ductility[i]:.1f}")
        lines.append(",".join(cells))
    write_file(path, "\n".join(lines) + "\n", force=force)


def true_front(region: Region, rate: float, levels: int = 40) -> np.ndarray:
    """Strength and ductility of attainable points that trace the true front, without NSGA-II.

    SLSQP finds the strongest alloy at each level of ductility. The front has local optima, so each
    level has fresh starts besides its neighbours' answers. Blends of neighbours fill the gaps.
    """
    random = np.random.default_rng(0)

    def starts(count: int) -> list[np.ndarray]:
        return list(random.uniform(region.lower, region.upper, (count, len(SYMBOLS))))

    ends = [_best(region, rate, column, 0.0, starts(12)) for column in (1, 0)]
    most, least = true_properties(np.array(ends), rate)[:, 1]
    floors = np.linspace(most, least, levels) - 1e-6
    found = [ends[0]] * levels
    for i in [*range(1, levels), *range(levels - 2, 0, -1)]:
        found[i] = _best(region, rate, 0, floors[i], found[i - 1 : i + 2] + starts(1))
    blends = np.linspace(found[:-1], found[1:], 50).reshape(-1, len(SYMBOLS))
    return true_properties(np.vstack([*ends, blends]), rate)


def _best(
    region: Region, rate: float, column: int, floor: float, starts: list[np.ndarray]
) -> np.ndarray:
    """The alloy highest in one property, with a ductility of `floor` or more."""
    free = region.lower < region.upper
    steps = 1e-6 * np.eye(free.sum() + 1, free.sum(), -1)

    def weights(variables: np.ndarray) -> np.ndarray:
        full = np.tile(region.lower, (len(variables), 1))
        full[:, free] = variables
        return balanced(full)

    @functools.lru_cache(1)
    def measure(*variables: float) -> tuple[np.ndarray, np.ndarray]:
        """The objective and then each constraint's slack; and their gradients."""
        alloys = weights(variables + steps)
        values = true_properties(alloys, rate)
        room = alloys[:, 0] - 100.0 + region.options.total_alloying
        objective = -100.0 * np.log(values[:, column])
        terms = np.column_stack([objective, -region.violations(alloys), room, values[:, 1] - floor])
        return terms[0], (terms[1:] - terms[0]).T / 1e-6

    slack = {
        "type": "ineq",
        "fun": lambda x: measure(*x)[0][1:],
        "jac": lambda x: measure(*x)[1][1:],
    }
    bounds = np.column_stack([region.lower, region.upper])[free]
    runs = [
        minimize(
            lambda x: (measure(*x)[0][0], measure(*x)[1][0].copy()),
            start[free],
            method="SLSQP",
            jac=True,
            bounds=bounds,
            constraints=slack,
        )
        for start in starts
    ]
    feasible = [run for run in runs if measure(*run.x)[0][1:].min() > -1e-5]
    return weights(min(feasible, key=lambda run: run.fun).x[None])[0]
