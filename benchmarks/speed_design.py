"""Alloy design from the command line, on a synthetic table that the example does not use."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import SHARED, best_seconds, report

from flowstress.training.design import Database, descriptors, write_synthetic_table
from flowstress.training.design.alloys.composition import as_weights

ALLOY = "Ti-3.3Al-2V-1Mo-4.4Zr-2.1Sn-0.4Fe-0.2Nb-0.04Si"


def command_seconds(*words: object) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "flowstress.cli.main", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_synthetic_table(folder / "table.csv", rows=300, seed=21)
        seconds = command_seconds("design", folder / "table.csv", "-o", folder)
        report("`design`, 300 rows, table to report", seconds, "3 minutes", 180.0, 1.0)
        report("`estimate`", command_seconds("estimate", folder, "-o", folder / "law.json"))
    alloys = np.tile(as_weights(ALLOY), (100_000, 1))
    report("17 descriptors of 100,000 alloys", best_seconds(lambda: descriptors(alloys), 3))
    if (path := SHARED / "data/alloys/COST507.tdb").exists():
        database = Database(path)
        seconds = best_seconds(lambda: database.calculate(ALLOY), 1)
        report("Phases, transus and melting of a nine-element alloy", seconds)


if __name__ == "__main__":
    main()
