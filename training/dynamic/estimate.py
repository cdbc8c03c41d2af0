"""The JC-P4 law of an alloy not yet made, after Liu et al., J. Mater. Inf. 6 (2026) 18."""

import functools
from collections.abc import Mapping

import numpy as np
import scipy

from flowstress.plugin import FlowstressError, Law, Property
from flowstress.plugin.advice import option
from flowstress.plugin.heating import HEAT_PROPERTIES, USUAL_HEAT_FRACTION, adiabatic_curve
from flowstress.plugin.units import ROOM_TEMPERATURE
from flowstress.training.dynamic.options import check_positive

# An alloy this many times stronger or weaker is no relative of the reference, or a unit is wrong.
_LARGEST_SCALE = 10.0


def estimate_law(
    reference: Law,
    *,
    strength: float,
    rate: float,
    properties: Mapping[str, float | Property],
    name: str,
    temperature: float = ROOM_TEMPERATURE,
) -> Law:
    """Keep the reference's C and m, take the new properties, and scale k0 to k4 by one factor.

    `strength` (MPa) is what a Hopkinson bar would report as the dynamic compressive strength: the
    highest true stress of the adiabatic curve at `rate` (1/s) from `temperature` (K), up to the
    plastic strain that the reference was fitted to. Properties that are not given stay the
    reference's. The law has no tested box, and its provenance says that it is an estimate.
    """
    flow = reference.document["flow"]
    if flow["kind"] != "jc-p4" or "m" not in flow:
        raise FlowstressError(
            f"the reference '{reference.name}' must be a JC-P4 law with a thermal term, such as "
            f"ti64-jc-p4 or one fitted with {option('model', 'jc-p4')}"
        )
    for quantity, value in (("strength", strength), ("rate", rate), ("temperature", temperature)):
        check_positive(quantity, value)
    material = reference.with_properties(**properties)
    material.require(*HEAT_PROPERTIES)
    for quantity in HEAT_PROPERTIES:
        check_positive(quantity, min(material.properties[quantity].values))
    melting = flow["melting_temperature"]
    if "melting_temperature" in properties:
        melting = material.properties["melting_temperature"].values[0]
    if temperature >= melting:
        raise FlowstressError(
            f"the temperature, {temperature:g} K, is past melting at {melting:g} K; give a lower "
            "one, or the alloy's melting temperature in kelvin"
        )
    fraction = (reference.document["model"] or {}).get("heat_fraction") or USUAL_HEAT_FRACTION
    strain = np.linspace(0.0, flow["strain_limit"], 2001)

    def scaled(scale: float) -> Law:
        changed = {"k": [scale * k for k in flow["k"]], "melting_temperature": melting}
        return Law.create(name, flow | changed, properties=material.document["properties"])

    @functools.cache
    def excess(scale: float) -> float:
        return (
            adiabatic_curve(scaled(scale), strain, rate, temperature, fraction)[0].max() - strength
        )

    if not excess(1.0 / _LARGEST_SCALE) < 0.0 < excess(_LARGEST_SCALE):
        raise FlowstressError(
            f"a strength of {strength:g} MPa is too far from the {excess(1.0) + strength:.0f} MPa "
            f"of the reference '{reference.name}'; check its unit, or "
            "choose a reference of the same metal"
        )
    scale = scipy.optimize.brentq(excess, 1.0 / _LARGEST_SCALE, _LARGEST_SCALE, xtol=1e-9)
    estimate = {
        "reference": reference.name,
        "strength_MPa": strength,
        "rate": rate,
        "temperature_K": temperature,
        "heat_fraction": fraction,
        "scale": scale,
        "properties_of_reference": sorted(set(reference.properties) - set(properties)),
    }
    description = (
        f"An estimate, not fitted to any test of this alloy: the law '{reference.name}' with its C "
        f"and m kept and k0 to k4 scaled by {scale:.4g}, so that the adiabatic curve at {rate:g} "
        f"/s from {temperature:g} K peaks at {strength:g} MPa."
    )
    return scaled(scale).replace(provenance={"description": description, "estimate": estimate})
