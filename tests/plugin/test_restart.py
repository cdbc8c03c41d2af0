"""Run as a script, this file is also the parallel half of its own last test."""

import sys
import zipfile

import numpy as np
import pytest
import ufl
from dolfinx import fem, mesh
from mpi4py import MPI

from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.fem import Material, Problem

TC4 = Law.load("tc4")


class Squeeze:
    """A block between sticking dies, so that no two points have the same state."""

    def __init__(self, law=TC4, cells=(3, 4), width=4.0, order=2, tagged=None, **options):
        block = mesh.create_rectangle(MPI.COMM_WORLD, [(0, 0), (width, 6)], cells)
        space = fem.functionspace(block, ("P", order, (2,)))
        self.displacement, self._dies = fem.Function(space), fem.Function(space)
        ends = fem.locate_dofs_geometrical(space, lambda x: np.abs(x[1] - 3) > 2.999)
        self._conditions = [fem.dirichletbc(self._dies, ends)]
        if tagged is not None:
            options["region"] = mesh.meshtags(block, 2, np.int32(tagged), 1), 1
        options.setdefault("geometry", "plane_strain")
        self.material = Material(law, self.displacement, 1173.15, **options)
        self._problem = None

    def push(self, *strains):
        work = self.material.virtual_work(ufl.TestFunction(self.displacement.function_space))
        self._problem = self._problem or Problem(
            self.material, work, self.displacement, self._conditions
        )
        for strain in strains:
            self._dies.interpolate(lambda x, strain=strain: np.outer([0, -strain], x[1]))
            self._problem.step(0.1)
        return self

    def assert_like(self, other):
        ours, theirs = self.material.trial, other.material.trial
        np.testing.assert_allclose(ours.state, theirs.state, atol=1e-7)
        np.testing.assert_allclose(ours.stress, theirs.stress, atol=1e-4)
        np.testing.assert_allclose(ours.plastic_work, theirs.plastic_work, atol=1e-5)
        np.testing.assert_allclose(self.displacement.x.array, other.displacement.x.array, atol=1e-7)


@pytest.mark.parametrize("strain", ["finite", "small"])
def test_a_restored_run_is_the_unbroken_one(strain, tmp_path):
    unbroken = Squeeze(strain=strain).push(0.01)
    unbroken.material.save(tmp_path / "state.npz")
    snapshot = unbroken.push(0.02, 0.03).material.snapshot()
    unbroken.material.save(tmp_path / "state.npz")

    from_file, rewound = Squeeze(strain=strain).push(), Squeeze(strain=strain).push(0.01, -0.01)
    from_file.material.load(tmp_path / "state.npz")
    rewound.material.restore(snapshot)
    for run in (from_file, rewound):
        run.assert_like(unbroken)
        with pytest.raises(FlowstressError, match="smaller"):
            run.push(np.nan)
        run.assert_like(unbroken)
    unbroken.push(0.04)
    for run in (from_file, rewound):
        run.push(0.04).assert_like(unbroken)


@pytest.mark.parametrize("strain", ["finite", "small"])
def test_writing_the_arrays_restarts_a_run_too(strain):
    unbroken, restarted = Squeeze(strain=strain).push(0.01, 0.02), Squeeze(strain=strain)
    restarted.displacement.x.array[:] = unbroken.displacement.x.array
    restarted.material.state[:] = unbroken.material.state
    if strain == "small":
        with pytest.raises(FlowstressError, match="without the `deformation`"):
            restarted.material.update(0.1)
        restarted.material.deformation[:] = unbroken.material.deformation
    restarted.push(0.03).assert_like(unbroken.push(0.03))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strain": "small"}, "strain finite, and this material has small"),
        ({"geometry": "axisymmetric"}, "geometry plane_strain"),
        ({"degree": 4}, "quadrature degree 2"),
        ({"order": 3, "degree": 2}, "unknowns a cell"),
        ({"cells": (4, 4)}, "mesh cells 24, and this material has 32"),
        ({"cells": (4, 3)}, "use the same mesh"),
        ({"width": 4.1}, "nodes lie elsewhere"),
        ({"tagged": [0]}, "material cells 2"),
        ({"tagged": [2, 3]}, "other cells"),
        ({"law": TC4.with_properties(young=5e4)}, "other_law=True"),
    ],
)
def test_a_mismatch_is_named_and_changes_nothing(change, message, tmp_path):
    saved = Squeeze(tagged=[0, 1]).material
    saved.state[:, 6] = 0.5
    saved.save(tmp_path / "state.npz")
    other = Squeeze(**{"tagged": [0, 1]} | change).material
    with pytest.raises(FlowstressError, match=message):
        other.restore(saved.snapshot())
    with pytest.raises(FlowstressError, match=rf"state\.npz: .*{message}"):
        other.load(tmp_path / "state.npz")
    assert not other.state.any()
    if "law" in change:
        other.load(tmp_path / "state.npz", other_law=True)
        np.testing.assert_array_equal(other.state, saved.state)


def test_a_wrong_or_damaged_file_is_refused_and_a_users_file_is_kept(tmp_path):
    material, path = Squeeze().material, tmp_path / "state.npz"
    with pytest.raises(FlowstressError, match="no such file"):
        material.load(path)
    material.save(path)
    whole = path.read_bytes()
    with zipfile.ZipFile(path) as good, zipfile.ZipFile(tmp_path / "objects.npz", "w") as bad:
        for name in good.namelist():
            with bad.open(name, "w") as member:
                if name == "material_state.npy":
                    np.save(member, np.zeros((24, 3, 8), dtype=object))
                else:
                    member.write(good.read(name))
    for content in (whole[: len(whole) // 2], (tmp_path / "objects.npz").read_bytes(), b"notes"):
        path.write_bytes(content)
        with pytest.raises(FlowstressError, match=r"state\.npz: not a whole state"):
            material.load(path)
    with pytest.raises(FlowstressError, match="give --force"):
        material.save(path)
    assert path.read_bytes() == b"notes"
    material.save(path, force=True)
    material.load(path)


def test_a_state_passes_from_one_rank_to_two_and_back(mpirun, tmp_path):
    unbroken = Squeeze(strain="small").push(0.01, 0.02)
    unbroken.material.save(tmp_path / "one.npz")
    result = mpirun(sys.executable, __file__, tmp_path)
    assert result.returncode == 0, result.stderr
    restarted = Squeeze(strain="small")
    restarted.material.load(tmp_path / "two.npz")
    restarted.push(0.04).assert_like(unbroken.push(0.03, 0.04))


def go_on_in_parallel(folder):
    run = Squeeze(strain="small")
    run.material.load(f"{folder}/one.npz")
    snapshot = run.material.snapshot()
    run.push(0.05).material.restore(snapshot)
    run.push(0.03).material.save(f"{folder}/two.npz")
    # A fault that one rank alone can see must stop them all.
    with pytest.raises(FlowstressError, match="folder"):
        run.material.save(folder)
    run.material.temperature = 1173.15 * MPI.COMM_WORLD.rank
    with pytest.raises(FlowstressError, match="0 K"):
        run.push(0.04)
    with pytest.raises(FlowstressError, match="not covered at all: 23 cells"):
        Squeeze(tagged=[0] * MPI.COMM_WORLD.rank).push()


if __name__ == "__main__":
    go_on_in_parallel(sys.argv[1])
