"""The names of the files in a simulation's output folder."""

import zipfile
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from flowstress.plugin import FlowstressError
from flowstress.plugin.outputs import Outputs

SUMMARY, HISTORY, INDEX, REPORT = "summary.json", "history.csv", "fields.pvd", "report.html"
CHECKPOINT = "checkpoint.npz"
METAL, DIES = "step", "dies"
"""The parts of a saved step. Only a forging has the second."""
# The picture of a faulty case takes the first of these that is not a user's file.
_PICTURES = ("case-error.png", *(f"case-error-{number}.png" for number in range(2, 10)))


def step_file(index: int, part: str = METAL) -> str:
    return f"fields/{part}_{index:04d}.vtu"


def step_files(folder: Path) -> list[Path]:
    """Those that exist. A name that no run gives, such as step_last.vtu, is not among them."""
    named = ((path, path.stem.partition("_")) for path in folder.glob("fields/*_*.vtu"))
    return sorted(
        path
        for path, (part, _, n) in named
        if part in (METAL, DIES) and n.isdecimal() and path == folder / step_file(int(n), part)
    )


def index_text(times: list[float], with_dies: bool) -> str:
    """The list of steps that ParaView opens."""
    parts = {METAL: ' part="0" name="workpiece"', DIES: ' part="1" name="dies"'}
    entries = "".join(
        f'<DataSet timestep="{time:.12g}"{label} file="{step_file(index, part)}"/>\n'
        for index, time in enumerate(times)
        for part, label in (parts if with_dies else {METAL: ""}).items()
    )
    collection = f'<VTKFile type="Collection"><Collection>\n{entries}</Collection></VTKFile>\n'
    return f'<?xml version="1.0"?>\n{collection}'


def saved_steps(folder: Path) -> list[tuple[float, Path]]:
    """The time and the metal's file of each step in that list."""
    entries = (entry.attrib for entry in ElementTree.parse(folder / INDEX).iter("DataSet"))
    return [(float(e["timestep"]), folder / e["file"]) for e in entries if e.get("part") != "1"]


def save_picture(folder: Path, inputs: list[Path], picture: bytes) -> str:
    """That of a faulty case. Returns the words that tell of it, for the error."""
    refusals = []
    for name in _PICTURES:
        try:
            Outputs(inputs=inputs).write({folder / name: picture})
            return f"see {folder / name}"
        except (FlowstressError, OSError) as error:
            refusals.append(error)
    return f"its picture was not saved ({refusals[0]})"


def remove_picture(folder: Path, inputs: list[Path]) -> None:
    """Once the case is sound. One that a user has drawn on stays."""
    for name in _PICTURES:
        with suppress(FlowstressError):
            Outputs(inputs=inputs).remove([folder / name])


def claim_folder(folder: Path, inputs: list[Path], force: bool) -> Outputs:
    """Refuse a folder in which a run would replace or remove a file that it must not."""
    lasting = [folder / name for name in (SUMMARY, HISTORY, INDEX, REPORT)]
    outputs = Outputs(lasting, inputs=inputs, force=force)
    outputs.check_report(folder / REPORT, folder / SUMMARY, folder / step_file(0))
    outputs.check([folder / step_file(0), *step_files(folder)])
    # A damaged checkpoint is dropped, but a whole archive of that name may be the user's.
    checkpoint = folder / CHECKPOINT
    whole = checkpoint.is_file() and zipfile.is_zipfile(checkpoint)
    (outputs.check if whole else outputs.check_working)([checkpoint])
    return outputs
