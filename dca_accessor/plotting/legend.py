"""One legend, which covers no curve."""

import math
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.transforms import ScaledTranslation

from .wrapping import LETTER, PLAIN, wrapped

#: Each entry's words and handle.
Entries = list[tuple[str, Any]]

_HANDLE = 2.2


def _legend(owner: Any, entries: Entries, inches: float, **placement: Any) -> Legend:
    size = placement.get("fontsize", mpl.rcParams["legend.fontsize"])
    em = FontProperties(size=size).get_size_in_points() / 72
    letters = min(60, (inches / em - _HANDLE - 1) / LETTER)
    # Labels are set afterwards, since matplotlib may hide one that starts with an underscore.
    legend = owner.legend(
        [handle for _, handle in entries],
        ["x"] * len(entries),
        frameon=False,
        handlelength=_HANDLE,
        handletextpad=0.6,
        columnspacing=1.1,
        **placement,
    )
    for text, (words, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=wrapped(words, letters), **PLAIN)
    return legend


def across(owner: Any, entries: Entries, inches: float, **placement: Any) -> Legend:
    """In as few rows as fit the width."""
    columns = len(entries)
    while True:
        legend = _legend(owner, entries, inches, ncols=columns, **placement)
        excess = legend.get_window_extent().width / legend.figure.dpi / inches
        if excess <= 1 or columns == 1:
            return legend
        legend.remove()
        fitting = max(1, min(columns - 1, math.ceil(columns / excess)))
        columns = math.ceil(len(entries) / math.ceil(len(entries) / fitting))


def within(ax: Axes, entries: Entries) -> None:
    """In a free corner of the axes, or else under them."""
    frame, dpi = ax.get_window_extent(), ax.figure.dpi
    paths = [line.get_transform().transform_path(line.get_path()) for line in ax.lines]
    paths += [p.get_transform().transform_path(p.get_path()) for p in ax.patches]
    paths += [c.get_transform().transform_path(p) for c in ax.collections for p in c.get_paths()]
    notes = [text.get_window_extent() for text in ax.texts]
    for corner in ("upper right", "lower right", "upper left", "lower left"):
        legend = _legend(ax, entries, 0.8 * frame.width / dpi, loc=corner, fontsize="small")
        box = legend.get_window_extent()
        fits = box.height < frame.height and box.width < frame.width
        fits = fits and not box.count_overlaps(notes)
        if fits and not any(path.intersects_bbox(box, filled=False) for path in paths):
            return
    legend.remove()
    whole: Any = ax.get_tightbbox()
    drop = (whole.y0 - frame.y0) / dpi
    place = ax.transAxes + ScaledTranslation(0, drop, ax.figure.dpi_scale_trans)
    anchor = {"bbox_to_anchor": (1, 0), "bbox_transform": place, "borderaxespad": 0}
    compact = {"fontsize": "small" if frame.width > 2.6 * dpi else "x-small", "labelspacing": 0.25}
    across(
        ax,
        entries,
        (frame.x1 - max(whole.x0, ax.figure.bbox.x0)) / dpi,
        loc="upper right",
        borderpad=0.5,
        **anchor,
        **compact,
    )
