"""The measured figures of docs/forging.md: forging_accuracy.py [references] [parts] [flat]"""

import sys
import tempfile
import time
import tomllib
from pathlib import Path

import numpy as np
from forging_cases import extrusion, flat_punch, forging, square_extrusion, wedge
from timing import SHARED

from flowstress.fem_examples import build_case, run
from flowstress.fem_examples.forging.sizing import DEFAULT_DIVISIONS

SPHERE_LOADS = {
    "none": [55.3, 62.9, 68.4, 73.5, 78.4, 83.4],
    "Coulomb 0.1": [56.3, 64.6, 71.7, 77.7, 83.5, 89.4],
}
"""kN at 2 to 7 mm, from CalculiX and code_aster."""
FINER = {"divisions": 2 * DEFAULT_DIVISIONS}


def shared(name: str) -> dict:
    tables = tomllib.loads((SHARED / f"cases/{name}.toml").read_text())
    operation = tables["operation"][0]
    for key in ("upper", "lower"):
        if operation[key] != "flat":
            operation[key] = str(SHARED / "cases" / operation[key])
    return tables


def finished(tables: dict, **mesh):
    started = time.process_time()
    results = run(build_case(tables | {"mesh": tables.get("mesh", {}) | mesh}))
    assert results.finished, results.summary["message"]
    return results.summary | {"seconds": time.process_time() - started}, results.history


def show(title: str, ratios: np.ndarray, limit: float) -> bool:
    print(f"{title}: {ratios.min() - 1:+.1%} to {ratios.max() - 1:+.1%}", flush=True)
    return np.abs(ratios - 1.0).max() <= limit


def references(folder: Path) -> list[bool]:
    met = []
    for name, loads in SPHERE_LOADS.items():
        tables = shared("sphere-punch")
        history = finished(tables | {"dies": {"friction": "none"}} if name == "none" else tables)[1]
        found = np.interp(range(2, 8), history["stroke_mm"], history["force_kN"])
        met.append(show(f"Sphere, friction {name}", found / loads, 0.015))
    for angle in (60.0, 30.0):
        tables, load = wedge(folder, angle)
        history = finished(shared("wedge") if angle == 60.0 else tables)[1]
        late = history["stroke_mm"] >= 1.0
        ratios = history["force_kN"][late] / history["stroke_mm"][late] / load
        met.append(show(f"Wedge of {angle:g}°, from half its depth", ratios, 0.03))
    for case in (extrusion, square_extrusion):
        tables, load = case(folder)
        history = finished(tables)[1]
        steady = history["force_kN"][history["stroke_mm"] >= 0.5 * history["stroke_mm"][-1]]
        met.append(show(f"{case.__name__}, from half its stroke", steady / load, 0.03))
    tables, load = flat_punch(folder)
    met.append(show("Flat punch", finished(tables)[1]["force_kN"][-1:] / load, 0.03))
    return met


def parts(folder: Path) -> list[bool]:
    met = []
    for name in ("spike", "cup", "disc"):
        usual, finer, often = (
            finished(shared(name), **mesh)[0] for mesh in ({}, FINER, {"remeshing": 2})
        )
        moves = [other["peak_force_kN"] / usual["peak_force_kN"] - 1.0 for other in (finer, often)]
        print(
            f"{name}: {usual['peak_force_kN']:.5g} kN in {usual['seconds']:.0f} s, "
            f"{usual['cells']} cells, {usual['remeshes']} remeshes; work "
            f"{usual['work_balance_error']:+.2%}, volume {usual['volume_change']:+.2%} of which "
            f"error {usual['volume_error']:+.3%}; half the size {moves[0]:+.2%} in "
            f"{finer['seconds']:.0f} s; {often['remeshes']} remeshes {moves[1]:+.2%}",
            flush=True,
        )
        met += [abs(moves[0]) < 0.03, abs(moves[1]) < 0.01, abs(usual["work_balance_error"]) < 0.02]
    return met


def flat(folder: Path) -> list[bool]:
    """Billets whose sides fold onto sticking dies."""
    steel = {"model": "johnson-cook", "A": "700 MPa", "B": "300 MPa", "n": 1.0}
    steel = {"law": steel, "young": "200 GPa", "poisson": 0.3}
    classic = forging({"diameter": 20, "height": 30}, {"stroke": "18 mm"}, steel, "sticking")
    # At the end, this speed is a strain rate of 1 /s.
    operation = {"stroke": "19.8 mm", "press": {"kind": "hydraulic", "speed": "13.2 mm / s"}}
    billet = {"diameter": 100, "height": 33, "temperature": "950 degC"}
    cases = {"Classic": classic, "Flat": forging(billet, operation, {"law": "tc4"}, "sticking")}
    for name, tables in cases.items():
        loads = [finished(tables, divisions=count)[0]["force_kN"] for count in (11, 22, 44)]
        print(f"{name} billet, on 11, 22 and 44 divisions: {np.round(loads)} kN", flush=True)
    return []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        studies = [globals()[name] for name in sys.argv[1:]] or [references, parts, flat]
        sys.exit(not all([all(study(Path(scratch))) for study in studies]))
