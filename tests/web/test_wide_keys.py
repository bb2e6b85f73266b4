"""The web page shows keys in their spelling, and takes them back."""

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from tests.web.driving import follow, labelled, open_graph, press, vertices

pytestmark = pytest.mark.slow


@pytest.mark.usefixtures("_no_graphs")
@pytest.mark.parametrize(
    ("keys", "spellings"),
    [
        (pa.array([2**64 - 2, 2**64 - 1], pa.uint64()), ["18446744073709551614", "18446744073709551615"]),
        (pa.array([{"dataset": "a:/", "id": 1}, {"dataset": "b", "id": 2}]), ["a%3A/:1", "b:2"]),
    ],
    ids=["unsigned", "tuple"],
)
def test_a_key_is_listed_filtered_and_followed(page, server, keys, spellings):
    server.client.ingest(pa.table({"source": keys[:1], "target": keys[1:]}), "wide")
    open_graph(page, "wide", "vertices")
    expect(vertices(page, "Vertices")).to_have_count(2)
    press(page, "Add a condition on vertices")
    labelled(page, "Value").fill(spellings[0])
    page.keyboard.press("Enter")
    expect(vertices(page, "Vertices")).to_have_text(spellings[:1])
    follow(page, spellings[0])
    expect(page.get_by_role("heading", level=1)).to_have_text(spellings[0])
    expect(page.get_by_role("link", name=spellings[1], exact=True).first).to_be_visible()
