"""The observer that writes a folder: fields for ParaView, history, summary and checkpoint."""

import json
import zipfile
from pathlib import Path
from typing import Any

import meshio
import numpy as np

from flowstress.fem_examples.common.folder import (
    CHECKPOINT,
    HISTORY,
    INDEX,
    REPORT,
    SUMMARY,
    step_file,
    step_files,
)
from flowstress.fem_examples.common.loop import Observer, Process, Results, on_first_rank
from flowstress.fem_examples.common.shapes import CELL_TYPES, Shape
from flowstress.fem_examples.common.workpiece import ORIGIN
from flowstress.plugin.outputs import Outputs


class Output(Observer):
    """The first rank writes. Every file is whole whenever the run is stopped."""

    def __init__(self, folder: Path, outputs: Outputs, fingerprint: str, resume: bool) -> None:
        self.folder, self._outputs = folder, outputs
        self._fingerprint, self._resume = fingerprint, resume
        self._checkpoint = folder / CHECKPOINT
        self._field_times: list[float] = []
        self._rows_saved = 0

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
            summary = json.dumps(results.summary, indent=2) + "\n"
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
            self._write_fields(rows[-1]["time_s"], process.body.shape, fields)
            self.write_history(rows)
            self.write_checkpoint({**state, "history": [list(row.values()) for row in rows]})

        on_first_rank(process.body.comm, write)

    def _write_fields(self, time: float, shape: Shape, fields: dict[str, np.ndarray]) -> None:
        """The deformed mesh. `fields` has the displacement, and any other nodal values."""
        pad = ((0, 0), (0, 3 - shape.points.shape[1]))
        displacement = np.pad(fields["displacement_mm"], pad)
        kind, order = CELL_TYPES[shape.cell_type]
        mesh = meshio.Mesh(
            np.pad(fields.get(ORIGIN, shape.points), pad) + displacement,
            [(kind, shape.cells[:, order])],
            {**fields, "displacement_mm": displacement},
        )
        with self._outputs.replacing(self.folder / step_file(len(self._field_times))) as temporary:
            meshio.vtu.write(temporary, mesh, compression=None)
        self._field_times.append(time)
        entries = "".join(
            f'<DataSet timestep="{moment:.12g}" file="{step_file(i)}"/>\n'
            for i, moment in enumerate(self._field_times)
        )
        index = f'<VTKFile type="Collection"><Collection>\n{entries}</Collection></VTKFile>\n'
        self._outputs.write({self.folder / INDEX: f'<?xml version="1.0"?>\n{index}'})

    def write_history(self, rows: list[dict[str, float]]) -> None:
        lines = [",".join(rows[0])] + [",".join(f"{v:.9g}" for v in row.values()) for row in rows]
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
