"""The one shape to which every layout comes down."""

from collections.abc import Collection
from dataclasses import dataclass, field

from flowstress.plugin.tables.headers import Column
from flowstress.plugin.tables.sheet import Sheet
from flowstress.plugin.tables.vocabulary import QUANTITIES
from flowstress.training.curves.readers.recording import Reading

CONDITIONS = ("temperature", "strain_rate")
TEXTS = ("test_id", "material")


@dataclass
class Block:
    """Rows of a sheet, in which each quantity is a column or a constant.

    A plain table is one block. Curves side by side are a block each, over the same rows, and so
    are the columns of a matrix. A block without a curve lists tests, or their peak stresses.
    """

    sheet: Sheet
    start: int
    stop: int | None
    """The row after its last, or None at the sheet's end."""
    columns: dict[str, tuple[int, Column]]
    constants: dict[str, Reading] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    """A constant `test_id` or `material`."""
    title: str = ""
    """The text above it, which may give conditions as a name does."""
    aliases: tuple[int, ...] = ()
    """In a list of tests, further columns that name them."""

    def __contains__(self, quantity: str) -> bool:
        return quantity in self.columns or quantity in self.constants

    @property
    def curve(self) -> tuple[str, str] | None:
        return curve_quantities({*self.columns, *self.constants})

    def rows(self) -> list[int]:
        """Without comments and summaries."""
        rows = self.sheet.filled_rows(self.start, self.stop)
        asides = self.sheet.asides
        return [i for i in rows if i not in asides] if asides else rows


def curve_quantities(quantities: Collection[str]) -> tuple[str, str] | None:
    """Those that give the curve; a machine's own stress and strain come first."""
    pairs = (("strain", "stress"), ("stroke", "force"), ("strain", "force"))
    return next((pair for pair in pairs if all(name in quantities for name in pair)), None)


def constant(quantity: str, value: float, place: str) -> Reading:
    """A value that is in the product's units already."""
    return Reading(value, Column(quantity, quantity, QUANTITIES[quantity][0].unit, place=place))
