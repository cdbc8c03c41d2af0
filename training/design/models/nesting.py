"""Fits and scores each property's model. Every choice is made again inside every fold."""

from dataclasses import replace
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from flowstress.plugin.threads import thread_count
from flowstress.training.design.models.intervals import regime_edges
from flowstress.training.design.models.model import Model, fit_model
from flowstress.training.design.models.regressors import Split, alloy_folds
from flowstress.training.design.models.scoring import HeldOut, hold_out, paper_split, score
from flowstress.training.design.options import ModelOptions
from flowstress.training.design.results import PropertyResult
from flowstress.training.design.tables.dataset import Dataset
from flowstress.training.design.tables.headers import RATE


def model_property(
    data: Dataset, options: ModelOptions, threads: int | None = None, progress: bool = False
) -> PropertyResult:
    """The recipe's model, with the scores of both recipes."""
    edges = regime_edges(data.conditions.get(RATE), options.regimes)
    paper = options.recipe == "paper"
    jobs: list[tuple[Split | None, bool]] = [] if paper else [(None, False)]
    jobs += [(split, False) for split in alloy_folds(data.alloys, options.folds, options.seed)]
    jobs.append((paper_split(data.values, options.seed), True))
    workers = Parallel(min(thread_count(threads), len(jobs)), return_as="generator")
    running = workers(delayed(_fit)(data, options, edges, *job) for job in jobs)
    done = list(
        tqdm(running, f"Modelling {data.name}", len(jobs), unit="fold", disable=not progress)
    )
    *folds, random_split = [held_out for _, held_out in done if held_out]
    scores = {
        "grouped": score(data, folds, edges, options.seed),
        "paper": score(data, [random_split], edges, options.seed),
    }
    model, widening = done[-1 if paper else 0][0], 1.0
    if model.factors is not None:
        # A model's own calibration comes after its choices, and so can be too narrow.
        widening = scores["grouped"].shortfall()
        model = replace(model, factors=model.factors * widening)
    # Imported here, which spares the workers shap's import.
    from flowstress.training.design.models.explaining import explain

    with threadpool_limits(1):
        return PropertyResult(data, model, explain(model), scores, widening)


def _fit(
    data: Dataset, options: ModelOptions, edges: list[float], split: Any, as_paper: bool
) -> tuple[Model, HeldOut | None]:
    # One thread, so that sums are rounded alike however many workers there are.
    with threadpool_limits(1):
        if as_paper:
            model = fit_model(data, options, edges, split)
        else:
            model = fit_model(data.take(split[0]) if split else data, options, edges)
        return model, hold_out(model, data, split) if split else None
