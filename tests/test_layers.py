"""The order of the library's layers. Lazy imports count too, and those for type checking alone."""

import ast
import tomllib
from graphlib import TopologicalSorter

from packaging.requirements import Requirement

from support import ROOT

# Each imports only from those on earlier lines.
LAYERS = [
    ("base",),
    ("config",),
    ("geometry",),
    ("files",),
    ("aero",),
    ("spec",),
    ("models", "dataset"),
    ("generate", "design", "training"),
    ("calibration", "report", "rivals"),
    ("evaluation",),
    ("storage",),
    ("api",),
    ("tasks",),
    ("flows",),
    ("ui",),
    ("cli",),
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}
# Which layers may import these.
OUTSIDE = {"prefect": {"tasks", "flows"}, "mlflow": {"storage"}, "nicegui": {"ui"}}


def modules():
    for folder in ("airfoilgen", "storage", "tasks", "flows"):
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT).with_suffix("").parts
            yield ".".join(("airfoilgen", *(part for part in parts if part not in ("airfoilgen", "__init__")))), path


PATHS = dict(modules())


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (
                name if (name := f"{node.module}.{alias.name}") in PATHS else node.module for alias in node.names
            )


IMPORTS = {name: set(imports(path)) for name, path in PATHS.items()}


def layer(module):
    """The package itself is the face of `api`, and `__main__` that of `cli`."""
    return {"airfoilgen": "api", "airfoilgen.__main__": "cli"}.get(module) or module.split(".")[1]


def test_imports_run_downward():
    pairs = [(module, other) for module, others in IMPORTS.items() for other in others & PATHS.keys()]
    upward = [(a, b) for a, b in pairs if layer(a) != layer(b) and RANK[layer(b)] >= RANK[layer(a)]]
    assert len(pairs) > 500 and upward == []


def test_there_is_no_import_cycle():
    TopologicalSorter({module: others & PATHS.keys() for module, others in IMPORTS.items()}).prepare()


def test_prefect_mlflow_and_nicegui_stay_in_their_layers():
    uses = {(other.partition(".")[0], layer(module)) for module, others in IMPORTS.items() for other in others}
    assert {package: {user for used, user in uses if used == package} for package in OUTSIDE} == OUTSIDE


def test_the_page_holds_no_aerodynamics_or_geometry():
    used = {other for module, others in IMPORTS.items() if layer(module) == "ui" for other in others}
    used_layers = {layer(other) for other in used & PATHS.keys()}
    assert "api" in used_layers and not used_layers & {"geometry", "models", "generate"}
    assert not {other.partition(".")[0] for other in used} & {"torch", "scipy"}


def test_few_modules_lie_loose():
    assert sorted(path.name for path in ROOT.glob("airfoilgen/*.py")) == ["__init__.py", "__main__.py"]


def test_each_lower_bound_is_the_version_that_is_tested():
    tested = dict(line.lower().replace("_", "-").split("==") for line in (ROOT / "constraints.txt").read_text().split())
    for needed in map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        assert f">={tested[needed.name]}" in map(str, needed.specifier), needed


def test_training_keeps_to_the_syntax_of_python_3_12():
    for module, path in PATHS.items():
        if module == "airfoilgen" or RANK[layer(module)] <= RANK["evaluation"]:
            ast.parse(path.read_text(), path, feature_version=(3, 12))
