"""Flow curves as one plain table, which reads back as the same curves."""

from flowstress.plugin.tables.cells import csv_cell
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.loading import CurveSet


def tidy_table(loaded: CurveSet) -> str:
    """One row a point. `test_id` numbers the curves, whose own names may repeat.

    The curves keep their heat, as any table's are taken to, with their thermocouples beside them.
    """
    curves = [loaded.heated.get(index, curve) for index, curve in enumerate(loaded.curves)]
    sources = {curve.corrections.get("heating", {}).get("source") for curve in loaded.curves}
    measured = "thermocouple" in sources
    header = "test_id,temperature_C,strain_rate,plastic_strain,stress_MPa"
    lines = [header + ",thermocouple_C" * measured + ",source"]
    for number, curve in enumerate(curves, 1):
        condition = f"{number},{curve.temperature - ZERO_CELSIUS:.10g},{curve.rate:.10g}"
        source = csv_cell(curve.test.test_id or curve.test.source)
        columns = [curve.strain, curve.stress, curve.temperature_at(curve.strain) - ZERO_CELSIUS]
        for point in zip(*columns[: 2 + measured], strict=True):
            lines.append(",".join([condition, *(f"{value:.8g}" for value in point), source]))
    return "\n".join(lines) + "\n"
