"""Flow curves as one plain table, which reads back as the same curves."""

from collections.abc import Sequence

from flowstress.plugin.tables.cells import csv_cell
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.curve import Curve


def tidy_table(curves: Sequence[Curve]) -> str:
    """One row a point. `test_id` numbers the curves, whose own names may repeat."""
    lines = ["test_id,temperature_C,strain_rate,plastic_strain,stress_MPa,source"]
    for number, curve in enumerate(curves, 1):
        condition = f"{number},{curve.temperature - ZERO_CELSIUS:.10g},{curve.rate:.10g}"
        source = csv_cell(curve.test.test_id or curve.test.source)
        points = zip(curve.strain, curve.stress, strict=True)
        lines += [f"{condition},{strain:.8g},{stress:.8g},{source}" for strain, stress in points]
    return "\n".join(lines) + "\n"
