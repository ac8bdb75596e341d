"""How each curve looks: colour, dash and marker by label, the same in every panel."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import matplotlib as mpl
import seaborn as sns
import xarray as xr
from matplotlib.lines import Line2D

from ..messages import InputError, nearest, quoted
from ..results.record import Record
from ..schema import DEFAULT_STRATEGIES, TREAT_ALL, as_list, spelled
from .facets import Facets
from .options import Options

#: Okabe and Ito's colours, then Tol's, all safe for colour-blind readers; none is grey or black.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#44AA99"),
)
#: Dots come last, since they also mark an estimate without an interval.
_PATTERNS = [(4, 1.5), (5, 1.5, 1, 1.5), (9, 2), (5, 1.2, 1, 1.2, 1, 1.2), (2.5, 3), (1, 1), (1, 3)]
_DASHES = ["-", *((0, pattern) for pattern in _PATTERNS)]
_MARKERS = "os^DvPX<>*"


@dataclass(frozen=True)
class Look:
    color: Any = field(default_factory=lambda: mpl.rcParams["text.color"])
    linestyle: Any = "-"
    linewidth: float = 1.7
    marker: str = ""
    markersize: float = 3.8
    markerfacecolor: Any = "auto"
    zorder: float = 3

    def handle(self) -> Line2D:
        return Line2D([], [], **vars(self))

    def styled(self, marked: bool, joined: bool) -> "Look":
        marker = self.marker or "o" * marked
        return replace(self, marker=marker, linestyle=self.linestyle if joined else "")

    def hollow(self) -> "Look":
        """For an estimate without an interval."""
        dots = self.linestyle and (0, (1, 2))
        return replace(self, linestyle=dots, linewidth=1, markerfacecolor="none")


GUIDE = Look("0.55", ":", 1, zorder=1)
MUTED = Look("0.75", linewidth=0.8, zorder=1.8)


def zero() -> Look:
    """Treat none, or no difference: in the theme's colour for text."""
    return Look(linewidth=0.9, zorder=1.9)


class Looks:
    """``cue`` is what tells hues apart in greyscale: ``"marker"`` or ``"linestyle"``."""

    def __init__(self, ds: xr.Dataset, facets: Facets, options: Options, cue: str) -> None:
        self.facets, hue = facets, facets.hue
        levels = [
            x for x in facets.levels.get(hue, ()) if hue != "model" or x not in DEFAULT_STRATEGIES
        ]
        shown = _highlighted(levels, options.get("highlight"), hue)
        self.muted = [level for level in levels if level not in shown]
        #: How many coloured curves share a panel.
        self.overlaid = 1 if hue in facets.dims else max(1, len(shown))
        # A label keeps its place in the call, and so its colour, when others are selected away.
        called = [x for x in Record.of(ds).labels.get(str(hue), []) if x not in DEFAULT_STRATEGIES]
        palette, names = options.get("palette"), list(map(spelled, shown))
        if not (
            isinstance(palette, str | None)
            and {*map(spelled, levels)} <= set(called[: len(COLOURS)])
        ):
            called = names
        places = {level: called.index(spelled(level)) for level in shown}
        many = len(shown) > len(COLOURS)
        if palette is None and many and ds[hue].dtype.kind in "mM":
            palette = "viridis"
        colours = _colours(palette, places, len(called), many)

        marked = options.get("markers", self.overlaid > 1 and (not many or bool(facets.dash)))
        self.hues = {}
        for level, place in places.items():
            look = Look(colours[level], linewidth=1.7 if self.overlaid <= 6 else 1.2)
            if many and palette is None:
                look = replace(look, linestyle=_DASHES[place // 7 % len(_DASHES)])
            if marked and cue == "marker":
                look = replace(look, marker=_MARKERS[place % len(_MARKERS)])
            elif marked:
                look = replace(look, linestyle=_DASHES[place % len(_DASHES)])
            self.hues[level] = look

    @property
    def crowded(self) -> bool:
        """Whether bands, or a Treat all in each colour, would bury the curves."""
        return self.overlaid > 4

    def is_muted(self, labels: Mapping[Hashable, Any]) -> bool:
        return labels.get(self.facets.hue) in self.muted

    def of(self, labels: Mapping[Hashable, Any]) -> Look:
        dash, level, model = self.facets.dash, labels.get(self.facets.hue), labels.get("model")
        if model in DEFAULT_STRATEGIES:
            look = Look("0.55", (0, (5, 2)), 1.3, zorder=2) if model == TREAT_ALL else zero()
            if level in self.hues and self.crowded:
                look = replace(look, linewidth=0.5)
            elif level in self.hues:
                # In colour, a thin solid line would be taken for the edge of a band.
                dashes = look.linestyle if model == TREAT_ALL else _DASHES[2]
                look = replace(look, color=self.hues[level].color, linestyle=dashes)
        else:
            look = MUTED if level in self.muted else self.hues.get(level, Look(COLOURS[0]))
        if dash in labels:
            look = replace(
                look, linestyle=_DASHES[list(self.facets.levels[dash]).index(labels[dash])]
            )
        theme = mpl.rcParams["lines.linewidth"] / 1.5
        return replace(look, linewidth=look.linewidth * theme, markersize=look.markersize * theme)

    def turn(self, labels: Mapping[Hashable, Any]) -> float:
        """The curve's place among the colours in its panel, between 0 and 1."""
        level = labels.get(self.facets.hue)
        if level not in self.hues or self.overlaid == 1:
            return 0.5
        return (list(self.hues).index(level) + 0.5) / len(self.hues)


def _highlighted(levels: list[Any], highlight: Any, hue: Hashable) -> list[Any]:
    if highlight is None:
        return levels
    names, wanted = list(map(spelled, levels)), list(map(spelled, as_list(highlight)))
    for name in wanted:
        if name not in names:
            raise InputError(
                f"highlight={name!r} is no label of hue={hue!r}. {nearest(name, names)} For "
                "another dimension's label, pass that dimension as hue."
            )
    return [level for level in levels if spelled(level) in wanted]


def _colours(palette: Any, places: dict[Any, int], count: int, many: bool) -> Mapping[Any, Any]:
    if isinstance(palette, Mapping):
        if lacking := [level for level in places if level not in palette]:
            raise InputError(f"palette has no colour for {quoted(lacking)}. Add them.")
        return palette
    # More colours could not be told apart, so the seven most distinct return with another dash.
    default = COLOURS[:7] if many else COLOURS
    colours = sns.color_palette(default if palette is None else palette, count or 1)
    return {level: colours[place] for level, place in places.items()}
