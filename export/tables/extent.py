"""What a table covers: each axis's ends, and the places between them where the law bends."""

from collections.abc import Sequence

import numpy as np

from flowstress.export.common.job import Job
from flowstress.export.common.text import span
from flowstress.export.tables.refinement import refine
from flowstress.export.tables.table import Axes, Rates, Table
from flowstress.plugin._core import MOLTEN_FRACTION
from flowstress.plugin.units import ROOM_TEMPERATURE

OPTIONS = ("tolerance", "max_strain", "max_rate", "temperature_range", "at_rate", "at_temperature")


def seed_axes(job: Job) -> Axes:
    """An axis has one point where the user takes a slice, or the law does not depend on it."""
    return _strains(job), _rates(job), _temperatures(job)


def wants_johnson_cook_card(job: Job) -> bool:
    """The card meets any tolerance over any range, but is no slice."""
    sliced = job.at_rate is not None or job.at_temperature is not None
    return job.flow["kind"] == "johnson-cook" and not (sliced or job.tabulate or job.table_3d)


def tabulate(job: Job, rules: Sequence[Rates]) -> tuple[Table, float, list[str]]:
    """The job's table, its largest error, and the remarks that describe it."""
    table, error = refine(job.law, seed_axes(job), rules, job.tolerance)
    return table, error, describe(job, table.axes, error)


def describe(job: Job, axes: Axes, error: float) -> list[str]:
    units = job.units
    strains, rates, temperatures = axes
    per_time, degrees = f"/{units.system.time_name}", units.scale.name
    ranges, slices = [f"plastic strains {span(strains[[0, -1]])}"], []
    if len(rates) > 1:
        ranges.append(f"rates {span(units.rate(rates[[0, -1]]))} {per_time}")
    if len(temperatures) > 1:
        ranges.append(f"temperatures {span(units.temperature(temperatures[[0, -1]]))} {degrees}")
    if job.at_rate is not None:
        slices.append(f"the rate {units.rate(job.at_rate):.6g} {per_time}")
    if job.at_temperature is not None:
        slices.append(f"{units.temperature(job.at_temperature):.6g} {degrees}")
    remarks = [
        f"The table ({' x '.join(str(len(axis)) for axis in axes)} points) is within "
        f"{100 * job.tolerance:g}% of the law for {', '.join(ranges)}. "
        f"The largest error found is {100 * error:.2f}%."
    ]
    return remarks + [f"It is a slice, and holds only at {' and '.join(slices)}."] * bool(slices)


def _strains(job: Job) -> np.ndarray:
    bends = [*job.flow.get("strain_knots", []), job.flow.get("strain_limit", 0.0)]
    return _between(0.0, job.last_strain, bends)


def _rates(job: Job) -> np.ndarray:
    flow, domain = job.flow, job.law.domain
    if job.at_rate is not None or flow.get("C") == 0.0:
        return np.array([job.at_rate or 0.0])
    fastest = job.max_rate or (max(domain.rate[1], 1e4) if domain else 1e6)
    if flow["kind"] != "spline":
        return _between(0.0, fastest, [flow["reference_rate"]])
    rates = np.exp(np.minimum(flow["log_rate_knots"], 100.0)) - flow["rate_offset"]
    return _between(0.0, fastest, list(rates))


def _temperatures(job: Job) -> np.ndarray:
    flow, law = job.flow, job.law
    if job.at_temperature is not None:
        return np.array([job.at_temperature], dtype=float)
    if flow["kind"] == "spline":
        bends = flow["temperature_knots"]
        ends = [ROOM_TEMPERATURE, *(law.domain.temperature if law.domain else bends[-1:])]
        if "melting_temperature" in law.properties:
            ends += law.properties["melting_temperature"].values
    elif "m" in flow:
        coldest, melting = flow["reference_temperature"], flow["melting_temperature"]
        molten = coldest + (melting - coldest) * (1.0 - MOLTEN_FRACTION) ** (1.0 / flow["m"])
        bends, ends = [coldest, molten], [ROOM_TEMPERATURE, coldest, melting]
    else:
        return np.array([ROOM_TEMPERATURE])
    low, high = job.temperature_range or (min(ends), max(ends))
    return _between(low, high, bends)


def _between(low: float, high: float, bends: list[float]) -> np.ndarray:
    # A bend all but on an end would be the same number in a deck.
    inner = [bend for bend in bends if low * (1.0 + 1e-7) < bend < high * (1.0 - 1e-7)]
    return np.unique(np.array([low, *inner, high], dtype=float))
