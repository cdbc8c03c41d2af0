"""Draws docs/forging.png from the disc example."""

from importlib.resources import files
from pathlib import Path

from flowstress.fem_examples import build_case, run
from flowstress.fem_examples.reports.scene import Scene
from flowstress.plugin.page import picture
from flowstress.plugin.settings import Setting

case = build_case(
    Setting.read(Path(str(files("flowstress.fem_examples.cases") / "disc.toml"))).value
)
figure = Scene(run(case), case.dies).flow_lines()
(Path(__file__).parent.parent / "docs/forging.png").write_bytes(picture(figure))
