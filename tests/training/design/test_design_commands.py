import csv
import json

import numpy as np
import pytest

from flowstress.cli.main import main
from flowstress.plugin import Law
from flowstress.plugin.outputs import write_file
from flowstress.plugin.units import ROOM_TEMPERATURE
from flowstress.training import design as api
from flowstress.training.design import extra, pipeline
from flowstress.training.design.searching import pareto
from flowstress.training.dynamic import adiabatic_curve

QUICK = ["--threads=1", "--regressors=svr", "--folds=2", "--most-key-features=2"]
QUICK += ["--population=40", "--generations=15"]
MODELS = api.ModelOptions(regressors=["svr"], folds=2, most_key_features=2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("design")
    assert main(["design", "synthetic", "-o", str(path), "--most-distance", "0.6", *QUICK]) == 0
    return path


def peak(law, rate):
    strain = np.linspace(0, law.document["flow"]["strain_limit"], 500)
    return adiabatic_curve(law, strain, rate, ROOM_TEMPERATURE)[0].max()


def test_the_report_and_the_table_hold_every_alloy_and_say_synthetic(folder):
    rows = list(csv.DictReader((folder / "pareto.csv").read_text().splitlines()))
    report = (folder / "report.html").read_text(encoding="utf-8")
    assert len(rows) > 5 and "SYNTHETIC" in report and report.count("<img") == 11
    for row in rows:
        assert row["alloy"] in report and row["predicted_from"] == "synthetic data"
        assert sum(float(x) for key, x in row.items() if "wt%" in key) == pytest.approx(100)
        assert float(row["distance"]) <= 0.6
        ends = [float(row[f"strength{end}_MPa"]) for end in ("_low", "", "_high")]
        assert ends[0] < ends[1] < ends[2]
        assert float(row["mo_equivalent"]) <= 2.5 and float(row["al_equivalent"]) <= 8.5


def test_the_same_seed_gives_the_same_files_from_python_and_with_more_workers(folder, tmp_path):
    search = api.SearchOptions(population=40, generations=15, most_distance=0.6)
    api.design(folder / "synthetic-alloys.csv", tmp_path, models=MODELS, search=search, threads=2)
    for name in ("design.json", "pareto.csv"):
        assert (tmp_path / name).read_text() == (folder / name).read_text()


def test_a_pareto_alloy_goes_to_a_taylor_report(folder, command, tmp_path):
    code, _, errors = command("estimate", folder, "--alloy", 2, "-o", tmp_path / "alloy.json")
    assert code == 0 and "SYNTHETIC" in errors
    alloy = json.loads((folder / "design.json").read_text())["alloys"][1]
    law = Law.load(tmp_path / "alloy.json")
    assert peak(law, 3000.0) == pytest.approx(alloy["strength"], rel=1e-4)
    assert law.properties["density"](298) == pytest.approx(
        api.descriptors(alloy["name"])["density"]
    )
    assert alloy["name"] in (tmp_path / "alloy-estimate.html").read_text(encoding="utf-8")
    pytest.importorskip("dolfinx")
    case = tmp_path / "alloy-taylor.toml"
    case.write_text(edited := case.read_text() + "[mesh]\ndivisions = 3\n")
    assert "kept as it was" in command("estimate", folder, "-o", tmp_path / "alloy.json")[1]
    assert case.read_text() == edited
    assert command("simulate", case, "-o", tmp_path / "impact")[0] == 0
    assert 21 < json.loads((tmp_path / "impact/summary.json").read_text())["length_mm"] < 24.5


def test_the_papers_alloy_can_be_given_by_flags(command, tmp_path):
    flags = "--strength-MPa 1600 --rate 3000 --melting-temperature-K 1901.27"
    flags += " --density-kg-per-m3 4540 --specific-heat-J-per-kg-K 521"
    assert command("estimate", *flags.split(), "-o", tmp_path / "paper.json")[0] == 0
    law = Law.load(tmp_path / "paper.json")
    assert peak(law, 3000.0) == pytest.approx(1600, rel=1e-4)
    assert law.document["flow"]["melting_temperature"] == 1901.27
    assert [law.properties[name](600) for name in ("density", "specific_heat")] == [4540, 521]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("design {}/synthetic-alloys.csv --rate 8000", "strain_rate of 8000 is outside the data"),
        ("design {}/synthetic-alloys.csv --same-alloy 10", "it has 1 alloys, and needs 10"),
        ("design {}/synthetic-alloys.csv --condition grain", "no column is named 'grain'"),
        ("design {}/synthetic-alloys.csv --database none.tdb", "none.tdb: no such file"),
        ("design {}/synthetic-alloys.csv --recipe best", "recipe must be one of"),
        ("estimate {} --alloy 999", "has no alloy 999"),
        ("estimate {} --rate 2000", "the strengths hold at 3000 /s"),
        ("estimate {} --reference tc4", "must be a JC-P4 law"),
        ("estimate {}/pareto.csv", "not the design.json"),
        ("estimate {} --density-kg-per-m3 4.54", "density of 4.54 is too far"),
        ("estimate --rate 3000", "give --strength-MPa"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(folder, command, tmp_path, words, message):
    code, _, errors = command(*(x.format(folder) for x in words.split()), "-o", tmp_path / "a.json")
    assert code == 1 and message in errors
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten(folder, command, tmp_path):
    assert "is an input" in command("estimate", folder, "-o", folder / "design.json")[2]
    api.write_synthetic_table(tmp_path / "pareto.csv")
    assert "is an input" in command("design", tmp_path / "pareto.csv", "-o", tmp_path)[2]


def test_another_commands_report_is_not_lost(folder, command, tmp_path):
    (tmp_path / "report.html").write_text("a simulation's")
    code, _, errors = command("design", folder / "synthetic-alloys.csv", "-o", tmp_path, *QUICK)
    assert code == 1 and "report.html: this file exists" in errors
    assert (tmp_path / "report.html").read_text() == "a simulation's"


def test_losing_a_table_for_want_of_rates_draws_a_warning(folder, tmp_path):
    slow = tmp_path / "slow.csv"
    slow.write_text("Al,strength_MPa\n" + "".join(f"{i / 20},{900 + i}\n" for i in range(100)))
    tables = [folder / "synthetic-alloys.csv", slow]
    result, _ = pipeline._prepare(tables, api.TableOptions(), MODELS, api.SearchOptions())
    (warning,) = (text for text in result.warnings if text.startswith("Only"))
    assert "model the strength" in warning and "no strain_rate" in warning


def test_a_missing_package_says_how_to_install_it(command, monkeypatch, tmp_path):
    monkeypatch.setattr(extra, "find_spec", lambda name: None)
    assert "flowstress[design]" in command("design", "synthetic", "-o", tmp_path)[2]


def test_an_interrupted_search_keeps_the_scores_and_no_stale_front(monkeypatch, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(pareto, "add_front", interrupt)
    api.write_synthetic_table(tmp_path / "table.csv", 30)
    for name in ("design.json", "pareto.csv"):
        write_file(tmp_path / name, "an earlier run's")
    with pytest.raises(KeyboardInterrupt):
        api.design(tmp_path / "table.csv", tmp_path, models=MODELS, threads=1)
    assert len(json.loads((tmp_path / "design.json").read_text())["models"]) == 2
    assert not (tmp_path / "pareto.csv").exists()


def test_a_table_with_one_property_gets_models_only(shared, command, tmp_path):
    table = shared("data/alloys/ti-hot-strength.csv")
    code, output, _ = command("design", table, "-o", tmp_path, *QUICK)
    assert code == 0 and "no search" in output
    summary = json.loads((tmp_path / "design.json").read_text())
    assert summary["models"]["strength"]["scores"]["grouped"]["r2"] > 0.5
    assert "no Pareto alloys" in command("estimate", tmp_path, "-o", tmp_path / "law.json")[2]


def test_a_table_without_rates_takes_beta_constraints(shared, command, tmp_path):
    table, limits = shared("data/alloys/ti-biomedical.csv"), ["--mo-equivalent", "10:"]
    assert command("design", table, "-o", tmp_path, *limits, *QUICK)[0] == 0
    alloys = json.loads((tmp_path / "design.json").read_text())["alloys"]
    assert min(alloy["mo_equivalent"] for alloy in alloys) >= 10
    assert "with --rate" in command("estimate", tmp_path, "-o", tmp_path / "law.json")[2]
    assert command("estimate", tmp_path, "--rate", 0, "-o", tmp_path / "law.json")[0] == 1
