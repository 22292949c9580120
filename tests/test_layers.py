import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ABOVE_THE_LIBRARIES = {"jobs", "conf", "benchmarks", "ray", "hydra", "omegaconf", "rich", "fastapi"}


def imported(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                yield from ((name.partition(".")[0], path.relative_to(ROOT)) for name in names)


@pytest.mark.parametrize(
    ("folder", "barred"),
    [
        ("embedder", {"recsys", *ABOVE_THE_LIBRARIES}),
        ("recsys", ABOVE_THE_LIBRARIES),
        ("embedder/networks", {"lightning"}),
        ("recsys/networks", {"lightning"}),
        ("recsys/serving", {"torch", "lightning"}),
        ("jobs", {"benchmarks"}),
    ],
)
def test_imports_run_one_way(folder, barred):
    imports = list(imported(folder))
    assert imports
    assert [(name, path) for name, path in imports if name in barred] == []
