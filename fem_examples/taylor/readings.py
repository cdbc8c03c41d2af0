"""What is read off the bar: a row of the history, the fields and the profile."""

import numpy as np

from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.fields import Projection, material_fields
from flowstress.fem_examples.common.shapes import Shape
from flowstress.fem_examples.taylor.case import TaylorCase
from flowstress.fem_examples.taylor.impact import LOSSES, Impact

# The bar counts as undeformed up to the plastic strain that defines the proof stress.
UNDEFORMED_STRAIN = 0.002


class Readings:
    """Every method is collective."""

    def __init__(self, case: TaylorCase, body: Body, impact: Impact) -> None:
        self._case, self._body, self._impact = case, body, impact
        self._project = Projection(body, np.full((1, body.dimension), 0.5), impact.elements.volumes)
        self._mass = body.total(impact.masses)

    def history_row(self, last: dict[str, float] | None) -> dict[str, float]:
        """The wall force is the mean since the `last` row."""
        body, impact, elements = self._body, self._impact, self._impact.elements
        velocities, sums = impact.present_velocities()
        heights = impact.positions[:, -1]
        energies = {
            "kinetic_energy_J": impact.kinetic_energy(velocities),
            "elastic_energy_J": elements.elastic_energy(),
            **{f"{name}_J": sums[name] for name in LOSSES},
        }
        energies = {name: 1e-3 * body.total(value) for name, value in energies.items()}
        time, impulse = impact.clock["time"], body.total(sums["wall_impulse"])
        force = (
            0.0 if last is None else (impulse - last["wall_impulse_Ns"]) / (time - last["time_s"])
        )
        row = {
            "time_s": time,
            "length_mm": body.largest(heights) + body.largest(-heights),
            "foot_radius_mm": body.largest(self._case.shape.radii(impact.positions)),
            "speed_m_s": -1e-3 * body.total(impact.masses @ velocities[:, -1]) / self._mass,
            "wall_force_kN": 1e-3 * force,
            "wall_impulse_Ns": impulse,
            "max_plastic_strain": body.largest(elements.update.plastic_strain),
            "max_temperature_K": body.largest(elements.temperature),
            **energies,
            "total_energy_J": sum(energies.values()),
            "stable_step_s": impact.clock["stable_step"],
        }
        return {name: float(value) for name, value in row.items()}

    def fields(self) -> dict[str, np.ndarray]:
        """Nodal values in the order of the shape."""
        impact, elements, project = self._impact, self._impact.elements, self._project
        deviator = elements.kirchhoff_deviator()
        fields = {
            "displacement_mm": impact.positions - self._body.points,
            "temperature_K": project(elements.temperature),
            "pressure_MPa": project(elements.pressure()),
            **material_fields(
                project, self._case.law, elements.update, deviator, elements.temperature
            ),
        }
        return self._body.gather_nodes(fields)

    def worst_cell(self) -> tuple[float, str]:
        """The least `Elements.quality`, and where in the undeformed bar that cell was."""
        quality = self._impact.elements.quality(self._impact.positions)
        candidates = []
        if len(quality):
            centre = self._body.points[self._body.cells[quality.argmin()]].mean(axis=0)
            radius = self._case.shape.radii(centre[None])[0]
            place = f"{radius:.3g} mm from the axis and {centre[-1]:.3g} mm from the impact face"
            candidates.append((float(quality.min()), place))
        return min(self._body.comm.allreduce(candidates))


def profile(shape: Shape, fields: dict[str, np.ndarray]) -> tuple[dict[str, list[float]], float]:
    """The bar's side from foot to tail, and the length of the tail that is still undeformed."""
    side = np.flatnonzero(shape.points[:, 0] == shape.points[:, 0].max())
    side = side[np.argsort(shape.points[side, -1])]
    positions = shape.points + fields["displacement_mm"]
    heights = positions[side, -1] - positions[:, -1].min()
    strain = fields["plastic_strain"][side]

    deformed = np.flatnonzero(strain > UNDEFORMED_STRAIN)
    boundary = heights[0]
    if len(deformed):
        crossing = slice(deformed[-1], deformed[-1] + 2)
        boundary = np.interp(-UNDEFORMED_STRAIN, -strain[crossing], heights[crossing])
    outline = {"height_mm": heights.tolist(), "radius_mm": shape.radii(positions[side]).tolist()}
    return outline, float(heights[-1] - boundary)
