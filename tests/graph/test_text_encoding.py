import random

import numpy as np
import pyarrow as pa
import pytest

from pregel.graph.building import encoding

pytestmark = pytest.mark.lowest


@pytest.mark.parametrize("kind", [pa.large_string(), pa.large_binary()])
def test_texts_are_told_apart_by_every_byte(kind, monkeypatch):
    monkeypatch.setattr(encoding, "_FEW_TEXTS", 1)
    stem = "0123456789" * 30
    texts = [
        stem[:at] + own + stem[at:end]
        for end in (*range(42), 254, 255, 299)
        for at in range(end + 1)
        for own in ("", "\0", "a", "é")
    ]
    cells = pa.array(random.Random(1).choices(["", *texts], k=30_000), kind)
    distinct, rows = encoding.dictionary_encode([cells[:700], cells[:0], cells[700:]])
    assert distinct.to_pylist() == list(dict.fromkeys(cells.to_pylist()))
    assert distinct.take(np.concatenate(rows)).equals(cells)
    assert encoding.dictionary_encode([pa.array(["", ""], kind)])[0].equals(pa.array([""], kind))
