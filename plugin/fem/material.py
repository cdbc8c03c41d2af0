"""The stress update, served at the quadrature points of a DOLFINx mesh."""

import functools
import itertools
import math
import warnings
from typing import Any

import basix
import basix.ufl
import numpy as np
import ufl
from dolfinx import fem
from mpi4py import MPI

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.fem import stresses
from flowstress.plugin.fem.dependence import depends_on, functions_in, refuse_views, view_error
from flowstress.plugin.fem.kinematics import Kinematics
from flowstress.plugin.fem.snapshot import Snapshot, collectively, put_back, take_snapshot
from flowstress.plugin.fem.snapshot_file import read_snapshot, write_snapshot
from flowstress.plugin.files import PathLike
from flowstress.plugin.law import Law
from flowstress.plugin.temperatures import check_above_zero, warn_if_far
from flowstress.plugin.update import Status, Update, run_kernel

STRESS_NAME = "flowstress_stress"
# Kelvin. The return map is solved to rounding error, so a central difference keeps 8 digits.
_TEMPERATURE_STEP = 1e-3
_STATE_TENSOR = np.s_[:, :6]
_LOCKING = (
    "linear elements lock in plastic flow, and give too high a load; use quadratic ones, or "
    "with_pressure=False and a pressure field, or accept that with allow_locking=True"
)
# Linear elements are exact in even flow: while the plastic strain differs from point to point by
# less than that of a proof stress.
_UNEVEN_FLOW = 0.002


