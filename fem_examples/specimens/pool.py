"""Simulations spread over the cores, in processes that live as long as their `Simulator`.

They are plain subprocesses: MPI does not survive a fork, and the "spawn" of `multiprocessing` would
run the caller's own script again in each.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from flowstress.fem_examples.simulation import require_dolfinx
from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.experiment import Experiment, Response
from flowstress.plugin.threads import thread_count

# One thread each; and a process that runs alone saves a second if MPI looks for no network.
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
}


class Simulator:
    """A `ForwardModel`, to be used in a `with` block. By default it takes every core."""

    def __init__(self, processes: int | None = None) -> None:
        require_dolfinx()
        self._most = thread_count(processes)
        self._threads = ThreadPoolExecutor(self._most)
        self._workers: list[_Worker] = []
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()

    def __call__(self, law: Law, experiments: Sequence[Experiment]) -> Iterator[Response]:
        text, waiting, first = law.to_json(), list(experiments), not self._workers
        while len(self._workers) < min(self._most, len(waiting)):
            self._workers.append(_Worker())
            self._idle.put(self._workers[-1])

        def simulate(experiment: Experiment) -> Response:
            worker = self._idle.get()
            try:
                return worker.simulate(text, experiment)
            finally:
                self._idle.put(worker)

        if first and waiting:  # One compiles the forms, and the others find them ready.
            yield simulate(waiting.pop(0))
        yield from self._threads.map(simulate, waiting)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            with contextlib.suppress(OSError):
                worker.process.communicate()


class _Worker:
    def __init__(self) -> None:
        self._law = ""
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT,
            # Ctrl-C is for the caller, which then ends its workers.
            start_new_session=True,
        )

    def simulate(self, law: str, experiment: Experiment) -> Response:
        """The text of the law is sent only when it changes."""
        requests, answers = self.process.stdin, self.process.stdout
        assert requests is not None and answers is not None
        try:
            pickle.dump((None if law == self._law else law, experiment), requests)
            requests.flush()
            self._law = law
            answer = pickle.load(answers)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise FlowstressError(
                f"a simulation's process ended with code {self.process.wait()}; if memory ran "
                "out, set OMP_NUM_THREADS to use fewer cores"
            ) from error
        if isinstance(answer, FlowstressError):
            raise answer
        return answer
