"""Quadrature-point values as continuous nodal fields."""

import numpy as np

from flowstress.fem_examples.common.body import Body
from flowstress.plugin import Law, Update


class Projection:
    """Lumped L² projection: each node takes the volume-weighted mean of the points around it."""

    def __init__(self, body: Body, reference_points: np.ndarray, volumes: np.ndarray) -> None:
        self._body, self._volumes = body, volumes
        self._spreading = body.spreading(reference_points)
        self._sampling = self._spreading.T
        self.nodal_volumes = self.integrate(np.ones(len(volumes)))

    def integrate(self, density: np.ndarray) -> np.ndarray:
        """Each node's share of a quantity given per undeformed volume."""
        return self._body.accumulate(self._spreading @ (density * self._volumes))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.integrate(values) / self.nodal_volumes

    def at_points(self, nodal: np.ndarray) -> np.ndarray:
        return self._sampling @ nodal


def determinant(tensors: np.ndarray) -> np.ndarray:
    """Several times as fast as LAPACK on 3 × 3 matrices."""
    return np.einsum("ni,ni->n", tensors[:, 0], np.cross(tensors[:, 1], tensors[:, 2]))


def deviator_squared(stress: np.ndarray) -> np.ndarray:
    """s : s"""
    mean = np.einsum("nii->n", stress) / 3.0
    return np.maximum(np.einsum("nij,nij->n", stress, stress) - 3.0 * mean**2, 0.0)


def moduli(law: Law, temperature: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The shear and bulk moduli, in MPa."""
    young, poisson = (law.properties[name](temperature) for name in ("young", "poisson"))
    return young / (2.0 + 2.0 * poisson), young / (3.0 - 6.0 * poisson)


def material_fields(
    project: Projection, law: Law, update: Update, kirchhoff: np.ndarray, temperature: np.ndarray
) -> dict[str, np.ndarray]:
    """The fields that every simulation writes, from values at the quadrature points."""
    fields = {
        "plastic_strain": project(update.plastic_strain),
        "plastic_strain_rate": project(update.plastic_rate),
        "von_mises_MPa": project(np.sqrt(1.5 * deviator_squared(kirchhoff))),
    }
    if law.tested_box is not None:
        strain, rate = update.plastic_strain, update.plastic_rate
        beyond = law.tested_box.outside(strain, rate, temperature).any(axis=0)
        fields["outside_tested_box"] = project(beyond & (rate > 0.0))
    return fields
