"""Comparing a table or a card that has been read back from its file with the core."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from flowstress.export.checks.comparison import Comparison
from flowstress.export.common.job import Job
from flowstress.export.tables.extent import seed_axes
from flowstress.export.tables.table import Axes, Reader, largest_error
from flowstress.plugin import FlowstressError, johnson_cook


@contextmanager
def reading(job: Job) -> Iterator[list[str]]:
    """The lines of the export, for a block that parses them."""
    try:
        yield job.path.read_text(encoding="ascii").splitlines()
    except (ValueError, LookupError, TypeError) as error:
        raise FlowstressError(f"{job.path}: not a whole {job.target} export: {error}") from error


def compare_table(job: Job, readers: Sequence[Reader], axes: Axes) -> list[Comparison]:
    """Between the file's own grid points, and out to the ends that were asked for."""
    strains, rates, temperatures = (
        np.unique(np.clip([ends[0], *axis, ends[-1]], ends[0], ends[-1]))
        for axis, ends in zip(axes, seed_axes(job), strict=True)
    )
    error = largest_error(job.law, readers, (strains, rates, temperatures))
    return [Comparison("the table as the solver interpolates it", error, job.tolerance)]


def compare_johnson_cook(job: Job, card: dict[str, float]) -> list[Comparison]:
    """`card` has the arguments of `johnson_cook`, in the solver's units."""
    units = job.units
    given = {name: units.kelvin(x) if "temperature" in name else x for name, x in card.items()}
    given.update({name: card[name] * units.system.stress for name in ("A", "B")})
    given["reference_rate"] = card.get("reference_rate", 1.0) / units.system.time
    law = johnson_cook(**given)
    coldest = job.flow.get("reference_temperature", 0.0)
    span = job.flow.get("melting_temperature", 2000.0) - coldest
    rates = job.flow["reference_rate"] * np.logspace(-2, 6, 9)
    axes = (np.linspace(0.0, 3.0, 9), rates, coldest + span * np.linspace(0.01, 0.9, 9))
    error = largest_error(job.law, [lambda *points: law.evaluate(*points).stress], axes)
    return [Comparison("the Johnson-Cook card", error, 1e-4)]
