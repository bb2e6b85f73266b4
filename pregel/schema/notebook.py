"""Tables as HTML, for notebooks. Every cell is text."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

MOST_ITEMS = 10  # of a list in a cell. An embedding has a hundred or more.


def table(caption: str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    head = "".join(f"<th>{html.escape(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(f'<td>{_cell(value)}</td>' for value in row)}</tr>" for row in rows)
    # The classes keep MathJax from typesetting what stands between two dollar signs.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(caption)}</caption>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _cell(value: Any) -> str:
    if value is None:
        return "<i>null</i>"
    if isinstance(value, list):
        return ", ".join([*map(_cell, value[:MOST_ITEMS]), *["..."] * (len(value) > MOST_ITEMS)])
    return f"{value:.6g}" if isinstance(value, float) else html.escape(str(value))
