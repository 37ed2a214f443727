"""Which of the project's files a stage's module reaches through its imports, and which params they load."""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def file_of(module):
    parts = module.split(".")
    base = ROOT.joinpath(*parts[1:]) if parts[1:2] in (["tasks"], ["flows"]) else ROOT.joinpath("src", *parts)
    return next((path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()), None)


def _imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import, which this walk cannot follow"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _holds_code(path):
    return any(not isinstance(node, ast.Expr) for node in ast.parse(path.read_text()).body)


def code_of(module):
    """Paths from the checkout's root. An `__init__` that holds only its docstring is no code."""
    found, waiting = set(), [module]
    while waiting:
        parts = waiting.pop().split(".")
        for end in range(1, len(parts) + 1) if parts[0] == "layoutloop" else ():
            if (path := file_of(".".join(parts[:end]))) and path not in found:
                found.add(path)
                waiting += _imported(path)
    return {path.relative_to(ROOT) for path in found if _holds_code(path)}
