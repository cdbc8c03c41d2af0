import pytest

from flowstress.export import TARGETS, export
from flowstress.export.checks import programs
from flowstress.export.checks.comparison import Comparison
from flowstress.plugin import FlowstressError
from flowstress.plugin.authorship import RECORD


@pytest.fixture
def law_file(laws, tmp_path):
    laws["jc-p4"].save(tmp_path / "law.json")
    return tmp_path / "law.json"


def test_exporting_and_checking(command, law_file, tmp_path):
    path = tmp_path / "new" / "steel.inp"
    slice_ = ("--at-rate", 2, "--temperature-range", "700 degC", "1100 degC")
    code, output, errors = command(
        "export",
        law_file,
        "--to",
        "calculix",
        "-o",
        path,
        "--temperature-scale",
        "C",
        *slice_,
        "--check",
    )
    assert (code, errors) == (0, "")
    assert "temperatures 700 to 1100 degC" in output and "only at the rate 2 /s" in output
    assert "\nok " in output
    names = {file.name for file in path.parent.iterdir()}
    assert names == {RECORD, "steel.inp", "steel_inp_check.inp", "steel_inp_notes.md"}


def test_a_new_name_with_no_ending_is_a_folder(laws, tmp_path):
    result = export(laws["linear"], "abaqus-uhard", tmp_path / "exports")
    assert result.files[0] == tmp_path / "exports" / "abaqus_uhard.f"


@pytest.mark.parametrize("name", ["johnson-cook", "jc-p4"])
def test_ls_dyna_says_that_it_holds_the_specific_heat_constant(laws, name, tmp_path):
    def says_so(law):
        return any("one specific heat" in x for x in export(law, "ls-dyna", tmp_path).remarks)

    assert says_so(laws[name]) and not says_so(laws[name].with_properties(specific_heat=500.0))


def test_a_failed_check_fails_the_command(command, law_file, tmp_path, monkeypatch):
    failure = [Comparison("flow stress", float("nan"), 1e-9)]
    monkeypatch.setattr("flowstress.cli.commands.export.check", lambda *_, **__: failure)
    code, output, errors = command("export", law_file, "--to", "onnx", "-o", tmp_path, "--check")
    assert code == 1 and "FAILED flow stress" in output and "do not use it" in errors


def test_a_missing_compiler_is_named(command, law_file, tmp_path, monkeypatch):
    monkeypatch.setattr(programs.shutil, "which", lambda *_, **__: None)
    code, _, errors = command("export", law_file, "--to", "abaqus-uhard", "-o", tmp_path, "--check")
    assert code == 1 and "conda install -c conda-forge fortran-compiler" in errors


@pytest.mark.parametrize(
    ("target", "name", "options", "message"),
    [
        ("csv", "law.json", [], "this is an input"),
        ("csv", "a.csv", ["--float32"], "csv has no option float32"),
        ("csv", "a.csv", ["--tolerance", "1"], "it is a fraction"),
        ("csv", "a.csv", ["--tolerance", "0"], "must lie between"),
        ("csv", "a.csv", ["--at-rate", "nan"], "must lie between"),
        ("csv", "a.csv", ["--at-rate", "1", "--max-rate", "9"], "not both"),
        ("csv", "a.csv", ["--temperature-range", "900 K", "800 K"], "two rising"),
        ("c", "a.c", ["--name", "a b"], "a name is"),
        ("abaqus-umat", "a.f90", [], "fixed form"),
        ("abaqus-uhard", "a.inp", [], "end its name in .f"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(command, law_file, target, name, options, message):
    before = law_file.read_bytes()
    code, _, errors = command(
        "export", law_file, "--to", target, "-o", law_file.with_name(name), *options
    )
    assert code == 1 and message in errors
    assert {path.name for path in law_file.parent.iterdir()} == {RECORD, law_file.name}
    assert law_file.read_bytes() == before


def test_a_temperature_needs_its_unit(command, law_file, capsys):
    with pytest.raises(SystemExit):
        command("export", law_file, "--to", "csv", "-o", "a.csv", "--at-temperature", "900")
    assert "has no unit" in capsys.readouterr().err


def test_unknown_names_in_python(laws, tmp_path):
    for target, options in (
        ("nastran", {}),
        ("c", {"units": "cgs"}),
        ("c", {"temperature_scale": "R"}),
    ):
        with pytest.raises(FlowstressError, match=r"not a target|not one of"):
            export(laws["linear"], target, tmp_path, **options)


@pytest.mark.parametrize("target", [name for name in TARGETS if "onnx" not in name])
def test_users_text_stays_in_comments(laws, target, tmp_path):
    """Without its comments, every file is the same as that of a law with a plain name."""
    text = (
        "Ti–6Al é\n*END\r      stop */ /* \\\n#include <x> $OMP ??/ {{ 7 }} ` @Code;"
        + "y" * 300
        + "\\"
    )
    odd = laws["linear"].replace(name=text, provenance={text: [text]})
    plain = export(laws["linear"], target, f"{tmp_path}/plain/").files
    for first, second in zip(plain, export(odd, target, f"{tmp_path}/odd/").files, strict=True):
        if first.suffix == ".md":
            continue
        mark = {".k": "$ ", ".key": "* ", ".c": "// ", ".mfront": "// "}.get(first.suffix, "! ")
        mark = "** " if first.suffix == ".inp" and target != "ansys-usermat" else mark
        lines = [file.read_text(encoding="ascii").splitlines() for file in (first, second)]
        code = [[line for line in each if not line.startswith(mark)] for each in lines]
        assert code[0] == code[1]
        added = set(lines[1]) - set(lines[0])
        assert all(
            len(line) <= 72 and not set(line[len(mark) :]) & set("\\*?$#@") for line in added
        )
