"""Writing that never leaves half a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.files import PathLike


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` once the block has succeeded."""
    target = Path(path)
    if target.is_dir():
        raise FlowstressError(f"{target}: this is a folder; name a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def refuse_overwriting(output: PathLike, *inputs: PathLike) -> None:
    """Stop a command whose output is one of its inputs."""
    target = Path(output)
    if target.exists() and any(Path(path).exists() and target.samefile(path) for path in inputs):
        raise FlowstressError(f"{target}: this is an input; choose another name for the output")
