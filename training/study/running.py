"""Train every model on every task, keeping each finished run."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from flowstress.plugin import FlowstressError, load_properties
from flowstress.plugin.files import PathLike
from flowstress.plugin.outputs import Outputs
from flowstress.training.curves.loading import Data, DataOptions, data_paths, load_curves
from flowstress.training.study.contenders import CONTENDERS, Trainer
from flowstress.training.study.results import METRICS_FILE, PREDICTIONS_FILE, Outcome, Study
from flowstress.training.study.runs import RunFiles, record
from flowstress.training.study.task import Task, make_task
from flowstress.training.validation import EDGES

MOST_RESTARTS = 100


def study(
    data: Data,
    output: PathLike,
    *,
    models: Sequence[str] = tuple(CONTENDERS),
    edges: Sequence[str] = ("hottest", "fastest"),
    restarts: int = 5,
    seed: int = 0,
    material: PathLike | None = None,
    resume: bool = True,
    progress: bool = False,
    force: bool = False,
    **options: Any,
) -> Study:
    """Hold out each edge in turn, and score each model on it with seeds `seed`, `seed` + 1, ….

    Writes metrics.csv, predictions.csv and runs/ in the folder `output`, and with `resume` takes
    up the runs that are there. `options` are those of `DataOptions`. Files that are not
    flowstress's own are replaced only with `force`.
    """
    models, edges = _chosen(models, CONTENDERS, "model"), _chosen(edges, EDGES, "edge")
    if not 1 <= restarts <= MOST_RESTARTS:
        raise FlowstressError(f"restarts must be from 1 to {MOST_RESTARTS}, not {restarts}")
    if not 0 <= seed < 2**31:
        raise FlowstressError(f"the seed must be from 0 to {2**31 - 1}, not {seed}")
    folder = Path(output)
    inputs = [*data_paths(data), material, options.get("layout")]
    outputs = Outputs(
        [folder / METRICS_FILE, folder / PREDICTIONS_FILE], inputs=inputs, force=force
    )
    properties = {} if material is None else load_properties(material)
    reading = DataOptions(**options)
    loaded = load_curves(data, properties, reading)

    tasks, refusals = {}, []
    for edge in edges:
        try:
            tasks[edge] = make_task(loaded, edge)
        except FlowstressError as cause:
            refusals.append(f"The {edge} curves cannot be held out: {cause}.")
    if not tasks:
        raise FlowstressError(" ".join(refusals))
    short = dict.fromkeys(label for task in tasks.values() for label in task.unsampled)
    if short:
        refusals.append(f"Too short to be sampled, so not scored: {'; '.join(short)}.")

    seeds = range(seed, seed + restarts)
    files = {edge: RunFiles(folder / "runs", task, outputs) for edge, task in tasks.items()}
    runs = [(name, s) for name in models for s in (seeds if CONTENDERS[name].seeded else [seed])]
    outputs.check_working(each.path(*run) for each in files.values() for run in runs)
    count = len(tasks) * len(runs)
    with tqdm(total=count, unit="run", smoothing=0.0, disable=not progress) as bar:
        outcomes = {
            edge: _run_task(task, models, seeds, files[edge], resume, bar)
            for edge, task in tasks.items()
        }
    provenance = {**loaded.provenance, "material": material and str(material), "seed": seed}
    results = Study(loaded.curves, loaded.notes + refusals, tasks, outcomes, provenance)
    results.save_tables(folder, outputs)
    return results


def _chosen(names: Sequence[str], known: Collection[str], kind: str) -> list[str]:
    """Each name once, in the usual order."""
    names = [names] if isinstance(names, str) else names
    unknown = [repr(name) for name in names if name not in known]
    if unknown or not names:
        given = ", ".join(unknown) or "none"
        raise FlowstressError(f"each {kind} must be one of {', '.join(known)}, not {given}")
    return [name for name in known if name in names]


def _run_task(
    task: Task, models: Sequence[str], seeds: range, files: RunFiles, resume: bool, bar: tqdm
) -> dict[str, Outcome]:
    outcomes = {name: Outcome(task, name) for name in models}
    for seed in seeds:
        trainer = Trainer(task.lesson, seed, progress=not bar.disable)
        for name, outcome in outcomes.items():
            if seed != seeds[0] and not CONTENDERS[name].seeded:
                continue
            run = files.load(name, seed) if resume else None
            if run is None and outcome.failure is None:
                bar.set_description(f"{task.edge}, {CONTENDERS[name].title}, seed {seed}")
                try:
                    run = record(trainer.train(name), task, seed)
                except FlowstressError as cause:
                    outcome.runs, outcome.failure = [], str(cause)
                else:
                    files.save(name, run)
            if run is not None and outcome.failure is None:
                outcome.runs.append(run)
            bar.update()
    return outcomes
