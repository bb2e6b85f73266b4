"""Where numba's meaning is not Python's: the same result, a failure with its line, or a fallback."""

import contextlib
import gc
import math
import subprocess
import sys
import textwrap
import threading

import pytest

from pregel.compiler import structs
from pregel.compiler.semantics.inference import TypingContext
from tests.compiler.both_ways import FILE, Snippets

pytestmark = [pytest.mark.slow, pytest.mark.newest]

BIG = 2**53 + 1  # the least int that no float equals
SPLITMIX = """\
z = (a + 0x9E3779B97F4A7C15) & 0xFFFFFFFFFFFFFFFF
z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & 0xFFFFFFFFFFFFFFFF
z ^= z >> 31
z, z % 10, z // 7, z > a, z & 255, int(z)"""


def inputs(a=0, b=0, x=0.0, y=0.0, p=False, n=None):
    return a, b, x, y, p, n


SAME = {
    "2 ** -a, 2 ** -2, x ** 3": [inputs(a=3, x=1.1), inputs(a=1074)],
    "a >> b, (a << b) & 255": [inputs(a=-5, b=64), inputs(a=5, b=200), inputs(a=5, b=3)],
    "a == x, a > x, x >= a": [inputs(a=BIG, x=2.0**53), inputs(a=2**63 - 1, x=2.0**63), inputs(x=math.nan)],
    "int(a), round(a), math.floor(a), math.ceil(a)": [inputs(a=BIG)],
    "round(x, b), round(a, b)": [
        inputs(x=x, a=25, b=b) for x in (2.675, 0.15, 0.45, 1e300) for b in (-1, 1, 2)
    ],
    "min(x, y), max(x, y)": [inputs(x=math.nan), inputs(y=math.nan), inputs(y=-0.0)],
    "-p, +p, abs(p), p + p, float(p)": [inputs(p=True)],
    "not n, n or 3, bool(n), n == a, n != x, n in (0, 5)": [inputs(n=n) for n in (None, 0, 5)],
    "not range(a), bool(range(a, b))": [inputs(a=a, b=1) for a in (0, 1)],
    "(Pair(x) if p else None)._replace(count=a)": [inputs(a=1, p=True)],
    SPLITMIX: [inputs(a=a) for a in range(8)],
    "z = a & 2**63 - 1\nz * 0x3F58476D1CE4E5B9 & 2**63 - 1, z + 2**62 & 2**63 - 1": [
        inputs(a=a) for a in (3, 2**62)
    ],
    "min((x, a), (y, b)), max((x, a), (y, b))": [inputs(1, 2, 0.5, y) for y in (0.25, 0.5, math.nan)],
    "v = np.arange(3.0) * x\nv + v[:1], v * v - y, y - v, v[:1] - v": [inputs(x=0.1, y=3.0)],
    "Pair(*(x, a)), Pair(y), Pair(count=b, weight=x)._replace(count=a)": [inputs(1, 2, 0.5, 1.5)],
    "f'{x} {a} {p} {n} {(a, y)} {[Pair(x)]}' + str(y) + repr(x)": [
        inputs(a=-(2**63), x=x, y=1e22, n=n)
        for x, n in ((0.1 + 0.2, None), (math.nan, 4), (-0.0, 0), (1e-7, 1))
    ],
    "for k in range(a): pass\nsquares = [k * k for k in range(3)]\nsquares, k if a else b": [
        inputs(a=a) for a in (0, 5)
    ],
    "def inner():\n  for m in range(a): pass\n  return [m for m in (1, 2)], [m for m in (3,)]\ninner()": [
        inputs(a=a) for a in (0, 5)
    ],
    "np.arange(2) > a, 2.0 ** -np.arange(2), sep='|', end='!'": [inputs()],
}

FAILING = {
    "a ** b": (inputs(a=2, b=-1), "negative power"),
    "x ** y": (inputs(x=-1.0, y=0.5), "complex"),
    "int(x)": (inputs(x=math.nan), "int() of this float"),
    "math.floor(x)": (inputs(x=1e30), "floor() of this float"),
    "math.log(x)": (inputs(), "math.log()"),
    "x / a": (inputs(), "division by zero"),
    "Pair(x, n)": (inputs(), "the field count is not declared optional"),
    "1 << b": (inputs(b=-1), "negative shift"),
    "for i in range(a): last = i\nlast": (inputs(), "before it has a value"),
    "for j in range(a): pass\nitems = [j for j in range(3)]\nitems, j": (inputs(), "before it has a value"),
    "for i in range(a): top = i\ntop if not p else 0": (inputs(), "before it has a value"),
    "v = x\nif not p: v = a\nv": (inputs(a=BIG), "no float equals"),
    "min(math.inf, a)": (inputs(a=BIG), "no float equals"),
    "items = [0.0]\nitems[0] = a\nitems[0]": (inputs(a=BIG), "no float equals"),
    "v = np.zeros(1, np.int64)\nv[0] = x\nv[0]": (inputs(x=math.inf), "does not fit"),
    "apply(lambda v: 2 ** v, b)": (inputs(b=-1), "negative power"),
}

