"""Whether a file is still as flowstress wrote it.

Each folder that is written to has one hidden record, with a line for each file: its SHA-256 and
its name. The files themselves carry no mark, so every format stays plain.
"""

import hashlib
import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

RECORD = ".flowstress-written"
# A long run adds lines at every step, so the record is pruned each time it has grown by this much.
_PRUNING_BYTES = 1 << 16
_DIGEST_LENGTH = 64
# No file of ours but a table is larger, and a table is known by its first line.
_MOST_BYTES_READ = 1 << 25
# For files that no record lists, such as copies. Decks, sources, case files and tables of curves
# are left out: people work in those, so their first lines do not show whose they are.
_SIGNATURES = {
    "law": rb'\{\n"format": "flowstress-law",\n"version": \d+,\n"name": ',
    "onnx": rb"\x08.\x12\nflowstress\x1a",
    # Only a note from before the record, which has no caveats: people add to a copy of one.
    "note": rb"# [^\n]+\n\n- Flow-stress law [^\n]+ written by flowstress "
    rb"(?!.*## The law's caveats).+\n## What has run this kind of export\n\n(?:[^\n]+\n){1,3}\Z",
    "report": rb"<!DOCTYPE html>\n.{100,2000}\n  \.warning \{ background: #fff3cd; border-left: "
    rb"4px solid #d39e00; padding: 0.6em 1em; \}\n.+</html>\Z",
    "map": rb"temperature_K,strain_rate,strain,rate_sensitivity,efficiency,instability,unstable\n",
    "drawn map": rb"<\?xml .{,800}Matplotlib v.+<!-- Plastic strain [\d.]+ -->.+"
    rb"<!-- Efficiency \xce\xb7 \(%\) -->.+<!-- Unstable -->",
    "history": rb"time_s,(?:stroke_mm,reduction,force_kN,[\w,]+,elastic_energy_J,heat_stored_J"
    rb"(?:,operation,remeshes)?"
    rb"|length_mm,foot_radius_mm,speed_m_s,wall_force_kN,[\w,]+,total_energy_J,stable_step_s)\n",
    "summary": rb'\{\n  "kind": "(?:upsetting|forging|taylor)",\n  "status": "\w+",\n  "message": ',
    "list of steps": rb'<\?xml version="1.0"\?>\n<VTKFile type="Collection"><Collection>\n'
    rb'(?:<DataSet timestep="[^"]+"(?: part="\d" name="\w+")? '
    rb'file="fields/(?:step|dies)_\d+\.vtu"/>\n)+'
    rb"</Collection></VTKFile>\n\Z",
    "step": rb'<\?xml .{,200}created by meshio.+Name="displacement_mm".+Name="plastic_strain"',
    "dies": rb'<\?xml .{,200}created by meshio.+Name="flowstress_die"',
    "checkpoint": rb"PK\x03\x04.{26}fingerprint\.npy.+field_times\.npy",
    "metrics": rb"edge,model,set,restarts,r,[\w,]+,rmse_MPa_std,failure\n",
    "predictions": rb"edge,model,seed,set,[\w,]+,stress_MPa,predicted_MPa\n",
    "study's run": rb'\{"fingerprint": "[0-9a-f]{64}", "stress_MPa": ',
    "design": rb'\{\n "format": "flowstress-design",\n',
    "front": rb"number,alloy,[^\n]+,distance,nearest_tested,predicted_from\n",
}


def is_ours(path: Path, successor: bytes | None = None) -> bool:
    """Whether flowstress wrote this existing file, and nobody has changed it since.

    The record decides for a file that it lists. Any other must have a form that only flowstress
    writes, or else hold no line that its `successor` lacks, so that nothing can be lost.
    """
    path = path.resolve()
    if path.stat().st_size == 0 or _digest(path) in _read_record(path.parent):
        return True
    with path.open("rb") as stream:
        content = stream.read(max(_MOST_BYTES_READ, len(successor or b"") + 1))
        whole = not stream.read(1)
    if is_listed(path):
        return content == successor
    if any(re.match(signature, content, re.DOTALL) for signature in _SIGNATURES.values()):
        return True
    new_lines = iter((successor or b"").splitlines())
    return whole and all(line in new_lines for line in content.splitlines())


def is_listed(path: Path) -> bool:
    """Whether flowstress has written a file of this name here."""
    path = path.resolve()
    return _entry(path.name) in _read_record(path.parent)


def record(content: Path, path: Path) -> None:
    """Note the file `content` as ours, before it becomes `path`.

    Earlier lines stay, so a stop between the two steps leaves a file that is still known. Lines
    are appended, so commands that run side by side in a folder do not undo each other's.
    """
    line, known = _digest(content) + _entry(path.name), _read_record(path.parent)
    if known.endswith(line):
        return
    file = path.with_name(RECORD)
    # Another person's record may be closed to us. The file is then merely taken for theirs.
    with suppress(PermissionError):
        is_new = not file.exists()
        with file.open("ab") as stream:
            stream.write(line)
        if is_new:  # Whoever may write in the folder may add to its record.
            file.chmod(path.parent.stat().st_mode & 0o666)
        if len(known + line) // _PRUNING_BYTES > len(known) // _PRUNING_BYTES:
            _prune(file)


def _prune(file: Path) -> None:
    """Keep the last two lines of each name: the file as it is, and as it is about to be."""
    by_name = defaultdict(list)
    for line in file.read_bytes().splitlines(keepends=True):
        by_name[line[_DIGEST_LENGTH:]].append(line)
    temporary = file.with_name(f"{RECORD}.{os.getpid()}")
    temporary.write_bytes(b"".join(line for lines in by_name.values() for line in lines[-2:]))
    temporary.chmod(file.stat().st_mode)
    temporary.replace(file)


def _read_record(folder: Path) -> bytes:
    try:
        return (folder / RECORD).read_bytes()
    except OSError:
        return b""


def _entry(name: str) -> bytes:
    return b"  " + os.fsencode(name.replace("\n", r"\n").replace("\r", r"\r")) + b"\n"


def _digest(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest().encode()
