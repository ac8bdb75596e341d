"""How each curve looks, and drawing it with its band."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from ..messages import InputError, quoted
from ..schema import DEFAULT_STRATEGIES, TREAT_ALL, TREAT_NONE, Array, spelled
from ..summaries.words import heading, label
from .facets import Facets
from .options import Options

#: Okabe and Ito's colours, then Tol's, all safe for colour-blind readers; none is grey or black.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#44AA99"),
)
_MARKERS = "os^DvPX<>*"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))


@dataclass(frozen=True)
class Look:
    color: Any = "0.2"
    linestyle: Any = "-"
    linewidth: float = 1.7
    marker: str = ""
    markersize: float = 3.8
    zorder: float = 3

    def handle(self) -> Line2D:
        return Line2D([], [], **vars(self))


DEFAULTS = {
    TREAT_ALL: Look("0.55", (0, (5, 2)), 1.3, zorder=2),
    TREAT_NONE: Look("black", "-", 0.9, zorder=1.9),
}


@dataclass(frozen=True)
class Curve:
    labels: dict[Hashable, Any]
    x: Array
    y: Array
    band: Array | None  # lower, then upper

    @property
    def is_default(self) -> bool:
        return self.labels.get("model") in DEFAULT_STRATEGIES


class Looks:
    """Colour, dash and marker by label, the same in every panel."""

    def __init__(self, ds: xr.Dataset, facets: Facets, options: Options, cue: str) -> None:
        self._ds, self._facets, self._cue = ds, facets, cue
        levels = [] if facets.hue is None else list(facets.levels[facets.hue])
        levels = [x for x in levels if facets.hue != "model" or x not in DEFAULT_STRATEGIES]
        # A label keeps its place in the call, and so its colour, when others are selected away.
        called = json.loads(ds.attrs.get("labels", "{}")).get(facets.hue, [])
        palette = options.get("palette")
        stable = palette is None and all(spelled(x) in called[: len(COLOURS)] for x in levels)
        self.places = {x: called.index(spelled(x)) if stable else i for i, x in enumerate(levels)}
        if not isinstance(palette, Mapping):
            count = max(self.places.values(), default=0) + 1
            default = COLOURS if count <= len(COLOURS) else "viridis"
            colours = sns.color_palette(default if palette is None else palette, count)
            palette = {level: colours[index] for level, index in self.places.items()}
        if lacking := [level for level in levels if level not in palette]:
            raise InputError(f"palette has no colour for {quoted(lacking)}. Add them.")
        self._palette, self._markers = palette, options.get("markers", len(levels) > 1)

    def of(self, labels: Mapping[Hashable, Any]) -> Look:
        hue, dash, model = self._facets.hue, self._facets.dash, labels.get("model", "")
        look = DEFAULTS.get(model, Look() if hue else Look(COLOURS[0]))
        if (
            hue in labels
            and labels[hue] in self._palette
            and (model != TREAT_NONE or hue == "model")
        ):
            look = replace(look, color=self._palette[labels[hue]])
            if self._markers and model not in DEFAULTS:
                cues: Any = _MARKERS if self._cue == "marker" else _DASHES
                look = replace(look, **{self._cue: cues[self.places[labels[hue]] % len(cues)]})
        if dash in labels:
            look = replace(
                look, linestyle=_DASHES[list(self._facets.levels[dash]).index(labels[dash])]
            )
        theme = mpl.rcParams["lines.linewidth"] / 1.5
        return replace(look, linewidth=look.linewidth * theme, markersize=look.markersize * theme)

    def legend(self, defaults: list[str]) -> dict[str, Line2D]:
        ds, hue, dash = self._ds, self._facets.hue, self._facets.dash
        entries = {heading(ds, {hue: level}): self.of({hue: level}) for level in self.places}
        for level in self._facets.levels.get(dash, ()):
            entries[label(ds, dash, level)] = replace(self.of({dash: level}), color="0.2")
        entries |= {name: self.of({"model": name}) for name in defaults}
        return {text: look.handle() for text, look in entries.items()}

    def draw(self, ax: Axes, curve: Curve, discrete: bool, dodge: bool) -> None:
        """``discrete`` marks every estimate, with a bar for a band; ``dodge`` sets these apart."""
        look, x, y, (low, high) = self.of(curve.labels), curve.x, curve.y, ax.get_xlim()
        name = spelled(curve.labels["model" if curve.is_default else self._facets.hue or "model"])
        if curve.is_default:
            # A lone value is a level to compare the models with.
            x, y = (np.array([low, high]), y.repeat(2)) if len(x) == 1 else (x, y)
            ax.plot(x, y, **vars(look), label=name)
            return

        # The curve's turn among the hues, from 0 to 1.
        turn = 0.5
        if self.places:
            turn = (list(self.places).index(curve.labels[self._facets.hue]) + 0.5) / len(
                self.places
            )
        bars = np.isfinite(x + y) if discrete else _isolated(x, y)
        marked = bars.copy()
        if look.marker and not discrete:
            # A few markers, staggered so that those of lines that coincide stay apart.
            wanted = low + (high - low) * (np.arange(5) + turn) / 5
            marked[np.nan_to_num(abs(x - wanted[:, None]), nan=np.inf).argmin(axis=1)] = True
        if marked.any():
            look = replace(look, marker=look.marker or "o")
        place = ax.transData
        if dodge and (discrete or len(x) == 1):
            inches = (turn - 0.5) * len(self.places) * (0.06 if len(x) > 1 else 0.2)
            place = place + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
        markevery = np.flatnonzero(marked).tolist()
        ax.plot(x, y, **vars(look), markevery=markevery, label=name, transform=place)
        if curve.band is not None:
            if not discrete:
                ax.fill_between(x, *curve.band, color=look.color, alpha=0.16, linewidth=0)
            if bars.any():
                ax.vlines(
                    x[bars], *curve.band[:, bars], color=look.color, linewidth=1, transform=place
                )


def _isolated(x: Array, y: Array) -> Array:
    """The points that no line would show."""
    there = np.isfinite(x + y)
    if there.any() and not np.ptp(x[there]) and not np.ptp(y[there]):
        return there & (there.cumsum() == 1)
    return there & ~np.append(there[1:], False) & ~np.append(False, there[:-1])
