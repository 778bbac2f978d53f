"""The packages are layers: a module imports only from its own entry in `LAYERS` or from an earlier one."""

import ast
import subprocess
import sys
import tomllib
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
LAYERS = {
    "model": """errors sports bets odds options ticks match_state forecast quotes fitting skellam dynamics
        brownian state snapshot pricing trading edges tracker timeline records tables analysis""",
    "feeds": """directories validation names io storage readers source transport providers live extras
        batch rows dataframes __init__""",
    "fixtures": "venues football everton simulated super_bowl make",
    "tui": """settings choices formatting theme rendering session reports panels pages widgets actions
        screens app cli""",
}
LAYER_ORDER = [f"{package}.{name}" for package, names in LAYERS.items() for name in names.split()]
IO_MODULES = {"os", "io", "pathlib", "time", "socket", "sqlite3", "asyncio", "httpx"}
UI_MODULES = {"textual", "rich", "click"}


@cache
def build_import_graph():
    """Map each module to every module that it imports, lazily and under TYPE_CHECKING too."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): path
        for package in LAYERS
        for path in (ROOT / package).rglob("*.py")
    }

    def resolve_import(base, name):
        return next((each for each in (f"{base}.{name}", f"{base}.__init__") if each in paths), base)

    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                parent = module.split(".")[: -node.level] if node.level else []
                base = ".".join([*parent, *filter(None, [node.module])])
                graph[module] |= {resolve_import(base, alias.name) for alias in node.names}
    return graph


def get_layer_index(module):
    return LAYER_ORDER.index(".".join(module.split(".")[:2]))


def test_imports_run_down_the_layers():
    graph = build_import_graph()
    imports = [(module, target) for module in graph for target in graph[module] if target in graph]
    assert ("model.tracker", "model.snapshot") in imports
    assert [pair for pair in imports if get_layer_index(pair[0]) < get_layer_index(pair[1])] == []


def test_modules_have_no_import_cycle():
    graph = build_import_graph()
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()  # a cycle raises CycleError


@pytest.mark.parametrize(("package", "banned"), [("model", UI_MODULES | IO_MODULES), ("feeds", UI_MODULES)])
def test_lower_packages_import_no_banned_library(package, banned):
    graph = build_import_graph()
    libraries = {
        name.split(".")[0] for module in graph if module.startswith(package) for name in graph[module]
    }
    assert "msgspec" in libraries
    assert not libraries & banned


def test_every_package_is_listed_for_installation():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
    packages = {f"matchvol.{module.rpartition('.')[0]}" for module in build_import_graph()}
    assert set(listed["packages"]) == packages


@pytest.mark.parametrize("name", ["simulated", "super-bowl-xlvii"])
def test_tracking_a_match_loads_no_heavy_library(name):
    script = f"import sys, matchvol.feeds as f; list(f.snapshots({name!r})); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "numpy" in loaded
    assert not loaded & {"scipy", "httpx", *UI_MODULES}
