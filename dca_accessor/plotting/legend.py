"""One legend, which covers no curve."""

import math
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from .facets import Grid
from .text import PLAIN, inches, wrapped

_HANDLE = 2.2


def _legend(owner: Any, entries: Mapping[str, Line2D], room: float, **placement: Any) -> Legend:
    # Labels are set afterwards, since matplotlib may hide one that starts with an underscore.
    legend = owner.legend(
        list(entries.values()),
        ["x"] * len(entries),
        frameon=False,
        handlelength=_HANDLE,
        **placement,
    )
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set(text=wrapped(label, text.get_fontproperties(), room), **PLAIN)
    return legend


def below(grid: Grid, entries: Mapping[str, Line2D]) -> None:
    """Under the panels, in as many columns as fit. The figure grows to hold it."""
    figure, font = grid.figure, FontProperties(size=mpl.rcParams["legend.fontsize"])
    em, spacing = font.get_size_in_points() / 72, 1.1
    furniture = (_HANDLE + mpl.rcParams["legend.handletextpad"] + spacing) * em
    width = figure.get_figwidth() - 0.15
    room = min(width - furniture, 45 * em)
    widths = [inches(wrapped(text, font, room), font) + furniture for text in entries]
    for rows in range(1, len(entries) + 1):
        columns = math.ceil(len(entries) / rows)
        # matplotlib fills the columns in turn, the first ones with one entry more.
        size, longer = divmod(len(entries), columns)
        starts = [c * size + min(c, longer) for c in range(columns + 1)]
        needed = sum(max(widths[starts[c] : starts[c + 1]]) for c in range(columns))
        if needed - spacing * em <= width:
            break
    legend = _legend(
        figure, entries, room, loc="outside lower center", ncols=columns, columnspacing=spacing
    )
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
    grid._legend = legend


def beside(ax: Axes, entries: Mapping[str, Line2D]) -> None:
    """In a free corner of the axes, or else to their right."""
    frame = ax.get_window_extent()
    room = 0.45 * frame.width / ax.figure.dpi
    paths = [line.get_transform().transform_path(line.get_path()) for line in ax.lines]
    bars = [bar for bar in ax.collections if isinstance(bar, LineCollection)]
    paths += [bar.get_transform().transform_path(path) for bar in bars for path in bar.get_paths()]
    for corner in ("upper right", "lower right", "upper left", "lower left"):
        box = _legend(ax, entries, room, loc=corner).get_window_extent()
        fits = box.height < frame.height and box.width < frame.width
        if fits and not any(path.intersects_bbox(box, filled=False) for path in paths):
            return
    legend = _legend(ax, entries, room, loc="upper left", bbox_to_anchor=(1, 1))
    if ax.get_figure(root=True).get_layout_engine() is None:  # type: ignore[union-attr]
        left, bottom, width, height = ax.get_position().bounds
        share = min(0.6, legend.get_window_extent().width / frame.width)
        ax.set_position((left, bottom, width * (1 - share), height))
