"""The note that goes with every export."""

from typing import Any

from flowstress.export.common.job import Job
from flowstress.export.common.text import markdown_text, render
from flowstress.plugin import initial_state, update_small_strain
from flowstress.plugin.caveats import caveats


def typical_conditions(job: Job) -> tuple[float, float]:
    """A rate (1/s) and a temperature (K) in the middle of what the export covers."""
    flow, box = job.flow, job.law.tested_box
    if box:
        slowest, fastest = box.rate
        rate, temperature = (slowest * fastest) ** 0.5 or fastest or 1.0, sum(box.temperature) / 2
    else:
        rate = 100.0 * flow.get("reference_rate", 0.01)
        coldest = job.reference_temperature
        temperature = 0.75 * coldest + 0.25 * flow.get("melting_temperature", coldest)
    span = job.temperature_range
    if span and not span[0] <= temperature <= span[1]:
        temperature = sum(span) / 2
    if job.max_rate is not None:
        rate = min(rate, 0.5 * job.max_rate)
    return (
        rate if job.at_rate is None else job.at_rate,
        temperature if job.at_temperature is None else job.at_temperature,
    )


def shear_example(job: Job) -> dict[str, float]:
    """One step of 0.05 in the fourth Mandel strain, and the fourth stress that it gives."""
    rate, temperature = typical_conditions(job)
    time_step, increment = 0.05 / rate, [[0.0, 0.0, 0.0, 0.05, 0.0, 0.0]]
    result = update_small_strain(job.law, increment, temperature, time_step, initial_state(1))
    return {
        "temperature": job.units.temperature(temperature),
        "time_step": job.units.time(time_step),
        "stress": job.units.stress(result.stress[0, 3]),
    }


def notes(job: Job, remarks: list[str], **values: Any) -> dict[str, str]:
    """The companion that says how to run the export, and what it must give."""
    units = job.units
    rate, temperature = typical_conditions(job)
    rate = float(f"{rate:.6g}")
    samples = [
        (
            strain,
            units.rate(rate),
            units.temperature(temperature),
            units.stress(job.law.evaluate(strain, rate, temperature).stress),
        )
        for strain in (0.0, 0.1, 0.5)
        if strain <= job.last_strain
    ]
    values = {"case": None, "caveats": [markdown_text(line) for line in caveats(job.law)], **values}
    return {
        "notes.md": render(
            f"notes/{job.target}.md", job, remarks=remarks, samples=samples, **values
        )
    }
