"""Make the friction correction's table again: python tools/make_friction_table.py

Cylinders of a metal with σ = K ṗᴺ are compressed isothermally at 1 /s. It needs DOLFINx.
training/curves/corrections/friction_table.py says what the columns mean.
"""

import itertools
from pathlib import Path

import numpy as np

from flowstress.fem_examples import Observer, build_case, run
from flowstress.fem_examples.common.loop import Process
from flowstress.plugin import Law

TABLE = Path(__file__).resolve().parent.parent / "training/curves/corrections/friction_table.csv"
HEADER = "slenderness,friction,exponent,strain,pressure,strain_gain,rate_gain,barrel"
# H₀ / D₀, with the cells across the radius that give each mesh about as many in all.
DIVISIONS = {0.4: 28, 0.65: 22, 1.0: 19, 1.5: 16, 2.5: 12}
FRICTIONS = (0.08, 0.18, 0.32, 0.55, 1.0)
EXPONENTS = (0.03, 0.15, 0.4)
STRAINS = np.array([0.03, 0.15, 0.3, 0.45, 0.6, 0.8, 1.0, 1.2])
STRENGTH, DIAMETER, RATE_OFFSET = 100.0, 10.0, 1e-4
# The side folds onto the die a node at a time. Readings are smoothed over this much strain.
RIPPLE = 0.05


def viscous_law(exponent: float) -> Law:
    """ln σ is linear in ln ṗ, so four evenly spaced coefficients hold it exactly."""
    log_rates = np.linspace(np.log(RATE_OFFSET), np.log(1e4), 4)
    coefficients = np.log(STRENGTH) + exponent * log_rates[:, None] + np.zeros((4, 4, 4))
    flow = {
        "kind": "spline",
        "rate_offset": RATE_OFFSET,
        "strain_knots": [0.0, 100.0],
        "log_rate_knots": log_rates[[0, -1]],
        "temperature_knots": [0.0, 3000.0],
        "coefficients": coefficients.ravel(),
    }
    return Law.create("viscous", flow).with_properties(young=2e5, poisson=0.3)


class Readings(Observer):
    """A row of the table's measured columns at each step, after the strain."""

    def __init__(self, exponent: float) -> None:
        self._exponent = exponent
        self.rows: list[list[float]] = []

    def step(self, process: Process) -> None:
        row, workpiece = process.rows[-1], process.workpiece()
        strain = -np.log1p(-row["reduction"])
        if strain < 0.01:  # Still partly elastic.
            return
        corners = workpiece.shape.points[workpiece.shape.cells]
        volumes = np.ptp(corners, axis=1).prod(axis=1) * corners[:, :, 0].mean(axis=1)
        strains = workpiece.pointwise["plastic_strain"] / (strain - STRENGTH / 2e5)
        rates = np.maximum(workpiece.pointwise["plastic_strain_rate"], 1e-12)
        power = volumes[:, None] * rates ** (1.0 + self._exponent)
        gain = np.average(np.log(np.maximum(strains, 1e-12)), weights=power)
        radius = 0.5 * DIAMETER * np.exp(0.5 * strain)
        pressure = 1e3 * row["force_kN"] / (np.pi * radius**2) / STRENGTH
        rate_gain = np.average(np.log(rates), weights=power)
        barrel = (row["mid_radius_mm"] / radius - 1.0) / strain
        self.rows.append([strain, pressure - 1.0, gain, rate_gain, barrel])


def simulated(slenderness: float, friction: float, exponent: float) -> np.ndarray:
    """The measured columns at STRAINS."""
    tables = {
        "kind": "upsetting",
        "material": {"law": viscous_law(exponent)},
        "billet": {
            "diameter": f"{DIAMETER} mm",
            "height": f"{slenderness * DIAMETER} mm",
            "temperature": "1000 K",
        },
        "press": {"reduction": -np.expm1(-STRAINS[-1] - RIPPLE), "strain_rate": "1 / s"},
        "dies": {"friction": {"shear": friction}},
        "heat": {"mode": "isothermal"},
        "mesh": {"divisions": DIVISIONS[slenderness]},
    }
    readings = Readings(exponent)
    results = run(build_case(tables), [readings])
    rows = np.array(readings.rows)
    if rows[-1, 0] < STRAINS[-1]:
        raise RuntimeError(f"{slenderness, friction, exponent}: {results.summary['message']}")
    offsets = rows[:, 0] - STRAINS[:, None]
    weights = np.exp(-0.25 * (offsets / RIPPLE) ** 2)
    lines = zip(offsets, weights, strict=True)
    return np.array([np.polyfit(x, rows[:, 1:], 1, w=weight)[1] for x, weight in lines])


def main() -> None:
    rows = []
    for test in itertools.product(DIVISIONS, FRICTIONS, EXPONENTS):
        rows += [[*test, *row] for row in np.column_stack([STRAINS, simulated(*test)])]
        print(*test, flush=True)
    np.savetxt(TABLE, np.round(rows, 4), "%g", ",", header=HEADER, comments="")


if __name__ == "__main__":
    main()
