"""A flow-stress law, and the JSON file that holds it. Units are MPa, seconds and kelvin."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from flowstress.plugin import _core
from flowstress.plugin.advice import option
from flowstress.plugin.band import Band
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.files import MEGABYTE, PathLike, read_text
from flowstress.plugin.outputs import write_file
from flowstress.plugin.properties import PROPERTY_UNITS, Property
from flowstress.plugin.threads import thread_count

LAW_FILE_LIMIT = 100 * MEGABYTE
_BUILT_IN = Path(__file__).parent / "laws"
_SCALARS = (float, int)


class FlowStress(NamedTuple):
    """σ with ∂σ/∂p, ∂σ/∂ṗ and ∂σ/∂T: floats, or arrays in the shape of the inputs."""

    stress: Any
    d_strain: Any
    d_rate: Any
    d_temperature: Any


@dataclasses.dataclass(frozen=True)
class Box:
    """The lowest and highest plastic strain, plastic strain rate (1/s) and temperature (K)."""

    strain: tuple[float, float]
    rate: tuple[float, float]
    temperature: tuple[float, float]

    def __post_init__(self) -> None:
        for axis in dataclasses.fields(self):
            low, high = getattr(self, axis.name)
            object.__setattr__(self, axis.name, (float(low), float(high)))

    def outside(self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        """Five rows: whether each point is more strained, slower, faster, colder or hotter.

        The slack keeps the very conditions of a test from counting as outside.
        """
        sides = (
            strain > self.strain[1],
            rate < 0.95 * self.rate[0],
            rate > 1.05 * self.rate[1],
            temperature < self.temperature[0] - 1.0,
            temperature > self.temperature[1] + 1.0,
        )
        return np.array(np.broadcast_arrays(*sides))


class Law:
    """σ(plastic strain, plastic strain rate, temperature), with the material's properties.

    Get one from `Law.load`, `johnson_cook` or `flowstress.training.fit`. `document` is the whole
    law file, to be read but not changed.
    """

    def __init__(self, text: str) -> None:
        """Open the JSON text of a law file."""
        with _checking():
            self.document: dict[str, Any] = json.loads(text)
            self.core = _core.Law(text)
            self._read_sections()

    def _read_sections(self) -> None:
        self.name = str(self.document["name"])
        self.tested_box, self.domain = self._box("tested_box"), self._box("domain")
        uncertainty = self.document["uncertainty"]
        self._band = None if uncertainty is None else Band(**uncertainty)
        self.properties = {
            name: Property(entry["temperatures"], entry["values"], entry["source"])
            for name, entry in self.document["properties"].items()
        }

    @classmethod
    def load(cls, law: PathLike) -> "Law":
        """Open a law file, or a built-in law such as "tc4"."""
        path = Path(law)
        if str(law).lower() in built_in_names() and not path.is_file():
            path = _BUILT_IN / f"{str(law).lower()}.json"
        elif not path.exists():
            names = ", ".join(built_in_names())
            raise FlowstressError(f"{path}: neither a file nor a built-in law ({names})")
        text = read_text(path, LAW_FILE_LIMIT)
        try:
            return cls(text)
        except FlowstressError as error:
            raise FlowstressError(f"{path}: {error}") from error

    @classmethod
    def create(cls, name: str, flow: Mapping[str, Any], **sections: Any) -> "Law":
        """A new law from its `flow` section and any others that docs/law-file.md lists."""
        header = {"format": "flowstress-law", "version": _core.LAW_FILE_VERSION, "name": name}
        empty: dict[str, Any] = {
            "provenance": {},
            "tested_box": None,
            "domain": None,
            "properties": {},
            "validation": {},
            "uncertainty": None,
        }
        return cls(_to_json({**header, **empty, "flow": flow, "model": None, **sections}))

    def replace(self, **sections: Any) -> "Law":
        """A copy with these sections of the law file replaced. It shares the others."""
        law = object.__new__(Law)
        with _checking():
            # The new sections become plain copies, as they would be in a file.
            texts = {name: _encoded(section) for name, section in sections.items()}
            law.document = self.document | {name: json.loads(text) for name, text in texts.items()}
            law._read_sections()
            law.core, read = self.core, _read_by_core(law.document)
            if "flow" in texts or read != _read_by_core(self.document):
                flow = texts.get("flow") or _encoded(self.document["flow"])
                law.core = _core.Law(f'{{"flow":{flow},{_encoded(read)[1:]}')
        return law

    def with_properties(self, **properties: float | Property) -> "Law":
        """A copy with properties added or overridden, in the units of PROPERTY_UNITS."""
        entries = dict(self.document["properties"])
        for name, given in properties.items():
            if name not in PROPERTY_UNITS:
                raise FlowstressError(f"{name} is not one of {', '.join(PROPERTY_UNITS)}")
            table = given if isinstance(given, Property) else Property.constant(given)
            entries[name] = {"unit": PROPERTY_UNITS[name], **dataclasses.asdict(table)}
        return self.replace(properties=entries) if properties else self

    def require(self, *names: str) -> None:
        """Raise an error that names those of these properties that the law lacks."""
        if missing := [name for name in names if name not in self.properties]:
            raise FlowstressError(
                f"the law '{self.name}' lacks {' and '.join(missing)}; fit it with "
                f"{option('material')}, or give values in the case's [material] table or to "
                "Law.with_properties"
            )

    def to_json(self) -> str:
        """The text of the law file."""
        return _to_json(self.document)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the law file. A file that is not flowstress's own is replaced only with `force`."""
        write_file(path, self.to_json(), force=force)

    def evaluate(
        self,
        strain: ArrayLike,
        rate: ArrayLike,
        temperature: ArrayLike,
        threads: int | None = None,
        out: np.ndarray | None = None,
    ) -> FlowStress:
        """σ and its derivatives. Inputs broadcast; float64 vectors are read in place.

        `out`, of shape (4, *points), takes the results in place of new memory.
        """
        try:
            if (
                isinstance(strain, _SCALARS)
                and isinstance(rate, _SCALARS)
                and isinstance(temperature, _SCALARS)
                and out is None
            ):
                return FlowStress(*self.core.evaluate_point(strain, rate, temperature))
            inputs = [np.asarray(values, dtype=float) for values in (strain, rate, temperature)]
            shape = np.broadcast(*inputs).shape
            results = np.empty((4, *shape)) if out is None else out
            if (results.shape, results.dtype, results.flags.carray) != ((4, *shape), float, True):
                raise ValueError(f"`out` must be a contiguous float64 array of shape {(4, *shape)}")
            strains, rates, temperatures = (as_vector(values, shape) for values in inputs)
            self.core.evaluate(strains, rates, temperatures, results, thread_count(threads))
        except ValueError as error:
            raise FlowstressError(str(error)) from error
        return FlowStress(*results)

    def band(
        self, strain: ArrayLike, rate: ArrayLike, temperature: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest σ (MPa) between which 90% of new tests should fall."""
        if self._band is None:
            raise FlowstressError(f"the law '{self.name}' has no uncertainty band")
        stress = self.evaluate(strain, rate, temperature).stress
        points = [np.asarray(values, dtype=float) for values in (strain, rate, temperature)]
        factor = np.exp(self._band.half_width(lambda *at: self.evaluate(*at).stress, *points))
        return stress / factor, stress * factor

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Law, (self.to_json(),)

    def __repr__(self) -> str:
        return f"<Law {self.name!r}: {self.document['flow']['kind']}>"

    def _box(self, section: str) -> Box | None:
        return None if self.document[section] is None else Box(**self.document[section])


def built_in_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.json"))


def as_vector(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`values` as the core takes them for points of this shape, without a copy where possible."""
    if values.shape != shape and values.size != 1:
        values = np.broadcast_to(values, shape)
    return values.reshape(-1) if values.flags.aligned else values.flatten()


@contextmanager
def _checking() -> Iterator[None]:
    """Say what is wrong with a document that is being read."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise FlowstressError(f"not a law file, or cut short: {error}") from error
    except KeyError as error:
        raise FlowstressError(f"{error} is missing") from error
    except (TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise FlowstressError(f"a section has the wrong form: {error}") from error
    except ValueError as error:
        raise FlowstressError(str(error)) from error


def _read_by_core(document: Mapping[str, Any]) -> dict[str, Any]:
    """All that the core reads, apart from the flow."""
    elastic = {k: v for k, v in document["properties"].items() if k in ("young", "poisson")}
    return {"format": document["format"], "version": document["version"], "properties": elastic}


def _encoded(section: Any) -> str:
    def plain(value: Any) -> Any:
        return dataclasses.asdict(value) if isinstance(value, Box) else value.tolist()

    try:
        return json.dumps(section, allow_nan=False, separators=(",", ":"), default=plain)
    except ValueError as error:
        raise FlowstressError("a law cannot hold NaN or infinity") from error


def _to_json(document: Mapping[str, Any]) -> str:
    """One section a line, so that the short ones can be read in an editor."""
    lines = [f"{json.dumps(key)}: {_encoded(value)}" for key, value in document.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"
