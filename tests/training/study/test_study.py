import csv
import sys

import numpy as np
import pytest

from flowstress.plugin import FlowstressError
from flowstress.training.models.paper_recipe import descent
from flowstress.training.study import CONTENDERS, study
from flowstress.training.study.contenders import Trainer

NETWORKS = ["direct", "arrhenius-only", "physicsinit"]


@pytest.fixture
def run(tmp_path):
    def run(path, **options):
        options = {"edges": ["hottest"], "restarts": 1, **options}
        return study(path, tmp_path / "study", strain="plastic", **options)

    return run


@pytest.fixture
def trained(monkeypatch):
    """The names of the models trained so far."""
    names, train = [], Trainer.train
    monkeypatch.setattr(
        Trainer, "train", lambda self, name: names.append(name) or train(self, name)
    )
    return names


@pytest.mark.parametrize(
    ("edge", "axis", "held", "box"),
    [
        ("hottest", "temperature", 1323.15, (1173.15, 1273.15 * 1223.15 / 1173.15)),
        ("coldest", "temperature", 1173.15, (1223.15**2 / 1273.15, 1323.15)),
        ("fastest", "rate", 10.0, (0.01, 10.0)),
        ("slowest", "rate", 0.01, (0.01, 10.0)),
    ],
)
def test_a_task_holds_out_its_edge_and_reaches_towards_it(run, table, edge, axis, held, box):
    task = run(table(), models=["arrhenius"], edges=[edge]).tasks[edge]
    assert getattr(task.held_out, axis) == pytest.approx([held] * 48)
    assert not set(task.held_out.conditions()) & set(task.lesson.points.conditions())
    assert getattr(task.lesson.synthetic_box, axis) == pytest.approx(box)


def test_held_out_curves_touch_no_model(run, table):
    pytest.importorskip("xgboost")
    plain = run(table())
    altered = run(
        table(
            temperatures=(900, 950, 1000, 1100),
            factor=lambda celsius, rate: 0.5 if celsius > 1000 else 1.0,
            end=lambda celsius, rate: 0.3 if celsius > 1000 else 0.7,
        )
    )
    assert len(plain.finished("hottest")) == len(CONTENDERS)
    for one, other in zip(plain.finished("hottest"), altered.finished("hottest"), strict=True):
        assert np.array_equal(one.runs[0].stress["training"], other.runs[0].stress["training"])
        assert one.mean("training").aare_percent < 12.0
        assert other.mean("held_out").aare_percent > one.mean("held_out").aare_percent + 30.0


def test_held_out_curves_do_not_reach_the_others_through_the_heating_correction(run, table):
    options = {"models": ["arrhenius"], "heating": "computed", "material": "steel"}
    plain = run(table(), **options)
    altered = run(table(factor=lambda celsius, rate: 0.7 if celsius == 1050 else 1.0), **options)
    neighbours = [results.curves[-5].stress for results in (plain, altered)]
    assert not np.allclose(*neighbours, rtol=1e-3)
    assert np.array_equal(*(results.tasks["hottest"].lesson.points for results in (plain, altered)))


