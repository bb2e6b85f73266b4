"""Generator expressions, comprehensions, `key=` and their like give what Python gives."""

import linecache
import re

import pytest

from pregel.compiler.semantics import rules
from pregel.compiler.syntax.functions import rewritten
from pregel.errors import JobFailed
from tests.compiler.both_ways import FILE, Snippets

pytestmark = [pytest.mark.slow, pytest.mark.newest]

PRELUDE = """
import enum, math

class Phase(enum.IntEnum):
    ASK = 1
    ANSWER = 2

LAST, BOTH = Phase.ANSWER, (Phase.ASK, Phase.ANSWER)

def seen(value):
    print("seen", value)
    return value
"""

SNIPPETS = [
    "sum(i * x for i in range(a) if i != b), sum((i > 1 for i in range(a)), 10)",
    "any(seen(i) > b for i in range(a)), all(seen(i + j) < 3 for i in range(a) for j in range(i))",
    "any([a > 1, p]), all(range(a)), any(range(i) and any(j > 1 for j in range(i)) for i in range(a))",
    "i = 7\nsum(i for i in range(i) for i in range(i)), i, list(a for a in (a + 1 for a in range(a)))",
    "seen(1) + sum(seen(i) for i in range(a)) + seen(2), p and any(seen(i) for i in range(a))",
    "0 < seen(b) < sum(seen(i) for i in range(a)), max(i for i in range(a)) if a else -1",
    "max(range(a), key=lambda i: i % 3 + b, default=None), min((i % 2, -i) for i in range(a + 1))",
    "min(-a, a, b, key=abs), max([x, math.nan], default=0.0), next((i for i in range(a) if i > b), -1)",
    "min(i for i in range(a))",
    "sorted(range(a * 3), key=lambda i: i % 3, reverse=p), sorted(-i for i in range(a))",
    "pairs = [Pair(x, i) for i in range(a)]\npairs.sort(key=lambda e: (e.count % 2, e.weight))\npairs",
    "len({i % 3 for i in range(a)}), 2 in set(i for i in range(a)), list({i: x for i in range(a)}.items())",
    "counts = {}\nfor k in range(a + 1): counts[k % 2] = counts.get(k % 2, 0) + x\n"
    "max(counts, key=counts.get), sorted(counts, key=counts.get), counts.get(0, 0), counts.get(9)",
    "for v in (seen(i * j) for i in range(a) for j in range(i)):\n"
    "  if v == 0: continue\n  if v > b: break\nelse: print('else')\na",
    "m = a\nwhile (m := seen(m - 1)) > 0 and all(m != i for i in range(b)): pass\nelse: print('else')\nm",
    "m = 0.0\nwhile (w := seen(m + 1)) < a: m = w\nm, w",
    "m = 0\nif (k := a - 1) >= 0: m = k\nm",
    "cells = [0, 0]\ncells[seen(1)] += sum(seen(i) for i in range(a))\n"
    "cells.extend(i for i in range(b))\ncells",
    "sum((np.ones(2) * i for i in range(a)), np.zeros(2)), np.array(list(r for r in {1: 2}))",
    "np.array([q * x for q in {1: 2}]), [sum(j for j in range(i)) for i in range(a)]",
    "phase = Phase.ASK if p else a\n"
    "phase == Phase.ASK, phase in BOTH, phase + LAST, LAST.value, Phase.ASK.name, int(Phase(1 + p))",
]
INPUTS = [(a, b, 0.5, 0.0, p, None) for a, b, p in [(0, 0, False), (1, 3, True), (5, 2, False), (6, 9, True)]]


def comparable(outcome):
    """A compiled variable has one type, so the sum of no floats is 0.0."""
    return type(outcome) if isinstance(outcome, Exception) else re.sub(r"\.0\b", "", outcome)


@pytest.fixture(scope="module")
def snippets():
    compiled = Snippets([*SNIPPETS, "sum(\n1 // i\nfor i in range(a)) if p else 0;\nPhase(a)"], PRELUDE)
    assert compiled.fallback_reason is None
    return compiled


