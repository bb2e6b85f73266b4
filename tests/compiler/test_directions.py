"""The names of directions, where the compiler cannot see them as literals."""

import numba
import pytest

from pregel.compiler.primitives import IN, OUT, sides

compiled_sides = numba.njit(lambda direction: sides(direction))


@pytest.mark.parametrize(("name", "bits"), [("out", OUT), ("in", IN), ("both", OUT | IN)])
def test_a_name_gives_its_sides(name, bits):
    assert compiled_sides(name) == sides(name) == bits


@pytest.mark.parametrize("name", ["", "i", "on", "ou", "our", "outs", "bot", "moth", "both ", "\u0169n"])
def test_a_name_that_is_nearly_right_is_refused(name):
    with pytest.raises(ValueError, match="direction must be"):
        compiled_sides(name)