def test_scores_are_those_of_the_predictions(run, table, tmp_path):
    results = run(table(), models=["arrhenius", "direct"], restarts=3, seed=7)
    with (tmp_path / "study/predictions.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if (r["model"], r["set"]) == ("direct", "held_out")]
    ratios = np.array([float(row["predicted_MPa"]) / float(row["stress_MPa"]) for row in rows])
    errors = 100 * np.abs(ratios - 1).reshape(3, -1).mean(axis=1)
    with (tmp_path / "study/metrics.csv").open() as file:
        _, arrhenius, _, direct = csv.DictReader(file)
    assert {row["seed"] for row in rows} == {"7", "8", "9"}
    assert float(direct["aare_percent"]) == pytest.approx(errors.mean(), rel=1e-5)
    assert float(direct["aare_percent_std"]) == pytest.approx(errors.std(ddof=1), rel=1e-4)
    assert (arrhenius["restarts"], arrhenius["aare_percent_std"]) == ("1", "")
    assert results.outcomes["hottest"]["direct"].mean("held_out").aare_percent == pytest.approx(
        errors.mean(), rel=1e-5
    )


def test_an_interrupted_study_resumes_to_the_same_result(run, table, trained, monkeypatch):
    stages, descend = [], descent.descend

    def interrupted(*arguments):
        stages.append(arguments)
        if len(stages) == 5:
            raise KeyboardInterrupt
        return descend(*arguments)

    monkeypatch.setattr(descent, "descend", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(table(), models=NETWORKS, restarts=2)
    trained.clear()
    resumed = run(table(), models=NETWORKS, restarts=2)
    assert trained == ["arrhenius-only", "physicsinit"]
    stages[:] = [None] * 5
    fresh = run(table(), models=NETWORKS, restarts=2, resume=False)
    assert len(stages) == 5 + 2 * 3  # Stage I serves two networks.
    for one, other in zip(resumed.finished("hottest"), fresh.finished("hottest"), strict=True):
        assert np.array_equal(one.scores("held_out"), other.scores("held_out"))


def test_stale_and_damaged_runs_are_made_again(run, table, trained, tmp_path):
    run(table(), models=["arrhenius"])
    run(table(), models=["arrhenius"])
    assert len(trained) == 1
    changed = table(factor=lambda celsius, rate: 1.1 if celsius == 1050 else 1.0)
    run(changed, models=["arrhenius"])
    (saved,) = (tmp_path / "study/runs").glob("*.json")
    for damage in (saved.read_text()[:200], "[]", ""):
        saved.write_text(damage)
        run(changed, models=["arrhenius"])
    assert len(trained) == 5


def test_a_ragged_grid(run, table):
    ends = {(900, 0.01): 0.0, (1050, 1.0): 0.0, (950, 0.1): 0.03, (1050, 10.0): 0.16}
    results = run(table(end=lambda *test: ends.get(test, 0.3)), models=["arrhenius"])
    assert len(results.tasks["hottest"].held_out.stress) == 12 + 12 + 6
    assert results.finished("hottest")[0].mean("held_out").aare_percent < 5.0
    assert "Too short to be sampled, so not scored: 950 °C, 0.1 /s." in results.notes


def test_a_model_that_cannot_be_fitted_does_not_end_the_study(run, table, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    results = run(
        table(rates=[1.0]),
        models=["direct", "physicsinit", "xgboost"],
        edges=["hottest", "fastest"],
    )
    outcomes = results.outcomes["hottest"]
    assert [outcome.model for outcome in results.finished("hottest")] == ["direct"]
    assert "two rates at one temperature" in outcomes["physicsinit"].failure
    assert "pip install 'flowstress[study]'" in outcomes["xgboost"].failure
    assert "every curve has the same rate" in results.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["lasso"]}, "not 'lasso'"),
        ({"edges": []}, "not none"),
        ({"restarts": 0}, "restarts must be"),
        ({"seed": -1}, "seed must be"),
        ({}, "every curve has the same temperature"),
    ],
)
def test_a_study_that_cannot_start_writes_nothing(run, table, tmp_path, options, message):
    with pytest.raises(FlowstressError, match=message):
        run(table(temperatures=[900]), **options)
    assert not (tmp_path / "study").exists()


def test_the_command_writes_the_report(command, table, tmp_path):
    path = table(temperatures=(900, 950, 1000), rates=(0.1, 1.0), name="<b>.csv")
    code, output, errors = command(
        "study", path, "-o", tmp_path / "out", "--strain", "plastic", "--restarts", 2,
        "--edges", "coldest", "--models", "arrhenius", "physicsinit",
    )  # fmt: skip
    report = (tmp_path / "out/report.html").read_text()
    assert code == 0
    assert "The coldest temperature held out (900 °C)" in output
    assert "±" in output
    assert "3/3" in errors
    for figure in ("Coverage", "Distributions", "Arrhenius constants", "Predicted", "Weights"):
        assert f"<figcaption>{figure}" in report
    assert "<b>" not in report


def test_the_command_fails_if_no_model_is_fitted(command, table, tmp_path):
    words = "--strain", "plastic", "--models", "arrhenius"
    code, output, _ = command("study", table(rates=[1.0]), "-o", tmp_path / "out", *words)
    assert code == 1
    assert "Arrhenius was not fitted" in output


def test_an_input_is_never_overwritten(command, table, tmp_path):
    path = table(name="metrics.csv")
    before = path.read_text()
    code, _, errors = command("study", path, "-o", tmp_path, "--models", "arrhenius")
    assert (code, path.read_text()) == (1, before)
    assert "this is an input" in errors
