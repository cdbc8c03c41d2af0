"""NSGA-II over compositions, with the settings of Liu et al., J. Mater. Inf. 6 (2026) 18."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.core.repair import Repair
from pymoo.indicators.hv import HV
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.operators.sampling.lhs import LHS
from tqdm import tqdm

from flowstress.plugin import FlowstressError
from flowstress.training.design.searching.region import Region

OfWeights = Callable[[np.ndarray], np.ndarray]

# The search has stagnated once this many generations have added under 1% to the hypervolume.
_PATIENCE, _LEAST_GAIN = 20, 0.01
_SAMPLED = 40


@dataclass(frozen=True)
class Front:
    """Rows of wt%, strongest first, with their two properties; and a sample of all those tried."""

    weights: np.ndarray
    properties: np.ndarray
    explored: np.ndarray
    generations: int
    stagnated: bool


class _Alloys(Problem):
    """The variables are the additions that are free to vary."""

    def __init__(self, properties: OfWeights, region: Region, excess: OfWeights) -> None:
        self.properties, self.region, self.excess = properties, region, excess
        self.free = region.lower < region.upper
        super().__init__(
            n_var=int(self.free.sum()),
            n_obj=2,
            n_ieq_constr=5,
            xl=region.lower[self.free],
            xu=region.upper[self.free],
        )

    def weights(self, variables: np.ndarray) -> np.ndarray:
        weights = np.tile(self.region.lower, (len(variables), 1))
        weights[:, self.free] = variables
        return self.region.repair(weights)

    def _evaluate(self, variables: np.ndarray, out: dict[str, Any], *_: Any, **__: Any) -> None:
        weights = self.weights(variables)
        out["F"] = -self.properties(weights)
        out["G"] = np.column_stack([self.region.violations(weights), self.excess(weights)])


class _Rescaling(Repair):
    def _do(self, problem: _Alloys, variables: np.ndarray, **_: Any) -> np.ndarray:
        return problem.weights(variables)[:, problem.free]


def search(
    properties: OfWeights,
    region: Region,
    *,
    seed: int,
    excess: OfWeights = lambda weights: np.zeros(len(weights)),
    progress: bool = False,
) -> Front:
    """The alloys that maximise both columns of `properties`, and whose `excess` is not positive."""
    options, problem = region.options, _Alloys(properties, region, excess)
    algorithm = NSGA2(
        pop_size=options.population,
        sampling=LHS(),
        crossover=SBX(prob=0.9, eta=15),
        # The paper's 0.25 is taken for each variable: for each individual, the search stalls.
        mutation=PM(prob=1.0, prob_var=0.25, eta=15),
        repair=_Rescaling(),
    )
    algorithm.setup(problem, termination=("n_gen", options.generations), seed=seed)
    fronts, explored, stagnated = [], [], False
    with tqdm(
        desc="Search", total=options.generations, unit="generation", disable=not progress
    ) as bar:
        while algorithm.has_next() and not stagnated:
            algorithm.next()
            bar.update()
            fronts.append(_feasible(algorithm.opt))
            explored.append(_feasible(algorithm.off)[:_SAMPLED])
            stagnated = (
                len(fronts) > _PATIENCE and _gain(fronts[-1 - _PATIENCE], fronts[-1]) < _LEAST_GAIN
            )
        bar.total = len(fronts)
    if not len(fronts[-1]):
        raise FlowstressError("the search found no alloy that meets the limits; widen them")
    # Trees give many alloys the same answers; one stands for them all.
    values, rows = np.unique(fronts[-1], axis=0, return_index=True)
    weights = problem.weights(algorithm.opt.get("X")[rows[::-1]])
    return Front(weights, values[::-1], np.vstack(explored), len(fronts), stagnated)


def hypervolume(properties: np.ndarray, reference: np.ndarray) -> float:
    """The area that these points dominate above the reference point."""
    return float(HV(ref_point=-reference)(-properties))


def _feasible(population: Any) -> np.ndarray:
    return -population.get("F")[population.get("feas")]


def _gain(before: np.ndarray, after: np.ndarray) -> float:
    if not len(before):
        return np.inf
    both = np.vstack([before, after])
    corner = both.min(axis=0) - 0.01 * np.ptp(both, axis=0) - 1e-6
    return hypervolume(after, corner) / hypervolume(before, corner) - 1.0
