"""Draws the README's picture: python tools/draw_overview.py TC4_WORKBOOK"""

import sys
import tempfile
from importlib.resources import files

import numpy as np

from flowstress.fem_examples import simulate
from flowstress.fem_examples.reports.sections import draw_field
from flowstress.plugin import Law
from flowstress.plugin.outputs import write_file
from flowstress.plugin.page import new_figure, picture
from flowstress.training.curves.loading import DataOptions, load_curves

figure, (left, right) = new_figure(1, 2, (4.6, 2.7), width_ratios=(1, 1.3))
law, strain = Law.load("tc4"), np.linspace(0.0, 1.0, 200)
curves = load_curves(sys.argv[1], {}, DataOptions()).curves
for curve in sorted((c for c in curves if c.rate == 0.01), key=lambda c: c.temperature):
    at = strain, curve.rate, curve.temperature
    (line,) = left.plot(
        strain, law.evaluate(*at).stress, label=f"{curve.temperature - 273.15:.0f} °C"
    )
    left.plot(curve.strain, curve.stress, ".", markersize=3, color=line.get_color())
left.set(
    title="Tests at 0.01 /s, and the law", xlabel="Plastic strain", ylabel="Stress (MPa)", ylim=0
)
left.legend(fontsize="x-small", ncols=2)
with tempfile.TemporaryDirectory() as folder:
    results = simulate(str(files("flowstress.fem_examples.cases") / "gleeble.toml"), folder)
draw_field(right, results, "plastic_strain")
right.set_title("Plastic strain after upsetting by 60%")
write_file("docs/overview.png", picture(figure), force=True)
