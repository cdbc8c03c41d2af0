"""An upsetting case file, checked and in mm, seconds, MPa and kelvin."""

import functools
import math
from dataclasses import dataclass

from flowstress.fem_examples.common import shapes
from flowstress.fem_examples.common.case import (
    check_heat_counts_once,
    check_solid,
    read_fraction,
    read_law,
    read_mesh_choice,
    read_not_negative,
    read_solid_temperature,
)
from flowstress.fem_examples.common.gmsh import read_gmsh
from flowstress.fem_examples.common.workpiece import STATE_COLUMNS, Workpiece
from flowstress.fem_examples.forging import meshing
from flowstress.fem_examples.forging.dies import Dies, FlatDies
from flowstress.fem_examples.forging.press import DEFAULT_STEP, Press, Schedule, read_stages
from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.properties import USUAL_HEAT_FRACTION
from flowstress.plugin.settings import Setting

DEFAULT_DIVISIONS = {"axisymmetric": 20, "3d": 8}
KILONEWTONS_PER_TONNE = 9.80665
MOST_WORK_ERROR = 0.03
"""The work that a mesh may leave unaccounted for. The load is out by about as much, or more."""
# A Gmsh mesh is refined to these; docs/verification.md has the errors that are left.
_SECTION_DIVISIONS, _SOLID_DIVISIONS, _CHILLED_SOLID_DIVISIONS = 10, 3, 6
_CHILL = 50.0  # K. Dies nearer than this to the billet's temperature harden its ends little.
_HEAT_PROPERTIES = {
    "isothermal": (),
    "adiabatic": ("density", "specific_heat"),
    "coupled": ("density", "specific_heat", "conductivity"),
}
# Shear friction fades out with the contact pressure below this many times the friction stress.
_STEEPEST_COULOMB = 2.0


@dataclass(frozen=True)
class Friction:
    """The friction stress is at most min(coulomb × pressure, shear × σ / √3).

    Sticking has no Coulomb limit, and shear = 1: the metal next to the die shears at its own
    strength, in a layer that is far thinner than a cell.
    """

    coulomb: float
    shear: float

    @property
    def sticking(self) -> bool:
        return math.isinf(self.coulomb)

    @property
    def acts(self) -> bool:
        return min(self.shear, self.coulomb) > 0.0

    @property
    def grips(self) -> bool:
        """Whether it passes half the shear strength, at a pressure of σ."""
        return min(self.shear, math.sqrt(3.0) * self.coulomb) > 0.5


@dataclass(frozen=True)
class Heat:
    """Transfer coefficients are in mW/mm²/K, which is kW/m²/K."""

    mode: str
    fraction: float
    die_temperature: float = 0.0
    die_transfer: float = 0.0
    ambient: float = 0.0
    convection: float = 0.0
    emissivity: float = 0.0


@dataclass(frozen=True)
class UpsettingCase:
    law: Law
    workpiece: Workpiece
    """It stands on the plane at 0: its own mid-plane if mirrored there, or else the lower die."""
    guided: bool
    """Whether something keeps a slender billet from buckling."""
    dies: Dies
    press: Press
    friction: Friction
    heat: Heat
    step: float
    """The largest step, as true strain of the height."""
    linear_solver: str
    default_divisions: int | None
    """Those that the program chose, and answers for; None if the case sets the size of cells."""

    @property
    def shape(self) -> shapes.Shape:
        return self.workpiece.shape

    @property
    def temperature(self) -> float:
        return self.workpiece.reference_temperature

    @functools.cached_property
    def height(self) -> float:
        """At the start of this run."""
        return self.shape.height(self.workpiece.positions)


def read_case(root: Setting) -> UpsettingCase:
    root.table("kind", "material", "billet", "press", "dies", "heat", "mesh", "solver")
    billet = root["billet"].table(
        "diameter", "bore", "height", "temperature", "support", "workpiece"
    )
    dies = root["dies"].table("friction", "temperature", "heat_transfer")
    solver = root.get("solver", {}).table("step", "linear")
    heat = _read_heat(root["heat"], dies)
    law = read_law(root["material"], *_HEAT_PROPERTIES[heat.mode])
    friction, mesh = _read_friction(dies["friction"]), root.get("mesh", {})
    if "workpiece" in billet:
        workpiece, divisions = _read_workpiece(billet, mesh, law), None
    else:
        temperature = read_solid_temperature(billet["temperature"], law)
        if "file" in mesh:
            shape = _read_mesh_file(billet, mesh)
            divisions = _divisions_needed(shape, friction, heat, temperature)
            shape = _refine(shape, mesh, divisions)
        else:
            shape = _read_round_billet(billet, mesh, friction)
            divisions = DEFAULT_DIVISIONS["axisymmetric" if shape.axisymmetric else "3d"]
        workpiece = Workpiece(shape, temperature)
    step = solver.get("step", DEFAULT_STEP)
    if not 1e-4 <= step.number() <= 0.1:
        raise step.error("must be a true strain between 0.0001 and 0.1")
    stages = read_stages(root["press"], workpiece.shape.height(workpiece.positions))
    if heat.mode != "isothermal" and heat.fraction > 0.0:
        rates = (stage.strain_rate(time) for stage in stages for time in (stage.start, stage.end))
        check_heat_counts_once(law, max(rates), root["heat"]["mode"])
    return UpsettingCase(
        law,
        workpiece,
        billet.get("support", "free").choice(["free", "guided"]) == "guided",
        FlatDies(workpiece.shape.mirrored),
        Schedule(stages, step.number()),
        friction,
        heat,
        step.number(),
        solver.get("linear", "automatic").choice(["automatic", "direct", "iterative"]),
        None if "size" in mesh or "divisions" in mesh else divisions,
    )


