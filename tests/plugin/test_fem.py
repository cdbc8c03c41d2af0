import subprocess
import sys
import warnings
from xml.etree import ElementTree

import basix.ufl
import dolfinx_external_operator as external
import numpy as np
import pytest
import scipy
import ufl
from dolfinx import fem, io, mesh
from mpi4py import MPI

from flowstress.plugin import FlowstressError, TemperatureWarning, drive_uniaxial, johnson_cook
from flowstress.plugin.fem import Material, Problem
from flowstress.plugin.fem.external_operator import ExternalMaterial

LINEAR = johnson_cook(100.0, 50.0).with_properties(young=70e3, poisson=0.3)


class Block:
    """A unit square or cube on rollers, whose last coordinate is squeezed by `stroke`."""

    def __init__(self, dimension, cells=2, sticking=False, order=2):
        create = mesh.create_unit_cube if dimension == 3 else mesh.create_unit_square
        self.mesh = create(MPI.COMM_WORLD, *[cells] * dimension)
        self.space = fem.functionspace(self.mesh, ("P", order, (dimension,)))
        self.displacement, self.test = fem.Function(self.space), ufl.TestFunction(self.space)
        self.stroke, zero = fem.Constant(self.mesh, 0.0), fem.Constant(self.mesh, 0.0)
        last = dimension - 1
        held = [(k, k, 0.0, zero) for k in range(dimension)] + [(last, last, 1.0, self.stroke)]
        self.conditions = [self._hold(*rule) for rule in held + [(0, last, 1.0, zero)] * sticking]

    def _hold(self, component, axis, place, value):
        dimension, space = self.mesh.topology.dim - 1, self.space.sub(component)
        facets = mesh.locate_entities_boundary(
            self.mesh, dimension, lambda x: np.isclose(x[axis], place)
        )
        return fem.dirichletbc(value, fem.locate_dofs_topological(space, dimension, facets), space)

    def problem(self, *materials):
        residual = sum(material.virtual_work(self.test) for material in materials)
        return Problem(materials, residual, self.displacement, self.conditions)


@pytest.mark.parametrize(("dimension", "geometry"), [(3, "3d"), (2, "axisymmetric")])
def test_homogeneous_compression_is_the_point_drivers(tc4, dimension, geometry):
    block, strains = Block(dimension, 1), -np.linspace(0.02, 0.2, 10)
    temperature = fem.Function(fem.functionspace(block.mesh, ("P", 1)))
    material = Material(tc4, block.displacement, temperature, geometry=geometry)
    problem, temperatures = block.problem(material), np.linspace(1200, 1100, 10)
    for strain, temperature.x.array[:] in zip(strains, temperatures, strict=True):
        block.stroke.value = np.expm1(strain)
        problem.step(0.1)
    expected = drive_uniaxial(tc4, strains, temperatures, rate=0.2)
    force = expected.axial_stress[-1] * expected.deformation_gradient[-1, 1, 1] ** 2
    np.testing.assert_allclose(
        material.trial.stress[:, dimension - 1, dimension - 1], force, rtol=1e-6
    )
    np.testing.assert_allclose(
        material.cell_average(material.trial.plastic_strain).x.array,
        expected.plastic_strain[-1],
        rtol=1e-6,
    )


def test_small_plane_strain_approaches_two_over_root_three():
    block, perfect = Block(2), johnson_cook(100.0).with_properties(young=70e3, poisson=0.3)
    material = Material(perfect, block.displacement, 300.0, geometry="plane_strain", strain="small")
    problem = block.problem(material)
    for block.stroke.value in -np.linspace(0.005, 0.05, 10):
        problem.step(1.0)
    np.testing.assert_allclose(material.trial.stress[:, 1], -200 / np.sqrt(3), rtol=1e-5)


def test_two_regions_in_series_share_the_stroke():
    block, soft = Block(2), johnson_cook(100.0).with_properties(young=70e3, poisson=0.0)
    cells = np.arange(8, dtype=np.int32)
    upper = mesh.compute_midpoints(block.mesh, 2, cells)[:, 1] > 0.5
    tags = mesh.meshtags(block.mesh, 2, cells, np.where(upper, 2, 1).astype(np.int32))
    options = {"geometry": "plane_strain", "strain": "small"}
    first = Material(soft, block.displacement, 300.0, region=(tags, 1), **options)
    second = Material(
        soft.with_properties(young=210e3), block.displacement, 300.0, region=(tags, 2), **options
    )
    block.stroke.value = -1e-4
    block.problem(first, second).step(1.0)
    for material in (first, second):
        assert material.volumes.sum() == pytest.approx(0.5)
        np.testing.assert_allclose(material.trial.stress[:, 1], -1e-4 / (0.5 / 70e3 + 0.5 / 210e3))


