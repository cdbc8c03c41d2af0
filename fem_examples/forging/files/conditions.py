"""The tables that upsetting and forging cases share."""

import importlib.util
import math

from flowstress.fem_examples.common.case import (
    check_solid,
    read_fraction,
    read_law,
    read_not_negative,
)
from flowstress.fem_examples.common.workpiece import Workpiece
from flowstress.fem_examples.forging.case import STEEPEST_COULOMB, Friction, Heat
from flowstress.fem_examples.forging.presses.press import DEFAULT_STEP
from flowstress.plugin import Law
from flowstress.plugin.properties import USUAL_HEAT_FRACTION
from flowstress.plugin.settings import Setting

DIE_KEYS = ("friction", "temperature", "heat_transfer")
_HEAT_PROPERTIES = {
    "isothermal": (),
    "adiabatic": ("density", "specific_heat"),
    "coupled": ("density", "specific_heat", "conductivity"),
}


def require_meshers(needing: Setting) -> None:
    names = [name for name in ("shapely", "mmgpy", "ezdxf") if not importlib.util.find_spec(name)]
    if names:
        raise needing.error(f"this needs remeshing, so run: pip install {' '.join(names)}")


def read_material(root: Setting, heat: Heat) -> Law:
    return read_law(root["material"], *_HEAT_PROPERTIES[heat.mode])


def read_solver(root: Setting) -> tuple[float, str]:
    """The longest step, and the kind of linear solver."""
    solver = root.get("solver", {}).table("step", "linear")
    step = solver.get("step", DEFAULT_STEP)
    if not 1e-4 <= step.number() <= 0.1:
        raise step.error("must be a true strain between 0.0001 and 0.1")
    linear = solver.get("linear", "automatic").choice(["automatic", "direct", "iterative"])
    return step.number(), linear


def read_radii(billet: Setting, across: str = "diameter") -> tuple[float, float]:
    """The inner and the outer, in mm."""
    outer = 0.5 * billet[across].positive("mm")
    inner = 0.5 * read_not_negative(billet.get("bore", "0 mm"), "mm")
    if inner >= outer:
        raise billet["bore"].error("must be less than the diameter")
    return inner, outer


def read_guided(billet: Setting) -> bool:
    return billet.get("support", "free").choice(["free", "guided"]) == "guided"


def read_friction(setting: Setting) -> Friction:
    if not isinstance(setting.value, dict):
        if str(setting.value).strip().lower() not in ("none", "sticking"):
            raise setting.error('must be "none", "sticking", { shear = m } or { coulomb = mu }')
        sticking = setting.choice(["none", "sticking"]) == "sticking"
        return Friction(math.inf, 1.0) if sticking else Friction(0.0, 0.0)
    if not setting.table("coulomb", "shear").value:
        raise setting.error("give shear, coulomb or both")
    coulomb = read_fraction(setting["coulomb"]) if "coulomb" in setting else STEEPEST_COULOMB
    return Friction(coulomb, read_fraction(setting.get("shear", 1.0)))


def read_heat(table: Setting, dies: Setting) -> Heat:
    table.table("mode", "fraction", "ambient", "convection", "emissivity")
    mode = table["mode"].choice(_HEAT_PROPERTIES)
    fraction = read_fraction(table.get("fraction", USUAL_HEAT_FRACTION))
    if mode != "coupled":
        return Heat(mode, fraction)
    return Heat(
        mode,
        fraction,
        dies["temperature"].positive("K"),
        read_not_negative(dies["heat_transfer"], "kW / m^2 / K"),
        table["ambient"].positive("K"),
        read_not_negative(table.get("convection", "10 W / m^2 / K"), "kW / m^2 / K"),
        read_fraction(table["emissivity"]),
    )


def read_workpiece(billet: Setting, law: Law) -> Workpiece:
    for key in billet.value.keys() - {"workpiece", "support"}:
        raise billet[key].error("the workpiece already sets it; leave it out")
    given = billet["workpiece"]
    workpiece = given.value
    if not isinstance(workpiece, Workpiece):
        workpiece = Workpiece.load(given.file.parent / given.text())
    # Only an impact has quadrilaterals or hexahedra with one quadrature point.
    state = workpiece.pointwise.get("plastic_strain")
    if state is not None and state.shape[1] == 1 and workpiece.shape.cell_type != "triangle":
        raise given.error("must come from a forging run, and not from an impact")
    check_solid(workpiece.temperatures.max(), given, law)
    return workpiece
