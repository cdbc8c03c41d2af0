"""Equilibrium of the billet, with displacement u and mean stress q both linear in each cell.

    ∫ (P_dev + q cof F) : ∇v = die forces
    ∫ (J − J_thermal − q / K) r − ∫ (q − q̄) r / μ = 0

The separate mean stress keeps plastic flow from locking. The last term, with q̄ the cell's mean,
is Dohrmann and Bochev's stabilisation: it removes chequerboard modes and keeps the total volume.
On a mesh that is kept, μ is the secant modulus of the whole stroke. A forging's flow is too uneven
for that, so there the term acts on each step alone, with each cell's own secant modulus.
"""

import functools
from typing import Any

import numpy as np
import ufl
from dolfinx import fem, la
from petsc4py import PETSc

from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.fields import Projection, determinant, deviator_squared, moduli
from flowstress.fem_examples.forging.case import ForgingCase
from flowstress.fem_examples.forging.contact import DieContact, Touch
from flowstress.fem_examples.forging.dies import Nearest
from flowstress.fem_examples.forging.facing import Facing
from flowstress.plugin.fem import Material, Problem
from flowstress.plugin.units import ROOM_TEMPERATURE

TOLERANCE = 1e-5
ITERATIVE_FROM = 2000


class Mechanics:
    def __init__(self, case: ForgingCase, body: Body) -> None:
        self._case, self._body = case, body
        self.unknown = fem.Function(body.vectors(body.dimension + 1))
        self.values = self.unknown.x.array.reshape(-1, body.dimension + 1)
        displacement, scaled_stress = self._split(self.unknown)
        self.material = Material(
            case.law,
            displacement,
            case.temperature,
            geometry=body.geometry,
            degree=1 if case.sizing else 2,
            with_pressure=False,
        )
        self.deformation_gradient = ufl.Identity(3) + self.material.gradient(displacement)
        self.project = Projection(body, self.material.points, self.material.volumes)

        self.typical_stress = case.law.evaluate(
            0.1, case.press.typical_rate, case.temperature
        ).stress
        # The unknown is q over this, which gives its equation the size and unit of a force.
        size = np.ptp(body.shape.points[body.shape.cells], axis=1).mean()
        self._stress_scale = fem.Constant(body.mesh, 10.0 * self.typical_stress / size)
        self._volumetric = self.material.quadrature_function((3,))
        self._die_normal = fem.Function(body.vectors(body.dimension))
        self._area_form = self._compile_areas()

        areas = self.areas()[: body.owned, 0]
        surface = np.flatnonzero(areas > 0.0)
        self.contact = DieContact(
            case,
            surface,
            body.points[surface],
            areas[surface],
            body.spacing()[surface],
            self.typical_stress,
        )
        self._facing = Facing(body, case.dies, averaged=case.sizing is not None)
        options, matrix_type = self._linear_solver()
        self.problem = Problem(
            self.material,
            self._residual(scaled_stress),
            self.unknown,
            self._mirror_conditions(),
            tolerance=TOLERANCE,
            nodal_forces=self.contact,
            petsc_options=options,
            matrix_type=matrix_type,
        )

    @property
    def displacement(self) -> np.ndarray:
        return self.values[:, :-1]

    @property
    def mean_stress(self) -> np.ndarray:
        return self.values[:, -1] * self._stress_scale.value

    @mean_stress.setter
    def mean_stress(self, values: np.ndarray) -> None:
        self.values[:, -1] = values / self._stress_scale.value

    def touch(self) -> Touch:
        return self.contact.touch(self.values[self.contact.nodes])

    def on_nodes(self, on_surface: np.ndarray) -> np.ndarray:
        values = np.zeros(len(self._body.points))
        values[self.contact.nodes] = on_surface
        return values

    def conditions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The strain, rate and temperature of the last solve, at the quadrature points."""
        trial = self.material.trial
        return trial.plastic_strain, trial.plastic_rate, self.material.temperatures()

    def nearest_dies(self, height: float) -> Nearest:
        """From where the nodes of the surface are now."""
        self.unknown.x.scatter_forward()
        positions = self._body.points + self.displacement
        return self._facing.nearest(positions, height, self.contact.nodes)

    def face_dies(self, nearest: Nearest) -> None:
        contact = self.contact
        contact.face(nearest, self.displacement[contact.nodes])
        self._die_normal.x.array.reshape(self.displacement.shape)[contact.nodes] = nearest.normal
        self._die_normal.x.scatter_forward()

    def seat(self, forces: np.ndarray) -> None:
        """Put the nodes that had these normal forces back on the dies."""
        nodes = self.contact.nodes
        self.displacement[nodes] = self.contact.seated(self.displacement[nodes], forces[nodes])
        if 0 in self._body.shape.mirrors:
            self.displacement[self._body.points[:, 0] == 0.0, 0] = 0.0

    def areas(self) -> np.ndarray:
        """Each node's present share of the surface, and of its projection on a die."""
        vector = fem.assemble_vector(self._area_form)
        vector.scatter_reverse(la.InsertMode.add)
        return vector.array.reshape(self.values.shape)[:, :2]

    def set_conditions(
        self, temperature: np.ndarray, softness: np.ndarray | float, drift: np.ndarray | float = 0.0
    ) -> None:
        """Take nodal temperatures. `softness` is a plastic strain over its flow stress.

        `drift` is the change of volume that earlier steps have left at each quadrature point.
        """
        law = self._case.law
        self.material.temperature = at_points = self.project.at_points(temperature)
        _, bulk = moduli(law, at_points)
        # 1 / μ is the secant compliance in shear, which plastic flow raises far above 1 / G.
        shear, _ = moduli(law, self._case.temperature)
        columns = self._swelling(at_points) + drift, 1.0 / bulk, 1.0 / shear + 3.0 * softness
        self.material.assign(self._volumetric, np.column_stack(np.broadcast_arrays(*columns)))

    def kirchhoff_deviator(self) -> np.ndarray:
        return self.material.trial.stress @ self.material.deformation.swapaxes(1, 2)

    def pointwise(self) -> dict[str, np.ndarray]:
        """What work is reckoned from, at the quadrature points."""
        temperature = self.material.temperatures()
        shear, bulk = moduli(self._case.law, temperature)
        von_mises = np.sqrt(1.5 * deviator_squared(self.kirchhoff_deviator()))
        mean_stress = self.project.at_points(self.mean_stress)
        return {
            "von_mises": von_mises,
            "elastic_strain": von_mises / (3.0 * shear),
            "mean_stress": mean_stress,
            "dilatation": self._swelling(temperature) - 1.0 + mean_stress / bulk,
        }

    def elastic_energy(self) -> float:
        shear, bulk = moduli(self._case.law, self.material.temperatures())
        density = deviator_squared(self.kirchhoff_deviator()) / (4.0 * shear)
        density += self.project.at_points(self.mean_stress) ** 2 / (2.0 * bulk)
        return self._body.total(density * self.material.volumes)

    def drift(self, pointwise: dict[str, np.ndarray]) -> np.ndarray:
        """The change of volume that neither heat nor pressure accounts for. It sums to nothing."""
        return determinant(self.material.deformation) - 1.0 - pointwise["dilatation"]

    def volume_changes(self) -> tuple[float, float, float]:
        """The relative change of volume, its thermal part, and what the pressure leaves over."""
        volumes, total = self.material.volumes, self._body.total
        ratio = determinant(self.material.deformation)
        changes = (
            ratio - 1.0,
            self._swelling(self.material.temperatures()) - 1.0,
            self.drift(self.pointwise()),
        )
        whole, thermal, error = (total(change * volumes) / total(volumes) for change in changes)
        return whole, thermal, error

    def _swelling(self, temperature: np.ndarray) -> np.ndarray:
        """J_thermal, from the mean expansion coefficient since 20 °C."""
        expansion = self._case.law.properties.get("thermal_expansion")
        if expansion is None:
            return np.ones_like(temperature)
        now, start = (
            1.0 + expansion(T) * (T - ROOM_TEMPERATURE)
            for T in (temperature, self._case.temperature)
        )
        return (now / start) ** 3

    def _split(self, function: Any) -> tuple[Any, Any]:
        dimension = self._body.dimension
        return ufl.as_vector([function[i] for i in range(dimension)]), function[dimension]

    def _residual(self, scaled_stress: Any) -> Any:
        material, scale = self.material, self._stress_scale
        test, scaled_test = self._split(ufl.TestFunction(self.unknown.function_space))
        stress, stress_test = scale * scaled_stress, scale * scaled_test
        swelling, compressibility, compliance = (self._volumetric[k] for k in range(3))
        strain = ufl.det(self.deformation_gradient) - swelling - compressibility * stress
        mixed = stress * ufl.inner(ufl.cofac(self.deformation_gradient), material.gradient(test))
        mixed += strain * stress_test - compliance * self._fluctuation(stress, stress_test)
        return material.virtual_work(test) + mixed * material.weight * material.dx

    def _fluctuation(self, first: Any, second: Any) -> Any:
        """The cell's mean of (a − ā)(b − b̄), from the gradients in the reference cell.

        A long quadrilateral or hexahedron counts as a cube of its shortest side. Otherwise the
        steep, smooth pressure along a thin disc would be taken for a chequerboard.
        """
        jacobian = ufl.Jacobian(self._body.mesh)
        a, b = (ufl.dot(ufl.grad(field), jacobian) for field in (first, second))
        if self._body.shape.cell_type in ("quadrilateral", "hexahedron"):
            squares = [ufl.dot(jacobian[:, k], jacobian[:, k]) for k in range(len(a))]
            slopes = sum(a[k] * b[k] / square for k, square in enumerate(squares))
            return functools.reduce(ufl.min_value, squares) * slopes / 12.0
        vertices = self._body.dimension + 1
        return (vertices * ufl.dot(a, b) - sum(a) * sum(b)) / (vertices**2 * (vertices + 1))

    def _compile_areas(self) -> Any:
        """Nanson's formula. The present radius replaces the hoop stretch, 0 / 0 on the axis."""
        body, displacement = self._body, self._split(self.unknown)[0]
        in_plane = ufl.Identity(body.dimension) + ufl.grad(displacement)
        normal = ufl.dot(ufl.cofac(in_plane), ufl.FacetNormal(body.mesh))
        if body.shape.axisymmetric:
            normal *= 2.0 * np.pi * (ufl.SpatialCoordinate(body.mesh)[0] + displacement[0])
        test = ufl.TestFunction(self.unknown.function_space)
        facing = abs(ufl.dot(normal, self._die_normal))
        shares = ufl.sqrt(ufl.dot(normal, normal)) * test[0] + facing * test[1]
        return fem.form(shares * body.surface())

    def _mirror_conditions(self) -> list[Any]:
        space, width = self.unknown.function_space, self.values.shape[1]
        conditions = []
        for direction in self._body.shape.mirrors:
            nodes = np.flatnonzero(self._body.points[:, direction] == 0.0)
            unknowns = (nodes * width + direction).astype(np.int32)
            conditions.append(fem.dirichletbc(0.0, unknowns, space.sub(direction)))
        return conditions

    def _linear_solver(self) -> tuple[dict[str, Any], str | None]:
        body, choice = self._body, self._case.linear_solver
        large = body.dimension == 3 and 4 * len(body.shape.points) >= ITERATIVE_FROM
        if choice == "iterative" or (choice == "automatic" and large):
            iterative = {"ksp_type": "bcgs", "ksp_rtol": 1e-3, "ksp_max_it": 3000}
            return {**iterative, "pc_type": "bjacobi", "sub_pc_type": "ilu"}, "baij"
        if body.dimension == 2 and body.comm.size == 1:
            # At this size PETSc's own factorisation is several times as fast as MUMPS.
            ordering = "amd" if PETSc.Sys.hasExternalPackage("suitesparse") else "qmd"
            own = {"pc_type": "lu", "pc_factor_mat_ordering_type": ordering}
            return {"ksp_type": "preonly", **own}, "baij"
        direct = {"pc_type": "cholesky", "pc_factor_mat_solver_type": "mumps"}
        return {"ksp_type": "preonly", "mat_mumps_icntl_14": 60, **direct}, None