def test_newton_converges_quadratically_in_uneven_flow(tc4):
    block = Block(2, 4, sticking=True)
    problem = block.problem(Material(tc4, block.displacement, 1150.0, geometry="axisymmetric"))
    problem.tolerance = 1e-11
    for block.stroke.value in (-0.005, -0.02, -0.04):
        problem.step(0.1)
    norms = np.array(problem.residual_norms) / problem.residual_norms[1]
    close = np.flatnonzero(norms < 1e-3)[0]
    assert len(norms) - close <= 4 and norms[close + 1] < norms[close] ** 1.5


def test_a_failed_step_is_rolled_back_and_cannot_be_committed():
    block = Block(2)
    material = Material(LINEAR, block.displacement, 300.0, geometry="plane_strain")
    problem = block.problem(material)
    block.stroke.value = -0.01
    problem.step(1.0)
    state, values = material.state.copy(), block.displacement.x.array.copy()
    stress, force = material.trial.stress.copy(), fem.form(material.stress[1, 1] * material.dx)
    before = fem.assemble_scalar(force)
    block.stroke.value = -1.5
    with pytest.raises(FlowstressError, match="smaller"):
        problem.step(1.0)
    with pytest.raises(FlowstressError, match="no successful update"):
        material.commit()
    np.testing.assert_array_equal(material.state, state)
    np.testing.assert_array_equal(material.trial.stress, stress)
    assert fem.assemble_scalar(force) == before
    np.testing.assert_array_equal(block.displacement.x.array, values)
    block.stroke.value = -0.02
    problem.step(1.0)
    assert material.state[:, 6].min() > state[:, 6].max()


def test_balanced_loads_can_be_held_and_taken_off():
    block = Block(2)
    material = Material(LINEAR, block.displacement, 300.0, geometry="axisymmetric", strain="small")
    pressure, normal = fem.Constant(block.mesh, 0.0), ufl.FacetNormal(block.mesh)
    ends = pressure * normal[1] * block.test[1] * material.weight * ufl.ds
    residual = material.virtual_work(block.test) + ends
    options = {"snes_max_it": 20}
    problem = Problem(
        material, residual, block.displacement, block.conditions[:2], petsc_options=options
    )
    assert problem.snes.getKSP().getPC().getType() == "lu"
    for pressure.value in (105.0, 105.0, 0.0, 0.0):
        problem.step(1.0)
    np.testing.assert_allclose(material.trial.plastic_strain, 5 / 50)
    np.testing.assert_allclose(material.trial.stress, 0, atol=1e-6)


def test_misuse_is_named():
    block, options = Block(2), {"geometry": "plane_strain"}
    with pytest.raises(FlowstressError, match="time step must"):
        block.problem(Material(LINEAR, block.displacement, 300.0, **options)).step(-1.0)
    with pytest.raises(FlowstressError, match="tangent=True"):
        block.problem(Material(LINEAR, block.displacement, 300.0, tangent=False, **options))
    with pytest.raises(FlowstressError, match="does not depend on the unknown"):
        block.problem(Material(LINEAR, fem.Function(block.space), 300.0, **options))


def test_linear_elements_are_refused_once_they_would_lock():
    def squeeze(sticking, order, **options):
        block = Block(2, sticking=sticking, order=order)
        material = Material(LINEAR, block.displacement, 300.0, geometry="axisymmetric", **options)
        block.stroke.value = -0.02
        block.problem(material).step(1.0)
        return material.trial.plastic_work @ material.volumes

    with pytest.warns(UserWarning, match="lock"):
        assert squeeze(False, 1) == pytest.approx(squeeze(False, 2))
        with pytest.raises(FlowstressError, match="uneven, and linear elements lock"):
            squeeze(True, 1)
    assert squeeze(True, 1, allow_locking=True) > squeeze(True, 2)


@pytest.mark.filterwarnings("ignore:linear elements")
def test_a_locked_step_is_rolled_back():
    block = Block(2, sticking=True, order=1)
    problem = block.problem(Material(LINEAR, block.displacement, 300.0, geometry="axisymmetric"))
    block.stroke.value = -0.02
    with pytest.raises(FlowstressError, match="lock"):
        problem.step(1.0)
    assert not block.displacement.x.array.any()


