"""`deform`: a keyword file with the FSTRES table of type 3, which is interpolated linearly."""

from pathlib import Path

import numpy as np

from flowstress.export.checks.comparison import Comparison
from flowstress.export.checks.tables import compare_table, reading
from flowstress.export.common.job import Job, Product
from flowstress.export.common.notes import notes
from flowstress.export.common.text import in_rows, render
from flowstress.export.tables import extent
from flowstress.export.tables.table import Rates, Table
from flowstress.plugin import FlowstressError

SUFFIX = ".key"
OPTIONS = ("name", *extent.OPTIONS)
SCALES = {"mm-MPa-s": "C", "in-ksi-s": "F"}
"""DEFORM's UNIT 1 and UNIT 2."""


def build(job: Job) -> Product:
    units = job.units
    if units.scale.name != f"deg{SCALES.get(units.name)}":
        raise FlowstressError("DEFORM works only in mm-MPa-s with the scale C, or in-ksi-s with F")
    table, _, remarks = extent.tabulate(job, [Rates.LINEAR])
    converted = _held_beyond(table).in_units(units)
    blocks = [[f"{x:.9E}" for x in axis] for axis in converted.axes]
    blocks.append([f"{x:.9E}" for x in converted.stress.T.ravel().tolist()])
    deck = render(
        "decks/deform.key",
        job,
        remarks=remarks,
        unit=list(SCALES).index(units.name) + 1,
        counts=converted.stress.shape,
        rows=[row for block in blocks for row in in_rows(block, 72, "  ")],
    )
    return Product(deck, notes(job, remarks), remarks)


def check(job: Job, folder: Path) -> list[Comparison]:
    with reading(job) as lines:
        words = " ".join(line for line in lines if not line.startswith("*")).split()
        numbers = np.array(
            words[words.index("FSTRES", words.index("MTNAME") + 3) + 3 :], dtype=float
        )
        counts = numbers[:3].astype(int)
        strains, rates, temperatures, stress = np.split(numbers[3:], np.cumsum(counts))
        units = job.units
        axes = (strains, rates / units.system.time, units.kelvin(temperatures))
        table = Table(axes, stress.reshape(counts[::-1]).T * units.system.stress)
        return compare_table(job, [table.reader(Rates.LINEAR)], axes)


def _held_beyond(table: Table) -> Table:
    """DEFORM extrapolates, which could reach a negative stress, so the end values are repeated."""
    strains, rates, temperatures = table.axes
    # A rate slice starts at zero instead.
    rates = np.append(rates, 2.0 * rates[-1]) if len(rates) > 1 else np.array([0.0, 1.0])
    colder = [0.9 * temperatures[0]] if temperatures[0] > 0.0 else []
    axes = (
        np.append(strains, 2.0 * strains[-1]),
        rates,
        np.concatenate([colder, temperatures, [temperatures[-1] + 100.0]]),
    )
    return Table(axes, np.pad(table.stress, [(0, 1), (0, 1), (len(colder), 1)], mode="edge"))
