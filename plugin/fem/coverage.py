"""The check that a problem's materials fill its mesh, each cell once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import ufl
from dolfinx.mesh import compute_midpoints

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.fem.dependence import functions_in
from flowstress.plugin.fem.material import STRESS_NAME, Material


def check_listed(materials: Sequence[Material], residual: Any) -> None:
    """A material that is in the form but is never updated would carry no stress."""
    used = {id(function) for function in functions_in(residual) if function.name == STRESS_NAME}
    listed = [id(material.stress_function) for material in materials]
    if used - set(listed):
        raise FlowstressError(
            "the residual has the stress of a material that Problem was not given; list them all"
        )
    for number, stress in enumerate(listed, 1):
        if stress not in used:
            raise FlowstressError(
                f"the residual lacks the stress of material {number}; add its virtual_work"
            )
        if listed.count(stress) > 1:
            raise FlowstressError(f"material {number} is listed twice; list it once")


def check_coverage(
    materials: Sequence[Material], own_jacobian: Any, space: Any, free: np.ndarray, overlap: bool
) -> None:
    """Refuse cells with two materials, and cells with no stiffness at all. Collective.

    A cell needs no material if the user's own terms, whose derivative is `own_jacobian`, act on it,
    as on an elastic die; or if none of its unknowns is `free`.
    """
    mesh = space.mesh
    owned = mesh.topology.index_map(mesh.topology.dim).size_local
    counts = np.zeros(owned, dtype=int)
    for material in materials:
        counts[material.cells] += 1
    movable = free.reshape(-1, space.dofmap.index_map_bs).any(axis=1)[space.dofmap.list[:owned]]
    bare = (counts == 0) & movable.any(axis=1)
    if mesh.comm.allreduce(int(bare.any())):
        bare &= ~_integrated(own_jacobian, owned)
    tags = next((material.region[0] for material in materials if material.region), None)
    faults = []
    if not overlap and (twice := _described(mesh, tags, counts > 1)):
        faults.append(f"covered twice or more: {twice}")
    if never := _described(mesh, tags, bare):
        faults.append(f"not covered at all: {never}")
    if faults:
        raise FlowstressError(
            f"the materials do not cover each cell once ({'; '.join(faults)}); give each tag one "
            "Material, with region=(tags, value)"
        )


def _integrated(form: Any, owned: int) -> np.ndarray:
    """Whether each owned cell lies in one of the form's integrals over cells."""
    inside = np.zeros(owned, dtype=bool)
    for integral in ufl.algorithms.expand_derivatives(form).integrals_by_type("cell"):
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