@pytest.mark.filterwarnings("ignore:linear elements")
def test_linear_elements_may_follow_uneven_flow_that_does_not_lock_them():
    thermal = {"m": 1.0, "reference_temperature": 300.0, "melting_temperature": 1000.0}
    law, loads = johnson_cook(100.0, 50.0, **thermal).with_properties(young=70e3, poisson=0.3), []
    for order in (1, 2):
        block = Block(2, 12, order=order)
        warmer = 300.0 + 50.0 * ufl.SpatialCoordinate(block.mesh)[1]
        material = Material(law, block.displacement, warmer, geometry="axisymmetric")
        problem = block.problem(material)
        for block.stroke.value in (-0.002, -0.005, -0.01, -0.02):
            problem.step(1.0)
        assert np.ptp(material.trial.plastic_strain) > 0.004
        loads.append(material.trial.stress[:, 1, 1] @ material.volumes)
    assert loads[0] == pytest.approx(loads[1], rel=1e-3)


@pytest.mark.parametrize("strain", ["finite", "small"])
def test_the_external_operator_assembles_what_the_material_does(tc4, strain):
    block = Block(2)
    block.displacement.interpolate(lambda x: 0.05 * np.array([x[0] * x[1], -x[1] - x[0] ** 2]))
    trial, options = ufl.TrialFunction(block.space), {"geometry": "axisymmetric", "strain": strain}
    plain = Material(tc4, block.displacement, 1150.0, **options)
    plain.update(0.1)
    residual = plain.virtual_work(block.test)
    jacobian = plain.linearise(residual, block.displacement, trial)

    material = ExternalMaterial(tc4, block.displacement, 1150.0, **options)
    material.time_step = 0.1
    work = material.virtual_work(block.test)
    slope = ufl.algorithms.expand_derivatives(ufl.derivative(work, block.displacement, trial))
    (work, operators), (slope, derivatives) = map(
        external.replace_external_operators, (work, slope)
    )
    operands = external.evaluate_operands(operators)
    external.evaluate_external_operators(operators + derivatives, operands)
    vectors = (fem.assemble_vector(fem.form(form)).array for form in (work, residual))
    np.testing.assert_allclose(*vectors, atol=1e-9)
    matrices = (fem.assemble_matrix(fem.form(form)).to_dense() for form in (slope, jacobian))
    np.testing.assert_allclose(*matrices, atol=1e-6)
    material.commit()
    np.testing.assert_array_equal(material.state, plain.trial.state)


def test_the_tutorial_gives_a_plane_strain_load_alone_and_on_two_ranks(tc4, mpirun):
    command = [sys.executable, "-m", "flowstress.fem_examples.tutorial"]
    alone = subprocess.check_output(command, text=True)
    assert mpirun(*command).stdout == alone
    # A square block under a punch needs about 2σ / √3 over the punch's 10 mm.
    ideal = 10 * 2 / np.sqrt(3) * tc4.evaluate(0.1, 0.25, 1187.0).stress
    assert 1.0 < float(alone.split()[-2]) / ideal < 1.4


def coupled_block(kind, law, strain):
    """Displacement and temperature as one unknown, part way through an uneven squeeze."""
    square = Block(2).mesh
    parts = [
        basix.ufl.element("P", "triangle", 2, shape=(2,)),
        basix.ufl.element("P", "triangle", 1),
    ]
    unknown = fem.Function(fem.functionspace(square, basix.ufl.mixed_element(parts)))
    # The cells nearest x = 0 stay elastic, where only the modulus depends on temperature.
    unknown.sub(0).interpolate(lambda x: 0.02 * np.array([x[0] ** 4, -x[1] * x[0] ** 3]))
    unknown.sub(1).interpolate(lambda x: 850.0 + 60.0 * x[1])
    displacement, celsius = ufl.split(unknown)
    material = kind(law, displacement, celsius + 273.15, geometry="plane_strain", strain=strain)
    return unknown, material, material.virtual_work(ufl.TestFunctions(unknown.function_space)[0])


