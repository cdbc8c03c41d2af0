import os
import subprocess
from pathlib import Path

import hypothesis
import pytest

from flowstress.cli.flags import as_flag
from flowstress.cli.main import main
from flowstress.plugin import Law
from flowstress.plugin.advice import spelling

ROOT = Path(__file__).parent.parent

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def flags_in_messages():
    """Tests follow a message's advice as the command line spells it."""
    with spelling(as_flag):
        yield


@pytest.fixture(scope="session")
def shared():
    """The path of a file beside the checkout, such as "data/hot/tc4.xlsx"; skips if absent."""

    def find(name):
        path = ROOT.parent / "shared" / name
        if not path.exists():
            pytest.skip(f"../shared/{name} is absent")
        return path

    return find


@pytest.fixture(scope="session")
def solvers():
    """The environment variables under which the third-party solvers run; skips if absent."""
    prefix = ROOT / ".solvers"
    if not (prefix / ".created").exists():
        pytest.skip("the other solvers are not installed; run `make solvers`")
    path = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, "PATH": path, "CONDA_PREFIX": str(prefix), "OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="session")
def tc4():
    return Law.load("tc4")


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and returns its exit code, output and errors."""

    def run(*words):
        code = main([str(word) for word in words])
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def mpirun():
    """Runs a command on two ranks of this machine, as any user and on any number of cores."""
    # A clean start: this process's own MPI variables would make mpirun think it is nested.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("OMPI_", "PMIX_"))}
    environment |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    launch = [
        "mpirun",
        "-n",
        "2",
        "--oversubscribe",
        "--bind-to",
        "none",
        "--mca",
        "btl",
        "self,sm",
    ]
    launch += ["--mca", "mpi_yield_when_idle", "1"]

    def run(*words):
        command = [*launch, *map(str, words)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)

    return run
