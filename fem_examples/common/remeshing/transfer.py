"""A workpiece's fields on a new mesh of the same metal, in triangles or tetrahedra.

The new undeformed shape is the present one, shrunk evenly to the old undeformed volume. The mass is
then the same, and the metal's elastic and thermal swelling stays a deformation.
"""

import dataclasses

import numpy as np

from flowstress.fem_examples.common.enthalpy import Enthalpy
from flowstress.fem_examples.common.remeshing.simplices import Simplices
from flowstress.fem_examples.common.shapes import Shape
from flowstress.fem_examples.common.workpiece import Workpiece

_MANDEL = ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2])
_MANDEL_FACTORS = np.sqrt([1.0, 1.0, 1.0, 2.0, 2.0, 2.0])
# A new cell is sampled at points this far from its centre towards each corner.
_SAMPLING = 0.5


def transferred(old: Workpiece, mesh: Shape, enthalpy: Enthalpy | None = None) -> Workpiece:
    """`old` has one point in each cell, and `mesh` fills its present shape.

    The integral of the plastic strain is kept, and that of the heat if `enthalpy` is given.
    """
    source, target = Simplices(old.shape, old.positions), Simplices(mesh, mesh.points)
    undeformed = Simplices(old.shape, old.shape.points)
    swelling = target.volumes.sum() / undeformed.volumes.sum()
    stretch = swelling ** (1.0 / (2 if mesh.length else 3))
    shape = dataclasses.replace(mesh, points=mesh.points / stretch)

    at_nodes = source.locate(mesh.points)
    nodal = {name: source.interpolate(values, at_nodes) for name, values in old.nodal.items()}
    nodal["displacement_mm"] = mesh.points - shape.points
    if enthalpy is not None and "temperature_K" in nodal:
        heat = undeformed.nodal_volumes @ enthalpy(old.temperatures)
        kept = _with_total(enthalpy(nodal["temperature_K"]), target.nodal_volumes / swelling, heat)
        nodal["temperature_K"] = enthalpy.temperature(kept)

    carry = _CellTransfer(source, target)
    cellwise = {name: carry(values[:, 0]) for name, values in old.pointwise.items()}
    if "plastic_strain" in cellwise:
        total = undeformed.volumes @ old.pointwise["plastic_strain"][:, 0]
        cellwise["plastic_strain"] = _with_total(
            cellwise["plastic_strain"], target.volumes / swelling, total
        )
    if "plastic_metric" in cellwise:
        elastic = _elastic_deviator(undeformed, source, old.pointwise["plastic_metric"][:, 0])
        # A mean of tensors that point different ways is too small, and the metal would unload.
        direction, size = carry(elastic), carry(np.linalg.norm(elastic, axis=1))
        direction /= np.maximum(np.linalg.norm(direction, axis=1, keepdims=True), 1e-300)
        stretches = np.array([stretch, stretch, 1.0 if mesh.length else stretch])
        cellwise["plastic_metric"] = _plastic_metric(direction * size[:, None], stretches)
    pointwise = {name: values[:, None] for name, values in cellwise.items()}
    return Workpiece(shape, old.reference_temperature, nodal, pointwise)


class _CellTransfer:
    """Each old cell keeps its own mean, and takes its slope from its neighbours.

    Through nodal means alone, every remesh would blur a shear band by a cell.
    """

    def __init__(self, source: Simplices, target: Simplices) -> None:
        centres = target.centres[:, None]
        samples = centres + _SAMPLING * (target.corners - centres)
        self._source, self._samples = source, samples.shape[:2]
        self._located = source.locate(samples.reshape(-1, samples.shape[2]))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        source, (cells, weights) = self._source, self._located
        slopes = source.interpolate(source.to_nodes(values), (cells, weights - weights.mean()))
        sampled = np.clip(values[cells] + slopes, values.min(axis=0), values.max(axis=0))
        return sampled.reshape(*self._samples, *values.shape[1:]).mean(axis=1)


def _with_total(values: np.ndarray, volumes: np.ndarray, total: float) -> np.ndarray:
    """The least and the greatest stay, so untouched metal gains no strain and none overheats."""
    room = (values - values.min()) * (values.max() - values)
    missing = total - volumes @ values
    if abs(missing) * np.ptp(values) >= volumes @ room:
        return values + missing / volumes.sum() * (values.min() != 0.0)
    return values + room * missing / (volumes @ room)


def _elastic_deviator(undeformed: Simplices, deformed: Simplices, metric: np.ndarray) -> np.ndarray:
    """The deviator of bᵉ = F Cp⁻¹ Fᵀ, once that is scaled to keep the volume; nine a row."""
    before, after = (mesh.corners[:, 1:] - mesh.corners[:, :1] for mesh in (undeformed, deformed))
    span = slice(deformed.dimension)
    gradient = np.tile(np.eye(3), (len(metric), 1, 1))
    gradient[:, span, span] = np.linalg.solve(before, after).swapaxes(1, 2)
    if deformed.shape.axisymmetric:
        gradient[:, 2, 2] = deformed.centres[:, 0] / undeformed.centres[:, 0]
    plastic = np.zeros_like(gradient)
    plastic[:, *_MANDEL] = plastic[:, *_MANDEL[::-1]] = metric / _MANDEL_FACTORS
    left = _unimodular(gradient @ (plastic + np.eye(3)) @ gradient.swapaxes(1, 2))
    return (left - np.einsum("nii->n", left)[:, None, None] / 3.0 * np.eye(3)).reshape(-1, 9)


def _plastic_metric(deviator: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """Cp⁻¹ − I that gives this elastic deviator, under F = diag(stretches)."""
    plastic = _unimodular((deviator.reshape(-1, 3, 3) + np.eye(3)) / np.outer(stretches, stretches))
    return (plastic - np.eye(3))[:, *_MANDEL] * _MANDEL_FACTORS


def _unimodular(tensors: np.ndarray) -> np.ndarray:
    return tensors / np.cbrt(np.linalg.det(tensors))[:, None, None]
