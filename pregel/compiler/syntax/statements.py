"""Lets an expression be replaced by statements, while everything is still evaluated in Python's order."""

import ast
import contextlib
import copy
import itertools
from collections.abc import Iterator
from typing import Any, TypeVar

N = TypeVar("N", bound=ast.AST)


class StatementWriter:
    """Rewrites a function's body. A subclass says which expressions it replaces, and by what.

    The statements of such an expression go before the statement that holds it. Whatever Python would have
    evaluated earlier is saved in variables first, and `and`, `or` and `if` become branches.
    """

    def __init__(self, definition: ast.FunctionDef) -> None:
        nodes = list(ast.walk(definition))
        self._taken = {node.id for node in nodes if isinstance(node, ast.Name)}
        # Only these variables can change in the middle of an expression.
        self._changing = {node.target.id for node in nodes if isinstance(node, ast.NamedExpr)}
        self._changing.update(*(node.names for node in nodes if isinstance(node, ast.Nonlocal)))
        self._numbers = itertools.count(1)
        self._block: list[ast.stmt] = []  # where new statements go
        self._origin: ast.AST = definition  # whose line they get

    def replaces(self, node: ast.AST) -> bool:
        raise NotImplementedError

    def replacement(self, node: Any) -> ast.expr:
        """Writes the statements of an expression, and returns what is left of it."""
        raise NotImplementedError

    def has_work(self, node: ast.AST) -> bool:
        """Whether anything in the node must be replaced. Lambdas are skipped: they hold no statements."""
        if isinstance(node, ast.Lambda):
            return False
        return self.replaces(node) or any(map(self.has_work, ast.iter_child_nodes(node)))

    def rewrite(self, body: list[ast.stmt]) -> list[ast.stmt]:
        with self.inside([]) as block:
            self.statements(body)
        return block

    def variable(self, name: str) -> ast.Name:
        """A new variable. A fallback reason leaves its number out."""
        names = (f"{name}__{number}" for number in self._numbers)
        return self._located(ast.Name(next(each for each in names if each not in self._taken), ast.Load()))

    def write(self, template: str, **parts: Any) -> Any:
        """Adds the template's statements, with the parts in place of their names. Returns the last."""
        self._block += self._filled(template, parts)
        return self._block[-1]

    def parsed(self, template: str, **parts: Any) -> ast.expr:
        value: ast.expr = self._filled(template, parts)[0].value
        return value

    @contextlib.contextmanager
    def inside(self, block: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
        outer, self._block = self._block, block
        yield block
        self._block = outer

    @contextlib.contextmanager
    def under(self, header: str, **parts: Any) -> Iterator[Any]:
        """Adds an `if` or a loop, whose body is what is written meanwhile."""
        statement = self.write(f"{header}: pass", **parts)
        with self.inside(statement.body):
            yield statement

    def stored(self, value: ast.expr, name: str = "value") -> ast.Name:
        variable = self.variable(name)
        self.write("variable = value", variable=variable, value=value)
        return variable

    def evaluated(self, node: ast.expr) -> ast.expr:
        """Evaluates the expression now. What is returned may be read later, and more than once."""
        value = self.expression(node)
        is_stable = isinstance(value, ast.Name) and value.id not in self._changing
        return value if is_stable or isinstance(value, ast.Constant) else self.stored(value)

    def statements(self, body: list[ast.stmt]) -> None:
        for statement in body:
            if self.has_work(statement):
                with self._at(statement):
                    self.statement(statement)
            else:
                self._block.append(statement)

    def statement(self, node: Any) -> None:
        match node:
            case ast.While() if self.has_work(node.test):
                return self._while(node)
            case ast.AugAssign():
                return self._augmented(node)
            case ast.Assert():
                with self.under("if __debug__"):
                    node.test = self.condition(node.test)
                    return self._block.append(node)
            case ast.Assign(targets=[ast.Subscript() | ast.Attribute() as target]) if self.has_work(target):
                node.value = self.evaluated(node.value)
                self.expression(target)
            case ast.Assign() | ast.AnnAssign() | ast.Return() | ast.Expr() if node.value:
                node.value = self.expression(node.value)
            case ast.If():
                node.test = self.condition(node.test)
            case ast.For():
                node.iter = self.expression(node.iter)
            case ast.Match():
                node.subject = self.expression(node.subject)
        for holder in node, *getattr(node, "cases", ()), *getattr(node, "handlers", ()):
            for field in "body", "orelse", "finalbody":
                if hasattr(holder, field):
                    setattr(holder, field, self.rewrite(getattr(holder, field)))
        return self._block.append(node)

    def expression(self, node: Any) -> ast.expr:
        if not self.has_work(node):
            return node  # type: ignore[no-any-return]
        with self._at(node):
            if self.replaces(node):
                return self.replacement(node)
            match node:
                case ast.BoolOp():
                    return self._short_circuit(node)
                case ast.IfExp():
                    return self._choice(node)
                case ast.UnaryOp(op=ast.Not()):
                    node.operand = self.condition(node.operand)
                case ast.Compare(ops=[_, _, *_]):
                    return self.expression(self._unchained(node))
                case ast.NamedExpr():
                    return self.assignment(node)
                case ast.GeneratorExp():
                    pass  # Nothing is known of when its items are read, so it stays and is refused.
                case _:
                    self._operands(node)
        return node  # type: ignore[no-any-return]

    def condition(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth counts, so that its operands need not share a type."""
        if not (isinstance(node, ast.BoolOp) and self.has_work(node)):
            return self.expression(node)
        needs_all = isinstance(node.op, ast.And)
        result = self.stored(ast.Constant(not needs_all))
        with contextlib.ExitStack() as branches:
            for operand in node.values:
                header = "if test" if needs_all else "if not test"
                branches.enter_context(self.under(header, test=self.condition(operand)))
            self.write(f"result = {needs_all}", result=result)
        return result

    def assignment(self, node: ast.NamedExpr) -> ast.expr:
        self.write("target = value", target=node.target, value=self.expression(node.value))
        return self._located(ast.Name(node.target.id, ast.Load()))

    def _while(self, node: ast.While) -> None:
        ended = self.stored(ast.Constant(False))
        with self.under("while True"):
            self.write("if not test:\n ended = True\n break", test=self.condition(node.test), ended=ended)
            self.statements(node.body)
        if node.orelse:
            with self.under("if ended", ended=ended):
                self.statements(node.orelse)

    def _augmented(self, node: ast.AugAssign) -> None:
        """Python reads the target before it evaluates the right side."""
        target = node.target
        if not isinstance(target, ast.Name):
            target.value = self.evaluated(target.value)
        if isinstance(target, ast.Subscript):
            target.slice = self.evaluated(target.slice)
        total = self.stored(_in_context(target, ast.Load()), getattr(target, "id", "value"))
        node.target, node.value = _in_context(total, ast.Store()), self.expression(node.value)
        self._block.append(node)
        self.write("target = total", target=target, total=total)

    def _short_circuit(self, node: ast.BoolOp) -> ast.expr:
        result = self.stored(self.expression(node.values[0]))
        for operand in node.values[1:]:
            with self.under("if result" if isinstance(node.op, ast.And) else "if not result", result=result):
                self.write("result = value", result=result, value=self.expression(operand))
        return result

    def _choice(self, node: ast.IfExp) -> ast.expr:
        result = self.variable("value")
        branch = self.write("if test: pass", test=self.condition(node.test))
        for block, value in (branch.body, node.body), (branch.orelse, node.orelse):
            with self.inside(block):
                self.write("result = value", result=result, value=self.expression(value))
        return result

    def _unchained(self, node: ast.Compare) -> ast.expr:
        """`a < b < c` as `a < b and b < c`, with `b` evaluated once."""
        left, middle = self.evaluated(node.left), self.evaluated(node.comparators[0])
        first = self._located(ast.Compare(left, node.ops[:1], [middle]))
        rest = self._located(ast.Compare(middle, node.ops[1:], node.comparators[1:]))
        return self._located(ast.BoolOp(ast.And(), [first, rest]))

    def _operands(self, node: ast.expr) -> None:
        operands = list(_operands_of(node))
        last = max(place for place, operand in enumerate(operands) if self.has_work(operand))
        new = [*map(self.evaluated, operands[:last]), self.expression(operands[last])]
        _Substitution(dict(zip(operands, new, strict=False))).generic_visit(node)

    def _filled(self, template: str, parts: dict[str, Any]) -> list[Any]:
        module = ast.parse(template)
        uses = {
            node: _in_context(parts[node.id], node.ctx)
            for node in map(self._located, ast.walk(module))
            if isinstance(node, ast.Name) and node.id in parts
        }
        return list(ast.fix_missing_locations(_Substitution(uses).visit(module)).body)

    def _located(self, node: N) -> N:
        return ast.copy_location(node, self._origin)

    @contextlib.contextmanager
    def _at(self, origin: ast.AST) -> Iterator[None]:
        outer, self._origin = self._origin, origin
        yield
        self._origin = outer


class _Substitution(ast.NodeTransformer):
    def __init__(self, replacements: dict[Any, Any]) -> None:
        self._replacements = replacements

    def visit(self, node: ast.AST) -> Any:
        return self._replacements.get(node) or self.generic_visit(node)


def _in_context(node: Any, context: ast.expr_context) -> Any:
    """A copy of the expression, as one that is read or as one that is assigned."""
    node = copy.copy(node)
    if hasattr(node, "ctx"):
        node.ctx = context
    return node


def _operands_of(node: ast.AST) -> Iterator[ast.expr]:
    """In the order of their evaluation. A method stays with its call, where numba looks for it."""
    children: Any = ast.iter_child_nodes(node)
    if isinstance(node, ast.Dict):
        children = itertools.chain(*zip(node.keys, node.values, strict=True))
    for child in children:
        is_method = isinstance(child, ast.Attribute) and child is getattr(node, "func", None)
        if is_method or isinstance(child, ast.keyword | ast.Starred):
            yield from _operands_of(child)
        elif isinstance(child, ast.expr):
            yield child
