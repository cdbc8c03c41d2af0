"""The names of the files in a simulation's output folder."""

import zipfile
from pathlib import Path

from flowstress.plugin.outputs import Outputs

SUMMARY, HISTORY, INDEX, REPORT = "summary.json", "history.csv", "fields.pvd", "report.html"
CHECKPOINT = "checkpoint.npz"


def step_file(index: int) -> str:
    return f"fields/step_{index:04d}.vtu"


def step_files(folder: Path) -> list[Path]:
    """Those that exist. A name that no run gives, such as step_last.vtu, is not among them."""
    numbered = (
        (path, path.stem.removeprefix("step_")) for path in folder.glob("fields/step_*.vtu")
    )
    return sorted(
        path for path, n in numbered if n.isdecimal() and path == folder / step_file(int(n))
    )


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
