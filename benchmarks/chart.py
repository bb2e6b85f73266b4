"""Draws the README's chart: a panel for each work, and a bar for each contender."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.racing import Comparison, duration

OURS, THEIRS = "#2563eb", "#9ca3af"


def draw(comparisons: Sequence[Comparison], path: Path) -> None:
    works = list(dict.fromkeys(each.work for each in comparisons if each.rival == "scipy"))
    figure = Figure((3.4 * len(works), 1.9), layout="constrained")
    for axes, work in zip(figure.subplots(1, len(works)), works, strict=True):
        rows = [each for each in comparisons if each.work == work]
        seconds = {"pregel": rows[0].ours.median} | {each.rival: each.theirs.median for each in rows}
        bars = axes.barh(list(seconds), list(seconds.values()), color=[OURS] + [THEIRS] * len(rows))
        axes.bar_label(bars, map(duration, seconds.values()), padding=3)
        axes.set(title=work, xticks=[], xlim=(0, 1.4 * max(seconds.values())), frame_on=False)
        axes.tick_params(length=0)
        axes.invert_yaxis()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pregel"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
