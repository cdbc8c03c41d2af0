"""How the load depends on the mesh, for docs/verification.md. It needs `pip install gmsh`."""

import tempfile
from pathlib import Path

import gmsh

from flowstress.fem_examples import simulate

CHILLED = """\
press = { reduction = 0.4, strain_rate = "0.1 / s" }
dies = { friction = { shear = 0.3 }, temperature = "400 degC", heat_transfer = "5 kW / m^2 / K" }
heat = { mode = "coupled", ambient = "25 degC", emissivity = 0.6 }
billet.temperature = "950 degC"
"""
SIZES = 'billet.diameter = "40 mm"\nbillet.height = "60 mm"\n'
CELL_SIZE = 6.0


def write_mesh(path: Path, dimension: int) -> None:
    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    if dimension == 3:
        gmsh.model.occ.addCylinder(0, 0, 0, 0, 0, 60, 20)
    else:
        gmsh.model.occ.addRectangle(0, 0, 0, 20, 60)
    gmsh.model.occ.synchronize()
    for option in ("Mesh.MeshSizeMin", "Mesh.MeshSizeMax"):
        gmsh.option.setNumber(option, CELL_SIZE)
    gmsh.model.mesh.generate(dimension)
    gmsh.write(str(path))
    gmsh.finalize()


def main(folder: Path) -> None:
    def show(title: str, tables: str, mesh: str) -> None:
        text = f'kind = "upsetting"\nmaterial.law = "tc4"\n{tables}mesh = {{ {mesh} }}'
        (folder / "case.toml").write_text(text)
        summary = simulate(folder / "case.toml", folder / "out").summary
        print(
            f"{title}, {mesh or 'default'}: {summary['force_kN']:.4g} kN, "
            f"{summary['cells']:,} cells, {summary['solve_seconds']:.0f} s, {summary['status']}",
            flush=True,
        )

    for mesh in ("", "divisions = 40", 'geometry = "3d"'):
        show("Chilled", CHILLED + SIZES, mesh)
    for name, dimension in (("triangles", 2), ("tetrahedra", 3)):
        write_mesh(folder / f"{name}.msh", dimension)
        for refinement in (", divisions = 0", ""):
            show("Chilled", CHILLED, f'file = "{name}.msh", unit = "mm"{refinement}')


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
