"""Panels on a page: their labels, wrapped to fit, and room for them all."""

from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from . import legend
from .facets import Facets
from .grid import Grid
from .options import Options
from .wrapping import PLAIN, fit


class Canvas:
    """A new grid, or the user's axes. Lengths are in inches."""

    def __init__(
        self, facets: Facets, options: Options, aspect: float, width: float | None = None
    ) -> None:
        ax, self._options, self._columns = options.get("ax"), options, facets.columns
        count = len(facets.panels)
        width = width or (4.8 if count == 1 else 3.3 if count <= 12 else 2.2)
        aspect = aspect if count <= 12 else min(aspect, 1.05)
        height = options.get("height", width * mpl.rcParams["font.size"] / 10 / aspect)
        self._grid = Grid(facets, height, options.get("aspect", aspect)) if ax is None else None
        self.axes: list[Any] = [ax] if self._grid is None else list(self._grid.axes.flat)
        self._rows = -(-len(self.axes) // self._columns)
        figure = self.axes[0].figure
        self._em = self.axes[0].xaxis.label.get_fontsize() / 72
        if self._grid is None:
            self._width, self._height = self.axes[0].get_window_extent().size / figure.dpi
        else:
            width, height = figure.get_size_inches() / (self._columns, self._rows)
            self._width, self._height = width - 5.5 * self._em, height - 6 * self._em
        # A panel's height allows for two lines above it and one below.
        self._header, self._footer = 2.4 * self._em, 1.2 * self._em

    def label(
        self, ax: Axes, title: str, x: str, y: str, ends: tuple[str, str] | None = None
    ) -> None:
        """Title a panel and, if it lies on the grid's edge, label its axes."""
        options, index = self._options, self.axes.index(ax)
        bottom, left = index + self._columns >= len(self.axes), index % self._columns == 0
        title = options.get("title", title) if len(self.axes) == 1 else title
        # Given no height, matplotlib measures every tick at each drawing, to clear those on top.
        heading = ax.set_title(title, fontsize="medium", y=None if self._grid is None else 1)
        self._header = max(self._header, fit(heading, self._width + 3 * self._em))
        fit(
            ax.set_ylabel((options.get("ylabel", y) or "") * left, visible=True),
            self._height + 5 * self._em,
        )
        footer = fit(
            ax.set_xlabel((options.get("xlabel", x) or "") * bottom, visible=True),
            self._width + 4 * self._em,
        )
        if ends and bottom:
            footer += max(self._end(ax, f"← {ends[0]}", 0), self._end(ax, f"{ends[1]} →", 1))
        self._footer = max(self._footer, footer)

    def _end(self, ax: Axes, words: str, side: int) -> float:
        note = ax.annotate(
            words,
            (side, 0),
            (0, -3),
            xycoords=(ax, ax.xaxis.label),
            textcoords="offset points",
            ha=("left", "right")[side],
            va="top",
            fontsize="small",
            alpha=0.75,
            **PLAIN,
        )
        return fit(note, 0.47 * self._width)

    def finish(self, heading: str, entries: legend.Entries) -> Grid | Axes:
        """Add what all panels share. A grid grows by what its text needs."""
        entries = entries if self._options.get("legend", True) else []
        if self._grid is None:
            if entries:
                legend.within(self.axes[0], entries)
            _keep_on_page(self.axes[0])
            return self.axes[0]
        figure = self._grid.figure
        extra = self._rows * (self._header - 2.4 * self._em) + self._footer - 1.2 * self._em
        if len(self.axes) > 1 and (heading := self._options.get("title", heading)):
            extra += fit(figure.suptitle(heading), figure.get_figwidth() - self._em) + self._em
        if entries:
            room = figure.get_figwidth() - 0.15
            self._grid._legend = legend.across(figure, entries, room, loc="outside lower center")
            extra += self._grid.legend.get_window_extent().height / figure.dpi
        figure.set_figheight(figure.get_figheight() + extra)
        return self._grid


def _keep_on_page(ax: Any) -> None:
    """Where no layout engine will, draw the axes in until their labels lie on the figure."""
    if ax.get_figure(root=True).get_layout_engine() is not None or ax.get_subplotspec() is None:
        return
    page, whole = ax.figure.bbox.padded(-4), ax.get_tightbbox()
    frame = Bbox(
        [ax.bbox.p0 + (page.p0 - whole.p0).clip(0), ax.bbox.p1 - (whole.p1 - page.p1).clip(0)]
    )
    if min(frame.size) > 0:
        ax.set_position(frame.transformed(ax.figure.transSubfigure.inverted()))
        # set_position takes the axes out of any layout that the user asks for later.
        ax.set_in_layout(True)
