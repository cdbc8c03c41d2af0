"""Forging cases as tables: those with a known load, and generated ones. Lengths are in mm."""

import itertools
from pathlib import Path

import numpy as np

PERFECT = {
    "law": {"model": "johnson-cook", "A": "100 MPa", "B": "0 MPa", "n": 1.0},
    "young": "400 GPa",
    "poisson": 0.3,
}
SHEAR_STRENGTH = 100.0 / np.sqrt(3.0)
SLOW = {"kind": "hydraulic", "speed": "1 mm / s"}
_COLD_STEEL = {
    "law": {"model": "johnson-cook", "A": "300 MPa", "B": "450 MPa", "n": 0.3},
    "properties": "steel",
}
# The material, the range of its temperatures in °C, and a usual flow stress in MPa.
_METALS = (
    ({"law": "tc4"}, (880, 1000), 120.0),
    ({"law": "bst-steel"}, (950, 1200), 140.0),
    ({"law": "aa6082"}, (350, 480), 60.0),
    (_COLD_STEEL, (20, 21), 700.0),
    (PERFECT | {"young": "70 GPa"}, (20, 21), 100.0),
)
_numbers = itertools.count()


def profile(folder: Path, rows) -> str:
    """The path of a new file with these rows of x, z and fillet."""
    path = folder / f"die-{next(_numbers)}.csv"
    lines = (",".join(f"{value:.9g}" for value in (*row, 0.0)[:3]) for row in rows)
    path.write_text("\n".join(["x_mm,z_mm,fillet_mm", *lines]))
    return str(path)


def forging(billet: dict, operation: dict, material=PERFECT, friction="none", **tables) -> dict:
    """Isothermal, on a flat lower die and in a slow press, unless it is told otherwise."""
    sizes = {key: f"{x} mm" if isinstance(x, int | float) else x for key, x in billet.items()}
    return {
        "kind": "forging",
        "material": material,
        "billet": {"temperature": "20 degC", **sizes},
        "dies": {"friction": friction},
        "heat": {"mode": "isothermal"},
        "mesh": {"geometry": "plane-strain"} if "length" in billet else {},
        "operation": [{"upper": "flat", "lower": "flat", "press": SLOW, **operation}],
    } | tables


def wedge(folder: Path, half_angle: float, depth: float = 2.0) -> tuple[dict, float]:
    """A smooth wedge in a deep block, and Hill's load in kN for each mm of depth."""
    from scipy.optimize import brentq

    angle = np.radians(half_angle)
    fan = brentq(lambda t: np.cos(2 * angle - t) - np.cos(t) / (1 + np.sin(t)), 1e-6, angle)
    flank = 1.0 / (np.cos(angle) - np.sin(angle - fan))
    load = 4.0 * SHEAR_STRENGTH * (1.0 + fan) * flank * np.sin(angle)
    upper = profile(folder, [(0, 0), (5 * depth * np.tan(angle), 5 * depth)])
    block = {"width": 40 * depth, "height": 20 * depth, "length": 1000}
    return forging(block, {"upper": upper, "stroke": f"{depth} mm"}), load


def extrusion(folder: Path, half_angle: float = 30.0) -> tuple[dict, float]:
    """Through a smooth wedge die, by the reduction that has one fan; and the steady load in kN."""
    angle = np.radians(half_angle)
    reduction = 2.0 * np.sin(angle) / (1.0 + 2.0 * np.sin(angle))
    throat, depth = 10.0 * (1.0 - reduction), 10.0 * reduction / np.tan(angle)
    rows = [(0, -200), (throat, -200), (throat, -depth), (10, 0), (10, 60)]
    operation = {"lower": profile(folder, rows), "stroke": "20 mm"}
    load = 20.0 * 2.0 * SHEAR_STRENGTH * reduction * (1.0 + angle)
    return forging({"width": 20, "height": 40, "length": 1000}, operation), load


def square_extrusion(folder: Path) -> tuple[dict, float]:
    """By half, through a smooth square die with a sharp edge; and the steady load in kN."""
    operation = {"lower": profile(folder, [(5, -40), (5, 0), (10, 0), (10, 50)]), "stroke": "4 mm"}
    load = 20.0 * SHEAR_STRENGTH * (1.0 + 0.5 * np.pi)
    return forging({"width": 20, "height": 30, "length": 1000}, operation), load


