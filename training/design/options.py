"""What users can set. The defaults of the search are the paper's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flowstress.plugin import FlowstressError

RECIPES = ("grouped", "paper")
FEATURE_SETS = ("composition", "key", "both")
REGRESSORS = (
    "knn",
    "svr",
    "decision-tree",
    "extra-trees",
    "random-forest",
    "bagging",
    "adaboost",
    "gbrt",
    "xgboost",
    "lightgbm",
    "stacking",
    "ann",
)
PAPER_SEED = 55


@dataclass(frozen=True)
class TableOptions:
    """How to read and clean the tables.

    `strength` and `ductility` name columns where the headers leave a choice, and `conditions`
    names numeric columns to model besides rate and temperature. Compositions within `same_alloy`
    wt% of each other in every element are held out together.
    """

    composition: str | None = None
    strength: str | None = None
    ductility: str | None = None
    conditions: Sequence[str] = ()
    drop_outliers: bool = False
    same_alloy: float = 0.5
    encoding: str | None = None

    def __post_init__(self) -> None:
        _check_choice("composition", self.composition or "wt%", ("wt%", "at%"))
        _check_range("same_alloy", self.same_alloy, 0, 100)

    def chosen_columns(self) -> dict[str, str]:
        named = {"strength": self.strength, "ductility": self.ductility}
        return {quantity: label for quantity, label in named.items() if label}


@dataclass(frozen=True)
class ModelOptions:
    """How to choose and score the models.

    Both recipes are always scored; `recipe` says whose models are searched. `features` fixes the
    feature set. `regimes` are the strain rates (1/s) that part the intervals' regimes.
    """

    recipe: str = "grouped"
    features: str | None = None
    regressors: Sequence[str] = REGRESSORS
    folds: int = 5
    most_key_features: int = 7
    regimes: Sequence[float] | None = None
    seed: int = PAPER_SEED

    def __post_init__(self) -> None:
        _check_choice("recipe", self.recipe, RECIPES)
        _check_choice("features", self.features or "both", FEATURE_SETS)
        for name in self.regressors or [""]:
            _check_choice("a regressor", name, REGRESSORS)
        _check_range("folds", self.folds, 2, 10)
        _check_range("most_key_features", self.most_key_features, 1, 12)
        _check_range("seed", self.seed, 0, 2**31 - 1)
        for rate in self.regimes or ():
            _check_range("a regime's rate", rate, 1e-12, 1e12)


@dataclass(frozen=True)
class SearchOptions:
    """Where to search. A range is (least, most), in wt%.

    `rate` (1/s) and `temperature` (K) default to the tested values nearest 3,000 /s and room
    temperature, and other `conditions` to their medians. An element without `bounds` keeps to its
    tested range. Coefficients replace single terms of the equivalents. `most_distance` is in the
    unit of `Candidate.distance`.
    """

    rate: float | None = None
    temperature: float | None = None
    conditions: Mapping[str, float] = field(default_factory=dict)
    mo_equivalent: tuple[float, float] = (0.0, 2.5)
    al_equivalent: tuple[float, float] = (0.0, 8.5)
    total_alloying: float = 30.0
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    mo_coefficients: Mapping[str, float] = field(default_factory=dict)
    al_coefficients: Mapping[str, float] = field(default_factory=dict)
    most_distance: float | None = None
    population: int = 500
    generations: int = 500

    def __post_init__(self) -> None:
        _check_range("total_alloying", self.total_alloying, 0, 99)
        _check_range("population", self.population, 10, 5000)
        _check_range("generations", self.generations, 1, 10_000)
        _check_range("most_distance", self.most_distance or 0, 0, 1000)
        for name, value in [*self.mo_coefficients.items(), *self.al_coefficients.items()]:
            _check_range(f"the coefficient of {name}", value, -100, 100)
        for name, (least, most) in self.bounds.items():
            _check_range(f"the lower bound of {name}", least, 0, 100)
            _check_range(f"the upper bound of {name}", most, least, 100)
        for name, (least, most) in (("Mo", self.mo_equivalent), ("Al", self.al_equivalent)):
            _check_range(f"the least [{name}]eq", least, -1000, 1000)
            _check_range(f"the most [{name}]eq", most, least, 1000)


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise FlowstressError(f"{name} must be one of {', '.join(choices)}, not '{value}'")


def _check_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise FlowstressError(f"{name} must be from {least:g} to {most:g}, not {value:g}")
