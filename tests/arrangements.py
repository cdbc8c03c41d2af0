"""One set of synthetic tests, arranged in each of the ways that labs arrange them.

An arrangement takes a `Style` and gives {file name: {sheet name: rows}}, without suffixes.
"""

import math
from dataclasses import dataclass

import numpy as np

CELSIUS, RATES = (900, 1000, 1100), (0.01, 0.1, 10.0)
PLASTIC = np.linspace(0.0, 0.7, 15)
CONDITIONS = [(celsius, rate) for celsius in CELSIUS for rate in RATES]


def stress_of(plastic, rate, celsius):
    zener = rate * np.exp(380e3 / (8.314 * (celsius + 273.15))) / 2e14
    return (0.9 + 0.3 * plastic - 0.3 * plastic**2) * np.arcsinh(zener ** (1 / 4.5)) / 0.01


@dataclass(frozen=True)
class Style:
    """The units of a file, and its way of putting them in a header."""

    temperature_unit: str = "°C"
    stress_unit: str = "MPa"
    strain_unit: str = "-"
    form: str = "{} ({})"

    def temperature(self, celsius):
        return {"°C": celsius, "K": celsius + 273.15, "°F": 1.8 * celsius + 32}[
            self.temperature_unit
        ]

    def strain(self):
        return PLASTIC * {"-": 1, "%": 100, "‰": 1000}[self.strain_unit]

    def stress(self, celsius, rate):
        scale = {"MPa": 1, "N/mm²": 1, "GPa": 1e3, "ksi": 6.894757}[self.stress_unit]
        return stress_of(PLASTIC, rate, celsius) / scale

    def points(self, celsius, rate):
        return np.transpose([self.strain(), self.stress(celsius, rate)]).tolist()

    def label(self, celsius):
        return f"{self.temperature(celsius):g} {self.temperature_unit}"

    @property
    def units(self):
        return [self.temperature_unit, "1/s", self.strain_unit, self.stress_unit]

    @property
    def names(self):
        return ["Temperature", "Strain rate", "Plastic strain", "Flow stress"]

    @property
    def header(self):
        return list(map(self.form.format, self.names, self.units))

    def rows(self):
        return [
            [self.temperature(t), r, *point] for t, r in CONDITIONS for point in self.points(t, r)
        ]


def one(rows):
    return {"curves": {"Data": rows}}


def beside(columns):
    return np.transpose(columns).tolist()


def long_table(style):
    return one([["Hot compression, batch 7"], [], style.header, *style.rows()])


def header_of_three_rows(style):
    head = [["Test", "Strain", "Plastic", "Flow"], ["temperature", "rate", "strain", "stress"]]
    return one([*head, style.units, *style.rows()])


def logarithm_of_the_rate(style):
    header = [style.header[0], "log strain rate", *style.header[2:]]
    return one([header, *([t, math.log10(r), *point] for t, r, *point in style.rows())])


def natural_logarithm_under_the_same_header(style):
    header = [style.header[0], "log strain rate", *style.header[2:]]
    return one([header, *([t, math.log(r), *point] for t, r, *point in style.rows())])


def conditions_once_for_a_block(style):
    rows = [
        [t if (r, strain) == (RATES[0], 0) else None, r if strain == 0 else None, strain, stress]
        for t, r, strain, stress in style.rows()
    ]
    return one([style.header, *rows])


def labels_between_blocks(style):
    rows = []
    for t, r in CONDITIONS:
        rows += [[f"T = {style.label(t)}"]] * (r == RATES[0])
        rows += [[f"Strain rate: {r:g} /s"], style.header[2:], *style.points(t, r), []]
    return one(rows)


def labels_under_one_header(style):
    blocks = ([[style.label(t), f"{r:g} s⁻¹"], *style.points(t, r)] for t, r in CONDITIONS)
    return one([style.header[2:], *(row for block in blocks for row in block)])


def quantities_in_rows(style):
    return one([list(row) for row in zip(style.header, *style.rows(), strict=True)])


def curves_in_rows(style):
    rows = [[f"{style.label(t)} {r:g}/s", *style.stress(t, r)] for t, r in CONDITIONS]
    return one([[style.header[3]], [style.header[2], *style.strain()], *rows])


