"""Copies the project in a form that Python 3.14 can run, with the help of `backport.py`."""

import ast
import re
import shutil
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


class Downgrade(ast.NodeTransformer):
    """Rewrites the syntax that is new in Python 3.15."""

    def visit_Import(self, node):
        if not node.is_lazy:
            return node
        aliases, calls, node.is_lazy = node.names, [], 0
        for alias in aliases:
            node.names = [alias]
            name = alias.asname or alias.name.partition(".")[0]
            calls += ast.parse(f"__lazy__(globals(), {name!r}, {ast.unparse(node)!r})").body
        return calls

    visit_ImportFrom = visit_Import

    def visit_ListComp(self, node):
        """`[*row for row in rows]` becomes `[_item for row in rows for _item in row]`."""
        self.generic_visit(node)
        if isinstance(node.elt, ast.Starred):
            node.generators.append(ast.comprehension(ast.Name("_item"), node.elt.value, [], 0))
            node.elt = ast.Name("_item")
        return node

    visit_SetComp = visit_GeneratorExp = visit_ListComp


def stage(copy, version):
    shutil.rmtree(copy, ignore_errors=True)
    for name in ("src", "plugins", "tests"):
        shutil.copytree(REPOSITORY / name, copy / name, ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, copy)
    settings = (REPOSITORY / "pyproject.toml").read_text()
    settings = re.sub("requires-python = .*", f'requires-python = ">={version}"', settings)
    (copy / "pyproject.toml").write_text(settings)
    for file in copy.rglob("*.py"):
        file.write_text(ast.unparse(Downgrade().visit(ast.parse(file.read_bytes()))))
