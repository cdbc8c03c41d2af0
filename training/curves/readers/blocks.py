"""The recordings in a block, whoever found or wrote its layout."""

from dataclasses import replace

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.tables.cells import count_numbers, split_unit, to_text
from flowstress.plugin.tables.headers import require_units
from flowstress.training.curves.layouts.block import CONDITIONS, TEXTS, Block, constant
from flowstress.training.curves.layouts.names import names_of
from flowstress.training.curves.readers.recording import FACTS, Reading, Recording
from flowstress.training.curves.readers.splitting import in_steps, is_measured, specimens

TEST_LIMIT = 20_000
# The strains over which a peak stress is taken to hold.
PEAK_STRAINS = np.linspace(0.0, 1.0, 21)
_AS_SIGNAL = {"temperature": "thermocouple", "strain_rate": "strain_rate"}


def numbers_of(block: Block) -> tuple[list[int], dict[str, np.ndarray]]:
    """The rows, and each column as it is written. Rows of words alone are left out."""
    sheet, rows = block.sheet, block.rows()
    columns = {name: item for name, item in block.columns.items() if name not in TEXTS}
    names = {position: column.header for position, column in columns.values()}
    try:
        numbers = sheet.numbers(rows, names)
    except FlowstressError:  # Perhaps only a header that stands again, or a remark.
        measured = [columns[name][0] for name in block.curve or columns if name in columns]
        doubtful = sheet.without_numbers(rows, measured)
        words = {i for i in doubtful if _is_words([sheet.cells([i], j)[0] for j in names])}
        rows = [row for row in rows if row not in words]
        numbers = sheet.numbers(rows, names)
    return rows, {name: numbers[position] for name, (position, _) in columns.items()}


def _is_words(cells: list[object]) -> bool:
    """A row of units may have a 1 for the strain, and a header a number in it."""
    return not count_numbers(
        [split_unit(cell)[0] for cell in cells if to_text(cell) not in ("1", "1/s")]
    )


def texts_of(block: Block, rows: list[int], quantity: str) -> list[str]:
    if quantity not in block.columns:
        return [block.texts.get(quantity, "")] * len(rows)
    cells = block.sheet.cells(rows, block.columns[quantity][0])
    texts = {cell: " ".join(to_text(cell).split()) for cell in set(cells)}
    return [texts[cell] for cell in cells]


def recordings_of(block: Block, alone: bool) -> tuple[list[Recording], int]:
    """The tests of a block, and how many of its rows lack a measurement.

    A block that is `alone` on its sheet and holds one test gives it the sheet's name.
    """
    assert block.curve
    sheet, (travel_name, load_name) = block.sheet, block.curve
    rows, numbers = numbers_of(block)
    if _is_merged(numbers[travel_name], [numbers[q] for q in CONDITIONS if q in numbers]):
        numbers[travel_name] = filled_down(numbers[travel_name], np.isnan(numbers[travel_name]))
    has_travel, has_load = (~np.isnan(numbers[name]) for name in block.curve)
    complete = has_travel & has_load
    if not complete.any():
        if not alone:
            return [], 0
        raise FlowstressError(
            f"{sheet.place(block.start)}: no row has both a {travel_name} and a {load_name}"
        )
    numbers = {name: values for name, values in numbers.items() if not np.isnan(values).all()}
    columns = {name: block.columns[name][1] for name in numbers}
    travel, time = np.abs(numbers[travel_name]), numbers.get("time")
    signals = {name: name for name in (*block.curve, "time", "thermocouple") if name in numbers}
    facts = [name for name in FACTS if name in numbers]
    stated, measured = {}, []
    for name in (name for name in CONDITIONS if name in numbers):
        values = columns[name].convert(numbers[name]) if columns[name].logarithm else numbers[name]
        if is_measured(name, values, travel, np.abs(numbers[load_name]), time):
            signals.setdefault(_AS_SIGNAL[name], name)
            facts.remove(name)
            measured.append(in_steps(name, values))
            continue
        numbers[name] = values = filled_down(numbers[name], np.isnan(numbers[name]))
        if (blank := complete & np.isnan(values)).any():
            place = sheet.place(rows[int(blank.argmax())])
            raise FlowstressError(f"{place}: {columns[name].header} is blank")
        signed = name == "temperature" or columns[name].logarithm
        stated[name] = values if signed else np.abs(values)
    labels = {name: _codes(texts_of(block, rows, name)) for name in TEXTS if name in block.columns}
    if "test_id" in labels and _counts_rows(*labels["test_id"], list(stated.values())):
        del labels["test_id"]

    recordings: list[Recording] = []
    codes = [codes for _, codes in labels.values()]
    load = np.abs(numbers[load_name]) if "test_id" in labels else None
    kept = np.flatnonzero(complete)
    for part in specimens(kept, codes, [*stated.values()], measured, travel, time, load):
        if len(recordings) == TEST_LIMIT:
            raise FlowstressError(f"{sheet.place()}: more than the limit of {TEST_LIMIT:,} tests")
        texts = block.texts | {name: known[own[part[0]]] for name, (known, own) in labels.items()}
        source = sheet.place(rows[part[0]])
        recording = Recording(
            source if alone else f"{source}, column {block.columns[load_name][0] + 1}",
            {role: Reading(numbers[name][part], columns[name]) for role, name in signals.items()},
            dict(block.constants),
            texts.get("test_id", ""),
            (texts.get("test_id", ""), *names_of(block)),
            texts.get("material", ""),
        )
        for name in facts:
            known = numbers[name][part][~np.isnan(numbers[name][part])]
            steps = name in stated and np.ptp(stated[name][part]) > 0.0
            if steps:
                recording.signals.setdefault(_AS_SIGNAL[name], Reading(known, columns[name]))
            if len(known) and not (steps and name == "strain_rate"):
                recording.facts[name] = Reading(float(known[0]), columns[name])
        recordings.append(recording)
    if alone and len(recordings) == 1 and not recordings[0].test_id and len(stated) < 2:
        recordings[0].test_id = " ".join(filter(None, [sheet.file.stem, sheet.name]))
    # Beside longer curves, a shorter one leaves its cells empty.
    return recordings, int(np.sum(~complete & (has_load | alone)))


