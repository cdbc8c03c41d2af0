"""The rows that one property is modelled on, with an account of those that are not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from flowstress.training.design.alloys.descriptors import descriptors
from flowstress.training.design.alloys.elements import SYMBOLS
from flowstress.training.design.options import TableOptions
from flowstress.training.design.tables.headers import RATE, UNITS
from flowstress.training.design.tables.table import AlloyTable

Conditions = Mapping[str, float] | Mapping[str, np.ndarray]

# Tukey's fence for "far out", in interquartile ranges.
_FENCE = 3.0
# A value past the fence and this many times the others is a slip of the unit or the decimal point.
_SLIP = 5.0


@dataclass(frozen=True)
class Dataset:
    """`values` is the property in UNITS, and `alloys` numbers the rows' alloys."""

    name: str
    weights: np.ndarray
    conditions: dict[str, np.ndarray]
    values: np.ndarray
    alloys: np.ndarray

    def take(self, rows: np.ndarray) -> "Dataset":
        conditions = {name: values[rows] for name, values in self.conditions.items()}
        return Dataset(
            self.name, self.weights[rows], conditions, self.values[rows], self.alloys[rows]
        )

    @property
    def alloy_count(self) -> int:
        return len(np.unique(self.alloys))

    @property
    def logarithmic(self) -> bool:
        """Strength is modelled by its logarithm, as rate and temperature scale it."""
        return self.name == "strength"

    @property
    def target(self) -> np.ndarray:
        return np.log(self.values) if self.logarithmic else self.values

    def residuals(self) -> np.ndarray:
        """What a plane in the conditions leaves unexplained of the target."""
        columns = [_axis(name, values) for name, values in self.conditions.items()]
        terms = np.column_stack([np.ones(len(self.values)), *columns])
        return self.target - terms @ np.linalg.lstsq(terms, self.target)[0]


@dataclass(frozen=True)
class Finding:
    """Rows with one kind of fault in one property, and what was done with them."""

    property: str
    fault: str
    action: str
    places: list[str]


def features(weights: np.ndarray, conditions: Conditions) -> dict[str, np.ndarray]:
    """All that a model may use: wt% of each element, the descriptors and the conditions."""
    return {
        **dict(zip(SYMBOLS, weights.T, strict=True)),
        **descriptors(weights),
        **{
            name: np.broadcast_to(_axis(name, values), len(weights))
            for name, values in conditions.items()
        },
    }


def _axis(name: str, values: float | np.ndarray) -> np.ndarray:
    return np.log(values) if name == RATE else np.asarray(values)


def assemble(
    name: str, tables: Sequence[AlloyTable], options: TableOptions
) -> tuple[Dataset, list[Finding]]:
    """The usable rows of the tables that have this property."""
    tables = [table for table in tables if name in table.values]

    def joined(column: str) -> np.ndarray:
        return np.concatenate(
            [table.values.get(column, np.full(len(table.rows), np.nan)) for table in tables]
        )

    values = joined(name)
    columns = {key: joined(key) for table in tables for key in table.values if key not in UNITS}
    conditions = {key: x for key, x in columns.items() if np.isfinite(x + values).any()}
    weights = np.vstack([table.weights for table in tables])
    places = [table.sheet.place(row) for table in tables for row in table.rows]
    # Until the end, `alloys` holds each row's number.
    data = Dataset(name, weights, conditions, values, np.arange(len(values)))
    findings = []

    def found(rows: np.ndarray, fault: str, leave_out: bool = True) -> Dataset:
        if rows.any():
            action = "left out" if leave_out else "kept"
            findings.append(Finding(name, fault, action, [places[i] for i in data.alloys[rows]]))
        return data.take(~rows) if leave_out else data

    data = found(np.isnan(data.values), f"no {name}")
    data = found(np.isnan(data.weights[:, 0]), "no usable composition")
    for key in conditions:
        data = found(np.isnan(data.conditions[key]), f"no {key}")
    data = found(_repeats(data, data.values), "duplicate of an earlier row")
    found(_repeats(data), "repeat test with another result", leave_out=False)
    if len(data.values) < 2:
        return data, findings
    data = found(_outliers(data)[1], f"outlier by a factor of {_SLIP:g}, taken for a slip")
    data = found(_outliers(data)[0], "outlier", options.drop_outliers)
    return replace(data, alloys=group_alloys(data.weights, options.same_alloy)), findings


def group_alloys(weights: np.ndarray, tolerance: float) -> np.ndarray:
    """A number for each row, shared by heats that differ by at most `tolerance` in any addition."""
    distinct, inverse = np.unique(weights[:, 1:], axis=0, return_inverse=True)
    if len(distinct) == 1:
        return inverse
    tree = linkage(distinct, "complete", "chebyshev")
    return fcluster(tree, tolerance + 1e-9, "distance")[inverse]


def _repeats(data: Dataset, *more: np.ndarray) -> np.ndarray:
    keys = np.column_stack([data.weights, *data.conditions.values(), *more]).round(9)
    repeated = np.ones(len(keys), dtype=bool)
    repeated[np.unique(keys, axis=0, return_index=True)[1]] = False
    return repeated


def _outliers(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The rows far from the trend with the conditions, and those of them that are slips."""
    residuals = data.residuals()
    low, middle, high = np.percentile(residuals, [25, 50, 75])
    reach = _FENCE * (high - low) + 1e-9
    far = (residuals < low - reach) | (residuals > high + reach)
    if data.logarithmic:
        return far, far & (np.abs(residuals - middle) > np.log(_SLIP))
    # A brittle alloy is real, however small its ductility.
    return far, far & (data.values > _SLIP * np.percentile(data.values, 90))
