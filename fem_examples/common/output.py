"""The output folder: fields for ParaView, the history, the summary and the checkpoint."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import meshio
import numpy as np

from flowstress.fem_examples.common.shapes import CELL_TYPES, Shape
from flowstress.plugin import FlowstressError
from flowstress.plugin.outputs import replacing, write_text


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

    def __init__(self, folder: Path, shape: Shape, fingerprint: str) -> None:
        self.folder, self._shape, self._fingerprint = folder, shape, fingerprint
        self._checkpoint = folder / "checkpoint.npz"
        self._field_times: list[float] = []

    def begin(self, resume: bool) -> dict[str, np.ndarray] | None:
        """The arrays saved by an unfinished run of the same case; or clear out the last run."""
        self._refuse_foreign_files()
        saved = self._load() if resume else None
        self._field_times = [] if saved is None else saved.pop("field_times").tolist()
        (self.folder / "fields").mkdir(parents=True, exist_ok=True)
        stale = [self.folder / "summary.json", self.folder / "report.html"]
        if saved is None:
            stale += [self._checkpoint, self.folder / "history.csv", self.folder / "fields.pvd"]
            stale += self.folder.glob("fields/step_*.vtu")
        for path in stale:
            path.unlink(missing_ok=True)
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
        with replacing(self.folder / self._field_file(len(self._field_times))) as temporary:
            meshio.vtu.write(temporary, mesh, compression=None)
        self._field_times.append(time)
        entries = "".join(
            f'<DataSet timestep="{moment:.12g}" file="{self._field_file(i)}"/>\n'
            for i, moment in enumerate(self._field_times)
        )
        index = f'<VTKFile type="Collection"><Collection>\n{entries}</Collection></VTKFile>\n'
        write_text(self.folder / "fields.pvd", f'<?xml version="1.0"?>\n{index}')

    def write_history(self, rows: list[dict[str, float]]) -> None:
        lines = [",".join(rows[0])] + [",".join(f"{v:.9g}" for v in row.values()) for row in rows]
        write_text(self.folder / "history.csv", "\n".join(lines) + "\n")

    def write_checkpoint(self, arrays: dict[str, Any]) -> None:
        with replacing(self._checkpoint) as temporary:
            np.savez(
                temporary, fingerprint=self._fingerprint, field_times=self._field_times, **arrays
            )

    def finish(
        self, summary: dict[str, Any], rows: list[dict[str, float]], fields: dict[str, np.ndarray]
    ) -> Results:
        write_text(self.folder / "summary.json", json.dumps(summary, indent=2) + "\n")
        self._checkpoint.unlink(missing_ok=True)
        history = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        return Results(self.folder, summary, history, self._shape, fields)

    def _refuse_foreign_files(self) -> None:
        """A run writes its first field file before all else, so that marks a folder of results."""
        if (self.folder / self._field_file(0)).exists():
            return
        for name in ("summary.json", "report.html", "history.csv", "fields.pvd", "checkpoint.npz"):
            if (self.folder / name).exists():
                raise FlowstressError(
                    f"{self.folder / name}: the run would replace this file, and the folder holds "
                    "no earlier run's fields; move the file, or name another folder"
                )

    @staticmethod
    def _field_file(index: int) -> str:
        return f"fields/step_{index:04d}.vtu"

    def _load(self) -> dict[str, np.ndarray] | None:
        try:
            with np.load(self._checkpoint, allow_pickle=False) as archive:
                saved = dict(archive)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        return saved if str(saved.pop("fingerprint", "")) == self._fingerprint else None
