"""`make test-bounds` proves nothing unless NUMBA_BOUNDSCHECK reaches both kinds of compiled code."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pregel.compiler.cache import kernel
from pregel.compiler.kernel import Compiler
from pregel.compiler.memory import Cells, Struct
from pregel.program.values import Layout

pytestmark = pytest.mark.slow


@kernel
def item(array, index):
    return array[index]


class Reader(Struct):
    def __init__(self, array, index):
        super().__init__()
        self.array, self.index, self.item = array, index, 0

    def read(self):
        self.item = self.array[self.index]


def field_item(array, index):
    reader = Reader(array, index)
    Compiler("", 0).kernel(Reader.read, reader).run(reader.__address__)
    return reader.item


def read_around_the_middle():
    """The indexes that are out of bounds lie inside a larger array, so reading them unchecked is safe."""
    middle = np.arange(9)[3:6]
    cells = Cells(Layout.of(int), middle.reshape(-1, 1), first=10)
    assert [item(middle, 2), field_item(middle, 2), field_item(cells, 10)] == [5, 5, 3]
    for read, array, index, beyond in [
        (item, middle, 3, 6),
        (field_item, middle, 3, 6),
        (field_item, middle, -1, 2),
        (field_item, cells, 9, 2),
        (field_item, cells, 13, 6),
    ]:
        if os.environ["NUMBA_BOUNDSCHECK"] == "1":
            with pytest.raises(IndexError, match="out of bounds"):
                read(array, index)
        else:
            assert read(array, index) == beyond


def test_bounds_checks_reach_kernels_and_structs_though_unchecked_code_is_cached(tmp_path):
    command = [sys.executable, "-c", "import tests.engine.test_bounds as test; test.read_around_the_middle()"]
    for checks in "01":
        variables = os.environ | {"NUMBA_BOUNDSCHECK": checks, "NUMBA_CACHE_DIR": str(tmp_path)}
        subprocess.run(command, env=variables, cwd=Path(__file__).parents[2], check=True)
