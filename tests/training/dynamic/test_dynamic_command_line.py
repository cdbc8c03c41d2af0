import argparse

import pytest

from flowstress.cli.commands.dynamic_options import add_dynamic_arguments, dynamic_options
from flowstress.cli.reports.dynamic import add_closed_form, heating_figure
from flowstress.plugin import FlowstressError
from flowstress.plugin.page import Page
from flowstress.training.dynamic import DynamicOptions, fit_closed_form


def parse(*words):
    parser = argparse.ArgumentParser()
    add_dynamic_arguments(parser)
    return dynamic_options(parser.parse_args(words))


def test_options_arrive_in_the_laws_units():
    assert parse() == {}
    given = parse(
        *("--fix", "a = 0.9 GPa", "--fix", "c=0.02", "--bound", "m=0.6:", "--heat-fraction", "0"),
        *("--bound", "B=:800 MPa", "--melting-temperature", "1660 degC", "--reference-rate", "1/s"),
    )
    assert DynamicOptions(**given) == DynamicOptions(
        fixed={"A": 900.0, "C": 0.02},
        bounds={"m": (0.6, None), "B": (None, 800.0)},
        heat_fraction=0.0,
        melting_temperature=1933.15,
        reference_rate=1.0,
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--fix", "A=900"], "--fix A: .* has no unit"),
        (["--fix", "m"], "write NAME=VALUE"),
        (["--fix", "m=0,8"], "not a number"),
        (["--bound", "m=1"], "write NAME=LOW:HIGH"),
        (["--fix", "m=1", "--fix", "M=2"], "gives m twice"),
        (["--melting-temperature", "1660"], "--melting-temperature: .* has no unit"),
    ],
)
def test_bad_options_are_named(words, message):
    with pytest.raises(FlowstressError, match=message):
        parse(*words)


def test_the_report_has_the_parameters_and_the_temperature_rise(lab, tmp_path):
    curves = lab.curves("jc-p4", starts=(298.0,))
    fit = fit_closed_form(curves, "jc-p4", lab.properties)
    page = Page("A fit")
    add_closed_form(page, fit, curves)
    page.save(tmp_path / "fit.html")
    text = (tmp_path / "fit.html").read_text()
    assert text.count("<img") == 2
    assert all(words in text for words in ("95% interval", "undetermined"))
    (rise,) = heating_figure(fit, curves[-1:]).axes[0].lines
    assert rise.get_ydata()[-1] == pytest.approx(lab.exact("jc-p4", 5e3, 298.0)[1][-1] - 298, 1e-3)
