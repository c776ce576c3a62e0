"""Digests of source code, so that editing the loss can never be answered from the cache."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from ultracker.storage.digests import digest_json

# These move bytes, share out work and report progress, and decide no result.
PLUMBING = (
    "ultracker.storage",
    "ultracker.tasks.stage",
    "ultracker.tasks.run",
    "ultracker.media.workers",
    "ultracker.runtime.cores",
)

hashed_modules: set[str] = set()
"""Every module whose source has entered a digest in this process."""


def modules_run_by(module: str) -> list[str]:
    """`module` and all of its package and of ultracker that it imports, however lazily."""
    found, waiting = {module}, [module]
    while waiting:
        new = _read(waiting.pop())[1] - found
        found |= new
        waiting += new
    return sorted(found)


def code_digest(module: str) -> str:
    modules = modules_run_by(module)
    hashed_modules.update(modules)
    return digest_json({name: _read(name)[0] for name in modules})


class _WhatRuns(ast.NodeTransformer):
    """Drops docstrings, and imports that only a type checker follows."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)


@cache
def _read(module: str) -> tuple[str, frozenset[str]]:
    """A module's digest, which comments and layout do not change, and its imports."""
    tree = _WhatRuns().visit(_parse(module))
    ours = ("ultracker.", module.partition(".")[0] + ".")
    imports = {_home(*each) for each in _imports(module, tree) if f"{each[0]}.".startswith(ours)}
    running = (name for name in imports if not name.startswith(PLUMBING) and _path(name))
    return digest_json(ast.dump(tree)), frozenset(running)


def _parse(module: str) -> ast.Module:
    path = _path(module)
    assert path is not None, f"{module} has no source file"
    return ast.parse(path.read_bytes())


def _imports(module: str, tree: ast.Module) -> Iterator[tuple[str, str | None]]:
    """Each module that is imported, by its absolute name, with the name taken from it."""
    package = module if _is_package(module) else module.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((source, alias.name) for alias in node.names)


def _home(module: str, name: str | None) -> str:
    """The module that `from module import name` runs, though a package may only pass it on."""
    if name and _path(f"{module}.{name}"):
        return f"{module}.{name}"
    if name and _is_package(module):
        for source, offered in _imports(module, _parse(module)):
            if offered == name and source != module:
                return _home(source, name)
    return module


def _is_package(module: str) -> bool:
    path = _path(module)
    return path is not None and path.name == "__init__.py"


def _path(module: str) -> Path | None:
    """Where a module's source is, found without running it."""
    if file := getattr(sys.modules.get(module), "__file__", None):
        return Path(file)
    names = module.split(".")
    depth = 2 if names[0] == "ultracker" else 1  # ultracker itself is only a namespace
    spec = find_spec(".".join(names[:depth]))
    if spec is None or spec.origin is None or not spec.submodule_search_locations:
        return None
    stem = Path(spec.origin).parent.joinpath(*names[depth:])
    candidates = stem / "__init__.py", stem.with_suffix(".py")
    # Asking the folder keeps `Tracker` from being tracker.py where case is ignored.
    return next((path for path in candidates if path in path.parent.glob("*.py")), None)
