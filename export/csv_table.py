"""`csv`: the law on a grid, one row a point, for any program that takes a table."""

from pathlib import Path

import numpy as np

from flowstress.export.checks.comparison import Comparison
from flowstress.export.checks.tables import compare_table, reading
from flowstress.export.common.job import Job, Product
from flowstress.export.common.notes import notes
from flowstress.export.tables import extent
from flowstress.export.tables.table import Rates, Table

SUFFIX = ".csv"
OPTIONS = extent.OPTIONS


def build(job: Job) -> Product:
    table, _, remarks = extent.tabulate(job, tuple(Rates))
    units = job.units
    converted = table.in_units(units)
    columns = [
        grid.T.ravel() for grid in np.broadcast_arrays(*np.ix_(*converted.axes), converted.stress)
    ]
    rate = (
        "strain_rate" if units.system.time == 1.0 else f"strain_rate_per_{units.system.time_name}"
    )
    temperature = f"temperature_{units.scale.name.removeprefix('deg')}"
    lines = [f"{temperature},{rate},strain,stress_{units.system.stress_name}\n"]
    lines += [
        f"{T:.10g},{r:.10g},{p:.10g},{s:.7g}\n" for p, r, T, s in np.transpose(columns).tolist()
    ]
    return Product("".join(lines), notes(job, remarks), remarks)


def check(job: Job, folder: Path) -> list[Comparison]:
    with reading(job) as lines:
        rows = np.loadtxt(lines[1:], delimiter=",", usecols=(2, 1, 0, 3), ndmin=2)
        table = Table.from_rows(rows, job.units)
        return compare_table(job, [table.reader(rule) for rule in Rates], table.axes)
