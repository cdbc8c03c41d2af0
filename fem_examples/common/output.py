"""The output folder: fields for ParaView, the history, the summary and the checkpoint."""

import json
import zipfile
from dataclasses import dataclass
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
from flowstress.fem_examples.common.shapes import CELL_TYPES, Shape
from flowstress.plugin.outputs import Outputs


@dataclass(frozen=True)
class Results:
    """What a run wrote. `fields` are nodal values at its last step, in the order of the shape."""

    folder: Path
    summary: dict[str, Any]
    history: dict[str, np.ndarray]
    shape: Shape
    fields: dict[str, np.ndarray]

    @property
    def finished(self) -> bool:
        return self.summary["status"] == "finished"


class Output:
    """Used on the first rank alone. Every file is whole whenever the run is stopped."""

    def __init__(self, folder: Path, shape: Shape, fingerprint: str, outputs: Outputs) -> None:
        self._outputs = outputs
        self.folder, self._shape, self._fingerprint = folder, shape, fingerprint
        self._checkpoint = folder / CHECKPOINT
        self._field_times: list[float] = []

    def begin(self, resume: bool) -> dict[str, np.ndarray] | None:
        """The arrays saved by an unfinished run of the same case; or clear out the last run."""
        saved = self._load() if resume else None
        self._field_times = [] if saved is None else saved.pop("field_times").tolist()
        stale = [self.folder / SUMMARY, self.folder / REPORT]
        if saved is None:
            stale += [self._checkpoint, self.folder / HISTORY, self.folder / INDEX]
            stale += step_files(self.folder)
        self._outputs.remove(stale)
        return saved

    def write_step(
        self, fields: dict[str, np.ndarray], rows: list[dict[str, float]], state: dict[str, Any]
    ) -> None:
        """Save the last row's step. The checkpoint goes last, so all that it refers to exists."""
        self.write_fields(rows[-1]["time_s"], fields)
        self.write_history(rows)
        self.write_checkpoint({**state, "history": [list(row.values()) for row in rows]})

    def write_fields(self, time: float, fields: dict[str, np.ndarray]) -> None:
        """The deformed mesh. `fields` has the displacement, and any other nodal values."""
        pad = ((0, 0), (0, 3 - self._shape.points.shape[1]))
        displacement = np.pad(fields["displacement_mm"], pad)
        kind, order = CELL_TYPES[self._shape.cell_type]
        mesh = meshio.Mesh(
            np.pad(self._shape.points, pad) + displacement,
            [(kind, self._shape.cells[:, order])],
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
        with self._outputs.replacing(self._checkpoint) as temporary:
            np.savez(
                temporary, fingerprint=self._fingerprint, field_times=self._field_times, **arrays
            )

    def finish(
        self, summary: dict[str, Any], rows: list[dict[str, float]], fields: dict[str, np.ndarray]
    ) -> Results:
        self._outputs.write({self.folder / SUMMARY: json.dumps(summary, indent=2) + "\n"})
        self._outputs.remove([self._checkpoint])
        history = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        return Results(self.folder, summary, history, self._shape, fields)

    def _load(self) -> dict[str, np.ndarray] | None:
        try:
            with np.load(self._checkpoint, allow_pickle=False) as archive:
                saved = dict(archive)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        return saved if str(saved.pop("fingerprint", "")) == self._fingerprint else None
