"""The parts of a case file that every kind of simulation has. Lengths are in mm."""

import math
from dataclasses import dataclass
from pathlib import Path

from flowstress.plugin import FlowstressError, Law, load_properties
from flowstress.plugin.advice import option
from flowstress.plugin.johnson_cook import read_johnson_cook
from flowstress.plugin.law import built_in_names
from flowstress.plugin.properties import PROPERTY_UNITS, preset_names, read_properties
from flowstress.plugin.settings import Setting
from flowstress.plugin.units import ZERO_CELSIUS

# A law blends its tests, so a fast test's heat reaches about half a decade below its rate.
_NEAR_RATE = 3.0


@dataclass(frozen=True)
class MeshChoice:
    geometry: str
    size: float
    """The mean edge of a cell across the radius."""


def read_law(table: Setting, *needed: str) -> Law:
    """The law of a [material] table, with the table's properties in place of its own."""
    table.table("law", "properties", "sources", *PROPERTY_UNITS)
    named = table["law"]
    if isinstance(named.value, Law):
        law = named.value
    elif isinstance(named.value, dict):
        law = read_johnson_cook(named)
    else:
        try:
            law = Law.load(name_or_path(named, built_in_names()))
        except FlowstressError as error:
            raise named.error(str(error)) from error
    properties = {}
    if "properties" in table:
        properties = load_properties(name_or_path(table["properties"], preset_names()))
    law = law.with_properties(**{**properties, **read_properties(table)})
    try:
        law.require("young", "poisson", *needed)
    except FlowstressError as error:
        raise table.error(str(error)) from error
    return law


def check_heat_counts_once(law: Law, rate: float, heat: Setting) -> None:
    """For a run that makes heat, and whose fastest strain rate is about `rate` (1/s)."""
    provenance = law.document["provenance"]
    held = provenance.get("held_heat") if isinstance(provenance, dict) else None
    if held is None:
        return
    start = held.get("from_rate") if isinstance(held, dict) else None
    if not isinstance(start, int | float):
        raise heat.error(f"the law '{law.name}' has a provenance.held_heat with no from_rate")
    if _NEAR_RATE * rate >= start:
        raise heat.error(
            f"the curves of the law '{law.name}' held their own heat from {start:g} /s up, and "
            f"this run, at up to {rate:.3g} /s, would add it again and give too low a load; fit "
            f"the law again with {option('material', 'NAME')}, which takes that heat out, or with "
            f"{option('heating', 'none')} if the curves were isothermal or already corrected, or "
            'set heat.mode = "isothermal"'
        )


def melting_point(law: Law) -> float:
    """The lower of the material's and the closed form's, in K; infinite if neither has one."""
    stated = law.properties.get("melting_temperature")
    of_the_form = law.document["flow"].get("melting_temperature") or math.inf
    return min((of_the_form, *(stated.values if stated else ())))


def read_solid_temperature(setting: Setting, law: Law) -> float:
    """A starting temperature, in K. A law gives a stress past melting too, but it means nothing."""
    return check_solid(setting.positive("K"), setting, law)


def check_solid(temperature: float, setting: Setting, law: Law) -> float:
    melting = melting_point(law)
    # The slack is the rounding of one temperature written in two units.
    if temperature >= melting - 1e-6:
        raise setting.error(
            f"{temperature - ZERO_CELSIUS:.5g} °C is at or above the melting point of the law "
            f"'{law.name}', {melting - ZERO_CELSIUS:.5g} °C ({melting:.5g} K); give a lower "
            "temperature, or correct the melting_temperature of the material or its law"
        )
    return temperature


def name_or_path(setting: Setting, names: list[str]) -> str | Path:
    """A built-in name, or a path that starts from the case file's folder."""
    path = setting.file.parent / setting.text()
    return setting.text() if setting.text().lower() in names and not path.is_file() else path


def read_length_unit(setting: Setting) -> float:
    """In mm."""
    return Setting(f"1 {setting.text()}", setting.file, setting.key).positive("mm")


def read_fraction(setting: Setting) -> float:
    if not 0.0 <= setting.number() <= 1.0:
        raise setting.error("must lie between 0 and 1")
    return setting.number()


def read_not_negative(setting: Setting, unit: str) -> float:
    if setting.number(unit) < 0.0:
        raise setting.error("must not be negative")
    return setting.number(unit)


def read_mesh_choice(table: Setting, width: float, default_divisions: dict[str, int]) -> MeshChoice:
    """`width` is the distance that `divisions` counts the cells across."""
    geometry = table.get("geometry", "axisymmetric").choice(default_divisions)
    if "size" in table and "divisions" in table:
        raise table.error("give either size or divisions")
    if "size" in table:
        return MeshChoice(geometry, table["size"].positive("mm"))
    divisions = table.get("divisions", default_divisions[geometry]).integer(2, 1000)
    return MeshChoice(geometry, width / divisions)