class Material:
    """A law at the quadrature points of all cells, or of a `region`: (cell tags, value).

    `displacement` is a UFL expression of the unknown. `temperature` (K) is a number, a Constant,
    a Function or an expression. `degree` is that of the quadrature rule, by default enough for the
    element. With `with_pressure=False` the stress is deviatoric, for a mixed formulation to
    complete.

    `update` always starts from the committed state, so it can be called at every iteration.
    """

    def __init__(
        self,
        law: Law,
        displacement: Any,
        temperature: Any,
        *,
        geometry: str = "3d",
        strain: str = "finite",
        degree: int | None = None,
        region: tuple[Any, int] | None = None,
        with_pressure: bool = True,
        tangent: bool = True,
        allow_locking: bool = False,
    ) -> None:
        law.require("young", "poisson")
        self.law, self._temperature, self.region = law, temperature, region
        self._functions = functions_in(displacement)
        self.mesh = self._functions[0].function_space.mesh
        order = ufl.algorithms.estimate_total_polynomial_degree(displacement)
        if degree is None:
            degree = max(2, 2 * order - 2) if self.mesh.ufl_cell().is_simplex else 2 * order
        locks = order == 1 and with_pressure and (degree > 1 or self.mesh.ufl_cell().is_simplex)
        self._watch_locking = locks and not allow_locking
        if self._watch_locking:
            warnings.warn(_LOCKING, stacklevel=2)
        self.kinematics = Kinematics(self.mesh, geometry, strain)
        self._with_pressure, self._degree = with_pressure, degree
        # The ranks of a parallel run already fill the cores.
        self._threads = 1 if self.mesh.comm.size > 1 else None

        dimension = self.mesh.topology.dim
        if region is not None and region[0].dim != dimension:
            raise FlowstressError("a region needs tags of cells, and these are of facets or points")
        owned = np.arange(self.mesh.topology.index_map(dimension).size_local, dtype=np.int32)
        self.cells = owned if region is None else np.intersect1d(owned, region[0].find(region[1]))
        self.points, _ = basix.make_quadrature(self.mesh.basix_cell(), degree)
        """The quadrature points of the reference cell. Arrays run over cells, then over these."""
        self.dx = ufl.Measure("dx", domain=self.mesh, metadata={"quadrature_degree": degree})
        """The measure whose quadrature and cells are the material's."""
        self._rows: slice | np.ndarray = slice(len(owned) * len(self.points))
        if region is not None:
            if not self.mesh.comm.allreduce(len(self.cells)):
                raise FlowstressError(f"no cell has the tag {region[1]}")
            self.dx = self.dx(region[1], subdomain_data=region[0])
            per_cell = np.arange(len(self.points))
            self._rows = (self.cells[:, None] * len(per_cell) + per_cell).ravel()

        size = len(self.kinematics.components)
        self.stress_function = self.quadrature_function((size,))
        """The coefficient that forms see."""
        self.stress_function.name = STRESS_NAME
        self._thermal_tangent: fem.Function | None = None
        self._unknowns: list[Any] = []
        self._tangent = self.quadrature_function((size, size)) if tangent else None
        self.stress = self.kinematics.to_tensor(self.stress_function)
        """3 × 3, in MPa: first Piola-Kirchhoff at finite strain, Cauchy at small strain."""
        self._measure = self.kinematics.to_vector(self.gradient(displacement))
        self._expression = fem.Expression(self._measure, self.points)
        self._compiled: dict[str, tuple[Any, fem.Expression]] = {}

        count = len(self.cells) * len(self.points)
        shape = (3, 3) if self.kinematics.finite else (6,)
        self.trial = Update.allocate(count, shape, tangent)
        """The results of the last update, one row a quadrature point."""
        undeformed = np.eye(3) if self.kinematics.finite else np.zeros(6)
        self.deformation = np.broadcast_to(undeformed, (count, *shape)).copy()
        """F, or the small strain, of the last update."""
        self.state = self.trial.state.copy()
        """The committed state."""
        self._committed_tensor = self.state[_STATE_TENSOR].copy()
        self._committed_strain = self.deformation.copy()
        self._committed_stress = self.trial.stress.copy()
        self._committed_work = self.trial.plastic_work.copy()
        self.status = Status.OK
        """The worst status of the last update, over all ranks."""
        self._usable = self._warned = False
        self._restored: list[tuple[Any, np.ndarray]] = []

    @property
    def temperature(self) -> Any:
        return self._temperature

    @temperature.setter
    def temperature(self, value: Any) -> None:
        if value is not self._temperature and any(
            map(self._solved_for, (value, self._temperature))
        ):
            raise FlowstressError(
                "a temperature that depends on the unknown is part of the Jacobian, which is "
                "already formed; give it to Material at the start, and do not replace it"
            )
        self._temperature = value

    def gradient(self, field: Any) -> Any:
        """The 3 × 3 gradient of a displacement or test function, with any hoop term."""
        return self.kinematics.gradient(field)

    @property
    def weight(self) -> Any:
        """2πr if axisymmetric, else 1: the factor for every other integral of the weak form."""
        return self.kinematics.weight

    def virtual_work(self, test: Any) -> Any:
        """The form ∫ stress : ∇test over the body."""
        return ufl.inner(self.stress, self.gradient(test)) * self.weight * self.dx

    def linearise(self, residual: Any, unknown: Any, trial: Any) -> Any:
        """The part of the residual's Jacobian that comes from the change of this stress.

        It holds ∂σ/∂T too, if the temperature depends on the unknown.
        """
        if self._tangent is None:
            raise FlowstressError("a Jacobian needs a material with tangent=True")
        refuse_views(self._measure, unknown, "displacement")
        refuse_views(self.temperature, unknown, "temperature")

        def change(operand: Any) -> Any:
            return ufl.algorithms.expand_derivatives(ufl.derivative(operand, unknown, trial))

        changes = []
        if depends_on(self._measure, unknown):
            changes.append(ufl.dot(self._tangent, change(self._measure)))
        if depends_on(self.temperature, unknown):
            changes.append(self._thermal_function() * change(self.temperature))
        if not changes:
            raise view_error("displacement")
        self._unknowns.append(unknown)
        return ufl.derivative(residual, self.stress_function, sum(changes[1:], changes[0]))

    def update(self, time_step: float) -> bool:
        """Compute stress and tangent at the present displacement. Collective.

        False, on every rank, if any point asks for a smaller step.
        """
        measure = self._evaluate(self._expression, len(self.kinematics.components))
        return self._update(measure, time_step)

    def _update(self, measure: np.ndarray, time_step: float) -> bool:
        temperatures = self._screened_temperatures()
        self._adopt_written_state()
        count, components = len(self.state), self.kinematics.components
        flat = self.deformation.reshape(count, math.prod(self.deformation.shape[1:]))
        flat[:, components] = measure
        if self.kinematics.finite:
            flat[:, ::4] += 1.0
        self._run(temperatures, time_step, self.trial)
        self._fill(self.stress_function, self.trial.stress, components)
        if self._tangent is not None and self.trial.tangent is not None:
            pairs = [i * flat.shape[1] + j for i, j in itertools.product(components, components)]
            self._fill(self._tangent, self.trial.tangent, pairs)
        if self._thermal_tangent is not None:
            self._fill_thermal_tangent(temperatures, time_step)
        self.status = Status(self.mesh.comm.allreduce(self.trial.status.max(initial=0), MPI.MAX))
        self._usable = self.status == Status.OK
        return self._usable

    def _run(self, temperatures: np.ndarray, time_step: float, out: Update | None = None) -> Update:
        finite = self.kinematics.finite
        deformation = self.deformation if finite else self.deformation - self._committed_strain
        step = (deformation, temperatures, time_step, self.state)
        tangent = out is not None and out.tangent is not None
        shape = self.deformation.shape[1:]
        return run_kernel(self.law, shape, step, tangent, self._with_pressure, out, self._threads)

    def _thermal_function(self) -> fem.Function:
        """∂σ/∂T. It costs two more passes of the kernel, so it is kept only once asked for."""
        if self._thermal_tangent is None:
            self._thermal_tangent = self.quadrature_function(self.stress_function.ufl_shape)
        return self._thermal_tangent

    def _fill_thermal_tangent(self, temperatures: np.ndarray, time_step: float) -> None:
        """By differences, which take in the elastic constants' change as well as the law's."""
        hotter, colder = (
            self._run(temperatures + step, time_step).stress
            for step in (_TEMPERATURE_STEP, -_TEMPERATURE_STEP)
        )
        slope = (hotter - colder) / (2.0 * _TEMPERATURE_STEP)
        self._fill(self._thermal_function(), slope, self.kinematics.components)

    def _solved_for(self, temperature: Any) -> bool:
        return any(depends_on(temperature, unknown) for unknown in self._unknowns)

    def _screened_temperatures(self) -> np.ndarray:
        """All ranks judge the whole body's range, so that they stop or go on together."""
        values = self.temperatures()
        coldest, hottest = self._range(values)
        # A thermal solver may undershoot or fail, and the step is then cut. A body that is given
        # as wholly below zero is in °C.
        if coldest == 0.0 or (coldest <= hottest < 0.0 and not self._solved_for(self.temperature)):
            check_above_zero(self.law, coldest)
        self._warned = self._warned or warn_if_far(self.law, coldest, hottest, stacklevel=4)
        return values

    def _range(self, values: np.ndarray) -> tuple[float, float]:
        """The least and the greatest over all ranks. The least is NaN if any value is."""
        own = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
        if self.mesh.comm.size == 1:
            return own
        lows, highs = zip(*self.mesh.comm.allgather(own), strict=True)
        return math.nan if any(map(math.isnan, lows)) else min(lows), max(highs)

    def _adopt_written_state(self) -> None:
        """At small strain, an elastic strain written into `state` goes with `deformation`."""
        comm = self.mesh.comm
        if self.kinematics.finite or not comm.allreduce(
            not np.array_equal(self.state[_STATE_TENSOR], self._committed_tensor)
        ):
            return
        if not comm.allreduce(not np.array_equal(self.deformation, self._committed_strain)):
            raise FlowstressError(
                "at small strain, `state` was written without the `deformation` that goes with "
                "it; write both, or use snapshot() and restore()"
            )
        self._hold(self.deformation, self.trial.stress, self.trial.plastic_work)

    def commit(self) -> None:
        """Accept the last update as the start of the next step."""
        if not self._usable:
            raise FlowstressError("there is no successful update to commit")
        self.check_locking()
        self.state[:] = self.trial.state
        self._hold(self.deformation, self.trial.stress, self.trial.plastic_work)
        self._restored = []

    def check_locking(self) -> None:
        """Refuse the last update if linear elements have locked in it. Collective.

        Locked cells resist uneven flow by false pressures, which soon differ by more than the von
        Mises stress. Uneven flow that the cells can follow, as in shear, raises none.
        """
        if not self._watch_locking:
            return
        if np.ptp(self._range(self.trial.plastic_strain)) <= _UNEVEN_FLOW:
            return
        stress = self.cauchy_stress()
        mean_stress = stresses.mean_stress(stress)
        if np.ptp(self._range(mean_stress)) > self._range(stresses.von_mises(stress))[1]:
            raise FlowstressError(f"the plastic flow has become uneven, and {_LOCKING}")

    def _hold(self, deformation: np.ndarray, stress: np.ndarray, work: np.ndarray) -> None:
        """Keep what goes with the committed state."""
        self._committed_strain[:] = deformation
        self._committed_stress[:] = stress
        self._committed_work[:] = work
        if not self.kinematics.finite:
            self._committed_tensor[:] = self.state[_STATE_TENSOR]

    def rollback(self) -> None:
        """Forget every update since the last commit. The tangent waits for the next update."""
        self._adopt_written_state()
        for function, values in self._restored:
            function.x.array[:] = values
        self.trial.state[:] = self.state
        self.deformation[:] = self._committed_strain
        self.trial.stress[:] = self._committed_stress
        self.trial.plastic_work[:] = self._committed_work
        self._fill(self.stress_function, self.trial.stress, self.kinematics.components)
        self._usable = False

    def snapshot(self) -> Snapshot:
        """A copy of the committed state and of the displacement, for `restore`. Collective."""
        self._adopt_written_state()
        return self._take_snapshot()

    def restore(self, snapshot: Snapshot, *, other_law: bool = False) -> None:
        """Go on from a snapshot of this material, or of one made alike. Collective."""
        present = self._take_snapshot()
        aligned = collectively(self.mesh.comm, lambda: snapshot.aligned_with(present, other_law))
        self._restored = put_back(aligned, self._functions, self._committed())
        self._committed_tensor[:] = self.state[_STATE_TENSOR]
        self.status = Status.OK
        self.trial.status[:] = Status.OK
        self.rollback()

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write a snapshot to one file, which any number of ranks can `load`. Collective."""
        write_snapshot(path, self.snapshot(), force, self.mesh.comm)

    def load(self, path: PathLike, *, other_law: bool = False) -> None:
        """`restore` from a file. Collective."""
        present = self._take_snapshot()
        self.restore(read_snapshot(path, present, other_law, self.mesh.comm), other_law=other_law)

    def _committed(self) -> dict[str, np.ndarray]:
        return {
            "state": self.state,
            "deformation": self._committed_strain,
            "stress": self._committed_stress,
            "plastic_work": self._committed_work,
        }

    def _take_snapshot(self) -> Snapshot:
        settings = {
            "strain": self.kinematics.strain,
            "geometry": self.kinematics.geometry,
            "with_pressure": bool(self._with_pressure),
            "quadrature degree": int(self._degree),
        }
        per_cell = {
            name: values.reshape(len(self.cells), len(self.points), *values.shape[1:])
            for name, values in self._committed().items()
        }
        return take_snapshot(self.law, settings, self._functions, self.cells, per_cell)

    def cauchy_stress(self, mean_stress: Any = None) -> np.ndarray:
        """The true stress (n, 3, 3) of the last update, in MPa and in the mesh's axes.

        A material without pressure needs the mixed formulation's `mean_stress`, positive in
        tension, in any form that a temperature may take.
        """
        if (mean_stress is None) != bool(self._with_pressure):
            raise FlowstressError(
                "give mean_stress, the mixed formulation's tr σ / 3, if and only if the material "
                "has with_pressure=False"
            )
        if self.kinematics.finite:
            stress = stresses.from_piola(self.trial.stress, self.deformation)
        else:
            stress = stresses.from_mandel(self.trial.stress)
        if mean_stress is not None:
            stress += self._at_points(mean_stress, "mean_stress").reshape(-1, 1, 1) * np.eye(3)
        return stress

    def triaxiality(self, mean_stress: Any = None) -> np.ndarray:
        """The mean stress over the von Mises stress at each point: 1/3 in simple tension."""
        return stresses.triaxiality(self.cauchy_stress(mean_stress))

    def fields(
        self, mean_stress: Any = None, out: dict[str, fem.Function] | None = None
    ) -> dict[str, fem.Function]:
        """The results of the last update as cell averages, named for ParaView. Collective.

        `out`, from an earlier call, is filled in on this material's cells.
        """
        stress = self.cauchy_stress(mean_stress)
        values = {
            "cauchy_stress": stress,
            "von_mises_stress": stresses.von_mises(stress),
            "triaxiality": stresses.triaxiality(stress),
            "plastic_strain": self.trial.plastic_strain,
            "plastic_rate": self.trial.plastic_rate,
        }
        return {
            name: self.cell_average(values[name], name, (out or {}).get(name)) for name in values
        }

    def temperatures(self) -> np.ndarray:
        """The temperature at the quadrature points, or one value for all."""
        return self._at_points(self.temperature, "temperature")

    def _at_points(self, source: Any, name: str) -> np.ndarray:
        if isinstance(source, fem.Constant):
            return np.asarray(source.value, dtype=float)
        if not isinstance(source, ufl.core.expr.Expr):
            return np.asarray(source, dtype=float)
        if self._compiled.get(name, (None,))[0] is not source:
            self._compiled[name] = source, fem.Expression(source, self.points, self.mesh.comm)
        return self._evaluate(self._compiled[name][1], 1)[:, 0]

    @functools.cached_property
    def volumes(self) -> np.ndarray:
        """The undeformed volume that each quadrature point stands for. Collective at first."""
        test = ufl.TestFunction(self.quadrature_function().function_space)
        return fem.assemble_vector(fem.form(test * self.weight * self.dx)).array[self._rows]

    def cell_average(
        self, values: np.ndarray, name: str = "", out: fem.Function | None = None
    ) -> fem.Function:
        """Numbers or tensors at the points, such as `trial.plastic_strain`, as a field to save."""
        shape = values.shape[1:] if len(values) == len(self.state) else ()
        function = out
        if function is None:
            element = ("DG", 0, shape) if shape else ("DG", 0)
            function = fem.Function(fem.functionspace(self.mesh, element), name=name)
        volumes, width = self.volumes.reshape(-1, len(self.points), 1), math.prod(shape)
        sums = np.sum(values.reshape(*volumes.shape[:2], width) * volumes, axis=1)
        rows = function.function_space.dofmap.list[self.cells, 0]
        function.x.array.reshape(-1, width)[rows] = sums / volumes.sum(axis=1)
        function.x.scatter_forward()
        return function

    def quadrature_function(
        self, shape: tuple[int, ...] = (), values: np.ndarray | None = None
    ) -> fem.Function:
        """A function on the material's quadrature points, for forms that use `dx`."""
        element = basix.ufl.quadrature_element(self.mesh.basix_cell(), shape, degree=self._degree)
        function = fem.Function(fem.functionspace(self.mesh, element))
        if values is not None:
            self.assign(function, values)
        return function

    def assign(self, function: fem.Function, values: np.ndarray) -> None:
        """Set a `quadrature_function` from one row of values a point."""
        width = function.function_space.dofmap.bs
        function.x.array.reshape(-1, width)[self._rows] = np.reshape(values, (-1, width))

    def _fill(self, function: fem.Function, values: np.ndarray, columns: list[int]) -> None:
        rows = values.reshape(len(values), math.prod(values.shape[1:]))
        self.assign(function, rows if rows.shape[1] == len(columns) else rows.take(columns, axis=1))

    def _evaluate(self, expression: fem.Expression, width: int) -> np.ndarray:
        return expression.eval(self.mesh, self.cells).reshape(len(self.state), width)
