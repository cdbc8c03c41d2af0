"""A forward model in closed form, and SYNTHETIC lab files made with it or with a real one."""

import dataclasses
import itertools
import math

import numpy as np
import pytest

from flowstress.plugin.experiment import Experiment, Response, Surroundings, Work
from flowstress.training import law_from_function


def zones(law, experiments):
    """Five zones that strain unevenly, the more so with friction. Each keeps its own heat."""
    for test in experiments:
        strain = np.append(0.002, np.arange(1, 41) / 40 * test.strain[-1])
        rate = np.interp(strain, test.strain[1:], np.diff(test.strain) / np.diff(test.time))
        uneven = 1.0 + test.friction * np.linspace(-1.0, 1.0, 5)
        around, temperature, rows = test.surroundings, np.full(5, test.temperature), []
        anvils = around.anvil_temperature or test.temperature
        capacity = 1e-6 * law.properties["density"](temperature)
        capacity *= law.properties["specific_heat"](temperature)
        for now, step, speed in zip(strain, np.diff(strain, prepend=0.0), rate, strict=True):
            for _ in range(2):
                stress = law.evaluate(now * uneven, speed * uneven + 1e-9, temperature).stress
                heat = around.heat_fraction * stress * uneven * step / capacity
                kept = math.exp(-0.015 * around.anvil_transfer * step / speed)
                if around.mode != "isothermal":
                    temperature = anvils + (temperature - anvils + 0.5 * heat) * kept
            rows.append([stress * uneven, now * uneven, speed * uneven + 1e-9, temperature])
        power, *places = np.swapaxes(rows, 0, 1)
        hill = 1.0 + 0.1 * test.friction * test.diameter / test.height * np.exp(1.5 * strain)
        bulge = (-0.8 if test.bore else 0.1) * test.friction * strain
        yield Response(
            strain,
            power.mean(axis=1) * hill,
            (test.bore or test.diameter) * np.exp(0.5 * strain) * (1.0 + bulge),
            places[2][:, 2],
            Work(power / power.sum(axis=1, keepdims=True), *places),
        )


@dataclasses.dataclass
class Lab:
    folder: object
    law: object
    model: object = zones
    celsius: tuple = (850, 925, 1000)
    rates: tuple = (0.01, 0.3, 10.0)
    friction: float = 0.4
    transfer: float = 10.0
    anvils: float | None = None
    overheated: float = 0.0
    """The first test starts this much hotter than its list says."""
    divisions: int = 16
    barrelling: bool = True
    thermocouple: bool = False
    bore: float = 0.0
    speeding: float = 0.0
    """The rate grows by this share over a strain of 1."""

    def run(self, kelvin, rate, height=12.0, diameter=10.0, bore=0.0):
        strain = np.linspace(0.0, 0.7, 19)
        rates = rate * np.exp(self.speeding * (strain[1:] - 0.37))
        time = np.append(0.0, np.cumsum(np.diff(strain) / rates))
        around = Surroundings(anvil_transfer=self.transfer, anvil_temperature=self.anvils)
        test = Experiment(
            height, diameter, bore, kelvin, strain, time, self.friction, around, self.divisions
        )
        return test, *self.model(self.law, [test])

    def write(self):
        self.folder.mkdir(exist_ok=True)
        rows = ["test_id,temperature_C,strain_rate,height_mm,diameter_mm,bore_mm,final_height_mm,"]
        rows[0] += "barrel_diameter_mm,final_bore_mm"
        for number, (celsius, rate) in enumerate(itertools.product(self.celsius, self.rates)):
            kelvin = celsius + 273.15 + self.overheated * (number == 0)
            test, response = self.run(kelvin, rate, bore=self.bore)
            strain = np.linspace(0.0, 0.7, 281)
            stress = np.interp(strain, response.strain, response.stress) * (strain > 0.0)
            columns = {
                "time_s": np.interp(strain, test.strain, test.time),
                "stroke_mm": -12.0 * np.expm1(-strain),
                "force_kN": 1e-3 * stress * test.area * np.exp(strain),
            }
            if self.thermocouple:
                read = np.interp(strain, response.strain, response.thermocouple)
                columns["thermocouple_K"] = read
            table, header = np.column_stack(list(columns.values())), ",".join(columns)
            np.savetxt(
                self.folder / f"t{number}.csv", table, "%.7g", ",", header=header, comments=""
            )
            width = f"{response.width[-1]:.3f}" if self.barrelling else ""
            after = f"{12.0 * math.exp(-0.7):.5f}," + (f",{width}" if self.bore else f"{width},")
            rows.append(f"t{number},{celsius},{rate},12,10,{self.bore or ''},{after}")
        (self.folder / "tests.csv").write_text("\n".join(rows) + "\n")
        return self.folder

    def add_ring(self):
        """One that was measured only afterwards."""
        _, response = self.run(self.celsius[1] + 273.15, 1.0, 6.0, 18.0, 9.0)
        with (self.folder / "tests.csv").open("a") as file:
            after = f"{6.0 * math.exp(-0.7):.5f},,{response.width[-1]:.3f}"
            file.write(f"r1,{self.celsius[1]},1,6,18,9,{after}\n")

    def errors(self, law):
        points = np.meshgrid(np.linspace(0.05, 0.6, 12), self.rates, np.add(self.celsius, 273.15))
        return np.abs(law.evaluate(*points).stress / self.law.evaluate(*points).stress - 1.0)


@pytest.fixture(scope="session")
def softening_law():
    def stress(strain, rate, temperature):
        zener = rate * math.exp(4e4 * (1.0 / temperature - 1.0 / 1200.0))
        return 150.0 * math.asinh(zener**0.2) * (0.75 + 0.25 * math.exp(-strain / 0.5))

    ranges = {"strain": 2.0, "rate": (1e-4, 100.0), "temperature": (1050.0, 1400.0)}
    return law_from_function(stress, material="titanium", **ranges)


@pytest.fixture
def lab(tmp_path, softening_law):
    return lambda **changes: Lab(**{"folder": tmp_path / "lab", "law": softening_law, **changes})


@pytest.fixture
def quick_model():
    return zones
