"""How near `calibrate` comes to known laws, on SYNTHETIC tests simulated on a finer mesh.

    python benchmarks/calibration.py [SET...] [--keep FOLDER]

Each law is scored at the tested conditions, at plastic strains 0.05 to 0.70. The set "steel" and
the measured "gleeble" are read from ../shared/data; the others are made here.
"""

import argparse
import itertools
import math
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flowstress.fem_examples.specimens import Simulator
from flowstress.plugin import Law
from flowstress.plugin.experiment import Experiment, Surroundings
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training import law_from_function
from flowstress.training.calibration import calibrate

SHARED = Path(__file__).parents[2] / "shared" / "data"
DIVISIONS, NOISE, GAS_CONSTANT = 30, 0.003, 8.314


def steel(strain: float, rate: float, temperature: float) -> float:
    """The law of the shared steel tests, with a recrystallisation peak."""
    zener = rate * math.exp(312e3 / GAS_CONSTANT / temperature)
    onset = 0.003 * zener**0.15
    recrystallised = -math.expm1(-0.693 * (strain / (2.2 * onset)) ** 3)
    saturated = math.asinh((zener / 6e11) ** (1 / 4.8)) / 0.012
    return saturated * (1 - 0.5 * math.exp(-strain / (0.4 * onset))) * (1 - 0.25 * recrystallised)


def titanium(strain: float, rate: float, temperature: float) -> float:
    """A mix of two phases, of which the strong one softens as it is worked and fades at 990 °C."""
    alpha = 1 / (1 + math.exp((temperature - 1200.0) / 35.0))
    coldness = (1 / temperature - 1 / 1200.0) / GAS_CONSTANT
    strong = 170 * math.asinh(0.9 * (rate * math.exp(330e3 * coldness)) ** 0.22)
    weak = 62 * (rate * math.exp(170e3 * coldness)) ** 0.21
    softened = 1 + 0.35 * math.expm1(-strain / 0.45)
    return (alpha * 1.5 * strong * softened + (1 - alpha) * weak) * (
        1 - 0.25 * math.exp(-strain / 0.015)
    )


def made(stress: Callable[[float, float, float], float], material: str, *kelvin: float) -> Law:
    return law_from_function(
        stress,
        strain=3.0,
        rate=(1e-5, 300.0),
        temperature=(kelvin[0], kelvin[1]),
        material=material,
    )


@dataclass(frozen=True)
class Campaign:
    law: Callable[[], Law]
    material: str
    celsius: tuple[float, ...]
    rates: tuple[float, ...]
    height: float = 10.0
    diameter: float = 10.0
    friction: float = 0.5
    reduction: float = 0.55
    scatter: float = 0.0
    seed: int = 0
    compliance: float = 0.0
    """In mm/kN."""
    transfer: float | None = None
    """To the anvils, in kW/m²/K. Where it is not the usual one, thermocouples are recorded."""
    anvils: float | None = None
    """Their temperature in °C, in a room at 20 °C. A rig file then says so."""
    ring: bool = False
    """Whether one ring test stands in for all the barrelling."""

    @property
    def conditions(self) -> list[tuple[float, float]]:
        return list(itertools.product(self.celsius, self.rates))


def steel_law() -> Law:
    return made(steel, "steel", 1100.0, 1600.0)


def titanium_law() -> Law:
    return made(titanium, "titanium", 1000.0, 1450.0)


STEEL = (900, 1000, 1100, 1200), (0.01, 0.1, 1, 10)
TITANIUM = (800, 850, 900, 950), (0.01, 0.1, 1, 10)
CAMPAIGNS = {
    "steel": Campaign(steel_law, "steel", *STEEL),
    "steel-tall-soft-machine": Campaign(steel_law, "steel", *STEEL, 15, 10, 0.15, compliance=0.01),
    "titanium": Campaign(titanium_law, "titanium", *TITANIUM, 12, 8, 0.3, 0.6),
    "titanium-squat": Campaign(titanium_law, "titanium", *TITANIUM, 10, 10, 0.6),
    "tc4": Campaign(
        lambda: Law.load("tc4"), "titanium", (800, 875, 950), (0.1, 1, 10), 15, 10, 0.3
    ),
    "tc4-dense": Campaign(lambda: Law.load("tc4"), "titanium", *TITANIUM, 15, 10, 0.3),
    "titanium-ring-thermocouples": Campaign(
        titanium_law, "titanium", *TITANIUM, 12, 8, 0.35, transfer=3.0, ring=True
    ),
    "steel-cold-anvils": Campaign(
        steel_law, "steel", (1000, 1100, 1200), (1, 3, 10), 15, 10, 0.3, anvils=200.0
    ),
    "steel-scatter": Campaign(steel_law, "steel", *STEEL, 12, 8, 0.3, scatter=0.04),
    "titanium-scatter": Campaign(
        titanium_law, "titanium", *TITANIUM, 15, 10, 0.2, scatter=0.04, seed=1
    ),
}


def scaled(law: Law, factor: float) -> Law:
    flow = law.document["flow"]
    return law.replace(flow=flow | {"coefficients": np.add(flow["coefficients"], math.log(factor))})


