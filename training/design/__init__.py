"""Designing titanium alloys for impact. See docs/alloy-design.md.

`design` needs the optional extra of the same name; the descriptors and the hand-over do not.
"""

from flowstress.training.design.alloys.descriptors import descriptors
from flowstress.training.design.hand_over.estimating import (
    estimate_alloy,
    estimate_designed,
    write_taylor_case,
)
from flowstress.training.design.hand_over.thermodynamics import (
    Database,
    Thermodynamics,
    mixture_estimates,
)
from flowstress.training.design.options import ModelOptions, SearchOptions, TableOptions
from flowstress.training.design.pipeline import design
from flowstress.training.design.results import Candidate, Design
from flowstress.training.design.synthetic import write_synthetic_table

__all__ = [
    "Candidate",
    "Database",
    "Design",
    "ModelOptions",
    "SearchOptions",
    "TableOptions",
    "Thermodynamics",
    "descriptors",
    "design",
    "estimate_alloy",
    "estimate_designed",
    "mixture_estimates",
    "write_synthetic_table",
    "write_taylor_case",
]