@pytest.mark.parametrize("number", range(len(SNIPPETS)))
def test_compiled_code_does_what_python_does_in_the_same_order(snippets, number):
    for case in INPUTS:
        assert comparable(snippets.compiled(number, *case)) == comparable(snippets.python(number, *case)), (
            case
        )


@pytest.mark.parametrize(("divides", "culprit"), [(True, "1 // i"), (False, "print(Phase(a))")])
def test_an_error_keeps_its_line(snippets, divides, culprit):
    line = next(number for number, text in enumerate(snippets.lines, 1) if culprit in text)
    error = snippets.compiled(len(SNIPPETS), 3, 0, 0.0, 0.0, divides, None)
    assert str(error).endswith(f"({FILE}, line {line})")


def defined(source, on_disk=None):
    names = {}
    linecache.cache["<cell>"] = 0, None, (on_disk or source).splitlines(keepends=True), "<cell>"
    exec(compile(source, "<cell>", "exec"), names)
    return names["f"]


def test_source_that_was_edited_since_is_not_used():
    source = "def f(): return sum(i + 1 for i in range(3))\n"
    function = defined(source, on_disk=source.replace("+ 1", "+ 2"))
    assert rewritten(function) is function


def test_a_users_own_sum_is_called():
    function = defined("def sum(items): return -1\ndef f(): return sum(i for i in range(3)), any([0])\n")
    assert rewritten(function) is not function
    assert rewritten(function)() == (-1, False)


def test_a_method_keeps_its_closure_and_its_private_names():
    step = 2

    class Counter:
        __limit = 3

        def total(self, start=1):
            return sum(i * step for i in range(start, Counter.__limit))

    assert rewritten(Counter.total) is not Counter.total
    assert rewritten(Counter.total)(Counter()) == 2 + 4


@pytest.mark.parametrize(
    "expression",
    [
        "sum(i for i in range(a))",
        "any([p])",
        "max([a], key=abs)",
        "sorted([a], key=abs)",
        "np.array([k for k in {1: 2}])",
    ],
)
def test_a_refusal_says_when_the_source_is_missing(expression):
    assert "the function's source" in Snippets([expression], has_source=False).fallback_reason


def test_a_refusal_lists_every_cause_and_no_consequence():
    prelude = "TABLE = {1: 2}\ndef helper(a):\n    import os\n    first, *rest = a, a"
    body = "v = TABLE.get(a)\nitems = []\nitems.append(v)\nw = ~p\nisinstance(a, int)\nhelper(a)\nv + w"
    causes = Snippets([body], prelude).fallback_reason.splitlines()
    expected = {3: "an import", 4: "* in an assignment", 7: "the global TABLE", 10: "~", 11: "isinstance"}
    assert len(causes) == len(expected), causes
    for cause, (line, words) in zip(causes, expected.items(), strict=True):
        assert cause.startswith(f"{FILE}, line {line}: {words}")


def test_syntax_that_numba_cannot_read_hides_no_other_cause():
    lines = {
        "json.dumps(a)": "json.dumps",
        "with open('f') as file:": "with cannot",
        "    w = ~p": "~",
        "from os import path": "an import",
        "first, *rest = path, file": "* in an assignment",
        "try: pass\nexcept KeyError as error: print(error)": "except with as",
        "del rest": "del of",
        "if first: raise ValueError from None": "raise with from",
        "isinstance(a, int)": "isinstance",
    }
    causes = Snippets(["\n".join(lines)], "import json").fallback_reason.splitlines()
    assert len(causes) == len(lines), causes
    assert all(f": {words}" in cause for cause, words in zip(causes, lines.values(), strict=True)), causes


@pytest.mark.parametrize("method", ["cast", "fail_if"])
def test_a_crash_of_the_compiler_is_no_fallback(monkeypatch, method):
    monkeypatch.delattr(rules.Emitter, method)
    with pytest.raises(JobFailed, match=r"a fault of pregel's.*AttributeError"):
        Snippets([f"a << b, '{method}'"])
