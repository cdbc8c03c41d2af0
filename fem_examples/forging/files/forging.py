"""A forging case file."""

import dataclasses

import numpy as np
import shapely

from flowstress.fem_examples.common.case import (
    check_heat_counts_once,
    read_length_unit,
    read_solid_temperature,
)
from flowstress.fem_examples.common.enthalpy import Enthalpy
from flowstress.fem_examples.common.remeshing.outline import enclosed_volume
from flowstress.fem_examples.common.remeshing.sections import in_triangles
from flowstress.fem_examples.common.remeshing.transfer import transferred
from flowstress.fem_examples.common.remeshing.triangles import MeshingFailed, boundary_loop
from flowstress.fem_examples.common.shapes import Shape
from flowstress.fem_examples.common.workpiece import ORIGIN, Workpiece
from flowstress.fem_examples.forging import closing
from flowstress.fem_examples.forging.case import ForgingCase
from flowstress.fem_examples.forging.drawings import DrawnError, read_outline
from flowstress.fem_examples.forging.files import conditions
from flowstress.fem_examples.forging.files.faces import read_face
from flowstress.fem_examples.forging.files.tooling import Tooling
from flowstress.fem_examples.forging.files.upsetting import read_mesh_file
from flowstress.fem_examples.forging.presses import PRESSES
from flowstress.fem_examples.forging.presses.press import Stroke
from flowstress.fem_examples.forging.remesher import first_mesh
from flowstress.fem_examples.forging.seams import Seams
from flowstress.fem_examples.forging.sizing import DEFAULT_DIVISIONS, MOST_DIVISIONS, Sizing
from flowstress.plugin import Law
from flowstress.plugin.settings import Setting

_GEOMETRIES = ("axisymmetric", "plane-strain")
_SIZES = {"axisymmetric": ("diameter", "bore", "height"), "plane-strain": ("width", "height")}


def read_case(root: Setting) -> ForgingCase:
    root.table("kind", "material", "billet", "operation", "dies", "heat", "mesh", "solver")
    operation = _only_operation(root["operation"])
    shared = root.get("dies", {}).table(*conditions.DIE_KEYS)
    dies = _Overridden(shared.value, shared.file, shared.key, operation)
    step, linear_solver = conditions.read_solver(root)
    heat = conditions.read_heat(root["heat"], dies)
    law, friction = conditions.read_material(root, heat), conditions.read_friction(dies["friction"])
    mesh = root.get("mesh", {}).table("geometry", "size", "divisions", "remeshing", "file", "unit")
    faces = [read_face(operation, "upper"), read_face(operation, "lower")]
    symmetric = all(face is None or face[:, 0].min() >= 0.0 for face in faces)
    billet, outline = _read_billet(root["billet"], mesh, law, symmetric)
    geometry = billet.shape
    if geometry.length and geometry.mirrors and not symmetric:
        raise root["billet"].error("is half of a symmetric part, but these dies are not symmetric")

    tooling = Tooling.of(faces, outline, geometry, operation)
    stroke, height = tooling.stroke(), float(np.ptp(outline[:, 1]))
    volume = enclosed_volume(geometry, outline)
    press_table = operation["press"]
    press = PRESSES[press_table["kind"].choice(PRESSES)](
        press_table, Stroke(height, height - stroke, step)
    )
    if not press.yields:
        tooling.check_room(stroke, volume, geometry)
    if heat.mode != "isothermal" and heat.fraction > 0.0:
        check_heat_counts_once(law, press.typical_rate, root["heat"]["mode"])

    sizing = _read_sizing(
        mesh, outline, stroke, closing.gap_after(*tooling.pair, stroke), bool(geometry.length)
    )
    profile_dies = tooling.dies(height, sizing.finest)
    try:
        shape = first_mesh(outline, geometry, volume, profile_dies, sizing)
    except MeshingFailed as error:
        raise root["billet"].error(f"cannot be meshed, because {error}") from error
    workpiece = Workpiece(shape, billet.reference_temperature, {ORIGIN: shape.points})
    if billet.nodal or billet.pointwise:
        heated = heat.mode != "isothermal"
        enthalpy = Enthalpy(law, billet.reference_temperature) if heated else None
        billet = dataclasses.replace(billet, nodal={ORIGIN: billet.shape.points} | billet.nodal)
        workpiece, seams = transferred(billet, shape, enthalpy), Seams(billet.laps)
        seams.move(billet, workpiece)
        workpiece = dataclasses.replace(workpiece, laps=seams.laps)
    chosen = "size" in mesh or "divisions" in mesh
    return ForgingCase(
        law,
        workpiece,
        conditions.read_guided(root["billet"]),
        profile_dies,
        press,
        friction,
        heat,
        step,
        linear_solver,
        None if chosen else DEFAULT_DIVISIONS,
        height,
        sizing,
        "forging",
    )


def with_remeshing(case: ForgingCase, last: float, scale: float, billet: Setting) -> ForgingCase:
    """The upsetting of a round billet to the height `last`, on cells `scale` times the default."""
    outline = _rectangle(billet, plane=False, symmetric=True)
    geometry = dataclasses.replace(case.shape, mirrors=(0,) * (0 in case.shape.mirrors))
    flat = Setting({"upper": "flat", "lower": "flat"}, billet.file)
    default = _side(outline) / DEFAULT_DIVISIONS
    sizing = Sizing.of(default, scale * default, case.height - last, last, False, 1.0)
    dies = Tooling.of([None, None], outline, geometry, flat).dies(case.height, sizing.finest)
    shape = first_mesh(outline, geometry, enclosed_volume(geometry, outline), dies, sizing)
    workpiece = Workpiece(shape, case.temperature, {ORIGIN: shape.points})
    return dataclasses.replace(case, workpiece=workpiece, dies=dies, sizing=sizing)


