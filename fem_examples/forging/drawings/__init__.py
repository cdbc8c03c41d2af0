"""Dies' profiles and billets' outlines, from tables and CAD drawings, as points (x, z) in mm.

`table` → `rows` with `fillets`, or `dxf` with its `curves` and `chains` → a `polyline` → `profiles`
"""

from flowstress.fem_examples.common.drawn_error import DrawnError
from flowstress.fem_examples.forging.drawings.profiles import read_outline, read_profile

__all__ = ["DrawnError", "read_outline", "read_profile"]
