"""How each curve looks, and drawing it with its band."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from ..messages import InputError, quoted
from ..schema import DEFAULT_STRATEGIES, TREAT_ALL, TREAT_NONE, spelled
from .curves import Curve
from .facets import Facets
from .options import Options

#: Okabe and Ito's colours, then Tol's, all safe for colour-blind readers; none is grey or black.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#44AA99"),
)
_DASHES = [(4, 1.5), (1, 1), (5, 1.5, 1, 1.5), (9, 2), (1, 3), (5, 1.2, 1, 1.2, 1, 1.2), (2.5, 3)]
_CUES: dict[str, Any] = {"marker": "os^DvPX<>*", "linestyle": ["-", *((0, d) for d in _DASHES)]}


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


class Looks:
    """Colour, dash and marker by label, the same in every panel."""

    def __init__(self, ds: xr.Dataset, facets: Facets, options: Options, cue: str) -> None:
        self._facets, palette = facets, options.get("palette")
        levels = [] if facets.hue is None else list(facets.levels[facets.hue])
        levels = [x for x in levels if facets.hue != "model" or x not in DEFAULT_STRATEGIES]
        # A label keeps its place in the call, and so its colour, when others are selected away.
        called = json.loads(ds.attrs.get("labels", "{}")).get(facets.hue, [])
        called = [name for name in called if name not in DEFAULT_STRATEGIES][: len(COLOURS)]
        if not (isinstance(palette, str | None) and {*map(spelled, levels)} <= set(called)):
            called = list(map(spelled, levels))
        self.hues = {level: called.index(spelled(level)) for level in levels}
        if not isinstance(palette, Mapping):
            default = COLOURS if len(called) <= len(COLOURS) else "viridis"
            colours = sns.color_palette(default if palette is None else palette, len(called) or 1)
            palette = {level: colours[index] for level, index in self.hues.items()}
        if lacking := [level for level in levels if level not in palette]:
            raise InputError(f"palette has no colour for {quoted(lacking)}. Add them.")
        overlaid = len(levels) > 1 and facets.hue not in facets.dims
        self._palette, self._cue = palette, cue if options.get("markers", overlaid) else None

    def of(self, labels: Mapping[Hashable, Any]) -> Look:
        hue, dash, model = self._facets.hue, self._facets.dash, labels.get("model")
        look = Look() if hue else Look(COLOURS[0])
        if model == TREAT_ALL:
            look = Look("0.55", (0, (5, 2)), 1.3, zorder=2)
        elif model == TREAT_NONE:
            look = Look(linewidth=0.9, zorder=1.9)
        level = labels.get(hue)
        if level in self._palette and (model != TREAT_NONE or hue == "model"):
            look = replace(look, color=self._palette[level])
            if self._cue and model not in DEFAULT_STRATEGIES:
                cues = _CUES[self._cue]
                look = replace(look, **{self._cue: cues[self.hues[level] % len(cues)]})
        if dash in labels:
            index = list(self._facets.levels[dash]).index(labels[dash])
            look = replace(look, linestyle=_CUES["linestyle"][index])
        theme = mpl.rcParams["lines.linewidth"] / 1.5
        return replace(look, linewidth=look.linewidth * theme, markersize=look.markersize * theme)

    def draw(self, ax: Axes, curve: Curve, discrete: bool, dodge: bool) -> None:
        """``discrete`` marks every estimate, with a bar for a band; ``dodge`` sets these apart."""
        look, x, y, (low, high) = self.of(curve.labels), curve.x, curve.y, ax.get_xlim()
        name = curve.labels["model" if curve.is_default else self._facets.hue or "model"]
        if curve.is_default and len(x) == 1:
            # A lone value is a level to compare the models with.
            ax.plot([low, high], y.repeat(2), **vars(look), label=name)
            return

        # The curve's turn among the hues, from 0 to 1.
        turn = (list(self.hues).index(name) + 0.5) / len(self.hues) if name in self.hues else 0.5
        bars = curve.drawn if discrete and not curve.is_default else curve.isolated()
        marked = bars.copy()
        if look.marker and not discrete and len(x):
            # A few markers, staggered so that those of lines that coincide stay apart.
            wanted = low + (high - low) * (np.arange(5) + turn) / 5
            marked[np.nan_to_num(abs(x - wanted[:, None]), nan=np.inf).argmin(axis=1)] = True
        if marked.any():
            look = replace(look, marker=look.marker or ("." if curve.is_default else "o"))
        place = ax.transData
        if dodge and (discrete or len(x) == 1):
            inches = (turn - 0.5) * len(self.hues) * (0.06 if len(x) > 1 else 0.2)
            place = place + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
        markevery = np.flatnonzero(marked).tolist()
        ax.plot(x, y, **vars(look), markevery=markevery, label=spelled(name), transform=place)
        if curve.band is None or curve.is_default:
            return
        if not discrete:
            ax.fill_between(x, *curve.band, color=look.color, alpha=0.16, linewidth=0)
        if bars.any():
            ax.vlines(x[bars], *curve.band[:, bars], color=look.color, linewidth=1, transform=place)
