"""Writing into arrays, and masks: compiled code does as numpy does, and fails where numpy raises."""

import pytest

from tests.compiler.both_ways import FILE, Snippets

pytestmark = [pytest.mark.slow, pytest.mark.newest]

PRELUDE = """
MASK = np.array([True, False, True])

def incremented(array):
    array += 1
    return array
"""
VECTOR, MATRIX = "v = np.arange(1, 5)\n", "v = np.arange(9.0).reshape(3, 3)\n"
OPERATORS = "+", "-", "*", "//", "%", "**", "<<", ">>", "&", "|", "^"

# Each runs with a = 0 to 5, for some of which numpy raises.
SNIPPETS = [
    VECTOR + "".join(f"w = v.copy()\nw[1:] {sign}= w[:-1]\nprint(w)\n" for sign in OPERATORS) + "v",
    VECTOR + "v += v[::-1]\nv *= v\nv -= v[:1]\nv",
    VECTOR + "v += v[:a]\nv",
    VECTOR + "v[:a] += v\nv",
    VECTOR + "np.add(v[:a], v[::-1], v)\nv",
    VECTOR + "np.clip(v[::-1], a, 9, out=v)\nv",
    VECTOR + "v[1:] = v[:a]\nv",
    VECTOR + "v[np.array([3, 2, 1, 0])] = v[:a]\nv",
    VECTOR + "v[np.array([0, a])] += 1\nv",
    VECTOR + "v[np.arange(a) > 0]",
    VECTOR + "v * 2 + incremented(v)",
    VECTOR + "v[np.arange(a + 1) > 0] = 0\nv",
    VECTOR + "v[:a][MASK]",
    VECTOR + "v ** (a - 2)",
    "v = np.array([1, 2, 0, 0])\nv[v] = 3\nv",
    MATRIX + "v += v.T\nv /= v[a] + 1\nv -= v[0]\nv",
    MATRIX + "v[..., np.arange(a + 1) > 0], v[:2, np.arange(a + 1) > 0]",
    "v = [1, 2, 3, 4]\nv[::-1] = v\nv += v\nv",
]

REFUSED = {
    "v += x": "cannot be compiled",
    "np.round(v / 2, 0, v)": "another type",
    "v[::-1].clip(2, 3, v)": "`out`",
}


@pytest.fixture(scope="module")
def snippets():
    compiled = Snippets(SNIPPETS, PRELUDE)
    assert compiled.fallback_reason is None
    return compiled


@pytest.mark.parametrize("number", range(len(SNIPPETS)))
def test_compiled_code_does_as_numpy_does(snippets, number):
    for a in range(6):
        compiled, python = (
            run(number, a, 0, 0.0, 0.0, False, None) for run in (snippets.compiled, snippets.python)
        )
        if isinstance(python, Exception):
            assert isinstance(compiled, Exception), (a, python)
        else:
            assert compiled == python, a


@pytest.mark.parametrize("statement", REFUSED)
def test_what_cannot_be_guarded_is_left_to_numpy(statement):
    refused = Snippets([f"{VECTOR}{statement}\na"])
    line = refused.lines.index(f"        {statement}") + 1
    assert refused.fallback_reason.startswith(f"{FILE}, line {line}: ")
    assert REFUSED[statement] in refused.fallback_reason
