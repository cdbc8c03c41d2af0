"""A law in a DOLFINx problem of one's own: a hot plate under a flat punch, in plane strain.

Run it with `python -m flowstress.fem_examples.tutorial`, with or without `mpirun -n 2` in front.
Lengths are in mm and stresses in MPa, so the force is in N for each mm of the plate's width.
"""

import numpy as np
import ufl
from dolfinx import fem, mesh
from mpi4py import MPI

from flowstress.plugin import Law
from flowstress.plugin.fem import Material, Problem

# The mesh, the space and the boundary conditions are plain DOLFINx. This is a quarter of the
# plate. Plastic flow keeps its volume, which would lock linear elements, so they are quadratic.
plate = mesh.create_rectangle(MPI.COMM_WORLD, [(0.0, 0.0), (20.0, 5.0)], (32, 8))
space = fem.functionspace(plate, ("Lagrange", 2, (2,)))
displacement = fem.Function(space)


def hold(direction: int, value: fem.Constant, where: object) -> fem.DirichletBC:
    facets = mesh.locate_entities_boundary(plate, 1, where)
    unknowns = fem.locate_dofs_topological(space.sub(direction), 1, facets)
    return fem.dirichletbc(value, unknowns, space.sub(direction))


zero, stroke = fem.Constant(plate, 0.0), fem.Constant(plate, 0.0)
conditions = [
    hold(0, zero, lambda x: np.isclose(x[0], 0.0)),
    hold(1, zero, lambda x: np.isclose(x[1], 0.0)),
    hold(1, stroke, lambda x: np.isclose(x[1], 5.0) & (x[0] < 5.01)),
]

# The temperature, in kelvin, may be a number, a Function or any expression. The skin is cooler.
height = ufl.SpatialCoordinate(plate)[1]
temperature = 1200.0 - 40.0 * (height / 5.0) ** 2

# The material serves its stress at the quadrature points. The weak form is yours: add any terms.
material = Material(Law.load("tc4"), displacement, temperature, geometry="plane_strain")
residual = ufl.inner(material.stress, material.gradient(ufl.TestFunction(space))) * material.dx
problem = Problem(material, residual, displacement, conditions)

# By virtual work, a punch's force is the integral of the vertical stress over the plate's height.
force = fem.form(-2.0 * material.stress[1, 1] / 5.0 * material.dx)

speed, time, end, time_step = 1.0, 0.0, 0.5, 0.01
while time < end:
    time_step = min(time_step, end - time)
    stroke.value = -speed * (time + time_step)
    if problem.solve(time_step):
        problem.commit()
        time, time_step = time + time_step, min(2.0 * time_step, 0.05)
        load = plate.comm.allreduce(fem.assemble_scalar(force))
        if plate.comm.rank == 0:
            print(f"stroke {2.0 * speed * time:.3f} mm: {load:.1f} N/mm")
    elif time_step > 1e-6:
        time_step /= 2.0  # A failed solve has already rolled the material back.
    else:
        raise RuntimeError(problem.failure)

# Cauchy stress, triaxiality and plastic strain, to write with dolfinx.io for ParaView.
fields = material.fields()
plastic_strain = fields["plastic_strain"]
