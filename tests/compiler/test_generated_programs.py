"""Random small programs give the same outcome compiled and as Python."""

import math
import random

import pytest

from tests.compiler.both_ways import FILE, Snippets

pytestmark = pytest.mark.slow

SEEDS = 5
INTS = [0, 1, -1, 2, 3, -7, 10, 63, 64, 65, 2**31, -(2**40)]
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 2.675, 0.1, 3.0, 1e30, 1e308, math.inf, -math.inf, math.nan]

# A form has a hole for each operand, named for its type: I is int, F float, B bool, and N any of the three.
FORMS = {
    "I": [
        *(
            "{I} + {B}",
            "{I} - {I}",
            "{I} * {I}",
            "{I} // {I}",
            "{I} % {I}",
            "{B} + {B}",
            "-{B}",
            "-{I}",
            "~{I}",
        ),
        *("{I} << ({I} % 80 - 5)", "{I} >> {I}", "{I} & {I}", "{I} | {B}", "{I} ^ {I}", "{I} ** ({I} % 5)"),
        *("int({N})", "round({N})", "math.floor({N})", "math.ceil({N})", "abs({I})", "divmod({I}, {I})[1]"),
        *("min({I}, {I})", "max({I}, {B}, {I})", "{I} if {N} else {I}", "n or {I}", "({I}, {I}, 5)[{I}]"),
    ],
    "F": [
        *("{F} + {N}", "{N} - {F}", "{F} * {N}", "{N} / {N}", "{F} // {N}", "{N} % {F}", "-{F}", "abs({F})"),
        *("{F} ** 2", "{F} ** 3", "{N} ** {F}", "2 ** -({I} % 70)", "float({N})", "round({F}, {I} % 5)"),
        *("math.sqrt({N})", "math.log({N})", "math.exp({F})", "math.acos({F})", "divmod({F}, {F})[0]"),
        *("min({F}, {F})", "max({F}, {N})", "{I} if {N} else {F}", "{N} and {F}", "{F} or {N}"),
    ],
    "B": [
        *("{N} < {N}", "{N} >= {N}", "{N} == {N}", "{N} != {N}", "{N} <= {N} < {N}", "not {N}", "bool({N})"),
        *("not n", "n == {N}", "n is None", "{B} & {B}", "{B} or {B}", "{I} in (0, 1, 64)", "n in (0, 3)"),
    ],
}
LEAVES = {"I": ["a", "b", "2", "(-3)"], "F": ["x", "y", "0.5"], "B": ["p"]}
PROGRAMS = [
    "{N}",
    "{N}, {N}",
    "if {N}:\n    v = {N}\nv",
    "v = {I}\nif {N}:\n    v = {F}\nv",
    "for i in range({I} % 3):\n    last = i + {N}\nlast",
    "total = 0\nfor i in range({I} % 4):\n    total += {F}\ntotal",
    "items = [0.0, 0.0]\nitems[{I}] += {N}\nitems[0], items[1]",
]


class Unpromised(Exception):
    """The program has met one of the differences that the docs list."""


def within_promise(value):
    if isinstance(value, complex) or (isinstance(value, int) and abs(value) > 2**53):
        raise Unpromised
    return value


def fill(form, depth, draw):
    def expression(kind):
        kind = draw.choice("IFB") if kind == "N" else kind
        if depth == 0 or draw.random() < 0.15:
            return draw.choice(LEAVES[kind])
        inner = fill(draw.choice(FORMS[kind]), depth - 1, draw)
        return f"({inner})" if kind == "B" else f"seen({inner})"

    first, *rest = form.split("{")
    return first + "".join(expression(part[0]) + part[2:] for part in rest)


def numbers(printed):
    """An int and the float that equals it are the same, and so are any two NaNs."""
    value = eval(printed.replace(" ", ","), {"nan": "nan", "inf": math.inf})
    return value if isinstance(value, tuple) else (value,)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_generated_program_means_what_it_means_in_python(seed):
    """The seeds share out the forms, because numba's time grows faster than a function's length."""
    draw = random.Random(seed)
    forms = [form for of_one_type in FORMS.values() for form in of_one_type][seed::SEEDS]
    programs = [f"seen({fill(form, 0, draw)})" for form in forms] + [fill(form, 2, draw) for form in PROGRAMS]
    snippets = Snippets(programs, "def seen(value):\n    return value")
    assert snippets.fallback_reason is None
    snippets.names["seen"] = within_promise  # The compiled code keeps the function that it was given.

    compared = 0
    for number, program in enumerate(programs):
        for _ in range(100):
            inputs = *draw.choices(INTS, k=2), *draw.choices(FLOATS, k=2), draw.random() < 0.5
            inputs += (draw.choice([None, 0, 3]),)
            expected, actual = snippets.python(number, *inputs), snippets.compiled(number, *inputs)
            case = f"{program}\nwith {inputs}: {actual!r}, not {expected!r}"
            if isinstance(expected, Unpromised):
                continue
            if isinstance(expected, Exception):
                assert isinstance(actual, Exception), case
            elif isinstance(actual, Exception):
                assert f"({FILE}, line " in str(actual), case
            else:
                assert numbers(actual) == numbers(expected), case
                compared += 1
    assert compared > 60 * len(programs)
