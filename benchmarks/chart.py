"""Draws the README's chart: a panel for each work, and a bar for each contender.

Each peer took turns with its own runs of pregel, so a bar is its time as a multiple of those.
"""

import statistics
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.racing import Comparison, duration

OURS, THEIRS = "#2563eb", "#9ca3af"


def draw(comparisons: Sequence[Comparison], path: Path) -> None:
    charted = [each for each in comparisons if each.charted]
    works = list(dict.fromkeys(each.work for each in charted))
    figure = Figure((3.4 * len(works), 2.1), layout="constrained")
    for axes, work in zip(figure.subplots(1, len(works), squeeze=False)[0], works, strict=True):
        rows = [each for each in charted if each.work == work]
        lengths = {"pregel": 1.0} | {each.charted: each.speed for each in rows}
        bars = axes.barh(list(lengths), list(lengths.values()), color=[OURS] + [THEIRS] * len(rows))
        ours = duration(statistics.median(each.ours.median for each in rows))
        axes.bar_label(bars, [ours, *(f"{each.speed:.3g}x as long" for each in rows)], padding=3)
        axes.set(title=work, xticks=[], xlim=(0, 1.8 * max(lengths.values())), frame_on=False)
        axes.tick_params(length=0)
        axes.invert_yaxis()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pregel"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
