"""Imports go one way, as docs/architecture.md draws them, and only cli/ knows the flags."""

import argparse
import ast
import importlib
import re
from pathlib import Path

import numpy as np
import pytest

from flowstress.cli.commands.map import FLAGS as MAP_FLAGS
from flowstress.cli.flags import as_flag
from flowstress.cli.main import COMMANDS
from flowstress.export import export
from flowstress.plugin import FlowstressError, advice
from flowstress.plugin.outputs import write_file
from flowstress.training.prediction import predict

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "plugin": set(),
    "training": {"plugin"},
    "export": {"plugin"},
    "fem_examples": {"plugin"},
    "cli": {"plugin", "training", "export", "fem_examples"},
}
ONLY_UNDER = {
    "torch": ("training/",),
    "dolfinx": ("plugin/fem/", "fem_examples/"),
    "matplotlib": ("cli/", "plugin/page.py", "fem_examples/reports/"),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_it_may(folder):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    for path in files:
        name = path.relative_to(ROOT).as_posix()
        for package, *parts in imports(path):
            assert name.startswith(ONLY_UNDER.get(package, "")), f"{name} imports {package}"
            if package == "flowstress":
                assert parts[0] in {folder, *MAY_IMPORT[folder]}, f"{name} imports {parts[0]}"
                assert folder == "plugin" or "_core" not in parts or folder == "export", (
                    f"{name} imports the core"
                )


def library_nodes(kind):
    for folder in sorted(MAY_IMPORT.keys() - {"cli"}):
        for path in sorted((ROOT / folder).rglob("*.py")):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, kind):
                    yield path.relative_to(ROOT).as_posix(), node


@pytest.fixture(scope="module")
def flags():
    found = set()
    for name in COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"flowstress.cli.commands.{name}").add_arguments(parser)
        found.update(re.findall(r"--[\w-]+", parser.format_usage()))
    return found


def test_no_string_of_the_library_names_a_flag(flags):
    named = [
        f"{name}:{node.lineno}: {word}"
        for name, node in library_nodes(ast.Constant)
        for word in re.findall(r"(?<![\w-])--[a-z][\w-]*", str(node.value))
        if word in flags  # A compiler's are not ours.
    ]
    built = [
        f"{name}:{node.lineno}: --{{...}}"
        for name, node in library_nodes(ast.JoinedStr)
        if re.search(r"(?<![\w!-])--\{", ast.unparse(node))
    ]
    assert named + built == []


def test_every_option_that_a_message_names_is_a_flag(flags):
    keywords = [
        (name, node.args[0].value)
        for name, node in library_nodes(ast.Call)
        if ast.unparse(node.func) == "option" and isinstance(node.args[0], ast.Constant)
    ]
    assert keywords
    for name, keyword in keywords:
        is_map = name == "plugin/processing_map.py"
        spelt = MAP_FLAGS[keyword] if is_map else [as_flag(keyword, None)]
        assert flags.issuperset(spelt), f"{name} names {keyword}"


def pasted(call):
    """What `call` gives with the first keyword of its own refusal, as a Python user reads it."""
    with advice.spelling(advice._as_keyword), pytest.raises(FlowstressError) as refusal:
        call()
    message = str(refusal.value)
    assert " --" not in message
    keyword, value = re.search(r"(\w+)=(\{.*?\}|True)", message).groups()
    return call(**{keyword: ast.literal_eval(value)})


@pytest.mark.parametrize(
    "table",
    [
        "T,strain_rate,strain\n900,1,0.1\n",
        "temperature_C,strain_rate,strain,strain\n900,1,0.1,0.2\n",
    ],
)
def test_python_advice_on_a_table_can_be_pasted(tmp_path, tc4, table):
    (path := tmp_path / "points.csv").write_text(table)
    result = pasted(lambda **options: predict(tc4, path, **options))
    np.testing.assert_allclose(result.results["stress_MPa"], tc4.evaluate(0.1, 1.0, 1173.15).stress)


def test_python_advice_on_an_output_can_be_pasted(tmp_path, tc4):
    (path := tmp_path / "notes.txt").write_text("mine")
    pasted(lambda **options: write_file(path, "new", **options))
    assert path.read_text() == "new"
    deck = tmp_path / "law.k"
    pasted(lambda **options: export(tc4, "ls-dyna", deck, tolerance=0.1, **options))
    assert "*MAT_" in deck.read_text()
