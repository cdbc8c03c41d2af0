"""Make the built-in impact laws again: python tools/make_impact_laws.py CHEN_CURVES.csv"""

import argparse
from pathlib import Path

from flowstress.plugin import Law, Property, johnson_cook, load_properties
from flowstress.training.curves.loading import DataOptions, load_curves
from flowstress.training.dynamic import DynamicOptions, fit_closed_form

LAWS = Path(__file__).resolve().parent.parent / "plugin" / "laws"
CHEN = (
    "Chen et al. (2015), Ti-6Al-4V at 20 to 900 degC and 0.0001 to 10,000 /s, as digitised in "
    "github.com/lanl/impala, commit 49987c4 (BSD-3-Clause)"
)
# name: material, preset, (A, B, n, C, m), melting temperature, source
PUBLISHED = {
    "ti64-johnson-cook": (
        "Ti-6Al-4V",
        "titanium",
        (1104.0, 1036.0, 0.6349, 0.0139, 0.7794),
        1933.0,
        "Khan et al., Int. J. Plast. 20 (2004) 2233",
    ),
    "ti64-johnson-cook-seo": (
        "Ti-6Al-4V",
        "titanium",
        (997.9, 653.1, 0.45, 0.0198, 0.7),
        1941.0,
        "Seo et al., Int. J. Impact Eng. 31 (2005) 735",
    ),
    "copper-johnson-cook": (
        "OFHC copper",
        "copper",
        (90.0, 292.0, 0.31, 0.025, 1.09),
        1356.0,
        "Johnson and Cook, Proc. 7th Int. Symp. on Ballistics (1983) 541",
    ),
}


def fitted_law(path: Path) -> Law:
    properties = load_properties("titanium")
    loaded = load_curves(
        path, properties, DataOptions(strain="plastic", model_integrates_heating=True)
    )
    # The specimens' sizes are unknown. Without a conductivity, slow tests are isothermal.
    known = {name: value for name, value in properties.items() if name != "conductivity"}
    fit = fit_closed_form(loaded.curves, "jc-p4", known, DynamicOptions(reference_temperature=298))
    provenance = {
        "description": "Ti-6Al-4V: isothermal JC-P4, fitted to Hopkinson-bar and slow curves.",
        "source": CHEN,
        "files": loaded.provenance["files"],
        "notes": fit.notes,
    }
    return fit.law.replace(name="ti64-jc-p4", provenance=provenance).with_properties(**properties)


def published_law(name: str) -> Law:
    material, preset, constants, melting, source = PUBLISHED[name]
    law = johnson_cook(
        *constants, reference_rate=1.0, reference_temperature=298.0, melting_temperature=melting
    )
    provenance = {
        "description": f"{material}: published Johnson-Cook constants.",
        "source": source,
        "notes": [
            "The constants are second-hand, and were not checked against that paper.",
            "The reference temperature is taken as 298 K.",
            f"The other properties are those of the preset '{preset}'.",
        ],
    }
    properties = load_properties(preset)
    properties["melting_temperature"] = Property.constant(melting, f"Second-hand: {source}")
    return law.replace(name=name, provenance=provenance).with_properties(**properties)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", type=Path, help="the table ti64-chen2015.csv")
    parser.add_argument("-o", "--output", type=Path, default=LAWS, help="the folder to write to")
    arguments = parser.parse_args()
    for law in (fitted_law(arguments.curves), *map(published_law, PUBLISHED)):
        path = arguments.output / f"{law.name}.json"
        law.save(path)
        print(path)


if __name__ == "__main__":
    main()