def _is_merged(travel: np.ndarray, conditions: list[np.ndarray]) -> bool:
    """A handbook gives a strain once for the rows of all its conditions."""
    blank = np.isnan(travel[1:])
    changes = np.any(
        [np.nan_to_num(np.diff(values), nan=1.0) != 0.0 for values in conditions], axis=0
    )
    return bool(conditions and blank.any() and changes[blank].all())


def filled_down(values: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """A column that is half blank, as merged cells leave it, gives each value once for its rows."""
    if blank.mean() < 0.5:
        return values
    return values[np.maximum.accumulate(np.where(blank, 0, np.arange(len(values))))]


def _codes(texts: list[str]) -> tuple[list[str], np.ndarray]:
    """A column's different texts, and which of them each row has."""
    found = {"": 0}
    codes = np.array([found.setdefault(text, len(found)) for text in texts])
    return list(found), filled_down(codes, codes == 0)


def _counts_rows(texts: list[str], codes: np.ndarray, conditions: list[np.ndarray]) -> bool:
    """A column headed "id" or "sample" may number the points and not the tests."""
    steps = np.diff(codes) == 1
    for values in conditions:
        steps &= np.diff(values) == 0.0
    return len(texts) > 10 and texts[1].isdigit() and steps.mean() > 0.7


def recordings_of_points(blocks: list[Block]) -> list[Recording]:
    """From blocks with one stress for each test: at one strain each, or the peak.

    The blocks' points at one condition make a curve. A peak makes a level one.
    """
    points: dict[tuple[object, ...], list[tuple[float, float]]] = {}
    recordings: dict[tuple[object, ...], Recording] = {}
    for block in blocks:
        is_peak = block.curve is None
        load = "peak_stress" if is_peak else "stress"
        rows, numbers = numbers_of(block)
        readings = {q: Reading(np.full(len(rows), x), c) for q, (x, c) in block.constants.items()}
        for name, values in numbers.items():
            values = values if name == load else filled_down(values, np.isnan(values))
            readings[name] = Reading(values, block.columns[name][1])
        conditions = [name for name in CONDITIONS if name in readings]
        wanted = [*conditions, load, *([] if is_peak else ["strain"])]
        if load not in readings:
            raise FlowstressError(f"{block.sheet.place()}: a constant strain needs a stress")
        require_units([readings[name].column for name in wanted])
        table = {name: readings[name].value for name in wanted}
        names = zip(*(texts_of(block, rows, name) for name in TEXTS), strict=True)
        repeats: dict[tuple[object, ...], int] = {}
        for i, (test_id, material) in enumerate(names):
            if np.isnan(table[load][i]):
                continue
            place = block.sheet.place(rows[i])
            if blank := [name for name in conditions if np.isnan(table[name][i])]:
                raise FlowstressError(f"{place}: {readings[blank[0]].column.header} is blank")
            facts = {name: constant(name, float(table[name][i]), place) for name in conditions}
            # A name may give the other condition, and then tells the sheets apart.
            origin = block.sheet.place() if len(conditions) < 2 else block.sheet.file
            key: tuple[object, ...] = (origin, test_id, material, *(x for x, _ in facts.values()))
            repeats[key] = repeats.get(key, 0) + 1
            key = (*key, repeats[key], *([id(block)] if is_peak else []))
            if len(recordings) == TEST_LIMIT:
                raise FlowstressError(f"{place}: more than the limit of {TEST_LIMIT:,} tests")
            if key not in recordings:
                strain = constant("strain", 0.0, place).column
                strain = replace(
                    strain, measure="plastic" if is_peak else readings["strain"].column.measure
                )
                stress = replace(readings[load].column, quantity="stress", unit="MPa", logarithm="")
                signals = {"strain": Reading(None, strain), "stress": Reading(None, stress)}
                own_names = (test_id, *names_of(block))
                recordings[key] = Recording(place, signals, facts, test_id, own_names, material)
            strains = PEAK_STRAINS if is_peak else [table["strain"][i]]
            points.setdefault(key, []).extend((strain, table[load][i]) for strain in strains)
    for key, recording in recordings.items():
        for name, values in zip(
            ("strain", "stress"), np.transpose(sorted(points[key])), strict=True
        ):
            recording.signals[name] = Reading(values, recording.signals[name].column)
    return list(recordings.values())
