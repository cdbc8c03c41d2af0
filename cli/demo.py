"""The main job from end to end, as `make demo` runs it: fit, simulate and export."""

import argparse
import json
import math
import shlex
import sys
from pathlib import Path

from flowstress.cli.main import main as flowstress
from flowstress.fem_examples.common.folder import claim_folder
from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.outputs import Outputs
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.synthetic import write_synthetic_curves

_CASE = """\
# A laboratory specimen, upset by half in the middle of the law's tested range.
kind = "upsetting"

[material]
law = {law}

[billet]
diameter = "8 mm"
height = "12 mm"
temperature = "{temperature:.0f} degC"

[press]
reduction = 0.5
strain_rate = "{rate:.2g} / s"

[dies]
friction = {{ shear = 0.3 }}

[heat]
mode = "isothermal"
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("demo"))
    parser.add_argument("--data", help="measured curves; without them, synthetic ones are made")
    parser.add_argument("--material", default="titanium")
    parser.add_argument("--strain", default="total")
    parser.add_argument("--force", action="store_true", help="as for the commands")
    try:
        return _demonstrate(parser.parse_args())
    except FlowstressError as error:
        print(f"flowstress: error: {error}", file=sys.stderr)
        return 1


def _demonstrate(arguments: argparse.Namespace) -> int:
    folder, data = arguments.output, arguments.data
    law, case, graph = folder / "law.json", folder / "upsetting.toml", folder / "law.onnx"
    force = ["--force"] if arguments.force else []
    outputs = Outputs(
        [law, folder / "law-fit.html", graph, folder / "law_onnx_notes.md"],
        inputs=[data, arguments.material],
        force=arguments.force,
    )
    claim_folder(folder / "upsetting", [Path(data)] if data else [], arguments.force)

    if data is None:
        data = folder / "synthetic-curves.csv"
        temperatures = [celsius + ZERO_CELSIUS for celsius in range(800, 1001, 50)]
        rates = [0.001, 0.01, 0.1, 1.0, 10.0]
        write_synthetic_curves(data, Law.load("tc4"), temperatures, rates, force=arguments.force)
        print(f"{data} is synthetic: the built-in tc4 law with 1% noise.")
        print("To use measured curves, run: make demo DATA=file")
    else:
        print(f"The properties are those of {arguments.material}; set MATERIAL=name for others.")
    reading = ("--material", arguments.material, "--strain", arguments.strain)
    if code := _run("fit", data, *reading, "-o", law, *force):
        return code

    box = Law.load(law).tested_box
    assert box is not None
    middle = {
        "temperature": sum(box.temperature) / 2 - ZERO_CELSIUS,
        "rate": math.sqrt(math.prod(box.rate)),
    }
    if not outputs.offer(case, _CASE.format(law=json.dumps(law.name), **middle)):
        print(f"{case} is not the demonstration's own case, so it is kept and run as it is.")
    code = _run("export", law, "--to", "onnx", "-o", graph, *force)
    return code or _run("simulate", case, "-o", folder / "upsetting", *force)


def _run(*words: object) -> int:
    arguments = [str(word) for word in words]
    print(f"\n$ flowstress {shlex.join(arguments)}", flush=True)
    return flowstress(arguments)


if __name__ == "__main__":
    sys.exit(main())
