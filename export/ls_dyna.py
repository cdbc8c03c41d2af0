"""`ls-dyna`: the Johnson-Cook card, or whichever tabulated material can hold the law."""

from pathlib import Path
from typing import Any

import numpy as np

from flowstress.export.checks.comparison import Comparison
from flowstress.export.checks.tables import compare_johnson_cook, compare_table, reading
from flowstress.export.common.check_case import check_case
from flowstress.export.common.job import Job, Product
from flowstress.export.common.notes import notes
from flowstress.export.common.text import render
from flowstress.export.tables import dyna_keywords, extent
from flowstress.export.tables.dyna_keywords import Definitions, resampled
from flowstress.export.tables.johnson_cook import card_values, constant_elasticity
from flowstress.export.tables.refinement import refine
from flowstress.export.tables.specific_heat import best_specific_heat
from flowstress.export.tables.table import Axes, Rates, Table, largest_error
from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.units import ROOM_TEMPERATURE

SUFFIX = ".k"
OPTIONS = ("heat_fraction", "tabulate", "table_3d", *extent.OPTIONS)
# The grid leaves the rest of the tolerance to LS-DYNA's resampling of each curve.
_GRID_SHARE = 0.8
_RESAMPLINGS = (301, 1001, 3001, 10001, 30001, 100001)


def build(job: Job) -> Product:
    job.require("young", "poisson", "density")
    if extent.wants_johnson_cook_card(job):
        return _johnson_cook(job)
    seeds = extent.seed_axes(job)
    material = 106 if job.table_3d else 24 if len(seeds[2]) == 1 else 224
    if material == 224:
        job.require("specific_heat")
        _require_separable(job, seeds)
    rules = tuple(Rates) if material == 106 else (Rates.LOGARITHMIC,)
    table, _ = refine(job.law, seeds, rules, _GRID_SHARE * job.tolerance)
    points, error = _resampling(job, table, rules)
    remarks = extent.describe(job, table.axes, error)

    # The card's room temperature: where a run without a thermal solver starts.
    kelvin = float(np.clip(ROOM_TEMPERATURE, seeds[2][0], seeds[2][-1]))
    thermal: dict[str, float] = {}
    definitions, converted = Definitions(points), table.in_units(job.units)
    if material == 106:
        ids = {"stress": definitions.by_temperature_and_rate(converted)}
        remarks.append(
            "No document that we could open confirms that *MAT_106 takes a 3D table: run the "
            "check deck before you trust it. The temperature must come from the model."
        )
    else:
        at_start = Table.of(job.law, (*table.axes[:2], np.array([kelvin]))).in_units(job.units)
        ids = {"stress": definitions.by_rate(at_start, with_rest=False)}
    if material == 224:
        ids["thermal"] = definitions.by_temperature(converted)
        thermal = _heating(job, kelvin, remarks)
        remarks.append(
            "Do not edit TR: the rate table holds at that temperature. To start hotter, export "
            f"with a {option('temperature_range')} that begins there."
        )
        if len(job.law.properties["poisson"].values) > 1:
            remarks.append("Poisson's ratio is the one at TR.")
    if material == 24:
        remarks += constant_elasticity(job, kelvin) if job.at_temperature is None else []
    else:
        elastic = np.array(job.elastic_table())
        ids["young"] = definitions.property_curve(elastic[:, 2], elastic[:, 0])
        if material == 106:
            ids["poisson"] = definitions.property_curve(elastic[:, 2], elastic[:, 1])
    return _write(
        job, material, kelvin, remarks, error, ids=ids, definitions=definitions.text(), **thermal
    )


def check(job: Job, folder: Path) -> list[Comparison]:
    with reading(job) as lines:
        deck = dyna_keywords.Deck(lines, job.units)
        if constants := deck.johnson_cook():
            return compare_johnson_cook(job, constants)
        readers, axes = deck.readers()
        return compare_table(job, readers, axes)