def conditions_inside_headers(style):
    header = [f"{style.header[3]} at {style.label(t)} and {r:g}/s" for t, r in CONDITIONS]
    columns = [style.strain(), *(style.stress(*condition) for condition in CONDITIONS)]
    return one([[style.header[2], *header], *beside(columns)])


def pairs_under_merged_labels(style):
    head = [
        [cell for t in CELSIUS for cell in (style.label(t), *[None] * 5)],
        [cell for _, r in CONDITIONS for cell in (f"{r:g} 1/s", None)],
        style.names[2:] * 9,
        style.units[2:] * 9,
    ]
    return one(
        [*head, *beside([x for c in CONDITIONS for x in (style.strain(), style.stress(*c))])]
    )


def rows_of_conditions_over_a_shared_strain(style):
    head = [
        [style.header[0], *(style.temperature(t) for t, _ in CONDITIONS)],
        [style.header[1], *(r for _, r in CONDITIONS)],
        [style.header[2], *[style.header[3]] * 9],
    ]
    return one([*head, *beside([style.strain(), *(style.stress(*c) for c in CONDITIONS)])])


def _rates_across(style, celsius):
    columns = [style.strain(), *(style.stress(celsius, rate) for rate in RATES)]
    return [[style.header[3]], [style.header[2], *RATES], *beside(columns)]


def a_sheet_a_temperature(style):
    return {"curves": {style.label(t): _rates_across(style, t) for t in CELSIUS}}


def a_matrix_a_temperature_down_one_sheet(style):
    return one([row for t in CELSIUS for row in ([style.label(t)], *_rates_across(style, t), [])])


def handbook_matrix(style):
    head = [[style.header[3]], [None, None, style.header[0]]]
    head += [[style.header[2], style.header[1], *map(style.temperature, CELSIUS)]]
    rows = [
        [strain if r == RATES[0] else None, r, *(style.stress(t, r)[i] for t in CELSIUS)]
        for i, strain in enumerate(style.strain())
        for r in RATES
    ]
    return one(head + rows)


def strains_across(style):
    head = [[style.header[3]], [None, None, style.header[2]], [*style.header[:2], *style.strain()]]
    return one(head + [[style.temperature(t), r, *style.stress(t, r)] for t, r in CONDITIONS])


def a_file_a_test(style):
    spelt = {0.01: "1x10-2", 0.1: "0p1", 10.0: "10"}
    return {
        f"steel_{style.label(t).replace(' ', '')}_{spelt[r]}s-1": {
            "Data": [style.header[2:], *style.points(t, r)]
        }
        for t, r in CONDITIONS
    }


def a_folder_a_temperature_with_bare_rates(style):
    return {
        f"{style.label(t)}/{r:g}": {"Data": [style.header[2:], *style.points(t, r)]}
        for t, r in CONDITIONS
    }


def a_specimen_above_each_export(style):
    return {
        f"export{i}": {
            "Data": [
                ["Specimen", *style.header[:2]],
                [f"A{i}", style.temperature(t), r],
                [],
                style.header[2:],
                *style.points(t, r),
            ]
        }
        for i, (t, r) in enumerate(CONDITIONS)
    }


def named_pairs_and_a_list(style):
    listed = [[f"S-{i}", style.temperature(t), r] for i, (t, r) in enumerate(CONDITIONS)]
    head = [[cell for row in listed for cell in (row[0], None)], style.header[2:] * 9]
    columns = [x for c in CONDITIONS for x in (style.strain(), style.stress(*c))]
    sheets = {"Tests": [["Specimen", *style.header[:2]], *listed], "Data": head + beside(columns)}
    return {"curves": sheets}


ARRANGEMENTS = [
    long_table,
    header_of_three_rows,
    logarithm_of_the_rate,
    natural_logarithm_under_the_same_header,
    conditions_once_for_a_block,
    labels_between_blocks,
    labels_under_one_header,
    quantities_in_rows,
    curves_in_rows,
    conditions_inside_headers,
    pairs_under_merged_labels,
    rows_of_conditions_over_a_shared_strain,
    a_sheet_a_temperature,
    a_matrix_a_temperature_down_one_sheet,
    handbook_matrix,
    strains_across,
    a_file_a_test,
    a_folder_a_temperature_with_bare_rates,
    a_specimen_above_each_export,
    named_pairs_and_a_list,
]
