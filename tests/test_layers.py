"""Each folder imports only those before it, and no module imports itself by any path."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    *("runtime", "model.errors", "model.core", "model.tracking", "model.learning", "model.methods"),
    *("model", "media", "evaluation", "jobs", "storage", "tasks", "flows", "deploy", "cli"),
]


def imports():
    """What each module imports when it runs, inside functions too."""
    files = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for folder in LAYERS
        for path in (ROOT / folder).rglob("*.py")
    }

    def walk(node):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner.removeprefix("ultracker.") in files else node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            for child in ast.iter_child_nodes(node):
                yield from walk(child)

    return {
        module: {
            name.removeprefix("ultracker.")
            for name in walk(ast.parse(path.read_text()))
            if name.startswith("ultracker.")
        }
        for module, path in files.items()
    }


def layer(module):
    return next(at for at, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}."))


def test_imports_point_down():
    graph = imports()
    assert not [(a, b) for a in graph for b in graph[a] if layer(b) > layer(a)]


def test_there_is_no_cycle():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)