def write_tests(campaign: Campaign, law: Law, folder: Path, simulator: Simulator) -> None:
    """Records of time, stroke and force, and a list with the sizes before and after."""
    generator, height = np.random.default_rng(campaign.seed), campaign.height
    strain = np.linspace(0.0, -math.log1p(-campaign.reduction), 21)
    luck = generator.standard_normal(len(campaign.conditions))
    luck = campaign.scatter * (luck - luck.mean()) / luck.std()
    rows = [
        "test_id,temperature_C,strain_rate,height_mm,diameter_mm,final_height_mm,barrel_diameter_mm"
    ]
    folder.mkdir(parents=True)
    around = Surroundings(anvil_transfer=campaign.transfer or Surroundings.anvil_transfer)
    if campaign.anvils:
        around = replace(around, anvil_temperature=campaign.anvils + ZERO_CELSIUS, ambient=293.15)
        folder.with_suffix(".toml").write_text(
            f'[dies]\ntemperature = "{campaign.anvils} degC"\n[heat]\nambient = "20 degC"\n'
        )
    for number, (celsius, rate) in enumerate(campaign.conditions):
        kelvin = celsius + ZERO_CELSIUS
        test = Experiment(
            height, campaign.diameter, 0.0, kelvin, strain, strain / rate, campaign.friction,
            around, DIVISIONS,
        )  # fmt: skip
        (response,) = simulator(scaled(law, math.exp(luck[number])), [test])
        along = np.append(
            np.linspace(0.0, 0.004, 12)[:-1], np.linspace(0.004, response.strain[-1], 400)
        )
        stress = np.interp(along, response.strain, response.stress)
        stress = np.minimum(stress, law.properties["young"](kelvin) * along)
        force = 1e-3 * stress * test.area * np.exp(along)
        stroke = -height * np.expm1(-along) + campaign.compliance * force
        force *= 1.0 + NOISE * generator.standard_normal(len(force))
        table = np.column_stack([along / rate, stroke, force])
        header = "time_s,stroke_mm,force_kN"
        if campaign.transfer:
            read = np.interp(along, response.strain, response.thermocouple)
            table = np.column_stack([table, read + 0.3 * generator.standard_normal(len(read))])
            header += ",thermocouple_K"
        np.savetxt(folder / f"t{number}.csv", table, "%.6g", ",", header=header, comments="")
        final = f"{height * math.exp(-response.strain[-1]):.3f},"
        final += "" if campaign.ring else f"{response.width[-1]:.2f}"
        rows.append(f"t{number},{celsius},{rate},{height},{campaign.diameter},{final}")
    if campaign.ring:
        ring = replace(test, height=6.0, diameter=18.0, bore=9.0, time=strain, strain=0.8 * strain)
        (response,) = simulator(law, [ring])
        final = f"{6.0 * math.exp(-response.strain[-1]):.3f},{response.width[-1]:.2f}"
        (folder / "rings.csv").write_text(
            "test_id,temperature_C,strain_rate,height_mm,diameter_mm,bore_mm,final_height_mm,"
            f"final_bore_mm\nring,{celsius},0.8,6,18,9,{final}\n"
        )
    (folder / "tests.csv").write_text("\n".join(rows) + "\n")


def errors(law: Law, true: Law, campaign: Campaign) -> np.ndarray:
    celsius, rate = np.transpose(campaign.conditions)
    points = 0.05 * np.arange(1, 15)[:, None], rate, celsius + ZERO_CELSIUS
    return law.evaluate(*points).stress / true.evaluate(*points).stress - 1.0


def score(name: str, scratch: Path) -> str:
    campaign, folder = CAMPAIGNS.get(name), scratch / name
    if name in ("steel", "gleeble"):
        folder = SHARED / ("simulated/steel-compression" if campaign else "raw/gleeble-aluminium")
    true = campaign.law() if campaign else None
    if campaign and true and not folder.exists():
        with Simulator(1) as simulator:
            write_tests(campaign, true, folder, simulator)
    before = sum(os.times()[:4])
    material = campaign.material if campaign else "aluminium"
    rig = folder.with_suffix(".toml") if campaign and campaign.anvils else None
    with Simulator() as simulator:
        result = calibrate(folder, simulator, material=material, rig=rig)
    line = f"{name}: forces {result.law.document['validation']['fitted_error']:.2%} off"
    line += f" (worst test {max(test.force_error or 0.0 for test in result.tests):.2%})"
    line += f", friction {result.friction.factor:.2f}, {sum(os.times()[:4]) - before:.0f} s of CPU"
    if campaign and campaign.transfer:
        found = result.law.document["provenance"]["calibration"]["anvil_transfer_kW_m2_K"]
        line += f", {found:.2g} kW/m²/K"
    if campaign and true:
        misses = np.abs(errors(result.law, true, campaign))
        line += f"; the law {misses.mean():.2%} off on average, {misses.max():.2%} at worst"
        line += f" and {np.sqrt(np.mean(misses**2)):.2%} rms"
    return line


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", default=[*CAMPAIGNS, "gleeble"])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the simulated tests")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for chosen in arguments.sets:
            print(score(chosen, arguments.keep or Path(temporary)), flush=True)
