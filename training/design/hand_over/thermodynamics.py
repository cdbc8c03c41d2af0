"""Phases, transus, melting point and heat capacity: from a CALPHAD database, or else estimated."""

import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.files import MEGABYTE, PathLike, read_text
from flowstress.training.design.alloys import elements
from flowstress.training.design.alloys.composition import (
    Alloy,
    alloy_name,
    as_weights,
    atomic_fractions,
)
from flowstress.training.design.alloys.descriptors import descriptors, metal_mean
from flowstress.training.design.extra import require_packages

DATABASE_LIMIT = 20 * MEGABYTE
# CALPHAD databases define their functions from this temperature (K) upward.
DATABASE_LOWER_LIMIT = 298.15
# Compounds are left out: general databases extrapolate them poorly into titanium alloys, and they
# cost ten times as much. The ordered BCC_B2 would also make pycalphad drop BCC_A2.
PHASES = {"HCP_A3": "alpha", "BCC_A2": "beta", "LIQUID": "liquid"}
_GRID = np.array([DATABASE_LOWER_LIMIT, *range(500, 1301, 100), *range(1450, 2201, 150)])
_HOTTEST = 3700.0
_PRESENT = 1e-4


@dataclass(frozen=True)
class Thermodynamics:
    """Kelvin, kg/m³ and J/kg/K. The density is always a rule-of-mixtures estimate.

    `melting_temperature` is the solidus. `specific_heat` at `temperatures` holds the phases fixed,
    as an impact does. `apparent_heat`, between those temperatures, is dH/dT with latent heat.
    """

    source: str
    density: float
    melting_temperature: float
    temperatures: list[float]
    specific_heat: list[float]
    apparent_heat: list[float] = field(default_factory=list)
    fractions: dict[str, list[float]] = field(default_factory=dict)
    transus: float | None = None
    liquidus: float | None = None
    lacking: list[str] = field(default_factory=list)


def mixture_estimates(alloy: Alloy) -> Thermodynamics:
    """Means over the pure elements at room temperature. They give no phases and no transus."""
    weights = as_weights(alloy)
    fractions, values = atomic_fractions(weights), descriptors(weights)
    heat = 1e3 * metal_mean(fractions, elements.HEAT_CAPACITY) / (fractions @ elements.MASS)
    return Thermodynamics(
        "rule-of-mixtures estimate",
        float(values["density"]),
        float(values["melting_point"]),
        [DATABASE_LOWER_LIMIT],
        [float(heat)],
    )


