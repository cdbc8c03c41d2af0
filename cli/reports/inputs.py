"""The inputs with which the reports of a fit and of a study start."""

from typing import Any

from flowstress.plugin.caveats import data_files

_CHOICES = ("model", "prior", "recipe", "seed", "material")


def data_inputs(provenance: dict[str, Any]) -> list[tuple[str, Any]]:
    options = "; ".join(f"{key} = {x}" for key, x in provenance.get("options", {}).items())
    return [
        ("Data", data_files(provenance)),
        ("Reading and corrections", options or "the defaults"),
        *((name.capitalize(), provenance.get(name)) for name in _CHOICES),
    ]
