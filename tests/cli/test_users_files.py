"""Every command keeps users' files, runs again over its own, and starts its report alike."""

import re
import shutil

import numpy as np
import pytest

from flowstress.export import TARGETS, export
from flowstress.fem_examples import simulate
from flowstress.plugin import FlowstressError
from flowstress.plugin.authorship import RECORD
from flowstress.training.design import write_synthetic_table
from flowstress.training.synthetic import write_synthetic_curves

UPSETTING = """kind = "upsetting"
material = { law = "law.json" }
billet = { diameter = "8 mm", height = "12 mm", temperature = "900 degC" }
press = { reduction = 0.02, strain_rate = "1 / s" }
dies = { friction = "none" }
heat = { mode = "isothermal" }
mesh = { divisions = 2 }
"""
TAYLOR = """kind = "taylor"
material = { law = "copper-johnson-cook" }
bar = { diameter = "5 mm", length = "15 mm", speed = "100 m / s", temperature = "20 degC" }
time = { end = "2 us" }
heat = { mode = "isothermal" }
mesh = { divisions = 2 }
"""
SMALL_DESIGN = "--regressors knn --features composition --most-key-features 1 --folds 2"
COMMANDS = {
    "fit": "fit synthetic.csv --model arrhenius -o out/law.json",
    "export": "export law.json --to abaqus-uhard -o out/law.f",
    "map": "map law.json --strain 0.3 -o out/map.html",
    "map table": "map law.json -o out/map.csv",
    "estimate": "estimate --strength-MPa 1500 --rate 3000 -o out/law.json",
    "study": "study synthetic.csv --models arrhenius --edges hottest -o out",
    "design": f"design alloys.csv {SMALL_DESIGN} --population 12 --generations 2 -o out",
    "upsetting": "simulate upsetting.toml -o out",
    "taylor": "simulate taylor.toml -o out",
}


@pytest.fixture(autouse=True)
def inputs(tc4, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tc4.save("law.json")
    write_synthetic_curves("synthetic.csv", tc4, [1073, 1123, 1173], [0.01, 0.1, 1.0])
    write_synthetic_table("alloys.csv", rows=40)
    (tmp_path / "upsetting.toml").write_text(UPSETTING)
    (tmp_path / "taylor.toml").write_text(TAYLOR)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_only_its_own_files(command, tmp_path, name):
    words, folder = COMMANDS[name].split(), tmp_path / "out"
    code, _, errors = command(*words)
    assert code == 0, errors
    ours = contents(folder)
    for report in folder.glob("*.html"):
        headings = re.findall("<h2>(.*?)</h2>", report.read_text())
        assert headings[0] == "Inputs"
        assert ("caveats" in headings[1]) == (name not in ("study", "design"))

    files = [path for path in ours if path.name != RECORD and path.suffix != ".toml"]
    for path in (path for path in files if path.parent.name != "runs"):
        path.write_bytes(ours[path] + b"my own line\n")
        before = contents(folder)
        code, _, errors = command(*words)
        assert code == 1 and f"{path.name}: this file has been changed" in errors
        assert contents(folder) == before
        path.write_bytes(ours[path])

    # As a copy is, or the outputs of a release that kept no record.
    for record in list(folder.rglob(RECORD)):
        record.unlink()
    code, _, errors = command(*words)
    assert code == 0, errors

    shutil.rmtree(folder)
    for path in files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("strain,stress_MPa\n0.1,200\n")
    code, _, errors = command(*words)
    assert code == 1 and "not known to be" in errors and "--force" in errors
    assert command(*words, "--force")[0] == 0
    assert not any(b"0.1,200\n" in content[:30] for content in contents(folder).values())


@pytest.mark.parametrize(
    "words",
    [
        "fit synthetic.csv -o synthetic.csv",
        "fit . -o upsetting.toml",
        "fit synthetic.csv --layout taylor.toml -o taylor.toml",
        "export law.json --to c -o law.json",
        "estimate --reference law.json --strength-MPa 1500 --rate 3000 -o law.json",
    ],
)
def test_force_never_replaces_an_input(command, tmp_path, words):
    before = contents(tmp_path)
    code, _, errors = command(*words.split(), "--force")
    assert code == 1 and "this is an input" in errors and contents(tmp_path) == before


@pytest.mark.parametrize("name", ["study", "design", "upsetting"])
def test_another_commands_report_is_kept(command, tmp_path, name):
    command("map", "law.json", "--strain", 0.3, "-o", "out/report.html")
    before = contents(tmp_path)
    code, _, errors = command(*COMMANDS[name].split())
    assert code == 1 and "another command's report" in errors and contents(tmp_path) == before


def test_a_damaged_checkpoint_goes_but_a_users_archive_stays(tmp_path):
    simulate("upsetting.toml", "out")
    checkpoint = tmp_path / "out" / "checkpoint.npz"
    checkpoint.write_bytes(b"PK cut short")
    assert simulate("upsetting.toml", "out").finished and not checkpoint.exists()
    np.savez(checkpoint, weights=[1.0])
    with pytest.raises(FlowstressError, match="--force"):
        simulate("upsetting.toml", "out")


def test_a_file_that_a_case_names_is_an_input(tc4, tmp_path):
    tc4.save("summary.json")
    (tmp_path / "case.toml").write_text(UPSETTING.replace("law.json", "summary.json"))
    with pytest.raises(FlowstressError, match="this is an input"):
        simulate("case.toml", ".", force=True)


def test_a_simulation_from_python_writes_its_report_and_leaves_other_files(tmp_path):
    mine = tmp_path / "out" / "fields" / "step_best.vtu"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    simulate("upsetting.toml", "out")
    head = (tmp_path / "out" / "report.html").read_text().partition("<figure>")[0]
    for words in ("upsetting.toml", "diameter = 8 mm", "800 to 1010 °C", "corrected for friction"):
        assert words in head
    assert mine.read_text() == "mine"


def test_an_estimates_case_follows_the_law_until_it_is_edited(command, tmp_path):
    words, case = COMMANDS["estimate"].split(), tmp_path / "out" / "law-taylor.toml"
    command(*words)
    command(*words, "--temperature-K", 400)
    assert "400 K" in case.read_text()
    case.write_text(case.read_text().replace("200 m / s", "150 m / s"))
    code, output, _ = command(*words)
    assert code == 0 and "kept as it was" in output and "150 m / s" in case.read_text()
    command(*words, "--force")
    assert "200 m / s" in case.read_text()


@pytest.mark.parametrize("target", [name for name in TARGETS if "onnx" not in name])
def test_a_copy_of_an_export_with_a_model_pasted_in_is_the_users(target, tmp_path):
    deck = export("copper-johnson-cook", target, "first").files[0]
    copy = tmp_path / deck.name
    copy.write_text(deck.read_text() + "my model\n")
    with pytest.raises(FlowstressError, match="give --force"):
        export("copper-johnson-cook", target, copy)
    export("copper-johnson-cook", target, copy, force=True)
    assert copy.read_text() == deck.read_text()
