"""The classic upsetting benchmark beside code_aster, and what its last load depends on.

The billet is 20 × 30 mm with σ = 700 + 300 p MPa, and rough dies press it by 60%. It takes about
four minutes.
"""

import tempfile
from pathlib import Path

import numpy as np
from peers.upsetting import code_aster_classic

from flowstress.fem_examples import build_case, run

REDUCTIONS = (0.2, 0.4, 0.5, 0.6)
YOUNG, POISSON = 200.0, 0.3  # GPa
STEP = 0.005
"""About as long as code_aster's last steps."""


def flowstress_classic(
    divisions: int, step: float = STEP, friction: object = "sticking", poisson: float = POISSON
) -> np.ndarray:
    """Rows of reduction, kN and the mid radius in mm. `poisson` leaves the shear modulus alone."""
    tables = {
        "kind": "upsetting",
        "material": {
            "law": {"model": "johnson-cook", "A": "700 MPa", "B": "300 MPa", "n": 1.0},
            "young": f"{YOUNG * (1.0 + poisson) / (1.0 + POISSON)} GPa",
            "poisson": poisson,
        },
        "billet": {"diameter": "20 mm", "height": "30 mm", "temperature": "20 degC"},
        "press": {"reduction": REDUCTIONS[-1], "strain_rate": "1 / s"},
        "dies": {"friction": friction},
        "heat": {"mode": "isothermal"},
        "mesh": {"divisions": divisions},
        "solver": {"step": step},
    }
    results = run(build_case(tables))
    assert results.finished, results.summary["message"]
    columns = ("reduction", "force_kN", "mid_radius_mm")
    return np.column_stack([results.history[name] for name in columns])


def show(title: str, across: int, rows: np.ndarray) -> None:
    loads = " | ".join(f"{load:.0f}" for load in np.interp(REDUCTIONS, rows[:, 0], rows[:, 1]))
    print(f"| {title} | {across} | {loads} | {rows[-1, 2]:.2f} |", flush=True)


def main(folder: Path) -> None:
    loads = " | ".join(f"kN at {reduction:.0%}" for reduction in REDUCTIONS)
    print(f"| Run | Cells across | {loads} | Mid radius (mm) |")
    print("|---" * (len(REDUCTIONS) + 3) + "|")
    for side, stuck, meshes in (("stuck", True, (6, 12, 18, 24)), ("sliding", False, (6, 12, 18))):
        for across in meshes:
            show(f"code_aster, side {side}", across, code_aster_classic(folder, across, stuck))
    for across in (10, 20, 40):
        show("flowstress, sticking", across, flowstress_classic(across))
    show("flowstress, four times the step", 20, flowstress_classic(20, step=4 * STEP))
    show("flowstress, Coulomb 0.5", 20, flowstress_classic(20, friction={"coulomb": 0.5}))
    # With almost no change of volume, the Kirchhoff stress that yields is the Cauchy stress.
    show("flowstress, 11 times the bulk modulus", 20, flowstress_classic(20, poisson=0.48))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