class Database:
    """A TDB file with the phases LIQUID, BCC_A2 and HCP_A3."""

    def __init__(self, path: PathLike) -> None:
        require_packages("pycalphad")
        import pycalphad

        self.path = Path(path)
        text = read_text(self.path, DATABASE_LIMIT)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._database = pycalphad.Database.from_string(text, fmt="tdb")
        except Exception as error:  # Its parser raises many unrelated types.
            cause = " ".join(str(error).split())[:200]
            raise FlowstressError(f"{path}: not a TDB file that can be read: {cause}") from error
        if absent := [name for name in PHASES if "TI" not in self._constituents(name)]:
            raise FlowstressError(f"{path}: has no phase {' or '.join(absent)} with titanium in it")

    def calculate(self, alloy: Alloy) -> Thermodynamics:
        """Equilibria from room temperature to the liquid. An element it lacks is left out."""
        weights = as_weights(alloy)
        held = {s.upper(): i for i, s in enumerate(elements.SYMBOLS) if weights[i] > 0.0}
        solid = self._constituents("HCP_A3") & self._constituents("BCC_A2")
        known = {
            name: i for name, i in held.items() if name in solid & self._constituents("LIQUID")
        }
        fractions = atomic_fractions(weights * np.isin(range(len(weights)), list(known.values())))
        states = _States(self._database, {name: fractions[i] for name, i in known.items()})
        try:
            states.add(_GRID)
            while max(states) < _HOTTEST and not states[max(states)]["liquid"] > 1.0 - _PRESENT:
                states.add(max(states) + np.array([150.0, 300.0]))
            solidus = states.boundary(lambda state: state["liquid"] > _PRESENT)
            liquidus = states.boundary(lambda state: state["liquid"] > 1.0 - _PRESENT)
            transus = states.boundary(lambda state: state["alpha"] < _PRESENT)
        except Exception as error:  # As above: a database can be wrong in many ways.
            raise FlowstressError(
                f"{self.path}: fails for {alloy_name(weights)}: {error}"
            ) from error
        if solidus is None:
            raise FlowstressError(f"{self.path}: gives {alloy_name(weights)} no melting point")
        temperatures = sorted(states)
        columns = {
            key: np.array([states[t][key] for t in temperatures]) for key in states[max(states)]
        }
        per_kilogram = 1e3 / (fractions @ elements.MASS)
        lacking = [f"the element {name.capitalize()}" for name in held if name not in known]
        return Thermodynamics(
            f"pycalphad with {self.path.name}",
            mixture_estimates(weights).density,
            solidus,
            temperatures,
            (per_kilogram * columns["heat_capacity"]).tolist(),
            (per_kilogram * np.diff(columns["HM"]) / np.diff(temperatures)).tolist(),
            {name: columns[name].tolist() for name in PHASES.values()},
            transus if transus and transus < solidus else None,
            liquidus,
            lacking + self._lacking_binaries(list(known)),
        )

    def _constituents(self, phase: str) -> set[str]:
        found = self._database.phases.get(phase)
        return {species.name for site in found.constituents for species in site} if found else set()

    def _lacking_binaries(self, names: list[str]) -> list[str]:
        """The pairs that a phase treats as an ideal solution, for want of any interaction."""
        assessed = set()
        for parameter in self._database.search(lambda p: p["parameter_type"] in ("G", "L")):
            involved = {s.name for site in parameter["constituent_array"] for s in site} - {"VA"}
            assessed.add((parameter["phase_name"], frozenset(involved)))
        lacking = []
        for pair in itertools.combinations(names, 2):
            phases = [x for name, x in PHASES.items() if (name, frozenset(pair)) not in assessed]
            if phases:
                where = "" if len(phases) == len(PHASES) else f" ({', '.join(phases)})"
                lacking.append("-".join(map(str.capitalize, pair)) + where)
        return lacking


class _States(dict[float, dict[str, float]]):
    """One alloy's phase fractions, enthalpy and heat capacity a mole, by temperature."""

    def __init__(self, database: Any, fractions: dict[str, float]) -> None:
        from pycalphad import Workspace, variables

        self._temperature = variables.T
        conditions = {variables.X(name): x for name, x in fractions.items() if name != "TI"}
        conditions |= {variables.P: 101325.0, variables.N: 1.0, variables.T: DATABASE_LOWER_LIMIT}
        self._workspace = Workspace(
            database, [*fractions, "VA"], list(PHASES), conditions, calc_opts={"pdens": 10}
        )

    def add(self, temperatures: np.ndarray) -> None:
        self._workspace.conditions[self._temperature] = temperatures
        totals = {key: np.ravel(self._workspace.get(key)) for key in ("HM", "heat_capacity")}
        result = self._workspace.eq
        names, amounts = (x.reshape(len(temperatures), -1) for x in (result.Phase, result.NP))
        for i in np.flatnonzero(np.isfinite(totals["HM"])):
            self[float(temperatures[i])] = {
                **{label: amounts[i][names[i] == name].sum() for name, label in PHASES.items()},
                **{key: values[i] for key, values in totals.items()},
            }

    def boundary(self, above: Callable[[dict[str, float]], bool]) -> float | None:
        """The temperature, to 1 K, from which `above` holds all the way up."""
        for _ in range(4):
            low = max((t for t, state in self.items() if not above(state)), default=max(self))
            if low == max(self):
                return None
            high = min(t for t in self if t > low)
            if high - low <= 2.5:
                break
            self.add(np.linspace(low, high, 5)[1:-1])
        return (low + high) / 2
