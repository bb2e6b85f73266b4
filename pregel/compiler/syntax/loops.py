"""The loops that stand for generator expressions, comprehensions, and the built-ins that consume them."""

import ast
import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any

from pregel.compiler.syntax.statements import StatementWriter

Consumer = Callable[[ast.expr], object]
"""Writes what a loop does with one item."""

_EMPTY = {"list": "[]", "set": "_pregel_set()", "dict": "{}"}
_COMPREHENSIONS = {ast.ListComp: "list", ast.SetComp: "set", ast.DictComp: "dict"}
_READ_EVERY_ITEM = ("extend", "update", "join")  # These methods take a list just as well.


class LoopWriter(StatementWriter):
    def __init__(self, definition: ast.FunctionDef, outer_names: set[str]) -> None:
        """`outer_names` are the function's globals and free variables, which may hide built-ins."""
        super().__init__(definition)
        nodes = list(ast.walk(definition))
        self._hidden = outer_names | {name for node in nodes[1:] if (name := _name_bound_by(node))}
        self._appended = {
            node.value.id
            for node in nodes
            if isinstance(node, ast.Attribute) and node.attr == "append" and isinstance(node.value, ast.Name)
        }

    def replaces(self, node: ast.AST) -> bool:
        match node:
            case ast.SetComp() | ast.DictComp() | ast.NamedExpr():
                return True
            case ast.For(iter=ast.GeneratorExp()):
                return True
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="sort"), args=[]) as call):
                return "key" in _options(call) and _options(call) <= {"key", "reverse"}
            case ast.ListComp():
                return any(map(self.has_work, ast.iter_child_nodes(node)))
            case ast.Call():
                return self._writer_of(node) is not None
        return False

    def replacement(self, node: Any) -> ast.expr:
        if isinstance(node, ast.NamedExpr):
            return self.assignment(node)
        if writer := isinstance(node, ast.Call) and self._writer_of(node):
            return writer(node)
        item = self.parsed("a, b", a=node.key, b=node.value) if isinstance(node, ast.DictComp) else node.elt
        return self._collection(_COMPREHENSIONS[type(node)], ast.GeneratorExp(item, node.generators))

    def statement(self, node: Any) -> None:
        if not self.replaces(node):
            super().statement(node)
        elif isinstance(node, ast.For):
            self._for(node)
        else:
            call = node.value
            call.args = [self.evaluated(call.func.value)]
            self.write("items[:] = ordered", items=call.args[0], ordered=self._sorted(call))

    def _writer_of(self, call: ast.Call) -> Callable[[Any], ast.expr] | None:
        """The method that writes this call as a loop, if it needs one."""
        if not call.args or any(isinstance(each, ast.Starred) for each in call.args):
            return None
        count, options, lazy = len(call.args), _options(call), isinstance(call.args[0], ast.GeneratorExp)
        match call.func:
            case ast.Name(id="array") | ast.Attribute(attr="array") if self._may_be_fused(call.args[0]):
                return self._array
            case ast.Attribute(attr=method) if method in _READ_EVERY_ITEM and lazy:
                return self._with_list
            case ast.Name(id=name) if name in self._hidden:
                return None
            case ast.Name(id="any" | "all") if count == 1 and not options:
                return self._any_or_all
            case ast.Name(id="sum") if lazy and count + len(options) <= 2 and options <= {"start"}:
                return self._sum
            case ast.Name(id="next") if lazy and count <= 2 and not options:
                return self._next
            case ast.Name(id="list" | "set" | "dict" as name) if lazy and count == 1 and not options:
                return lambda call: self._collection(name, call.args[0])
            case ast.Name(id="min" | "max") if count == 1 and (lazy or options):
                return self._extreme if options <= {"key", "default"} else None
            case ast.Name(id="min" | "max") if options == {"key"}:
                return self._extreme
            case ast.Name(id="sorted") if count == 1 and (lazy or "key" in options):
                return self._sorted if options <= {"key", "reverse"} else None
        return None

    def _may_be_fused(self, items: ast.expr) -> bool:
        """Whether numba must be kept from fusing this list's loop with `np.array`.

        A list over a range is fused without harm, and a list of lists compiles only if it is fused.
        """
        match items:
            case ast.ListComp(generators=[ast.comprehension(iter=ast.Call(func=ast.Name(id="range")))]):
                return False
            case ast.ListComp():
                return not isinstance(items.elt, ast.ListComp)
            case ast.Call(func=ast.Name(id="list"), args=[ast.GeneratorExp()]):
                return True
        return isinstance(items, ast.Name) and items.id in self._appended

    def _array(self, call: ast.Call) -> ast.expr:
        call.args[0] = self.parsed("_pregel_finished_list(items)", items=call.args[0])
        return self.expression(call)

    def _with_list(self, call: Any) -> ast.expr:
        call.func.value = self.evaluated(call.func.value)
        call.args[0] = self._collection("list", call.args[0])
        return self.expression(call)

    def _collection(self, kind: str, iterable: ast.expr) -> ast.expr:
        source, items = self._opened(iterable), self.stored(self.parsed(_EMPTY[kind]), "items")
        pair = {"key": self.variable("key"), "value": self.variable("value")}
        templates = {"list": "items.append(item)", "set": "items.add(item)"}
        template = templates.get(kind, "key, value = item\nitems[key] = value")
        self._loop(source, lambda item: self.write(template, items=items, item=item, **pair))
        return items

    def _any_or_all(self, call: Any) -> ast.expr:
        source, decided = self._opened(call.args[0]), self.stored(ast.Constant(False))
        negation = "not" if call.func.id == "all" else ""
        template = f"if {negation} item:\n decided = True\n break"
        self._loop(source, lambda item: self.write(template, item=item, decided=decided), decided, tests=True)
        return self.parsed(f"{negation} decided".strip(), decided=decided)

    def _sum(self, call: ast.Call) -> ast.expr:
        source = self._opened(call.args[0])
        start = [*call.args[1:], *(keyword.value for keyword in call.keywords), ast.Constant(0)][0]
        total = self.stored(self.expression(start), "sum")
        self._loop(source, lambda item: self.write("total = total + item", total=total, item=item))
        return total

    def _next(self, call: ast.Call) -> ast.expr:
        source, defaults = self._opened(call.args[0]), [*map(self.evaluated, call.args[1:])]
        first, found = self.variable("next"), self.stored(ast.Constant(False))
        template = "first = item\nfound = True\nbreak"
        self._loop(source, lambda item: self.write(template, first=first, item=item, found=found), found)
        self._unless_found(found, first, defaults[0] if defaults else None, "_pregel_StopIteration")
        return first

    def _extreme(self, call: Any) -> ast.expr:
        """Writes `min` or `max`. Of equal items, the first wins."""
        name, is_iterable = call.func.id, len(call.args) == 1
        given = [*map(self._opened if is_iterable else self.evaluated, call.args)]
        options = self._evaluated_options(call)
        best, best_key, found = self.variable(name), self.variable("key"), self.stored(ast.Constant(False))
        take, beats = "best = item; best_key = key; found = True", "<" if name == "min" else ">"
        if_better = f"key {beats} best_key: {take}"

        def consider(template: str, value: ast.expr) -> None:
            item = self.stored(value, "item")
            key = self.stored(self._key(options.get("key"), item), "key")
            self.write(template, found=found, key=key, best_key=best_key, best=best, item=item)

        if is_iterable:
            # numba must meet a variable's assignment before any read of it, so there are two branches.
            self._loop(given[0], lambda item: consider(f"if not found: {take}\nelif {if_better}", item))
            error = f"_pregel_ValueError('{name}() of no items needs a default')"
            self._unless_found(found, best, options.get("default"), error)
        else:
            for place, value in enumerate(given):
                consider(f"if {if_better}" if place else take, value)
        return best

    def _unless_found(self, found: ast.Name, result: ast.Name, default: ast.expr | None, error: str) -> None:
        action = "result = default" if default else f"raise {error}"
        self.write(f"if not found: {action}", found=found, result=result, default=default)

    def _sorted(self, call: ast.Call) -> ast.expr:
        """Python reads all the items before it computes the first key."""
        source, options = self._opened(call.args[0]), self._evaluated_options(call)
        items = keys = self._collection("list", source)
        if "key" in options:
            keys = self.stored(self.parsed("[]"), "keys")
            self._loop(
                items,
                lambda item: self.write("keys.append(key)", keys=keys, key=self._key(options["key"], item)),
            )
        reverse = options.get("reverse", ast.Constant(False))
        return self.parsed("_pregel_sorted_by(items, keys, flag)", items=items, keys=keys, flag=reverse)

    def _evaluated_options(self, call: ast.Call) -> dict[Any, ast.expr]:
        return {
            keyword.arg: keyword.value if _is_plain_lambda(keyword.value) else self.evaluated(keyword.value)
            for keyword in call.keywords
        }

    def _key(self, function: ast.expr | None, item: ast.expr) -> ast.expr:
        """A lambda's body is written in place, so that it may read the variables around it."""
        match function:
            case None | ast.Constant(value=None):
                return item
            case ast.Lambda(args=ast.arguments(args=[ast.arg(arg=name)])):
                body = copy.deepcopy(function.body)
                _rename(body, {name: self.stored(item, name).id})
                return self.expression(body)
        return self.parsed("function(item)", function=function, item=item)

    def _for(self, node: ast.For) -> None:
        source, stopped = self._opened(node.iter), self.stored(ast.Constant(False))
        for block in list(_blocks_with_break(node.body)):
            with self.inside([]) as flagging:
                self.write("stopped = True", stopped=stopped)
            block[:] = [new for old in block for new in [*flagging * isinstance(old, ast.Break), old]]

        def run_body(item: ast.expr) -> None:
            self.write("target = item", target=node.target, item=item)
            self.statements(node.body)

        self._loop(source, run_body, stopped)
        if node.orelse:
            with self.under("if not stopped", stopped=stopped):
                self.statements(node.orelse)

    def _opened(self, iterable: ast.expr) -> ast.expr:
        """Evaluates as much as Python does before the first item is asked for: the outermost iterable."""
        if isinstance(iterable, ast.GeneratorExp):
            iterable.generators[0].iter = self._opened(iterable.generators[0].iter)
            return iterable
        return self.evaluated(iterable)

    def _loop(
        self,
        source: ast.expr,
        consume: Consumer,
        stop: ast.Name | None = None,
        nested: bool = False,
        tests: bool = False,
    ) -> None:
        """Writes the loops over an opened iterable. With `tests`, only the truth of each item counts.

        A consumer that breaks sets `stop` first. A `nested` loop then breaks the one around it too.
        """
        if not isinstance(source, ast.GeneratorExp):
            item = self.variable("item")
            with self.under("for item in source", item=item, source=source):
                consume(item)
            if stop and nested:
                self.write("if stop: break", stop=stop)
            return

        def write_clauses(clauses: list[ast.comprehension], iterable: ast.expr, nested: bool) -> None:
            def bind(item: ast.expr) -> None:
                self.write("target = item", target=clauses[0].target, item=item)
                with contextlib.ExitStack() as filters:
                    for test in clauses[0].ifs:
                        filters.enter_context(self.under("if test", test=self.condition(test)))
                    if clauses[1:]:
                        write_clauses(clauses[1:], self._opened(clauses[1].iter), True)
                    else:
                        consume((self.condition if tests else self.expression)(source.elt))

            self._loop(iterable, bind, stop, nested)

        # The generator's variables are its own, but its outermost iterable belongs to the scope around it.
        outermost, source.generators[0].iter = source.generators[0].iter, ast.Constant(None)
        bound = [_name_bound_by(node) for clause in source.generators for node in ast.walk(clause.target)]
        _rename(source, {name: self.variable(name).id for name in bound if name})
        write_clauses(source.generators, outermost, nested)


