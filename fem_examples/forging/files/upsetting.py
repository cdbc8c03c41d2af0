"""An upsetting case file."""

import numpy as np

from flowstress.fem_examples.common import shapes
from flowstress.fem_examples.common.case import (
    check_heat_counts_once,
    read_length_unit,
    read_mesh_choice,
    read_solid_temperature,
)
from flowstress.fem_examples.common.gmsh import read_gmsh
from flowstress.fem_examples.common.workpiece import STATE_COLUMNS, Workpiece
from flowstress.fem_examples.forging import meshing
from flowstress.fem_examples.forging.case import ForgingCase, Friction, Heat
from flowstress.fem_examples.forging.dies import FlatDies
from flowstress.fem_examples.forging.files import conditions
from flowstress.fem_examples.forging.presses.schedule import Schedule, read_stages
from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.settings import Setting

DEFAULT_DIVISIONS = {"axisymmetric": 20, "3d": 8}
# A Gmsh mesh is refined to these; docs/verification.md has the errors that are left.
_SECTION_DIVISIONS, _SOLID_DIVISIONS, _CHILLED_SOLID_DIVISIONS = 10, 3, 6
_CHILL = 50.0  # K. Dies nearer than this to the billet's temperature harden its ends little.


def read_case(root: Setting) -> ForgingCase:
    root.table("kind", "material", "billet", "press", "dies", "heat", "mesh", "solver")
    billet = root["billet"].table(
        "diameter", "bore", "height", "temperature", "support", "workpiece"
    )
    dies = root["dies"].table(*conditions.DIE_KEYS)
    step, linear_solver = conditions.read_solver(root)
    heat = conditions.read_heat(root["heat"], dies)
    law = conditions.read_material(root, heat)
    friction, mesh = conditions.read_friction(dies["friction"]), root.get("mesh", {})
    if "workpiece" in billet:
        workpiece, divisions = _read_workpiece(billet, mesh, law), None
    else:
        temperature = read_solid_temperature(billet["temperature"], law)
        if "file" in mesh:
            shape = read_mesh_file(billet, mesh)
            divisions = _divisions_needed(shape, friction, heat, temperature)
            shape = _refine(shape, mesh, divisions)
        else:
            shape = _read_round_billet(billet, mesh, friction)
            divisions = DEFAULT_DIVISIONS["axisymmetric" if shape.axisymmetric else "3d"]
        workpiece = Workpiece(shape, temperature)
    height = workpiece.shape.height(workpiece.positions)
    stages = read_stages(root["press"], height)
    if heat.mode != "isothermal" and heat.fraction > 0.0:
        rates = (stage.strain_rate(time) for stage in stages for time in (stage.start, stage.end))
        check_heat_counts_once(law, max(rates), root["heat"]["mode"])
    case = ForgingCase(
        law,
        workpiece,
        conditions.read_guided(billet),
        FlatDies(workpiece.shape.mirrored),
        Schedule(stages, step),
        friction,
        heat,
        step,
        linear_solver,
        None if "size" in mesh or "divisions" in mesh else divisions,
        height,
    )
    last = min(stage.last_height for stage in stages)
    built_in = "diameter" in billet and workpiece.shape.axisymmetric
    if not (built_in and case.outruns_one_mesh(last)):
        return case
    conditions.require_meshers(dies["friction"])
    from flowstress.fem_examples.forging.files.forging import with_remeshing

    width = float(np.ptp(workpiece.shape.points[:, 0]))
    size = read_mesh_choice(mesh, width, DEFAULT_DIVISIONS).size
    return with_remeshing(case, last, size * DEFAULT_DIVISIONS["axisymmetric"] / width, billet)


def _read_workpiece(billet: Setting, mesh: Setting, law: Law) -> Workpiece:
    workpiece = conditions.read_workpiece(billet, law)
    if mesh.value:
        raise mesh.error("the workpiece already sets it; leave it out")
    state = [values for name, values in workpiece.pointwise.items() if name in STATE_COLUMNS]
    if any(values.shape[:2] != workpiece.shape.cells.shape for values in state):
        raise billet["workpiece"].error('has been remeshed, so it needs kind = "forging"')
    return workpiece


def _read_round_billet(billet: Setting, mesh: Setting, friction: Friction) -> shapes.Shape:
    mesh.table("geometry", "size", "divisions", "file")
    (inner, outer), height = conditions.read_radii(billet), billet["height"].positive("mm")
    choice = read_mesh_choice(mesh, outer - inner, DEFAULT_DIVISIONS)
    try:
        return meshing.round_billet(inner, outer, height, choice, friction.grips)
    except FlowstressError as error:
        raise mesh.error(str(error)) from error


def read_mesh_file(billet: Setting, mesh: Setting) -> shapes.Shape:
    mesh.table("file", "unit", "geometry", "divisions")
    for key in ("diameter", "bore", "height"):
        if key in billet:
            raise billet[key].error("the mesh file already sets it; leave it out")
    unit = read_length_unit(mesh["unit"])
    geometry = mesh["geometry"].choice(DEFAULT_DIVISIONS) if "geometry" in mesh else None
    shape = read_gmsh(mesh.file.parent / mesh["file"].text(), unit, geometry)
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