def _only_operation(operations: Setting) -> Setting:
    if isinstance(operations.value, dict):
        raise operations.error("write its header as [[operation]], in double brackets")
    if len(operations.items()) != 1:
        raise operations.error("give one; a second case can start from this one's workpiece")
    keys = ("upper", "lower", "unit", "stroke", "gap", "press", *conditions.DIE_KEYS)
    return operations.items()[0].table(*keys)


@dataclasses.dataclass(frozen=True)
class _Overridden(Setting):
    """A table whose keys another may replace. An error names the table that has the key."""

    other: Setting | None = None

    def __contains__(self, key: str) -> bool:
        return super().__contains__(key) or bool(self.other and key in self.other)

    def get(self, key: str, default: object) -> Setting:
        return self.other[key] if self.other and key in self.other else super().get(key, default)


def _read_billet(
    billet: Setting, mesh: Setting, law: Law, symmetric: bool
) -> tuple[Workpiece, np.ndarray]:
    """The billet, with no cells if it is new, and its outline."""
    if "workpiece" in billet:
        for key in mesh.value.keys() & {"geometry", "file", "unit"}:
            raise mesh[key].error("the workpiece already sets it; leave it out")
        return _meshed(conditions.read_workpiece(billet, law), billet["workpiece"])
    geometry = mesh.get("geometry", "axisymmetric").choice(_GEOMETRIES)
    plane = geometry == "plane-strain"
    if not plane and "width" in billet:
        raise billet["width"].error('a block needs geometry = "plane-strain" under [mesh]')
    drawn = ("outline", "unit") if "outline" in billet else ()
    billet.table("temperature", "support", *(drawn or _SIZES[geometry]), *["length"] * plane)
    temperature = read_solid_temperature(billet["temperature"], law)
    if "file" in mesh:
        if plane or drawn:
            raise mesh["file"].error("must be an axisymmetric section, in place of billet.outline")
        unsized = {key: mesh.value[key] for key in mesh.value.keys() - {"size", "remeshing"}}
        shape = read_mesh_file(billet, dataclasses.replace(mesh, value=unsized))
        return _meshed(Workpiece(shape, temperature), mesh["file"])
    outline = _read_outline(billet, plane) if drawn else _rectangle(billet, plane, symmetric)
    mirrors = (0,) * bool(outline[:, 0].min() == 0.0 and np.sum(outline[:, 0] == 0.0) > 1)
    length = billet["length"].positive("mm") if plane else None
    shape = Shape(outline, np.empty((0, 3), int), "triangle", mirrors, length=length)
    return Workpiece(shape, temperature), outline


def _meshed(workpiece: Workpiece, setting: Setting) -> tuple[Workpiece, np.ndarray]:
    if workpiece.shape.geometry == "3d":
        raise setting.error("is a solid, and a forging must be axisymmetric or in plane strain")
    workpiece = in_triangles(workpiece)
    try:
        return workpiece, workpiece.positions[
            boundary_loop(workpiece.shape.points, workpiece.shape.cells)
        ]
    except MeshingFailed as error:
        raise setting.error(f"cannot be remeshed, because {error}") from error


def _read_outline(billet: Setting, plane: bool) -> np.ndarray:
    unit = read_length_unit(billet["unit"]) if "unit" in billet else None
    outline = read_outline(billet.file.parent / billet["outline"].text(), unit)
    if not plane and outline[:, 0].min() < 0.0:
        cause = billet["outline"].error("a revolved outline needs x ≥ 0; draw only that half")
        raise DrawnError(str(cause), {"billet": outline}, outline[[outline[:, 0].argmin()]])
    return outline - [0.0, outline[:, 1].min()]


def _rectangle(billet: Setting, plane: bool, symmetric: bool) -> np.ndarray:
    inner, outer = conditions.read_radii(billet, "width" if plane else "diameter")
    inner, height = -outer if plane and not symmetric else inner, billet["height"].positive("mm")
    return np.array([[inner, 0.0], [outer, 0.0], [outer, height], [inner, height]])


def _side(outline: np.ndarray) -> float:
    """That of a square with the same area."""
    return float(np.sqrt(shapely.Polygon(outline).area))


def _read_sizing(
    mesh: Setting, outline: np.ndarray, stroke: float, gap: float, plane: bool
) -> Sizing:
    if "size" in mesh and "divisions" in mesh:
        raise mesh.error("give either size or divisions")
    side = _side(outline)
    size = side / mesh.get("divisions", DEFAULT_DIVISIONS).integer(2, MOST_DIVISIONS)
    if "size" in mesh:
        size = mesh["size"].positive("mm")
        if not 2.0 <= side / size <= MOST_DIVISIONS:
            least, most = side / MOST_DIVISIONS, side / 2.0
            raise mesh["size"].error(f"must be from {least:.3g} to {most:.3g} mm for this billet")
    frequency = mesh.get("remeshing", 1.0)
    if not 0.5 <= frequency.number() <= 10.0:
        raise frequency.error("must be from 0.5 to 10 times as often as usual")
    return Sizing.of(side / DEFAULT_DIVISIONS, size, stroke, gap, plane, frequency.number())
