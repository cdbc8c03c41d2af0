"""Searches the fitted models, and describes the alloys that come out."""

import numpy as np

from flowstress.plugin.advice import option
from flowstress.training.design.alloys.composition import alloy_name
from flowstress.training.design.alloys.elements import SYMBOLS
from flowstress.training.design.results import Candidate, Design
from flowstress.training.design.searching.region import Neighbours, Region
from flowstress.training.design.searching.search import search
from flowstress.training.design.tables.headers import UNITS

_SHORTLIST = 5


def add_front(design: Design, region: Region, progress: bool) -> None:
    """Fill in the design's front, candidates and balanced alloy."""
    results = [design.properties[name] for name in UNITS]
    neighbours = Neighbours([result.data for result in results])
    limit = region.options.most_distance

    def properties(weights: np.ndarray) -> np.ndarray:
        return np.column_stack([x.model.predict(weights, design.conditions) for x in results])

    def excess(weights: np.ndarray) -> np.ndarray:
        return np.zeros(len(weights)) if limit is None else neighbours.distance(weights) - limit

    front = search(properties, region, seed=design.seed, excess=excess, progress=progress)
    weights, values = front.weights, front.properties
    strength, ductility = (x.model.interval(weights, design.conditions).T for x in results)
    distances, nearest = neighbours.distance(weights), neighbours.nearest(weights)
    design.front = front
    design.candidates = [
        Candidate(
            number=i + 1,
            name=alloy_name(alloy),
            composition={s: round(x, 9) for s, x in zip(SYMBOLS, alloy.tolist(), strict=True) if x},
            strength=float(values[i, 0]),
            strength_interval=tuple(strength[i].tolist()),
            ductility=float(values[i, 1]),
            ductility_interval=tuple(ductility[i].tolist()),
            mo_equivalent=float(region.equivalents(alloy)[0]),
            al_equivalent=float(region.equivalents(alloy)[1]),
            distance=float(distances[i]),
            nearest_tested=alloy_name(nearest[i]),
        )
        for i, alloy in enumerate(weights)
    ]
    shortfalls = (values.max(axis=0) - values) / np.maximum(np.ptp(values, axis=0), 1e-12)
    design.balanced = 1 + int(shortfalls.max(axis=1).argmin())
    if far := int(np.sum(distances > 1.0)):
        design.warnings.append(
            f"{far} of the {len(weights)} Pareto alloys are at a distance above 1 from the tested "
            "ones, where the scores and intervals say little; "
            f"{option('most_distance', 1)} keeps closer."
        )


def shortlist(design: Design) -> list[Candidate]:
    """The balanced alloy, the two ends of the front, and one between it and each end."""
    middle, last = design.balanced or 1, len(design.candidates)
    numbers = np.interp(np.linspace(0, 2, _SHORTLIST), [0, 1, 2], [1, middle, last])
    return [design.candidates[number - 1] for number in np.unique(numbers.round().astype(int))]
