"""Reading with a size limit."""

import os
from pathlib import Path

from flowstress.plugin.errors import FlowstressError

PathLike = str | os.PathLike[str]
MEGABYTE = 1_000_000


def check_size(path: Path, limit: int) -> None:
    """Refuse a file that is missing, a folder, or larger than `limit` bytes."""
    if not path.exists():
        raise FlowstressError(f"{path}: no such file")
    if path.is_dir():
        raise FlowstressError(f"{path}: this is a folder; name a file")
    if path.stat().st_size > limit:
        raise FlowstressError(f"{path}: larger than the limit of {limit // MEGABYTE} MB")


def read_text(path: Path, limit: int) -> str:
    """The text of a UTF-8 file. Bytes of another encoding cannot change an ASCII number or key."""
    check_size(path, limit)
    return path.read_text(encoding="utf-8-sig", errors="replace")
