"""A snapshot in a file: a NumPy archive of plain numbers, with its settings as JSON."""

import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.fem.snapshot import Snapshot, check_settings, collectively
from flowstress.plugin.files import MEGABYTE, PathLike, check_size
from flowstress.plugin.outputs import Outputs

_HEADER = {"format": "flowstress-material-state", "version": 1}
_SETTINGS = "settings.json"
_UNREADABLE = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError)


def write_snapshot(path: PathLike, snapshot: Snapshot, force: bool, comm: Any) -> None:
    """All ranks' rows, as one NumPy archive. Collective."""
    parts = comm.gather(snapshot.tables)

    def write() -> None:
        if comm.rank == 0:
            _write(Path(path), snapshot.settings, parts, force)

    collectively(comm, write)


def read_snapshot(path: PathLike, present: Snapshot, other_law: bool, comm: Any) -> Snapshot:
    """The file's rows for the cells of `present`. Collective."""

    def read() -> Snapshot:
        try:
            return _read(Path(path), present, other_law).aligned_with(present, other_law)
        except FlowstressError as error:
            raise FlowstressError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
        except _UNREADABLE as error:
            raise FlowstressError(
                f"{path}: not a whole state from Material.save ({error}); save it again"
            ) from error

    return collectively(comm, read)


def _write(path: Path, settings: dict[str, Any], parts: list[dict[str, Any]], force: bool) -> None:
    with (
        Outputs(force=force).replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w") as archive,
    ):
        archive.writestr(_SETTINGS, json.dumps(_HEADER | settings))
        for name, table in parts[0].items():
            # Ghost cells come from more than one rank.
            cells = np.concatenate([part[name]["cells"] for part in parts])
            _, rows = np.unique(cells, return_index=True)
            for key in table:
                with archive.open(f"{name}_{key}.npy", "w", force_zip64=True) as member:
                    np.save(member, np.concatenate([part[name][key] for part in parts])[rows])


def _settings(archive: zipfile.ZipFile) -> dict[str, Any]:
    with archive.open(_SETTINGS) as member:
        settings = json.loads(member.read(MEGABYTE))
    if not isinstance(settings, dict) or settings.get("format") != _HEADER["format"]:
        raise ValueError("it has another format")
    if settings.get("version") != _HEADER["version"]:
        raise FlowstressError("the state is from a newer flowstress; upgrade to open it")
    return settings


def _read(path: Path, present: Snapshot, other_law: bool) -> Snapshot:
    # No limit is needed: no more is read than this material has room for.
    check_size(path, np.iinfo(np.int64).max)
    with zipfile.ZipFile(path) as archive:
        settings = _settings(archive)
        check_settings(settings, present.settings, other_law)
        tables = {
            name: {
                key: _array(archive, f"{name}_{key}.npy", settings[f"{name} cells"], like)
                for key, like in table.items()
            }
            for name, table in present.tables.items()
        }
    return Snapshot(settings, tables)


def _array(archive: zipfile.ZipFile, name: str, rows: int, like: np.ndarray) -> np.ndarray:
    """Plain numbers of the expected shape, so that a file can neither run code nor fill memory."""
    shape = (int(rows), *like.shape[1:])
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        if np.lib.format.read_array_header_1_0(member) != (shape, False, like.dtype):
            raise ValueError(f"{name} has the wrong shape or type")
        values = np.frombuffer(member.read(math.prod(shape) * like.itemsize), like.dtype)
    if not np.isfinite(values).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return values.reshape(shape)
