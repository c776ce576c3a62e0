"""Digests of source code, so that editing the loss can never be answered from the cache."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ultracker.storage.digests import digest_json

# These move bytes and report progress, and decide no result.
PLUMBING = ("ultracker.storage", "ultracker.tasks.stage", "ultracker.tasks.run")


def modules_run_by(module: str) -> list[str]:
    """`module` and all of ultracker that it imports, however deeply or lazily."""
    found, waiting = {module}, [module]
    while waiting:
        new = _read(waiting.pop())[1] - found
        found |= new
        waiting += new
    return sorted(found)


def code_digest(module: str) -> str:
    return digest_json({name: _read(name)[0] for name in modules_run_by(module)})


@cache
def _read(module: str) -> tuple[str, frozenset[str]]:
    """A module's digest, which comments and layout do not change, and its imports."""
    path = _path(module)
    assert path is not None, f"{module} has no source file"
    tree = ast.parse(path.read_bytes())
    imports = (name for name in _imports(tree) if not name.startswith(PLUMBING))
    return digest_json(ast.dump(tree)), frozenset(imports)


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("ultracker."))
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("ultracker."):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if _path(inner) else str(node.module)


def _path(module: str) -> Path | None:
    """Where a module's source is, found without running it."""
    names = module.split(".")
    spec = find_spec(".".join(names[:2]))
    if spec is None or spec.origin is None:
        return None
    stem = Path(spec.origin).parent.joinpath(*names[2:])
    candidates = stem / "__init__.py", stem.with_suffix(".py")
    # Asking the folder keeps `Tracker` from being tracker.py where case is ignored.
    return next((path for path in candidates if path in path.parent.glob("*.py")), None)
