"""A material's committed state and displacement, apart from the material.

Rows are keyed by the cell's number in the mesh as it was made or read, and not by its place on a
rank, so that a run can go on with another number of ranks.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.law import Law

# A share of the mesh's size. It lets through coordinates that were stored in single precision.
_SAME_PLACE = 1e-6
_ELASTIC = ("young", "poisson")


@dataclass(frozen=True)
class Snapshot:
    """One rank's copy of what a `Material` needs in order to go on."""

    settings: dict[str, Any]
    """What the material that takes it back must share, under the names that a message uses."""
    tables: dict[str, dict[str, np.ndarray]]
    """"mesh" for all cells and "material" for its own: "cells", and arrays with a row for each."""

    def aligned_with(self, present: "Snapshot", other_law: bool) -> "Snapshot":
        """The rows of the cells of `present`, in its order; or an error that names the mismatch."""
        check_settings(self.settings, present.settings, other_law)
        tables = {}
        for name, wanted in present.tables.items():
            saved = self.tables[name]
            if not np.isin(wanted["cells"], saved["cells"]).all():
                raise FlowstressError(
                    "the state was saved for other cells; use the same mesh and region"
                )
            order = np.argsort(saved["cells"])
            rows = order[np.searchsorted(saved["cells"], wanted["cells"], sorter=order)]
            tables[name] = {key: saved[key][rows] for key in wanted}
        nodes = present.tables["mesh"]["nodes"]
        tolerance = _SAME_PLACE * np.abs(nodes).max(initial=0.0)
        if not np.allclose(tables["mesh"]["nodes"], nodes, rtol=0.0, atol=tolerance):
            raise FlowstressError(
                "the state was saved on a mesh whose nodes lie elsewhere; use the same mesh"
            )
        return Snapshot(self.settings, tables)


def collectively(comm: Any, work: Callable[[], Any]) -> Any:
    """Do the work on each rank. If it is refused on any, it is on all, so that none waits."""
    try:
        result, refusal = work(), None
    except (FlowstressError, OSError) as error:
        refusal = str(error)
    if refusals := [text for text in comm.allgather(refusal) if text is not None]:
        raise FlowstressError(refusals[0])
    return result


def take_snapshot(
    law: Law,
    settings: dict[str, Any],
    functions: Sequence[Any],
    cells: np.ndarray,
    per_cell: dict[str, np.ndarray],
) -> Snapshot:
    """Copy the displacement's `functions`, and arrays with a row a cell. Collective."""
    mesh = functions[0].function_space.mesh
    numbers = np.array(mesh.topology.original_cell_index, dtype=np.int64)
    everywhere = {"cells": numbers, "nodes": mesh.geometry.x[mesh.geometry.dofmaps[0]]}
    for k, function in enumerate(functions):
        everywhere[f"function{k}"] = function.x.array[_cell_entries(function)]
    own = {"cells": numbers[cells]} | {name: rows.copy() for name, rows in per_cell.items()}
    elastic = [(law.properties[n].temperatures, law.properties[n].values) for n in _ELASTIC]
    text = json.dumps([law.document["flow"], elastic], sort_keys=True)
    described = {
        "mesh cells": int(mesh.topology.index_map(mesh.topology.dim).size_global),
        "material cells": mesh.comm.allreduce(len(cells)),
        "nodes a cell": everywhere["nodes"].shape[1],
        "unknowns a cell": [_cell_entries(function).shape[1] for function in functions],
        "law": hashlib.sha256(text.encode()).hexdigest(),
    }
    return Snapshot(settings | described, {"mesh": everywhere, "material": own})


def put_back(
    aligned: Snapshot, functions: Sequence[Any], arrays: dict[str, np.ndarray]
) -> list[tuple[Any, np.ndarray]]:
    """Fill the functions and the arrays. Returns each function with a copy of its values."""
    for name, values in arrays.items():
        values[:] = aligned.tables["material"][name].reshape(values.shape)
    for k, function in enumerate(functions):
        function.x.array[_cell_entries(function)] = aligned.tables["mesh"][f"function{k}"]
        function.x.scatter_forward()
    return [(function, function.x.array.copy()) for function in functions]


def _cell_entries(function: Any) -> np.ndarray:
    """Where each cell's unknowns lie in the function's array, ghost cells included."""
    dofmap = function.function_space.dofmap
    entries = dofmap.list[:, :, None] * dofmap.bs + np.arange(dofmap.bs)
    return entries.reshape(len(entries), dofmap.list.shape[1] * dofmap.bs)


def check_settings(saved: dict[str, Any], present: dict[str, Any], other_law: bool) -> None:
    for name, value in present.items():
        if name != "law" and saved.get(name) != value:
            raise FlowstressError(
                f"the state was saved with {name} {saved.get(name)}, and this material has "
                f"{value}; make the mesh, the space and the Material as they were"
            )
    if saved.get("law") != present["law"] and not other_law:
        raise FlowstressError(
            "the state was saved with another law or other elastic constants; use the same, or "
            "pass other_law=True to go on with these"
        )
