"""The specimens' sizes in mm. Heat flow needs their unit, which a friction correction does not."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.tables.headers import require_units
from flowstress.training.curves.layouts.block import Block, constant
from flowstress.training.curves.layouts.survey import Survey
from flowstress.training.curves.options import DataOptions
from flowstress.training.curves.readers.blocks import numbers_of
from flowstress.training.curves.readers.recording import Reading, Recording

LENGTHS = ("height", "diameter", "bore", "final_height", "barrel_diameter", "final_bore")
_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "in": 25.4, "m": 1000.0}
# A diameter from force over stress matches the listed one this closely, if the unit is right.
_SAME_DIAMETER = 0.05
# The area is read where the load first passes this share of its peak, before it has grown.
_LOADED = 0.5
# A barrel a little under the mean diameter is within the error of a calliper. At the upper ratio,
# the ends would have shrunk to points.
_BARREL_RATIOS = (0.98, 1.5**0.5)


@dataclass(frozen=True)
class Sizes:
    height: float
    diameter: float
    bore: float = 0.0
    final_height: float | None = None
    final_width: float | None = None
    """At mid-height after the test: a cylinder's diameter, or a ring's bore."""

    @property
    def final_strain(self) -> float:
        return float(np.log(self.height / self.final_height)) if self.final_height else 0.0

    def even_width(self, strain: np.ndarray | float) -> np.ndarray:
        """The width at this strain without friction, which keeps the volume."""
        return (self.bore or self.diameter) * np.exp(0.5 * strain)


def sizes_of(facts: dict[str, Reading], options: DataOptions, place: str) -> Sizes:
    """The files' sizes, and the options' where the files have none."""
    require_units([facts[name].column for name in LENGTHS if name in facts])
    found = {
        name: float(facts[name].value) if name in facts else getattr(options, f"{name}_mm", None)
        for name in LENGTHS
    }
    height, diameter, bore = found["height"], found["diameter"], found["bore"] or 0.0
    if height is None or diameter is None:
        raise FlowstressError(
            f"{place}: a simulation needs the specimen's size; give {option('height_mm')} and "
            f"{option('diameter_mm')}, or columns height_mm and diameter_mm in the list of tests"
        )
    if not (height > 0.0 and 0.0 <= bore < diameter):
        raise FlowstressError(f"{place}: sizes must be above 0, and a bore under the diameter")
    width = found["final_bore" if bore else "barrel_diameter"]
    if width is None:
        return Sizes(height, diameter, bore)
    if not 0.0 < (found["final_height"] or 0.0) < height:
        raise FlowstressError(
            f"{place}: friction from a final diameter needs a final height below the first; "
            f"give {option('final_height_mm')}, or a column final_height_mm"
        )
    sizes = Sizes(height, diameter, bore, found["final_height"], width)
    even = sizes.even_width(sizes.final_strain)
    low, high = (0.0, 1.0 / _BARREL_RATIOS[0]) if bore else _BARREL_RATIOS
    if not low < width / even <= high:
        raise FlowstressError(
            f"{place}: no friction gives a final {'bore' if bore else 'barrel diameter'} of "
            f"{width:g} mm at that height; without any it would be {even:.4g} mm"
        )
    return sizes


def as_plain_cylinder(recording: Recording, sizes: Sizes | None) -> Recording:
    """The recording as that of a solid of the same area, with nothing known of its friction."""
    dropped = ("friction", "barrel_diameter", "final_height")
    facts = {name: fact for name, fact in recording.facts.items() if name not in dropped}
    if sizes:
        solid = {"height": sizes.height, "diameter": (sizes.diameter**2 - sizes.bore**2) ** 0.5}
        facts |= {name: constant(name, size, recording.source) for name, size in solid.items()}
    return replace(recording, facts=facts)


def unit_shown(
    recordings: list[Recording], blocks: list[Block], paths: list[Path], options: DataOptions
) -> str | None:
    """That of listed sizes which lack one, where the records have both force and stress."""
    listed = [r.facts["diameter"] for r in recordings if "diameter" in r.facts]
    if not listed or any(size.column.unit for size in listed):
        return None
    # A block keeps no force beside its stress, so the files are surveyed again without that.
    without = replace(options, columns={**options.columns, "stress": "none"}, layout=None)
    forces = {_place(b): b for b in Survey.of(paths, without).blocks if "force" in b.columns}
    pairs = [
        (forces[_place(b)], b) for b in blocks if "stress" in b.columns and _place(b) in forces
    ]
    if not (diameters := [diameter for pair in pairs if (diameter := _diameter_shown(*pair))]):
        return None
    ratio = np.median(diameters) / np.median([size.numbers for size in listed])
    units = (unit for unit, size in _MILLIMETRES.items() if abs(ratio / size - 1) < _SAME_DIAMETER)
    return next(units, None)


def with_unit(facts: dict[str, Reading], unit: str | None) -> dict[str, Reading]:
    """`unit` goes to each size that has none."""
    return {
        name: Reading(fact.numbers, replace(fact.column, unit=unit))
        if unit and name in LENGTHS and not fact.column.unit
        else fact
        for name, fact in facts.items()
    }


def _place(block: Block) -> str:
    return block.sheet.place(block.start)


def _diameter_shown(with_force: Block, with_stress: Block) -> float | None:
    readings = [
        Reading(numbers_of(block)[1][name], block.columns[name][1])
        for name, block in (("force", with_force), ("stress", with_stress))
    ]
    if not all(reading.column.has_unit for reading in readings):
        return None
    force, stress = (np.abs(np.nan_to_num(reading.value)) for reading in readings)
    if len(force) != len(stress) or not stress.any():
        return None
    first = np.argmax(stress > _LOADED * stress.max())
    return float(np.sqrt(4.0 / np.pi * force[first] / stress[first]))
