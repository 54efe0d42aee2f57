"""The rules of the layout: who may import whom, and what needs neither torch nor a lake."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ORDER = "support music examples sql catalog ingest models features training inference cli".split()  # noqa: SIM905


def modules(*folders):
    files = (path for folder in folders for path in sorted((ROOT / folder).rglob("*.py")))
    return [path.relative_to(ROOT).with_suffix("").parts for path in files]


def imported_folders(module):
    for node in ast.walk(ast.parse(ROOT.joinpath(*module).with_suffix(".py").read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = module[: -node.level] + tuple(filter(None, (node.module or "").split(".")))
            yield from package[:1] or [alias.name for alias in node.names]
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = [getattr(node, "module", None) or alias.name for alias in node.names]
            assert not any(name.startswith("notelake") for name in names), f"{module}: not relative"


def loaded_by(names):
    imports = "".join(f"import notelake.{'.'.join(name)}\n" for name in names)
    code = f"{imports.replace('.__init__', '')}import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_imports_only_from_those_before_it(folder):
    allowed = set(ORDER[: ORDER.index(folder) + 1])
    assert modules(folder)
    for module in modules(folder):
        assert set(imported_folders(module)) <= allowed, module


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert {".".join(("notelake", *module[:-1])) for module in modules(*ORDER)} == set(listed)


def test_the_lake_needs_no_torch():
    assert "torch" not in loaded_by(modules("support", "music", "catalog", "ingest", "features"))


def test_training_and_inference_need_no_lake():
    loaded = loaded_by(modules("features/epc", "training", "inference"))
    assert not {"notelake.catalog", "deltalake", "duckdb"} & loaded


def test_help_imports_nothing_heavy():
    assert not {"numpy", "pyarrow", "rich"} & loaded_by([("cli", "main")])