def _options(call: ast.Call) -> set[str | None]:
    return {keyword.arg for keyword in call.keywords}


def _name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.FunctionDef(name=name):
            return name
    return node.name if isinstance(node, ast.MatchAs) else None


def _is_plain_lambda(node: ast.expr) -> bool:
    """Whether it is a lambda with one parameter, and no other variable of its own."""
    match node:
        case ast.Lambda(args=ast.arguments(posonlyargs=[], args=[_], vararg=None, kwonlyargs=[], kwarg=None)):
            return not any(isinstance(each, ast.NamedExpr) for each in ast.walk(node))
    return False


def _rename(tree: ast.AST, names: dict[str, str]) -> None:
    """An inner scope that binds one of the names is renamed too, and so still hides the outer variable."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names.get(node.arg, node.arg)


def _blocks_with_break(block: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """The blocks within a loop's body that break that very loop."""
    if any(isinstance(statement, ast.Break) for statement in block):
        yield block
    for statement in block:
        is_loop = isinstance(statement, ast.For | ast.While)
        for holder in statement, *getattr(statement, "cases", ()), *getattr(statement, "handlers", ()):
            for field in ("orelse",) if is_loop else ("body", "orelse", "finalbody"):
                yield from _blocks_with_break(getattr(holder, field, []))