@pytest.mark.parametrize("strain", ["finite", "small"])
@pytest.mark.parametrize("kind", [Material, ExternalMaterial])
def test_the_jacobian_of_a_coupled_problem_matches_differences(tc4, kind, strain):
    unknown, material, residual = coupled_block(kind, tc4, strain)
    trial = ufl.TrialFunction(unknown.function_space)
    if kind is Material:
        jacobian = material.linearise(residual, unknown, trial)
    else:
        material.time_step = 0.02
        jacobian = ufl.algorithms.expand_derivatives(ufl.derivative(residual, unknown, trial))
        (residual, stresses), (jacobian, tangents) = map(
            external.replace_external_operators, (residual, jacobian)
        )
    residual, start = fem.form(residual), unknown.x.array.copy()

    def forces(change):
        unknown.x.array[:] = start + change
        if kind is Material:
            material.update(0.02)
        else:
            operands = external.evaluate_operands(stresses)
            external.evaluate_external_operators(stresses + tangents, operands)
        return fem.assemble_vector(residual).array

    forces(0.0)
    matrix = fem.assemble_matrix(fem.form(jacobian)).to_dense()
    for part, size in ((0, 1e-9), (1, 1e-2)):
        entries = np.ravel(unknown.function_space.sub(part).collapse()[1])
        change = np.zeros_like(start)
        change[entries] = size * np.random.default_rng(0).normal(size=len(entries))
        expected = (forces(change) - forces(-change)) / 2
        assert 0 < np.linalg.norm(matrix @ change - expected) < 1e-4 * np.linalg.norm(expected)


def test_a_derivative_that_would_be_silently_zero_is_refused(tc4):
    unknown, material, residual = coupled_block(Material, tc4, "finite")
    trial, options = ufl.TrialFunction(unknown.function_space), {"geometry": "plane_strain"}
    material.linearise(residual, unknown, trial)
    with pytest.raises(FlowstressError, match="do not replace it"):
        material.temperature = 1100.0
    for operands in ((ufl.split(unknown)[0], unknown.sub(1)), (unknown.sub(0), 1100.0)):
        with pytest.raises(FlowstressError, match=r"ufl\.split"):
            Material(tc4, *operands, **options).linearise(residual, unknown, trial)
        with pytest.raises(FlowstressError, match=r"ufl\.split"):
            ExternalMaterial(tc4, *operands, **options)


def test_a_temperature_left_at_zero_or_given_in_celsius_is_named(tc4):
    block = Block(2)
    field = fem.Function(fem.functionspace(block.mesh, ("P", 1)))
    problem = block.problem(Material(tc4, block.displacement, field, geometry="plane_strain"))
    block.stroke.value = -0.01
    for field.x.array[:] in (0.0, -20.0):
        with pytest.raises(FlowstressError, match="set it everywhere, in kelvin"):
            problem.step(0.1)
    for undershoot in (-2000.0, np.nan):  # A thermal solver's bad step is cut, not refused.
        field.x.array[:], field.x.array[0] = 1173.15, undershoot
        assert not problem.solve(0.1)
    with warnings.catch_warnings(action="error"):
        field.interpolate(lambda x: 1173.15 - 500.0 * x[1] ** 2)  # A chilled skin is no slip.
        problem.step(0.1)
    field.x.array[:] = 900.0
    with pytest.warns(TemperatureWarning, match="colder than the 1073–1283 K") as caught:
        problem.step(0.1)
    assert len(caught) == 1


def halves(block, *values):
    cells = np.arange(8, dtype=np.int32)
    upper = mesh.compute_midpoints(block.mesh, 2, cells)[:, 1] > 0.5
    tags = mesh.meshtags(block.mesh, 2, cells, np.where(upper, 2, 1).astype(np.int32))
    options = {"geometry": "plane_strain", "strain": "small"}
    return [
        Material(LINEAR, block.displacement, 300.0, region=value and (tags, value), **options)
        for value in values
    ]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (
            (1, 1),
            "twice or more: 4 cells with tag 1, as at .*not covered at all: 4 cells with tag 2",
        ),
        ((2,), r"\(not covered at all: 4 cells with tag 1, as at \(0\.\d+, 0\.[13]"),
        ((None, 2), r"twice or more: 4 cells with tag 2, as at \([^;]*\)\);"),
    ],
)
def test_cells_covered_twice_or_not_at_all_are_named(values, message):
    block = Block(2)
    with pytest.raises(FlowstressError, match=message):
        block.problem(*halves(block, *values))


def test_the_materials_must_be_those_of_the_residual():
    block = Block(2)
    lower, upper = halves(block, 1, 2)
    work = [material.virtual_work(block.test) for material in (lower, upper)]
    for materials, residual, message in (
        ([lower], sum(work), "was not given"),
        ([lower, upper], work[0], "not covered at all: 4 cells with tag 2.* add its virtual_work"),
        ([lower, upper, lower], sum(work), "listed twice"),
    ):
        with pytest.raises(FlowstressError, match=message):
            Problem(materials, residual, block.displacement, block.conditions)


