"""Presses. A new kind is one file, with a class that reads its own table, and a line here."""

from collections.abc import Callable

from flowstress.fem_examples.forging.presses.crank import Crank
from flowstress.fem_examples.forging.presses.hammer import Hammer
from flowstress.fem_examples.forging.presses.hydraulic import Hydraulic
from flowstress.fem_examples.forging.presses.press import Press, Stroke
from flowstress.plugin.settings import Setting

PRESSES: dict[str, Callable[[Setting, Stroke], Press]] = {
    "hydraulic": Hydraulic,
    "crank": Crank,
    "screw": Hammer,
    "hammer": Hammer,
}