def _johnson_cook(job: Job) -> Product:
    kelvin = job.reference_temperature
    remarks = constant_elasticity(job, kelvin)
    remarks.append("LS-DYNA does not round p^n off below p = 1e-6, as we do.")
    thermal: dict[str, float] = {}
    if "m" in job.flow:
        job.require("specific_heat")
        thermal = _heating(job, kelvin, remarks)
        remarks += [
            "*MAT_015 has no strength from melting on, where ours keeps 0.01%. It has no heat "
            "fraction, so the card's specific heat is divided by ours: give a thermal solver the "
            "true one. Solids also need the card's *EOS (ID 1) on their *PART.",
        ]
    return _write(
        job, 15 if "m" in job.flow else 98, kelvin, remarks, 0.0, card=card_values(job), **thermal
    )


def _write(
    job: Job, material: int, kelvin: float, remarks: list[str], error: float, **values: Any
) -> Product:
    names = job.law.properties.keys() & {"young", "poisson", "density", "specific_heat"}
    values = {name: job.property_at(name, kelvin) for name in names} | values
    values.update(material=material, start=job.units.temperature(kelvin), row=dyna_keywords.row)
    case = check_case(job, error, None if material == 106 else kelvin)
    card = render("decks/ls-dyna-material.k", job, remarks=remarks, isothermal=False, **values)
    in_deck = render("decks/ls-dyna-material.k", job, remarks=[], isothermal=True, **values)
    companions = {
        "check.k": render("decks/ls-dyna-check.k", job, case=case, cards=in_deck, **values),
        **notes(job, remarks, case=case, deck="check.k"),
    }
    return Product(f"*KEYWORD\n{card}*END\n", companions, remarks)


def _heating(job: Job, kelvin: float, remarks: list[str]) -> dict[str, float]:
    """The card's specific heat, if it is not simply the law's. Adds to `remarks`."""
    reading = f"{job.units.temperature(kelvin):.6g} {job.units.scale.name}"
    remarks.append(
        f"Without a thermal solver the material starts at {reading}, and heats adiabatically."
    )
    if len(job.law.properties["specific_heat"].values) == 1:
        return {}
    heat = best_specific_heat(job, kelvin)
    beyond = f" By {job.last_strain:g} it is up to {100 * heat.last_error:.1f}% off."
    remarks.append(
        f"The card has one specific heat, {heat.value:.4g} J/kg/K, chosen so that its adiabatic "
        f"stress is within {100 * job.tolerance:g}% of the law's up to "
        f"plastic strain {heat.reach:.3g}.{beyond if heat.last_error > job.tolerance else ''}"
    )
    return {"specific_heat": heat.value * job.units.factor("specific_heat")}


def _require_separable(job: Job, seeds: Axes) -> None:
    """*MAT_224 multiplies a table in strain and rate by a ratio in strain and temperature."""
    stress = Table.of(job.law, seeds).stress
    departure = np.abs(stress[:, :, :1] * stress[:, :1, :] / stress[:, :1, :1] / stress - 1.0).max()
    if departure > 1e-6:
        raise FlowstressError(
            "LS-DYNA's *MAT_224 is a rate table times a temperature table, but this law's rate "
            "sensitivity changes with temperature, so it would be wrong by up to "
            f"{100 * departure:.3g}%; "
            f"take a slice with {option('at_temperature')} or {option('at_rate')}, try the "
            f"unconfirmed {option('table_3d', True)}, or "
            "export to c or abaqus-umat for a user material that holds the whole law"
        )


def _resampling(job: Job, table: Table, rules: tuple[Rates, ...]) -> tuple[int, float]:
    """The least LCINT at which the table still meets the tolerance, and its error there."""
    for points in _RESAMPLINGS:
        readers = [resampled(table.reader(rule), job.last_strain, points) for rule in rules]
        error = largest_error(job.law, readers, table.axes)
        if error <= 0.97 * job.tolerance:
            return points, error
    raise FlowstressError(
        f"LS-DYNA resamples each curve evenly, and {points} points cannot follow this law's early "
        f"hardening; loosen {option('tolerance')}, or lower {option('max_strain')}"
    )
