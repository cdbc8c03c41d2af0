import pytest

from flowstress.training.design import TableOptions, write_synthetic_table
from flowstress.training.design.tables.dataset import assemble
from flowstress.training.design.tables.table import read_tables


@pytest.fixture
def synthetic(tmp_path):
    """The strength and the ductility of a synthetic table, as datasets."""

    def make(rows=300, seed=0):
        path = tmp_path / f"synthetic-{seed}.csv"
        write_synthetic_table(path, rows, seed)
        tables = read_tables([path], TableOptions())
        return [assemble(name, tables, TableOptions())[0] for name in ("strength", "ductility")]

    return make
