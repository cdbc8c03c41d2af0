"""The Gleeble specimen to 60% with default settings, over temperatures, rates and frictions."""

import itertools
import sys
import tempfile
import tomllib
from pathlib import Path

from timing import SHARED

from flowstress.fem_examples import build_case, run
from flowstress.training import fit

FRICTIONS = ('"none"', "{ coulomb = 0.2 }", "{ shear = 0.3 }", '"sticking"')
RATES = (0.001, 0.01, 0.1, 1, 10)
# The data to fit, how it gives strain, and temperatures in °C.
MATERIALS = {
    "tc4": (None, (800, 850, 900, 950, 980, 1010)),
    "steel-3cr2mo": ("plastic", (800, 1010, 1050, 1250)),
    "steel-bst": ("total", (800, 1010, 1200)),
}
CASE = """\
kind = "upsetting"
material = {{ law = "{}" }}
billet = {{ diameter = "8 mm", height = "12 mm", temperature = "{} degC" }}
press = {{ reduction = 0.6, strain_rate = "{} / s" }}
dies = {{ friction = {} }}
heat = {{ mode = "isothermal" }}
"""


def main(folder: Path) -> int:
    stopped = 0
    for name, (strain, temperatures) in MATERIALS.items():
        if strain:
            fit(SHARED / f"data/hot/{name}.csv", material="steel", strain=strain).law.save(
                folder / name
            )
        summaries = []
        for conditions in itertools.product(temperatures, RATES, FRICTIONS):
            tables = tomllib.loads(CASE.format(folder / name if strain else name, *conditions))
            summaries.append(run(build_case(tables)).summary)
            if summaries[-1]["message"]:
                stopped += 1
                print(name, *conditions, summaries[-1]["message"])
        finished = sum(summary["status"] == "finished" for summary in summaries)
        balance = max(abs(summary["work_balance_error"]) for summary in summaries)
        steps = max(summary["steps"] for summary in summaries)
        print(
            f"{name}: {finished} of {len(summaries)} finished, in at most {steps} steps, "
            f"with work balanced within {balance:.1%}",
            flush=True,
        )
    return int(stopped > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
