"""The table in docs/architecture.md is the rule for what may import what."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
ROWS = re.findall(
    r"^\| ((?:`[\w/.]+`,? )+)\| (yes|) ?\|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)
LAYER_OF = {
    path.removesuffix(".py").strip("/").replace("/", "."): (number, bool(has_torch))
    for number, (paths, has_torch) in enumerate(ROWS)
    for path in re.findall(r"`(.+?)`", paths)
}


def layer_of(module):
    return LAYER_OF[max((name for name in LAYER_OF if f"{module}.".startswith(f"{name}.")), key=len)]


def imports():
    for package in ("communicator", "trainer", "unity_sample"):
        for path in (ROOT / package).rglob("*.py"):
            module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, (ast.Import, ast.ImportFrom)) and module != "trainer.__init__":
                    start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    yield from ((module, start + alias.name) for alias in node.names)


def test_each_package_imports_only_from_those_above_it_and_few_import_torch():
    found = list(imports())
    ours = [
        pair for pair in found if pair[1].partition(".")[0] in ("communicator", "trainer", "unity_sample")
    ]
    assert len(ours) > 1000
    assert [(module, name) for module, name in ours if layer_of(name)[0] > layer_of(module)[0]] == []
    assert [module for module, name in found if name.startswith("torch") and not layer_of(module)[1]] == []
