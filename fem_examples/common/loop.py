"""The one run loop. A process steps from row to row of its history, and observers watch it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from tqdm import tqdm

from flowstress.fem_examples.common.shapes import Shape
from flowstress.fem_examples.common.workpiece import Workpiece

if TYPE_CHECKING:
    from flowstress.fem_examples.common.body import Body

Result = TypeVar("Result")


class Stopped(Exception):
    """The run cannot go on, or its result would be wrong. The message is the cause."""


@dataclass(frozen=True)
class Results:
    """`fields` are nodal values at the last step, in the order of the shape."""

    summary: dict[str, Any]
    history: dict[str, np.ndarray]
    fields: dict[str, np.ndarray]
    workpiece: Workpiece
    folder: Path | None = None

    @property
    def shape(self) -> Shape:
        return self.workpiece.shape

    @property
    def finished(self) -> bool:
        return self.summary["status"] == "finished"


class Process(ABC):
    """A simulation under way. Its methods are collective."""

    kind: str
    body: "Body"
    rows: list[dict[str, float]]
    """The history so far, from time 0."""
    frame_spacing = 1
    """How many rows apart the fields are worth saving, at present."""
    resumed_at: float | None = None

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    @abstractmethod
    def progress(self) -> float:
        """From 0 to 1."""

    @abstractmethod
    def advance(self) -> None:
        """Add a row, or raise Stopped and stay at the last one."""

    @abstractmethod
    def check(self) -> None:
        """Raise Stopped if the run must not go past its last row, or end with it."""

    @abstractmethod
    def fields(self) -> dict[str, np.ndarray]:
        """Nodal values to be looked at, in the order of the shape."""

    @abstractmethod
    def workpiece(self) -> Workpiece:
        """The metal as it is now."""

    @abstractmethod
    def checkpoint(self) -> dict[str, Any]:
        """On the first rank, all that `restore` needs in order to take the very same steps."""

    @abstractmethod
    def restore(self, saved: dict[str, np.ndarray]) -> None:
        """Go on from a checkpoint, once `rows` are those that went with it."""

    @abstractmethod
    def place(self) -> str:
        """How far the run has come, in words."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The figures that only this kind of run has."""


class Observer:
    """Override any of these. They are called on every rank."""

    def start(self, process: Process) -> None:
        """Before the first step."""

    def step(self, process: Process) -> None:
        """After each new row of the history."""

    def finish(self, process: Process, results: Results) -> None:
        """At the end, whether the run finished or stopped."""


class Progress(Observer):
    """A bar, if there is a terminal."""

    def start(self, process: Process) -> None:
        layout = process.kind.capitalize() + " {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        self._bar = tqdm(
            total=1.0, initial=process.progress, disable=None, bar_format=layout, leave=False
        )

    def step(self, process: Process) -> None:
        self._bar.update(max(min(process.progress, 1.0) - self._bar.n, 0.0))

    def finish(self, process: Process, results: Results) -> None:
        self._bar.close()


def march(process: Process, observers: Sequence[Observer]) -> Results:
    for observer in observers:
        observer.start(process)
    started, message = time.perf_counter(), None
    try:
        process.check()
        while not process.finished:
            process.advance()
            for observer in observers:
                observer.step(process)
            process.check()
    except Stopped as cause:
        message = f"stopped at {process.place()}: {cause}"
    rows, body = process.rows, process.body
    summary = {
        "kind": process.kind,
        "status": "stopped" if message else "finished",
        "message": message,
        **rows[-1],
        **process.summary(),
        "geometry": body.geometry,
        "cells": len(body.shape.cells),
        "ranks": body.comm.size,
        "resumed_at_s": process.resumed_at,
        "solve_seconds": time.perf_counter() - started,
    }
    history = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    results = Results(summary, history, process.fields(), process.workpiece())
    for observer in observers:
        observer.finish(process, results)
    return results


def on_first_rank(comm: Any, action: Callable[[], Result]) -> Result:
    """Run `action` once, and give every rank its result or its error, so that none waits."""
    outcome: tuple[Any, Exception | None] = (None, None)
    if comm.rank == 0:
        try:
            outcome = (action(), None)
        except Exception as error:
            outcome = (None, error)
    result, failure = comm.bcast(outcome) if comm.size > 1 else outcome
    if failure is not None:
        raise failure
    return result
