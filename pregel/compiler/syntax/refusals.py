"""Replaces the statements at which numba would give up reading a function, so that a refusal has all causes.

Each becomes a call of a global that has no type, and whose name is the cause. numba then refuses it while it
infers types, together with whatever else is wrong. A function with such a call is never run.
"""

import ast
from typing import Any

CAUSES = {
    ast.With: "with",
    ast.Raise: "raise with from",
    ast.Assign: "* in an assignment",
    ast.Import: "an import inside a function",
    ast.ImportFrom: "an import inside a function",
    ast.Try: "except with as",
    ast.Delete: "del of a variable",
}
GLOBALS = {f"{cause} cannot be compiled": object() for cause in CAUSES.values()}


def is_refused(node: ast.AST) -> bool:
    match node:
        case ast.Raise():
            return node.cause is not None
        case ast.Assign():
            return any(isinstance(part, ast.Starred) for part in _stored(node))
        case ast.Try():
            return any(handler.name for handler in node.handlers)
        case ast.Delete():
            return any(isinstance(target, ast.Name) for target in node.targets)
    return type(node) in CAUSES


class RefusalWriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if not is_refused(node):
            return self.generic_visit(node)
        call = ast.Call(ast.Name(f"{CAUSES[type(node)]} cannot be compiled", ast.Load()), [], [])
        targets: list[ast.expr] = [ast.Name(name, ast.Store()) for name in _bound_names(node)]
        statement = ast.Assign(targets, call) if targets else ast.Expr(call)
        ast.fix_missing_locations(ast.copy_location(statement, _culprit(node)))
        if isinstance(node, ast.With | ast.Try):
            self.generic_visit(node)
            return [statement, *node.body]
        return statement


def _culprit(node: ast.AST) -> ast.AST:
    return next(handler for handler in node.handlers if handler.name) if isinstance(node, ast.Try) else node


def _stored(node: ast.AST) -> list[ast.AST]:
    return [part for part in ast.walk(node) if isinstance(getattr(part, "ctx", None), ast.Store)]


def _bound_names(node: ast.AST) -> list[str]:
    match node:
        case ast.Import() | ast.ImportFrom():
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        case ast.Try():
            return [handler.name for handler in node.handlers if handler.name]
    heads = node.items if isinstance(node, ast.With) else [node]
    return [part.id for head in heads for part in _stored(head) if isinstance(part, ast.Name)]