def _read_friction(setting: Setting) -> Friction:
    if not isinstance(setting.value, dict):
        if str(setting.value).strip().lower() not in ("none", "sticking"):
            raise setting.error('must be "none", "sticking", { shear = m } or { coulomb = mu }')
        sticking = setting.choice(["none", "sticking"]) == "sticking"
        return Friction(math.inf, 1.0) if sticking else Friction(0.0, 0.0)
    if not setting.table("coulomb", "shear").value:
        raise setting.error("give shear, coulomb or both")
    coulomb = read_fraction(setting["coulomb"]) if "coulomb" in setting else _STEEPEST_COULOMB
    return Friction(coulomb, read_fraction(setting.get("shear", 1.0)))


def _read_heat(table: Setting, dies: Setting) -> Heat:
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


def _read_workpiece(billet: Setting, mesh: Setting, law: Law) -> Workpiece:
    keys = [key for key in ("diameter", "bore", "height", "temperature") if key in billet]
    if keys or mesh.value:
        repeated = billet[keys[0]] if keys else mesh
        raise repeated.error("the workpiece already sets it; leave it out")
    given = billet["workpiece"]
    workpiece = given.value
    if not isinstance(workpiece, Workpiece):
        workpiece = Workpiece.load(given.file.parent / given.text())
    # The forging's elements have as many quadrature points as corners, and an impact's have one.
    state = [values for name, values in workpiece.pointwise.items() if name in STATE_COLUMNS]
    if any(values.shape[:2] != workpiece.shape.cells.shape for values in state):
        raise given.error("must come from a forging run, and not from an impact")
    check_solid(workpiece.temperatures.max(), given, law)
    return workpiece


def _read_round_billet(billet: Setting, mesh: Setting, friction: Friction) -> shapes.Shape:
    mesh.table("geometry", "size", "divisions", "file")
    outer, height = 0.5 * billet["diameter"].positive("mm"), billet["height"].positive("mm")
    inner = 0.5 * read_not_negative(billet.get("bore", "0 mm"), "mm")
    if inner >= outer:
        raise billet["bore"].error("must be less than the diameter")
    choice = read_mesh_choice(mesh, outer - inner, DEFAULT_DIVISIONS)
    try:
        return meshing.round_billet(inner, outer, height, choice, friction.grips)
    except FlowstressError as error:
        raise mesh.error(str(error)) from error


def _read_mesh_file(billet: Setting, mesh: Setting) -> shapes.Shape:
    mesh.table("file", "unit", "geometry", "divisions")
    for key in ("diameter", "bore", "height"):
        if key in billet:
            raise billet[key].error("the mesh file already sets it; leave it out")
    unit = Setting(f"1 {mesh['unit'].text()}", mesh.file, mesh["unit"].key)
    geometry = mesh["geometry"].choice(DEFAULT_DIVISIONS) if "geometry" in mesh else None
    shape = read_gmsh(mesh.file.parent / mesh["file"].text(), unit.positive("mm"), geometry)
    shape.points[:, -1] -= shape.points[:, -1].min()
    return shape


def _refine(shape: shapes.Shape, mesh: Setting, needed: int) -> shapes.Shape:
    divisions = mesh.get("divisions", needed).integer(0, 1000)
    try:
        return meshing.resolved(shape, divisions) if divisions else shape
    except FlowstressError as error:
        raise mesh.error(f"once refined, {error}; give fewer divisions") from error


def _divisions_needed(
    shape: shapes.Shape, friction: Friction, heat: Heat, temperature: float
) -> int:
    """A solid is dear to refine, so it gets what its dead zones need: most if dies chill them."""
    if shape.axisymmetric:
        return _SECTION_DIVISIONS
    if heat.die_transfer > 0.0 and abs(temperature - heat.die_temperature) > _CHILL:
        return _CHILLED_SOLID_DIVISIONS
    return _SOLID_DIVISIONS if friction.acts else 1
