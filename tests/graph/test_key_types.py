"""Wide keys survive their encoding and their spelling, and their encoding sorts as Python sorts them."""

import uuid

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pregel.graph import key_types
from pregel.graph.key_encoding import decode, encode
from pregel.graph.key_objects import to_python
from pregel.graph.key_spelling import converted, spell, spelled
from pregel.graph.key_types import BYTES, INTEGER, TEXT, UNSIGNED, UUID

pytestmark = pytest.mark.lowest

PARTS = {
    "integer": st.integers(-(2**63), 2**63 - 1) | st.sampled_from([-(2**63), -1, 0, 1, 256, 2**63 - 1]),
    "unsigned integer": st.integers(0, 2**64 - 1) | st.sampled_from([0, 2**63 - 1, 2**63, 2**64 - 1]),
    "text": st.lists(st.sampled_from([*"\0\1\2a:%é\n😀", "%3A", "%25"]), max_size=3).map("".join),
    "bytes": st.lists(st.sampled_from([0, 1, 2, 58, 255]), max_size=3).map(bytes),
    "uuid": st.binary(min_size=16, max_size=16).map(lambda own: uuid.UUID(bytes=own)),
}


def array_of(keys, kind):
    if pa.types.is_struct(kind):
        parts = [array_of([key and key[at] for key in keys], field.type) for at, field in enumerate(kind)]
        return key_types.tuples_of(parts, kind.names)
    if kind == UUID:
        return pa.ExtensionArray.from_storage(UUID, pa.array([k and k.bytes for k in keys], pa.binary(16)))
    return pa.array(keys, kind)


@st.composite
def typed_keys(draw):
    """Keys with their array, which is a slice of a longer one."""
    names = draw(st.lists(st.sampled_from(list(PARTS)), min_size=1, max_size=3))
    kind = key_types.described({f"p{at}": name for at, name in enumerate(names)} if names[1:] else names[0])
    key = st.tuples(*map(PARTS.get, names)) if names[1:] else PARTS[names[0]]
    keys = draw(st.lists(st.none() | key | key | key, min_size=1, max_size=12))
    return keys[1:], array_of(keys, kind)[1:]


@given(typed_keys())
@settings(max_examples=200, derandomize=True, deadline=None)
def test_encoded_keys_sort_as_the_keys_do_and_are_decoded_again(drawn):
    keys, array = drawn
    assert to_python(decode(encode(array), array.type)) == keys
    in_order = decode(encode(array).drop_null().sort(), array.type)
    assert to_python(in_order) == sorted(key for key in keys if key is not None)


@given(typed_keys())
@settings(max_examples=200, derandomize=True, deadline=None)
def test_a_spelling_reads_back(drawn):
    keys, array = drawn
    assert spelled(array).to_pylist() == [None if key is None else spell(key) for key in keys]
    assert to_python(converted(spelled(array), array.type, exact=True)) == keys


PAIR = pa.struct({"dataset": TEXT, "id": INTEGER})
ONE = uuid.UUID("6ba7b810-9dad-11d1-80b4-00c04fd430c8")


@pytest.mark.parametrize(
    ("kind", "text", "key"),
    [
        (UNSIGNED, "18446744073709551615", 2**64 - 1),
        (UNSIGNED, "18446744073709551616", None),
        (UNSIGNED, "-1", None),
        (BYTES, "0x00FF", b"\0\xff"),
        (BYTES, "0x", b""),
        (BYTES, "00ff", None),
        (BYTES, "0x0", None),
        (UUID, str(ONE).upper(), ONE),
        (UUID, ONE.hex, ONE),
        (UUID, str(ONE)[:-1], None),
        (PAIR, "crm:17", ("crm", 17)),
        (PAIR, "a%3Ab%25:-1", ("a:b%", -1)),
        (PAIR, "crm", None),
        (PAIR, "crm:17:1", None),
        (PAIR, "crm:x", None),
    ],
)
def test_text_is_read_as_documented(kind, text, key):
    assert to_python(converted(pa.array([text], TEXT), kind)) == [key]


def test_the_stored_layout_of_a_tuple_never_changes():
    assert encode(array_of([("a\0", 1)], PAIR)).to_pylist() == [b"a\1\1\0\x80\0\0\0\0\0\0\1"]