REFUSED = {
    "items = [0] * 2; items[0] += x": "list[int] cannot take float",
    "items = [0] * 2; items.append(x)": "list[int] cannot take float",
    "items = [False]; items[0] += 2": "list[bool] cannot take int",
    "counts = {a: 0}; counts[a] += x": "dict[int, int][int] = float",
    "[0, 1].count(x)": "list[int] cannot take float",
    "~p": "~ of a bool",
    "range(x)": "range(float)",
    "isinstance(p, int)": "isinstance",
    "TABLE.get(a)": "the global TABLE (dict)",
    "np.mean([x, y])": "numpy.mean(list[float])",
    "f'{x:.3f}'": "f-string",
    "f'{x!r}'": "f-string",
    "Pair(*[x, y])": "* in a call",
    "Pair(x, a, b)": "Pair takes the fields weight, count",
    "items = (i for i in range(a)); sum(items)": "generator expression",
    "'%d' % a": "str % int",
    "math.isclose(x, y)": "math.isclose",
    "Pair(**{'weight': x})": "** in a call",
    "first, *rest = a, b": "* in an assignment",
    "import os": "an import inside a function",
    "with open('f') as f: pass": "with cannot",
    "raise ValueError from None": "raise with from",
    "sum(np.ones(2) for i in range(a))": "holds both int and array of float",
    "ITEMS[a]": "the global ITEMS (list)",
    "v = n if p else (1,)": "int | None",
    "(n, a) == (b, a)": "may hold None",
}


@pytest.fixture(scope="module")
def snippets():
    compiled = Snippets([*SAME, *FAILING], "def apply(function, value):\n    return function(value)")
    assert compiled.fallback_reason is None
    return compiled


@pytest.mark.parametrize("snippet", SAME)
def test_compiled_code_prints_what_python_prints(snippets, snippet):
    number = list(SAME).index(snippet)
    for case in SAME[snippet]:
        assert snippets.compiled(number, *case) == snippets.python(number, *case), case


@pytest.mark.parametrize("snippet", FAILING)
def test_what_has_no_result_of_its_type_fails_with_its_line(snippets, snippet):
    number, (case, cause) = len(SAME) + list(FAILING).index(snippet), FAILING[snippet]
    start = snippets.lines.index(f"    if snippet == {number}:") + 2
    error = snippets.compiled(number, *case)
    assert isinstance(error, ArithmeticError)
    assert cause in str(error)
    lines = range(start, start + len(snippet.splitlines()))
    assert any(str(error).endswith(f"({FILE}, line {line})") for line in lines)


@pytest.mark.parametrize("statement", REFUSED)
def test_a_fallback_names_its_cause_and_line(statement):
    refused = Snippets([f"pass\n{statement}\na"], "TABLE, ITEMS = {1: 2}, [1]")
    line = refused.lines.index(f"        {statement}") + 1
    assert refused.kernel is None
    assert refused.fallback_reason.startswith(f"{FILE}, line {line}: ")
    assert REFUSED[statement] in refused.fallback_reason


def test_a_handler_cannot_swallow_a_failed_check():
    refused = Snippets(["try: v = a ** b\nexcept Exception: v = 0\nv"])
    assert refused.fallback_reason.endswith("try cannot be compiled")


def test_each_print_is_one_write_from_any_thread(snippets):
    class Writes(list):
        write = list.append

    def repeat():
        for _ in range(200):
            snippets.kernel(snippets.inputs.__address__)

    snippets.inputs.snippet = list(SAME).index("min(x, y), max(x, y)")
    snippets.inputs.set(*inputs(x=0.1, y=2.0))
    threads = [threading.Thread(target=repeat) for _ in range(3)]
    with contextlib.redirect_stdout(Writes()) as writes:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert writes == ["0.1 2.0\n"] * 600


def test_an_error_in_writing_fails_the_program(snippets):
    class Closed:
        def write(self, text):
            raise BrokenPipeError

    snippets.inputs.snippet = 0
    with contextlib.redirect_stdout(Closed()), pytest.raises(BrokenPipeError):
        snippets.kernel(snippets.inputs.__address__)


def test_no_shape_outlives_its_compilation():
    gc.collect()
    before = set(structs.SHAPES)
    assert Snippets(["~p"]).kernel is None
    gc.collect()
    assert set(structs.SHAPES) <= before


def test_numba_keeps_nothing_more_for_each_program_that_makes_the_same_library_call():
    def contexts_kept_after(number):
        assert Snippets([f"sum((a, b)) + {number}, ~p"]).kernel is None
        gc.collect()
        return sum(type(each) is TypingContext for each in gc.get_objects())

    assert contexts_kept_after(1) == contexts_kept_after(2)


def test_a_users_own_numba_code_is_the_same_after_a_job():
    script = """
        import collections, numba
        Point = collections.namedtuple("Point", "x y")

        def outcomes():
            def equal(a):
                maybe = a if a > 0 else None
                return maybe == a
            def power(a): return 2 ** -a
            def replaced(a): return Point(a, a)._replace(x=1)
            for function, argument in (equal, 0), (power, 1), (replaced, 1):
                try:
                    yield numba.njit(function)(argument)
                except Exception as error:
                    yield type(error).__name__

        before = list(outcomes())
        import networkx, pregel
        client = pregel.PregelClient(engine="inline")
        client.ingest(networkx.path_graph(2))
        client.run("bfs", source=0)
        assert list(outcomes()) == before, before
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
