"""Generated die pairs on default settings: forging_sweep.py [FIRST_SEED [COUNT]]"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from forging_cases import generated

from flowstress.fem_examples import build_case, run


def main(folder: Path, first: int = 0, count: int = 100) -> int:
    summaries, seconds = [], []
    for seed in range(first, first + count):
        started = time.process_time()
        summary = run(build_case(generated(folder, seed))).summary
        summaries.append(summary)
        seconds.append(time.process_time() - started)
        print(
            f"{seed}: {summary['message'] or summary['operations'][0]['ended']}; "
            f"{seconds[-1]:.0f} s, {summary['steps']} steps, {summary['remeshes']} remeshes, "
            f"{len(summary['laps'])} laps, work {summary['work_balance_error']:+.1%}, "
            f"volume {summary['volume_error']:+.2%}",
            flush=True,
        )
    finished = [summary for summary in summaries if summary["status"] == "finished"]
    lapped = sum(bool(summary["laps"]) for summary in finished)
    work, volume = (
        np.abs([summary[key] for summary in finished])
        for key in ("work_balance_error", "volume_error")
    )
    print(
        f"{len(finished)} of {count} finished, {lapped} with a lap. "
        f"Median {np.median(seconds):.0f} s, longest {max(seconds):.0f} s. Work within "
        f"{np.median(work):.1%} (median) and {work.max():.1%}; volume within {volume.max():.2%}."
    )
    return int(len(finished) < 0.98 * count)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch), *map(int, sys.argv[1:])))
