"""Imports go one way, as docs/architecture.md draws them."""

import ast
from pathlib import Path

import pytest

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
