"""From a designed alloy to a law file and a Taylor-impact case."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.plugin import FlowstressError, Law, Property
from flowstress.plugin.advice import option
from flowstress.plugin.files import MEGABYTE, PathLike, read_text
from flowstress.plugin.outputs import Outputs
from flowstress.plugin.properties import PROPERTY_UNITS
from flowstress.plugin.units import ROOM_TEMPERATURE
from flowstress.training.design.alloys.composition import Alloy, alloy_name, as_weights
from flowstress.training.design.hand_over.thermodynamics import (
    Database,
    Thermodynamics,
    mixture_estimates,
)
from flowstress.training.design.results import FORMAT, SUMMARY, Candidate
from flowstress.training.design.tables.headers import RATE, TEMPERATURE
from flowstress.training.dynamic import estimate_law

REFERENCE = "ti64-jc-p4"
# No relative of the reference differs from it by this factor, but g/cm³ and J/mol/K do.
_UNLIKE = 4.0
_CASE = """\
# A Taylor bar of the estimated alloy. Run it with: flowstress simulate THIS_FILE -o DIR
kind = "taylor"

[material]
law = {law}

[bar]
diameter = "5 mm"
length = "25 mm"
speed = "200 m / s"
temperature = "{temperature:g} K"

[heat]
mode = "adiabatic"
fraction = {fraction:g}
"""


def estimate_alloy(
    alloy: Alloy | None,
    *,
    strength: float,
    rate: float,
    temperature: float | None = None,
    reference: Law | PathLike = REFERENCE,
    database: PathLike | None = None,
    properties: Mapping[str, float] | None = None,
) -> Law:
    """The JC-P4 law of an alloy with this strength (MPa) at this rate (1/s) and temperature (K).

    Its melting temperature, density and specific heat come from `properties`, or else from its
    composition and the TDB file `database`, or else from the reference.
    """
    if alloy is None and database:
        raise FlowstressError("a database needs the alloy's composition, such as Ti-6Al-4V")
    name, thermal = "estimated alloy", None
    if alloy is not None:
        name, thermal = alloy_name(as_weights(alloy)), _thermodynamics(alloy, database)
    return _law(name, thermal, strength, rate, temperature, reference, properties or {}, {})


def estimate_designed(
    folder: PathLike,
    number: int | None = None,
    *,
    rate: float | None = None,
    reference: Law | PathLike = REFERENCE,
    database: PathLike | None = None,
    properties: Mapping[str, float] | None = None,
) -> Law:
    """The JC-P4 law of a Pareto alloy in a design's folder: by default, of the balanced one.

    `rate` (1/s) says how fast the tests were, where the design's table did not.
    """
    path = Path(folder) / SUMMARY if Path(folder).is_dir() else Path(folder)
    text = read_text(path, 100 * MEGABYTE)
    try:
        summary = json.loads(text)
        if summary["format"] != FORMAT:
            raise ValueError(summary["format"])
        alloys = {x["number"]: Candidate(**x) for x in summary["alloys"]}
        stored = {int(i): Thermodynamics(**x) for i, x in summary["thermodynamics"].items()}
        conditions = {name: float(value) for name, value in summary["conditions"].items()}
        number = summary["balanced"] if number is None else number
        origin = {name: summary[name] for name in ("synthetic", "recipe", "warnings")}
        source = database or summary["database"]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FlowstressError(f"{path}: not the {SUMMARY} of `flowstress design`") from error
    if not alloys:
        raise FlowstressError(f"{path}: has no Pareto alloys; a search needs both properties")
    if number not in alloys:
        raise FlowstressError(f"{path}: has no alloy {number}, only 1 to {len(alloys)}")
    if rate is None and RATE not in conditions:
        raise FlowstressError(
            f"{path}: the table had no strain rates; give the tests' with {option('rate')}"
        )
    if rate is not None and rate != conditions.get(RATE, rate):
        raise FlowstressError(
            f"{path}: the strengths hold at {conditions[RATE]:g} /s; design again for another rate"
        )
    alloy = alloys[number]
    thermal = None if database else stored.get(number)
    origin |= {"alloy": number, "strength_interval_MPa": alloy.strength_interval}
    return _law(
        alloy.name + (" (synthetic example)" if origin["synthetic"] else ""),
        thermal or _thermodynamics(alloy.composition, source),
        alloy.strength,
        conditions[RATE] if rate is None else rate,
        conditions.get(TEMPERATURE),
        reference,
        properties or {},
        {**origin, "distance": alloy.distance},
    )


def taylor_case_path(law_path: PathLike) -> Path:
    return Path(law_path).with_name(f"{Path(law_path).stem}-taylor.toml")


def taylor_case(law: Law, law_path: PathLike) -> str:
    estimate = law.document["provenance"]["estimate"]
    return _CASE.format(
        law=json.dumps(Path(law_path).name, ensure_ascii=False),
        temperature=estimate["temperature_K"],
        fraction=estimate["heat_fraction"],
    )


def write_taylor_case(law: Law, law_path: PathLike, *, force: bool = False) -> Path:
    """A case beside the law's file. One that the user has edited is kept, unless `force`."""
    path = taylor_case_path(law_path)
    Outputs(force=force).offer(path, taylor_case(law, law_path))
    return path


def _thermodynamics(alloy: Alloy, database: PathLike | None) -> Thermodynamics:
    return Database(database).calculate(alloy) if database else mixture_estimates(alloy)


def _law(
    name: str,
    thermal: Thermodynamics | None,
    strength: float,
    rate: float,
    temperature: float | None,
    reference: Law | PathLike,
    given: Mapping[str, float],
    origin: dict[str, Any],
) -> Law:
    reference = reference if isinstance(reference, Law) else Law.load(reference)
    for key, value in given.items():
        theirs = reference.properties.get(key)
        if theirs and not 1 / _UNLIKE < value / theirs(ROOM_TEMPERATURE) < _UNLIKE:
            raise FlowstressError(
                f"a {key} of {value:g} is too far from the reference's "
                f"{theirs(ROOM_TEMPERATURE):g} {PROPERTY_UNITS[key]}; check its unit"
            )
    properties = _properties(thermal, reference) if thermal else {}
    properties |= {key: Property.constant(value, "given") for key, value in given.items()}
    law = estimate_law(
        reference,
        strength=strength,
        rate=rate,
        temperature=ROOM_TEMPERATURE if temperature is None else temperature,
        properties=properties,
        name=name,
    )
    origin = {**origin, "database_lacks": thermal.lacking if thermal else []}
    return law.replace(provenance={**law.document["provenance"], "design": origin})


def _properties(thermal: Thermodynamics, reference: Law) -> dict[str, Property]:
    solid = np.array(thermal.temperatures) < thermal.melting_temperature
    temperatures, values = np.array([thermal.temperatures, thermal.specific_heat])[:, solid]
    heat = Property(tuple(temperatures), tuple(values), thermal.source)
    if len(values) == 1 and (theirs := reference.properties.get("specific_heat")):
        # Held at its room value, it would overstate the alloy's heating beside the reference's.
        scaled = np.array(theirs.values) * values[0] / theirs(temperatures[0])
        source = f"{thermal.source} at room temperature, rising as the reference's does"
        heat = Property(theirs.temperatures, tuple(scaled), source)
    return {
        "density": Property.constant(thermal.density, "rule-of-mixtures estimate"),
        "melting_temperature": Property.constant(thermal.melting_temperature, thermal.source),
        "specific_heat": heat,
    }
