"""Reading text, with a size limit."""

import io
import os
import re
from pathlib import Path

from flowstress.plugin.advice import option
from flowstress.plugin.errors import FlowstressError

PathLike = str | os.PathLike[str]
MEGABYTE = 1_000_000
# Among all encodings, a header's one or two symbols are often taken for Thai or Big5.
_ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp1252",
    "gb18030",
]
_PLAIN_LINES = re.compile(rb"(?:[\x01-\x09\x0b-\x7f]*+\n)*+")


def check_size(path: Path, limit: int) -> None:
    """Refuse a file that is missing, a folder, or larger than `limit` bytes."""
    if not path.exists():
        raise FlowstressError(f"{path}: no such file")
    if path.is_dir():
        raise FlowstressError(f"{path}: this is a folder; name a file")
    if path.stat().st_size > limit:
        raise FlowstressError(f"{path}: larger than the limit of {limit // MEGABYTE} MB")


def read_text(path: Path, limit: int, encoding: str | None = "utf-8-sig") -> str:
    """The text of a file. Give None as the encoding of one that users save, to have it detected."""
    check_size(path, limit)
    return decode(path.read_bytes(), encoding)


def decode(content: bytes, encoding: str | None = None) -> str:
    """Text with plain line ends. A byte that the encoding lacks becomes U+FFFD."""
    try:
        stream = io.TextIOWrapper(io.BytesIO(content), encoding or _detected(content), "replace")
        return stream.read().removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise FlowstressError(
            f"{option('encoding', encoding)}: {error}; try utf-8 or cp1252"
        ) from error


def _detected(content: bytes) -> str:
    import chardet

    # Rows of digits would drown the few letters that tell encodings apart.
    sample = content[_PLAIN_LINES.match(content, 0, MEGABYTE // 4).end() :]  # type: ignore[union-attr]
    found = chardet.detect(sample[:2000], max_bytes=1000, include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"