def flat_punch(folder: Path) -> tuple[dict, float]:
    """Prandtl's punch on a deep block, and its load at first flow in kN."""
    operation = {"upper": profile(folder, [(0, 0), (5, 0), (5, 20)]), "stroke": "0.1 mm"}
    load = 10.0 * 2.0 * SHEAR_STRENGTH * (1.0 + 0.5 * np.pi)
    return forging({"width": 120, "height": 60, "length": 1000}, operation), load


def generated(folder: Path, seed: int) -> dict:
    """A die pair of one of five families, with a metal, friction, heat and a press."""
    random = np.random.default_rng(seed)
    plane, scale = random.random() < 0.25, 10.0 ** random.uniform(-0.5, 0.7)
    family = (_impression, _cup, _extrusion, _indenter, _impression, _boss)[seed % 6]
    upper, lower, (inner, radius, height), end, travel = family(random, plane)
    billet = {"diameter": 2 * radius * scale, "bore": 2 * inner * scale}
    if plane:
        billet = {"width": 2 * radius * scale, "length": 100 * scale}
    operation = {
        key: "flat" if rows is None else profile(folder, scale * np.array(rows))
        for key, rows in (("upper", upper), ("lower", lower))
    }
    material, temperatures, stress = _METALS[random.integers(len(_METALS))]
    temperature = random.uniform(*temperatures)
    area = (200.0 * radius if plane else np.pi * radius**2) * scale**2
    operation[end[0]] = f"{end[1] * scale} mm"
    operation["press"] = _press(random, stress * area, travel * scale, height * scale)
    frictions = ("none", "sticking", {"coulomb": random.uniform(0.03, 0.3)})
    frictions += ({"shear": random.uniform(0.05, 0.7)},) * 3
    billet |= {"height": height * scale, "temperature": f"{temperature} degC"}
    tables = forging(billet, operation, material, frictions[random.integers(len(frictions))])
    if "properties" in material or isinstance(material["law"], str):
        mode = ("isothermal", "adiabatic", "coupled", "coupled")[random.integers(4)]
        tables["heat"] = {"mode": mode, "ambient": "25 degC", "emissivity": 0.7}
        tables["dies"] |= {
            "temperature": f"{temperature * random.uniform(0.25, 0.9)} degC",
            "heat_transfer": f"{random.uniform(1, 12)} kW / m^2 / K",
        }
    return tables


def _press(random, force: float, travel: float, height: float) -> dict:
    kind = ("hydraulic", "hydraulic", "crank", "screw", "hammer")[random.integers(5)]
    if kind == "hydraulic":
        limit = (
            {"force_limit": f"{force * random.uniform(2, 12)} N"} if random.random() < 0.5 else {}
        )
        return {"kind": kind, "speed": f"{height * 10 ** random.uniform(-0.7, 0.5)} mm/s"} | limit
    if kind == "crank":
        radius = max(travel, height) * random.uniform(0.8, 3.0)
        turning = f"{random.uniform(20, 90)} rpm"
        return {"kind": kind, "radius": f"{radius} mm", "rod": f"{6 * radius} mm", "speed": turning}
    return {
        "kind": kind,
        "energy": f"{force * travel * random.uniform(0.8, 4.0)} mJ",
        "speed": f"{random.uniform(3, 7) if kind == 'hammer' else random.uniform(0.4, 1)} m/s",
        "efficiency": random.uniform(0.5, 0.9),
        "most_blows": int(random.integers(1, 6)),
        "pause": f"{random.uniform(0, 2)} s",
    }


def _filleted(random, corners) -> list:
    """One corner in six stays sharp, and the others get a fillet that fits."""
    points = np.array(corners, float)
    spans = np.diff(points, axis=0) @ [1.0, 1.0j]
    turns = np.abs(np.angle(spans[1:] / spans[:-1]))
    most = 0.45 * np.minimum(abs(spans[1:]), abs(spans[:-1])) / np.tan(0.5 * turns + 1e-9)
    radii = np.minimum(most, random.uniform(1.0, 8.0, len(most))) * (
        random.random(len(most)) > 1 / 6
    )
    return np.column_stack([points, np.pad(radii, 1)]).tolist()


