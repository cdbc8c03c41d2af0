"""The check that a problem's materials fill its mesh, each cell once."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import ufl
from dolfinx.mesh import compute_midpoints
from ufl.corealg.traversal import traverse_unique_terminals

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.fem.dependence import depends_on, functions_in
from flowstress.plugin.fem.material import STRESS_NAME, Material


def check_listed(materials: Sequence[Material], residual: Any) -> None:
    """Refuse a stress that nothing updates. One left by an earlier stage is a load. Collective."""
    listed = [id(material.stress_function) for material in materials]
    for function in functions_in(residual):
        if function.name != STRESS_NAME or id(function) in listed:
            continue
        if not function.function_space.mesh.comm.allreduce(int(function.x.array.any())):
            raise FlowstressError(
                "the residual has the stress of a material that Problem was not given; list them "
                "all"
            )
    for number, stress in enumerate(listed, 1):
        if listed.count(stress) > 1:
            raise FlowstressError(f"material {number} is listed twice; list it once")


def check_coverage(
    materials: Sequence[Material], residual: Any, own_jacobian: Any, mesh: Any, overlap: bool
) -> None:
    """Refuse cells with two whole materials, and cells with no stiffness at all. Collective.

    A material covers the cells on which the residual integrates its stress. A cell needs none if
    the user's own terms, whose derivative is `own_jacobian`, act on it, as on an elastic die.
    """
    owned = mesh.topology.index_map(mesh.topology.dim).size_local
    counts, covered = np.zeros(owned, dtype=int), np.zeros(owned, dtype=bool)
    for material in materials:
        terms = [
            integral
            for integral in residual.integrals_by_type("cell")
            if depends_on(integral.integrand(), material.stress_function)
        ]
        whole = [integral for integral in terms if not _is_weighted(integral, material)]
        covered[material.cells] |= _integrated(terms, owned)[material.cells]
        counts[material.cells] += _integrated(whole, owned)[material.cells]
    if mesh.comm.allreduce(int(not covered.all())):
        own = ufl.algorithms.expand_derivatives(own_jacobian).integrals_by_type("cell")
        covered |= _integrated(own, owned)
    tags = next((material.region[0] for material in materials if material.region), None)
    faults = []
    if not overlap and (twice := _described(mesh, tags, counts > 1)):
        faults.append(f"covered twice or more: {twice}")
    if never := _described(mesh, tags, ~covered):
        faults.append(f"not covered at all: {never}")
    if faults:
        raise FlowstressError(
            f"the materials do not cover each cell once ({'; '.join(faults)}); give each tag one "
            "Material, with region=(tags, value), and add its virtual_work to the residual"
        )


def _is_weighted(integral: Any, material: Material) -> bool:
    """Whether the stress has a factor of the user's, such as the fraction of a phase."""

    def factors(expression: Any) -> set[Any]:
        kinds = ufl.Coefficient | ufl.Constant | ufl.classes.FloatValue | ufl.SpatialCoordinate
        return {x for x in traverse_unique_terminals(expression) if isinstance(x, kinds)}

    return bool(factors(integral.integrand()) - factors(material.stress * material.weight))


def _integrated(integrals: Iterable[Any], owned: int) -> np.ndarray:
    """Whether each owned cell lies in one of these integrals over cells."""
    inside = np.zeros(owned, dtype=bool)
    for integral in integrals:
        given, tags = integral.subdomain_id(), integral.subdomain_data()
        for value in given if isinstance(given, tuple) else [given]:
            if not hasattr(tags, "find") or isinstance(value, str):
                return np.ones(owned, dtype=bool)
            cells = tags.find(value)
            inside[cells[cells < owned]] = True
    return inside


def _described(mesh: Any, tags: Any, chosen: np.ndarray) -> str:
    """The number, the tags and one place of the chosen cells of all ranks; empty if none."""
    cells = np.flatnonzero(chosen).astype(np.int32)
    if not (count := mesh.comm.allreduce(len(cells))):
        return ""
    values = [] if tags is None else tags.values[np.isin(tags.indices, cells)].tolist()
    found = sorted(set(mesh.comm.allreduce(list(set(values)))))
    first = compute_midpoints(mesh, mesh.topology.dim, cells[:1])[:, : mesh.geometry.dim]
    place = ", ".join(f"{x:.4g}" for x in mesh.comm.allreduce(first.tolist())[0])
    tagged = f" with tag {' or '.join(map(str, found))}" if found else ""
    return f"{count} cell{'s' * (count > 1)}{tagged}, as at ({place})"
