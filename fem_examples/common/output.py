"""The observer that writes a folder: fields for ParaView, history, summary and checkpoint."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import meshio
import numpy as np

from flowstress.fem_examples.common.folder import (
    CHECKPOINT,
    DIES,
    HISTORY,
    INDEX,
    REPORT,
    SUMMARY,
    index_text,
    step_file,
    step_files,
)
from flowstress.fem_examples.common.loop import Observer, Process, Results, on_first_rank
from flowstress.fem_examples.common.shapes import CELL_TYPES, Shape
from flowstress.fem_examples.common.workpiece import ORIGIN
from flowstress.plugin.outputs import Outputs

_VECTORS = ("displacement_mm", ORIGIN)

DieMesh = Callable[[dict[str, float], np.ndarray], tuple[np.ndarray, np.ndarray]]
"""The dies' points and triangles, given a row of the history and the metal's positions."""


class Output(Observer):
    """The first rank writes. Every file is whole whenever the run is stopped."""

    def __init__(
        self,
        folder: Path,
        outputs: Outputs,
        fingerprint: str,
        resume: bool,
        dies: DieMesh | None = None,
    ) -> None:
        self.folder, self._outputs, self._dies = folder, outputs, dies
        self._fingerprint, self._resume = fingerprint, resume
        self._checkpoint = folder / CHECKPOINT
        self._field_times: list[float] = []
        self._rows_saved = 0
        self._lines: list[str] = []

    def start(self, process: Process) -> None:
        """Resume an unfinished run of the same case, or else clear out the last run."""
        columns = list(process.rows[0])
        # Another release may save other things, and its checkpoint is then of no use.
        shapes = {name: np.shape(values)[1:] for name, values in process.checkpoint().items()}
        self._fingerprint += json.dumps([columns, shapes])
        saved = on_first_rank(process.body.comm, self._begin)
        if saved is None:
            self._save(process)
            return
        process.rows = [dict(zip(columns, row, strict=True)) for row in saved["history"].tolist()]
        process.restore(saved)
        process.resumed_at, self._rows_saved = process.rows[-1]["time_s"], len(process.rows)

    def step(self, process: Process) -> None:
        if len(process.rows) >= self._rows_saved + process.frame_spacing:
            self._save(process)

    def finish(self, process: Process, results: Results) -> None:
        def write() -> None:
            # Another observer may have added columns.
            rows = zip(*results.history.values(), strict=True)
            # A count that came back from a checkpoint is a NumPy integer.
            summary = json.dumps(results.summary, indent=2, default=np.generic.item) + "\n"
            self.write_history([dict(zip(results.history, row, strict=True)) for row in rows])
            self._outputs.write({self.folder / SUMMARY: summary})
            self._outputs.remove([self._checkpoint])

        if len(process.rows) > self._rows_saved:
            self._save(process)
        on_first_rank(process.body.comm, write)

    def _begin(self) -> dict[str, np.ndarray] | None:
        saved = self._load() if self._resume else None
        self._field_times = [] if saved is None else saved.pop("field_times").tolist()
        stale = [self.folder / SUMMARY, self.folder / REPORT]
        if saved is None:
            stale += [self._checkpoint, self.folder / HISTORY, self.folder / INDEX]
            stale += step_files(self.folder)
        self._outputs.remove(stale)
        return saved

    def _save(self, process: Process) -> None:
        """The checkpoint goes last, so that all that it refers to exists."""
        rows, fields, state = process.rows, process.fields(), process.checkpoint()
        self._rows_saved = len(rows)

        def write() -> None:
            self._write_fields(rows[-1], process.body.shape, fields)
            self.write_history(rows)
            self.write_checkpoint({**state, "history": [list(row.values()) for row in rows]})

        on_first_rank(process.body.comm, write)

    def _write_fields(
        self, row: dict[str, float], shape: Shape, fields: dict[str, np.ndarray]
    ) -> None:
        """The deformed mesh. `fields` has the displacement, and any other nodal values."""
        index, (kind, order) = len(self._field_times), CELL_TYPES[shape.cell_type]
        positions = fields.get(ORIGIN, shape.points) + fields["displacement_mm"]
        vectors = {name: _in_space(x) for name, x in fields.items() if name in _VECTORS}
        self._write_mesh(step_file(index), positions, kind, shape.cells[:, order], fields | vectors)
        if self._dies:
            points, cells = self._dies(row, positions)
            mark = {"flowstress_die": np.ones(len(points))}
            self._write_mesh(step_file(index, DIES), points, "triangle", cells, mark)
        self._field_times.append(row["time_s"])
        self._outputs.write({self.folder / INDEX: index_text(self._field_times, bool(self._dies))})

    def _write_mesh(
        self, name: str, points: np.ndarray, kind: str, cells: np.ndarray, fields: dict[str, Any]
    ) -> None:
        # A forging has many steps, and seven figures halve its folder.
        real, whole = (np.float32, np.int32) if self._dies else (np.float64, cells.dtype)
        mesh = meshio.Mesh(
            _in_space(points).astype(real),
            [(kind, cells.astype(whole))],
            {field: values.astype(real) for field, values in fields.items()},
        )
        with self._outputs.replacing(self.folder / name) as temporary:
            meshio.vtu.write(temporary, mesh, compression=None)

    def write_history(self, rows: list[dict[str, float]]) -> None:
        """Each row is spelt once, or a long run would spend its time here."""
        lines, header = self._lines, ",".join(rows[0])
        if lines[:1] != [header]:
            lines[:] = [header]
        lines += [",".join(f"{v:.9g}" for v in row.values()) for row in rows[len(lines) - 1 :]]
        self._outputs.write({self.folder / HISTORY: "\n".join(lines) + "\n"})

    def write_checkpoint(self, arrays: dict[str, Any]) -> None:
        # Each member of an archive takes time, however small, so single numbers share one.
        numbers = {name: x for name, x in arrays.items() if isinstance(x, int | float)}
        members = {name: x for name, x in arrays.items() if name not in numbers}
        members |= {"numbers": json.dumps(numbers), "field_times": self._field_times}
        with self._outputs.replacing(self._checkpoint) as temporary:
            np.savez(temporary, fingerprint=self._fingerprint, **members)

    def _load(self) -> dict[str, np.ndarray] | None:
        try:
            with np.load(self._checkpoint, allow_pickle=False) as archive:
                saved = dict(archive)
            saved |= {name: np.array(x) for name, x in json.loads(str(saved["numbers"])).items()}
            return saved if str(saved["fingerprint"]) == self._fingerprint else None
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None


def _in_space(vectors: np.ndarray) -> np.ndarray:
    return np.pad(vectors, ((0, 0), (0, 3 - vectors.shape[1])))
