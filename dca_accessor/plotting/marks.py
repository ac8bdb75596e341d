"""Drawing one curve with its interval."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import ScaledTranslation

from ..schema import Array, spelled
from .curve_arrays import Curve
from .looks import Look, Looks

TINT: dict[str, Any] = {"alpha": 0.18, "linewidth": 0}
EDGE: dict[str, Any] = {"alpha": 0.75, "linewidth": 0.6}


def shares_of_axis(ax: Axes, x: Array) -> Array:
    """Positions from 0 at the left to 1 at the right, whatever the scale."""
    scale = ax.xaxis.get_transform().transform
    low, high = scale(np.array(ax.get_xlim()))
    return (scale(x) - low) / (high - low)


def draw(ax: Axes, curve: Curve, looks: Looks, dodge: bool = True) -> None:
    """``dodge`` sets apart the points of several colours at the same x."""
    look, style = looks.of(curve.labels), curve.style
    if curve.is_default:
        _draw_default(ax, curve, looks)
        return
    # Tied risks leave some bins empty, and that is no gap in the line.
    curve = curve.where(np.isfinite(curve.x)) if style == "joined" else curve
    x, y, turn = curve.x, curve.y, looks.turn(curve.labels)
    bars = curve.isolated() if style == "line" else curve.drawn
    marked, place = bars.copy(), ax.transData
    if look.marker and style == "line":
        # A few markers, staggered so that those of lines that coincide stay apart.
        distances = abs(shares_of_axis(ax, x) - (np.arange(5)[:, None] + turn) / 5)
        marked[np.nan_to_num(distances, nan=np.inf).argmin(axis=1)] = True
    look = look.styled(bool(marked.any()), style != "points")
    if dodge and style != "line":
        inches = (turn - 0.5) * min(looks.overlaid * (0.06 if len(x) > 1 else 0.2), 2 / len(x))
        place = place + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)

    name, sparse = spelled(curve.labels.get(looks.facets.hue or "model")), curve.sparse
    layers = [(y, look, marked, name)]
    if sparse.any():
        layers = [
            (y, look.hollow(), marked & sparse, name),
            (np.where(sparse, np.nan, y), look, marked, "_with an interval"),
        ]
    for values, layer, at, words in layers:
        every = np.flatnonzero(at).tolist()
        ax.plot(
            *_on_page(curve, x, values),
            **vars(layer),
            markevery=every,
            label=words,
            transform=place,
        )
    if curve.band is not None and style == "line":
        _draw_band(ax, x, curve.band, look.color, looks)
    if curve.band is not None and bars.any():
        rule = ax.hlines if curve.sideways else ax.vlines
        rule(x[bars], *curve.band[:, bars], color=look.color, linewidth=1, transform=place)
        arrows(ax, curve.where(bars), look.color, transform=place)


def _draw_default(ax: Axes, curve: Curve, looks: Looks) -> None:
    x, y, look = curve.x, curve.y, looks.of(curve.labels)
    lone = curve.drawn if curve.style == "points" else curve.isolated()
    if curve.is_level:
        x, y, lone = _limits(ax, curve)[0], y[curve.drawn][[0, 0]], lone[:0]
    elif lone.any():
        # A mark that all the models share runs past them all.
        shared = looks.overlaid if looks.facets.hue == "model" else 1
        look = replace(
            level_mark(look, curve), markersize=(14 if curve.sideways else 4) * (shared - 1) + 9
        )
    every = np.flatnonzero(lone).tolist()
    ax.plot(*_on_page(curve, x, y), **vars(look), markevery=every, label=curve.labels["model"])
    if curve.style == "points":
        arrows(ax, curve, look.color)


def level_mark(look: Look, curve: Curve) -> Look:
    """A default strategy's value beside a point."""
    joined = look.styled(False, curve.style != "points")
    return replace(joined, marker="|" if curve.sideways else "_", markersize=9)


def arrows(ax: Axes, curve: Curve, colour: Any, **style: Any) -> None:
    """Point to the intervals, or else the values, that leave the axis."""
    along, (least, most) = _limits(ax, curve)
    curve = curve.between(along)
    low, high = (curve.y, curve.y) if curve.band is None else curve.band
    shapes = "<>" if curve.sideways else "v^"
    for cut, edge, shape in zip((low < least, high > most), (least, most), shapes, strict=True):
        if cut.any():
            places = _on_page(curve, curve.x[cut], np.full(cut.sum(), edge))
            ax.plot(*places, shape, color=colour, markersize=4, clip_on=False, **style)


def _on_page(curve: Curve, x: Any, y: Any) -> tuple[Any, Any]:
    return (y, x) if curve.sideways else (x, y)


def _limits(ax: Axes, curve: Curve) -> tuple[Any, Any]:
    """Those of the curve's x, then of its y."""
    return _on_page(curve, ax.get_xlim(), ax.get_ylim())


def _draw_band(ax: Axes, x: Array, band: Array, colour: Any, looks: Looks) -> None:
    """Tints of several colours would mix into one that is nobody's, so those are two thin lines."""
    if looks.overlaid == 1:
        ax.fill_between(x, *band, color=colour, **TINT)
    else:
        ax.add_collection(LineCollection([np.c_[x, side] for side in band], color=colour, **EDGE))