def _impression(random, plane: bool):
    """A hub, a web and a rim, with a flash land and a gutter."""
    outer, gap = random.uniform(35, 55), random.uniform(1.5, 5)
    hub, rim = outer * random.uniform(0.15, 0.3), outer * random.uniform(0.55, 0.75)
    halves, volume = [], gap * (outer if plane else np.pi * outer**2)
    for side in (1.0, -1.0):
        web = random.uniform(2, 8)
        centre, rib = web + random.uniform(-1, 14), web + random.uniform(3, 16)
        draft, land = np.tan(np.radians(random.uniform(3, 12))), outer + random.uniform(5, 12)
        x = [0, hub, hub + draft * abs(centre - web) + 1, rim - draft * (rib - web), rim]
        x += [outer - draft * rib, outer, land, land + 2, 3 * outer]
        z = np.array([centre, centre, web, web, rib, rib, 0, 0, 4, 4])
        along = np.linspace(0.0, outer, 2000)
        volume += np.trapezoid(np.interp(along, x, z) * (1 if plane else 2 * np.pi * along), along)
        halves.append(_filleted(random, np.column_stack([x, side * z])))
    volume *= random.uniform(1.0, 1.2)
    radius = outer * random.uniform(0.6, 0.85)
    height = volume / (radius if plane else np.pi * radius**2)
    return *halves, (0.0, radius, height), ("gap", gap), 0.5 * height


def _cup(random, plane: bool):
    radius, height = 20.0, random.uniform(15, 35)
    punch, nose = radius * random.uniform(0.45, 0.85), random.uniform(0.0, 0.4)
    tip = [(0, 0), (punch, nose * punch), (punch, nose * punch + 3)]
    upper = _filleted(random, [*tip, (punch - 0.4, nose * punch + 6), (punch - 0.4, 200)])
    lower = [(0, 0, 0), (radius, 0, random.choice([0.0, 2.0])), (radius, 200, 0)]
    stroke = height * random.uniform(0.5, 0.8)
    billet = 0.0, radius - random.choice([0.0, 0.1, 1.0]), height
    return upper, lower, billet, ("stroke", stroke), stroke


def _extrusion(random, plane: bool):
    radius, height = 15.0, random.uniform(30, 45)
    throat = radius * random.uniform(0.45, 0.8)
    depth = (radius - throat) / np.tan(np.radians(random.uniform(20, 80)))
    corners = [(throat + 1, -depth - 30), (throat + 1, -depth - 5), (throat, -depth - 3)]
    lower = _filleted(random, [*corners, (throat, -depth), (radius, 0), (radius, 100)])
    stroke = height * random.uniform(0.3, 0.5)
    return (
        None,
        lower,
        (0.0, radius - random.choice([0.0, 0.2]), height),
        ("stroke", stroke),
        stroke,
    )


def _indenter(random, plane: bool):
    """A cone, a ball or a flat punch, in a solid billet or a ring."""
    radius, height = 25.0, random.uniform(15, 50)
    flat, slope = random.choice([0.0, random.uniform(3, 14)]), random.uniform(0.3, 4.0)
    corners = [(0, 0), (flat, 0)] if flat else [(0, 0)]
    upper = _filleted(random, [*corners, (flat + 60 / slope, 60)])
    inner = random.uniform(2, 8) if random.random() < 0.3 and not plane else 0.0
    stroke = height * random.uniform(0.2, 0.5)
    return upper, None, (inner, radius, height), ("stroke", stroke), stroke


def _boss(random, plane: bool):
    """Upsetting into a tapered hole, in one die or in both."""
    radius, height = 20.0, random.uniform(25, 55)
    dies = []
    for side in (1.0, -1.0):
        mouth, depth = radius * random.uniform(0.3, 0.75), side * random.uniform(8, 40)
        corners = [(0, depth), (mouth - 0.08 * abs(depth), depth), (mouth, 0), (200, 0)]
        dies.append(_filleted(random, corners) if side > 0 or random.random() < 0.5 else None)
    gap = height * random.uniform(0.15, 0.4)
    return *dies, (0.0, radius, height), ("gap", gap), height - gap
