"""What is read off the billet: a row of the history, the fields and the mesh's distortion."""

import numpy as np

from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.fields import determinant, material_fields
from flowstress.fem_examples.forging.case import ForgingCase
from flowstress.fem_examples.forging.step import ENERGIES, Forging

_STRESS_ORDER = ((0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2))  # as ParaView reads six numbers
# A cell has nearly folded if part of it has shrunk to this share of its volume, and is sheared
# flat at this plastic strain, which closes a right angle to 4°.
_FOLDED_VOLUME, _FLAT_STRAIN = 0.25, 8.0


class Readings:
    """Every method is collective."""

    def __init__(self, case: ForgingCase, body: Body, forging: Forging) -> None:
        self._case, self._body, self._forging = case, body, forging
        self._mechanics = forging.mechanics

    def distortion(self) -> tuple[float, np.ndarray]:
        """The share of the volume in folded or flattened cells, and the worst one's place."""
        body, material = self._body, self._mechanics.material
        ratios = determinant(material.deformation).reshape(len(body.cells), len(material.points))
        volumes = material.volumes.reshape(ratios.shape).sum(axis=1)
        strain = material.trial.plastic_strain.reshape(ratios.shape).mean(axis=1)
        quality = np.minimum(ratios.min(axis=1) / _FOLDED_VOLUME, _FLAT_STRAIN / (1e-9 + strain))
        share = body.total(volumes[quality < 1.0]) / body.total(volumes)
        centres = (body.points + self._mechanics.displacement)[body.cells].mean(axis=1)
        worst = [(quality.min(), centres[quality.argmin()].tolist())] if len(quality) else []
        return share, np.array(min(body.comm.allreduce(worst))[1])

    def history_row(self) -> dict[str, float]:
        body, totals, case = self._body, self._forging.totals, self._case
        temperature = self._forging.nodal["temperature"]
        heat = self._forging.heat
        stored = heat.content(temperature) - totals["first_heat"] if heat else 0.0
        row = {
            "time_s": totals["time"],
            "stroke_mm": case.height - totals["height"],
            "reduction": 1.0 - totals["height"] / case.height,
            "force_kN": 0.0 if totals["idle"] else 1e-3 * totals["force"],
            **self._radii(),
            "max_plastic_strain": body.largest(self._mechanics.material.trial.plastic_strain),
            "max_temperature_K": body.largest(temperature),
            "min_temperature_K": -body.largest(-temperature),
            **{f"{name}_J": 1e-3 * totals[name] for name in ENERGIES},
            "elastic_energy_J": 1e-3 * self._mechanics.elastic_energy(),
            "heat_stored_J": 1e-3 * stored,
        }
        return {name: float(value) for name, value in row.items()}

    def fields(self) -> dict[str, np.ndarray]:
        """Nodal values in the order of the shape."""
        mechanics = self._mechanics
        material, project = mechanics.material, mechanics.project
        deviator = mechanics.kirchhoff_deviator()
        stress = [
            project(deviator[:, i, j]) + (i == j) * mechanics.mean_stress for i, j in _STRESS_ORDER
        ]
        fields = {
            "displacement_mm": mechanics.displacement,
            "temperature_K": self._forging.nodal["temperature"],
            "pressure_MPa": -mechanics.mean_stress,
            "stress_MPa": np.column_stack(stress),
            **material_fields(
                project, self._case.law, material.trial, deviator, material.temperatures()
            ),
        }
        return self._body.gather_nodes(fields)

    def _radii(self) -> dict[str, float]:
        """Where the cells' edges cross the plane midway between flat dies, or up a forging."""
        body, shape = self._body, self._case.shape
        positions = body.points + self._mechanics.displacement
        if shape.mirrored:
            crossings = positions[body.points[:, -1] == 0.0]
        else:
            ends = positions[body.edges]
            middle = 0.5 * self._forging.totals["height"]
            if self._case.sizing:
                middle = 0.5 * (body.largest(positions[:, -1]) - body.largest(-positions[:, -1]))
            below, above = (ends[:, :, -1] - middle).T
            cut = (below * above <= 0.0) & (below != above)
            along = (below[cut] / (below - above)[cut])[:, None]
            crossings = ends[cut, 0] + along * (ends[cut, 1] - ends[cut, 0])
        radii = shape.radii(crossings)
        result = {"mid_radius_mm": body.largest(radii)}
        if shape.radii(shape.points).min() > 0.0 and (shape.axisymmetric or len(shape.mirrors) > 1):
            result["bore_diameter_mm"] = -2.0 * body.largest(-radii)
        return result
