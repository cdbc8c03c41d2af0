"""The process behind a `Simulator`: it answers experiments until its input ends."""

import contextlib
import os
import pickle
import sys

from flowstress.fem_examples.specimens.compression import compress
from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.experiment import Response


def serve() -> None:
    # Whatever a solver prints must not end up among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with contextlib.suppress(EOFError, BrokenPipeError), answers:
        while True:
            text, experiment = pickle.load(sys.stdin.buffer)
            if text is not None:
                law = Law(text)
            answer: Response | FlowstressError
            try:
                answer = compress(law, experiment)
            except FlowstressError as error:
                answer = error
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    serve()
