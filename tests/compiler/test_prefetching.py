"""A lost prefetch changes no answer, so these tests look for it in the compiled code."""

import numpy as np
import pytest

from pregel.compiler.memory import Struct
from pregel.compiler.primitives import prefetch, prefetch_stream
from pregel.compiler.translation import Translation


class Reader(Struct):
    def __init__(self):
        super().__init__()
        self.items = np.zeros(8, np.int64)

    def fetch(self):
        prefetch(self.items, 3)

    def fetch_stream(self):
        prefetch_stream(self.items, 3)


@pytest.mark.parametrize("method", [Reader.fetch, Reader.fetch_stream])
def test_a_prefetch_in_a_structs_method_reaches_the_compiled_code(method):
    translation = Translation()
    arguments, dispatcher = (translation.type_of(Reader()),), translation.entry(method)
    dispatcher.compile(arguments)
    assert "call void @llvm.prefetch" in str(dispatcher.overloads[arguments].library.linked())
