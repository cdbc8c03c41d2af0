"""An estimated law beside its reference: adiabatic stress and heating at three rates."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from flowstress.plugin import Law
from flowstress.plugin.page import Page, literal, new_figure
from flowstress.plugin.properties import PROPERTY_UNITS
from flowstress.training.dynamic import adiabatic_curve

RATES = (2000.0, 2500.0, 3000.0)


def build(law: Law, reference: Law, files: Sequence[tuple[str, str | None]] = ()) -> Page:
    """`files` names further inputs, such as the design's folder."""
    provenance = law.document["provenance"]
    temperature, flow = provenance["estimate"]["temperature_K"], law.document["flow"]
    page = Page(f"Estimated law of {law.name}")
    page.warning("This law is an estimate. It was not fitted to any test of this alloy.")
    if interval := provenance["design"].get("strength_interval_MPa"):
        page.paragraph(
            f"The strength's 95% interval is {interval[0]:.0f} to {interval[1]:.0f} MPa, at a "
            f"distance of {provenance['design']['distance']:.2f} from the tested alloys."
        )
    page.figure(curves_figure(law, reference), f"Adiabatic tests that start at {temperature:g} K.")
    page.heading("Constants")
    theirs = reference.document["flow"]
    rows = [(f"k{i} (MPa)", k, theirs["k"][i]) for i, k in enumerate(flow["k"])]
    rows += [(name, flow[name], theirs[name]) for name in ("C", "m", "melting_temperature")]
    page.table(rows, ("", law.name, reference.name))
    page.heading(f"Properties at {temperature:g} K")
    borrowed = provenance["estimate"]["properties_of_reference"]
    page.table(
        (
            (
                name,
                float(x(temperature)),
                PROPERTY_UNITS[name],
                reference.name if name in borrowed else x.source,
            )
            for name, x in law.properties.items()
        ),
        ("Property", "Value", "Unit", "From"),
    )
    given = provenance["estimate"]
    strength = f"{given['strength_MPa']:g} MPa at {given['rate']:g} /s from {temperature:g} K"
    inputs = [*files, ("Alloy", law.name), ("Strength", strength), ("Reference", reference.name)]
    page.start_with(inputs, law)
    return page


def curves_figure(law: Law, reference: Law) -> Figure:
    estimate = law.document["provenance"]["estimate"]
    start = estimate["temperature_K"]
    strain = np.linspace(0.0, law.document["flow"]["strain_limit"], 200)
    # A reference without thermal properties is heated as the new alloy is.
    reference = reference.with_properties(**{**law.properties, **reference.properties})
    figure, axes = new_figure(2, len(RATES), (3.3, 2.9), sharex=True, sharey="row")
    for rate, above, below in zip(RATES, *axes.reshape(2, -1), strict=True):
        for each, label, style in ((law, "Estimate", "-"), (reference, reference.name, "--")):
            stress, heated = adiabatic_curve(each, strain, rate, start, estimate["heat_fraction"])
            above.plot(strain, stress, style, label=literal(label))
            below.plot(strain, heated - start, style)
        above.set_title(f"{rate:,.0f} /s")
        below.set_xlabel("Plastic strain")
    axes[0].set_ylabel("True stress (MPa)")
    axes[0].legend()
    axes[len(RATES)].set_ylabel("Temperature rise (K)")
    return figure
