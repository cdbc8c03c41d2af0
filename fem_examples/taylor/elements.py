"""Internal forces of one-point elements, with one stress update a cell. Units are N, mm and s.

The deviatoric stress comes from the cell's mean deformation gradient, and the pressure from its
exact volume, hoop strain included. With one constraint a cell, the mesh cannot lock.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.fields import deviator_squared, moduli
from flowstress.fem_examples.taylor.cells import Geometry, ReferenceCell, reused, shape_integrals
from flowstress.plugin import Law, Update
from flowstress.plugin.update import run_kernel

_LINEAR_VISCOSITY, _QUADRATIC_VISCOSITY = 0.06, 1.2
# Enough cells to hide the cost of a NumPy call, and few enough to stay in the processor's cache.
_CELLS_AT_ONCE = 2048


@dataclass
class Response:
    """What this rank's cells did in a step."""

    stable_step: float = np.inf
    """Zero if a cell has failed."""
    viscous_work: float = 0.0
    hourglass_work: float = 0.0


class Elements:
    """All that carries over to the next step is in `state`, whose arrays have one row a cell."""

    def __init__(self, law: Law, body: Body, temperature: float) -> None:
        self._law, self._dimension = law, body.dimension
        self._cell, self._scratch = ReferenceCell(body.dimension), reused()
        count = len(body.cells)
        shares, hoop, gradient = shape_integrals(body)
        self.volumes = shares.sum(axis=0)
        self.corner_masses = 1e-12 * law.properties["density"](temperature) * shares
        """In tonnes, as (corner, cell)."""
        self._mean_gradient = self._cell.basis[1:] @ gradient / self.volumes
        self._mean_hoop = self._cell.basis @ hoop / self.volumes
        self._volume_per_mass = self.volumes / self.corner_masses

        # Each block has its cells, and the places of their corners in a flat array of vectors.
        places = body.dimension * body.cells.T + np.arange(body.dimension)[:, None, None]
        ends = np.linspace(0, count, -(-count // _CELLS_AT_ONCE) + 1).astype(int)
        self._blocks = [
            (slice(start, end), np.ascontiguousarray(places[..., start:end]))
            for start, end in itertools.pairwise(ends)
        ]
        hourglass_shape = (body.dimension, 2**body.dimension - body.dimension - 1, count)
        self._hourglass_strain, self._hourglass_force = np.zeros((2, *hourglass_shape))
        self._signed_volumes = np.zeros(count)
        for cells, places in self._blocks:
            modes = self._cell.to_modes @ body.points.take(places)
            geometry = self._cell.measure(modes)
            self._signed_volumes[cells] = geometry.volume
            self._hourglass_strain[..., cells] = self._bending(modes, geometry)

        self.update = Update.allocate(count, (3, 3), tangent=False)
        self.temperature = np.full(count, temperature)
        self._deformation = np.tile(np.eye(3), (count, 1, 1))
        self._log_volume, self._viscous_stress = np.zeros((2, count))
        self.state = {
            "material": self.update.state,
            "stress": self.update.stress,
            "temperature": self.temperature,
            "deformation": self._deformation,
            "log_volume": self._log_volume,
            "viscous_stress": self._viscous_stress,
            "hourglass_strain": np.moveaxis(self._hourglass_strain, -1, 0),
            "hourglass_force": np.moveaxis(self._hourglass_force, -1, 0),
        }
        self._find_moduli()
        self._moduli_vary = any(len(law.properties[n].values) > 1 for n in ("young", "poisson"))

    def advance(self, positions: np.ndarray, time_step: float, forces: np.ndarray) -> Response:
        """Move the cells to these nodal positions, and add their resistance to `forces`."""
        if self._moduli_vary:
            self._find_moduli()
        response, nodal = Response(), forces.reshape(-1)
        for cells, places in self._blocks:
            corners, modes = self._scratch("corners", (2, *places.shape))
            # With mode="clip", NumPy writes straight into `out`.
            np.matmul(self._cell.to_modes, positions.take(places, out=corners, mode="clip"), modes)
            geometry = self._cell.measure(modes, self._scratch)
            modal = self._deviatoric_forces(cells, modes, time_step)
            response.hourglass_work += self._add_hourglass(cells, modes, geometry, time_step, modal)
            resistance = self._pressure_forces(cells, geometry, time_step, response)
            resistance += np.matmul(self._cell.to_modes.T, modal, corners)
            np.add.at(nodal, places.reshape(-1), resistance.reshape(-1))
        if np.count_nonzero(self.update.status):
            response.stable_step = 0.0
        return response

    def _find_moduli(self) -> None:
        shear, bulk = self._shear, self._bulk = moduli(self._law, self.temperature)
        self._wave_modulus = np.maximum(bulk + 4.0 / 3.0 * shear, 2.0 * shear)
        self._bending_modulus = 3.0 * bulk * shear / (3.0 * bulk + shear)  # E / 3

    def _deviatoric_forces(self, cells: slice, modes: np.ndarray, time_step: float) -> np.ndarray:
        """V P : ∂F/∂m, the forces on the modes."""
        size, whole = self._dimension, self.update
        gradient, hoop = self._mean_gradient[..., cells], self._mean_hoop[:, cells]
        deformation = self._deformation[cells]
        deformation[:, :size, :size] = np.einsum("ikn,jkn->jin", modes[:, 1:], gradient).T
        if size == 2:
            deformation[:, 2, 2] = np.einsum("kn,kn->n", modes[0], hoop)
        stress, state = whole.stress[cells], whole.state[cells]
        step = deformation, self.temperature[cells], time_step, state
        out = Update(stress, state, whole.plastic_work[cells], whole.status[cells], None)
        run_kernel(self._law, (3, 3), step, tangent=False, with_pressure=False, out=out, threads=1)
        weighted = np.multiply(stress.T, self.volumes[cells], order="C")
        forces = self._scratch("forces", modes.shape)
        forces[:, 0] = 0.0
        np.einsum("jin,jkn->ikn", weighted[:size, :size], gradient, out=forces[:, 1:])
        if size == 2:
            forces[0] += weighted[2, 2] * hoop
        return forces

    def _bending(self, modes: np.ndarray, geometry: Geometry) -> np.ndarray:
        """The strain e = J⁻¹ h of the hourglass modes h. No rotation or even stretch changes it."""
        hourglass = modes[:, self._dimension + 1 :]
        strain = self._scratch("bending", hourglass.shape)
        return np.einsum("ijn,ikn->jkn", geometry.inverse, hourglass, out=strain)

    def _add_hourglass(
        self, cells: slice, modes: np.ndarray, geometry: Geometry, step: float, forces: np.ndarray
    ) -> float:
        """Add the hourglass forces Q to those on the modes, and return their work.

        Q ← s (Q + E V Δe / 3). That is the cell's exact stiffness in pure bending, and s is the
        factor by which the return map cut the stress. So the modes are elastic in an elastic cell,
        and yield with a flowing one as they would under full integration.
        """
        strain = self._bending(modes, geometry)
        change, new, both = self._scratch("hourglass", (3, *strain.shape))
        np.subtract(strain, self._hourglass_strain[..., cells], change)
        self._hourglass_strain[..., cells] = strain
        # s = σ / (σ + 3G Δp), from σ Δp; the tiny term makes it 1 where nothing flows.
        work, flow = (
            self.update.plastic_work[cells] + 1e-300,
            self.update.plastic_rate[cells] * step,
        )
        old = self._hourglass_force[..., cells]
        np.multiply(change, self._bending_modulus[cells] * self.volumes[cells], new)
        new += old
        new *= work / (work + 3.0 * self._shear[cells] * flow**2)
        done = 0.5 * np.vdot(np.add(old, new, both), change)
        old[:] = new

        on_hourglass = np.einsum("ijn,jkn->ikn", geometry.inverse, new, out=change)
        forces[:, self._dimension + 1 :] += on_hourglass
        forces[:, 1 : self._dimension + 1] -= np.einsum("ikn,jkn->ijn", on_hourglass, strain)
        return done

    def _pressure_forces(
        self, cells: slice, geometry: Geometry, time_step: float, response: Response
    ) -> np.ndarray:
        """V (K ln(v / V) + q) b at the corners, with b = ∂ ln v / ∂x and the bulk viscosity q.

        The cell's highest frequency is taken as ω² = M V Σ |b|² / m, where M = λ + 2G, and
        E |e|² / 3 more in a bent cell. The viscosity gives that mode the damping ratio ξ, and the
        stable step is (√(1 + ξ²) − ξ) 2 / ω.
        """
        log_volume = np.log(geometry.volume / self._signed_volumes[cells])
        change = log_volume - self._log_volume[cells]
        rate = change / time_step if time_step > 0.0 else np.zeros_like(change)

        gradient, bent = geometry.gradient, self._hourglass_strain[..., cells]
        modulus = np.einsum("jkn,jkn->n", bent, bent) * self._bending_modulus[cells]
        modulus += self._wave_modulus[cells]
        squares = np.einsum("ian,ian->an", gradient, gradient)
        reach = np.einsum("an,an->n", squares, self._volume_per_mass[:, cells])
        transit = 2.0 / np.sqrt(modulus * reach)
        damping = _LINEAR_VISCOSITY - _QUADRATIC_VISCOSITY**2 * transit * np.minimum(rate, 0.0)
        shortest = (transit * (np.sqrt(1.0 + damping**2) - damping)).min()
        # An inverted cell has no logarithm of its volume, and so makes this NaN.
        response.stable_step = min(response.stable_step, shortest if shortest > 0.0 else 0.0)

        viscous, volumes = modulus * transit * damping * rate, self.volumes[cells]
        response.viscous_work += 0.5 * (viscous + self._viscous_stress[cells]) @ (change * volumes)
        self._log_volume[cells], self._viscous_stress[cells] = log_volume, viscous
        gradient *= (self._bulk[cells] * log_volume + viscous) * volumes
        return gradient

    def kirchhoff_deviator(self) -> np.ndarray:
        return self.update.stress @ self._deformation.swapaxes(1, 2)

    def pressure(self) -> np.ndarray:
        """The true pressure in MPa, without the viscosity."""
        return -moduli(self._law, self.temperature)[1] * self._log_volume / np.exp(self._log_volume)

    def elastic_energy(self) -> np.ndarray:
        shear, bulk = moduli(self._law, self.temperature)
        distortion = deviator_squared(self.kirchhoff_deviator()) / (4.0 * shear)
        return (distortion + 0.5 * bulk * self._log_volume**2) * self.volumes

    def quality(self, positions: np.ndarray) -> np.ndarray:
        """Each cell's least Jacobian at a Gauss point, over its largest: negative once it folds."""
        result = np.empty(len(self.volumes))
        for cells, places in self._blocks:
            jacobians = self._cell.gauss_jacobians(self._cell.to_modes @ positions.take(places))
            jacobians *= np.sign(self._signed_volumes[cells])
            result[cells] = jacobians.min(axis=0) / np.abs(jacobians).max(axis=0)
        return result