def test_a_region_may_be_left_to_the_users_own_terms_and_layers_may_overlap():
    block = Block(2)
    lower, twin, upper = halves(block, 1, 1, 2)
    strain = ufl.sym(ufl.grad(block.displacement))
    die = 1e12 * ufl.inner(strain, ufl.grad(block.test)) * upper.dx
    residual = lower.virtual_work(block.test) + twin.virtual_work(block.test) + die
    block.stroke.value = -1e-4
    Problem([lower, twin], residual, block.displacement, block.conditions, overlap=True).step(1.0)
    assert np.average(lower.deformation[:, 1], weights=lower.volumes) == pytest.approx(-2e-4, 1e-4)


def test_materials_may_be_weighted_or_given_their_cells_by_the_form():
    block = Block(2)
    first, second, lower, upper = halves(block, None, None, 1, 2)
    block.stroke.value = -1e-4

    def work(material, part):
        return ufl.inner(material.stress, material.gradient(block.test)) * part.dx

    for residual in (
        0.3 * work(first, first) + 0.7 * work(second, second),
        work(first, lower) + work(second, upper),
        work(first, first),  # The second only watches.
    ):
        assert Problem([first, second], residual, block.displacement, block.conditions).solve(1.0)
        np.testing.assert_allclose(first.trial.stress[:, 1], -1e-4 * 70e3 / (1 - 0.3**2))
    with pytest.raises(FlowstressError, match="twice or more: 8 cells"):
        Problem([first, second], -work(first, first) - work(second, second), block.displacement)


@pytest.mark.parametrize("strain", ["finite", "small"])
def test_cauchy_stress_and_triaxiality_of_a_turned_bar(strain):
    """Hencky or Hooke elasticity in uniaxial stress, along an axis that is none of the mesh's."""
    block, axial = Block(3, 1), 1e-3
    turn = scipy.spatial.transform.Rotation.from_rotvec([0.4, -0.9, 0.7]).as_matrix()
    strains = axial * np.array([1.0, -0.3, -0.3])
    if strain == "finite":
        gradient, stress = turn * np.exp(strains) - np.eye(3), 70e3 * axial / np.exp(strains.sum())
    else:
        gradient, stress = (turn * strains) @ turn.T, 70e3 * axial
    expected = stress * np.outer(turn[:, 0], turn[:, 0])
    whole, mixed = (
        Material(LINEAR, block.displacement, 300.0, strain=strain, with_pressure=pressure)
        for pressure in (True, False)
    )
    whole.update(1.0)
    assert not whole.triaxiality().any()
    block.displacement.interpolate(lambda x: gradient @ x)
    for material, mean in ((whole, None), (mixed, fem.Constant(block.mesh, stress / 3))):
        material.update(1.0)
        fields = material.fields(mean)
        for tensors in (material.cauchy_stress(mean), fields["cauchy_stress"].x.array):
            assert np.abs(tensors.reshape(-1, 3, 3) - expected).max() < 1e-7
        np.testing.assert_allclose(fields["triaxiality"].x.array, 1 / 3)
        np.testing.assert_allclose(fields["von_mises_stress"].x.array, stress)
    with pytest.raises(FlowstressError, match="give mean_stress"):
        mixed.triaxiality()


@pytest.mark.parametrize(
    ("geometry", "expected"), [("axisymmetric", -1 / 3), ("plane_strain", -(3**-0.5))]
)
def test_triaxiality_in_plastic_compression_reaches_paraview(geometry, expected, tmp_path):
    block, perfect = Block(2), johnson_cook(100.0).with_properties(young=70e3, poisson=0.3)
    material = Material(perfect, block.displacement, 300.0, geometry=geometry)
    problem, fields = block.problem(material), material.fields()
    for block.stroke.value in -np.linspace(0.01, 0.1, 10):
        problem.step(1.0)
    material.fields(out=fields)
    with io.VTKFile(block.mesh.comm, tmp_path / "fields.pvd", "w") as file:
        file.write_function(list(fields.values()), 10.0)
    (piece,) = tmp_path.glob("*.vtu")
    arrays = {a.get("Name"): a for a in ElementTree.parse(piece).iter("DataArray")}
    assert arrays["cauchy_stress"].get("NumberOfComponents") == "9"
    written = np.array(arrays["triaxiality"].text.split(), dtype=float)
    np.testing.assert_allclose(written, expected, rtol=1e-4)


def test_the_fields_of_two_regions_join():
    block = Block(2)
    lower, upper = halves(block, 1, 2)
    block.stroke.value = -1e-4
    block.problem(lower, upper).step(1.0)
    stress = upper.fields(out=lower.fields())["cauchy_stress"].x.array.reshape(-1, 3, 3)
    np.testing.assert_allclose(stress[:, 1, 1], -1e-4 * 70e3 / (1 - 0.3**2))
