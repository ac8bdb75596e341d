"""The faceting engine that draws every figure of a Dataset."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..messages import InputError
from ..schema import DEFAULT_STRATEGIES
from ..summaries.views import labels, selected, user_models, with_dims
from ..summaries.words import heading, label
from .curves import Curve, by_panel
from .facets import Facets, Grid
from .layout import Canvas
from .looks import Look, Looks
from .options import Options, require_valid
from .scales import Scale, set_limits


@dataclass(frozen=True)
class Chart:
    """What a figure shows, before it is laid out."""

    ds: xr.Dataset
    #: ``x`` and ``y``, and perhaps the other fields of a `Curve`, which runs along one dimension.
    points: xr.Dataset
    along: str
    x: Scale
    y: Scale
    aspect: float = 1.3
    #: Tell the dimension ``measure`` apart by dash, even where a facet is free.
    dashed: bool = False
    #: What tells the hues apart in greyscale.
    second_cue: Literal["marker", "linestyle"] = "marker"
    #: Draws whatever else a panel holds, and the legend's entries for it.
    decorate: Callable[[Axes, Sequence[Curve], Looks], None] = lambda ax, curves, looks: None
    entries: dict[str, Look] = field(default_factory=dict)


def draw(chart: Chart, options: Options) -> Grid | Axes:
    require_valid(options)
    if (span := options.get("smooth")) and chart.points["x"].dims != ("threshold",):
        raise InputError("smooth is for curves against the threshold. Leave it out.")
    ds, points = (with_dims(data, *selected(data)) for data in (chart.ds, chart.points))
    dims = [dim for dim in (*ds["n"].dims, *points["y"].dims) if dim in points.dims]
    levels = {dim: labels(points, dim) for dim in dict.fromkeys(dims) if dim != chart.along}
    # Treat all and Treat none get no panel of their own.
    levels["model"] = user_models(points) or levels["model"][:1]
    facets = Facets.assign(levels, options, chart.dashed)
    looks = Looks(ds, facets, options, chart.second_cue)
    panels = by_panel(points, chart.along, facets)
    counts = ds[["n", "n_events", "prevalence"]].reset_coords(drop=True)
    groups = [_at(counts, panel) for panel in facets.panels]
    for scale, name in ((chart.x, "xlim"), (chart.y, "ylim")):
        scale.require_suits(name, options.get(name))

    canvas = Canvas(facets, options, chart.aspect)
    prevalences = [group["prevalence"].values for group in groups]
    set_limits(canvas.axes, panels, prevalences, (chart.x, chart.y), facets.columns, options)
    y_label = chart.y.label + " (smoothed)" * bool(span)
    for ax, curves, group, at in zip(canvas.axes, panels, groups, facets.panels, strict=True):
        for curve in curves:
            _draw_curve(ax, curve, chart.along, looks, 0.1 if span is True else span)
        chart.decorate(ax, curves, looks)
        if not any(curve.drawn.any() for curve in curves):
            words = "Not estimable" if (group["n"] > 0).any() else "No one in this group"
            ax.text(0.5, 0.5, words, transform=ax.transAxes, ha="center", va="center", alpha=0.7)
        place = heading(ds, at if len(panels) > 1 else at | facets.common)
        title = "\n".join(filter(None, [place, _counted(group)]))
        canvas.label(ax, title, chart.x.label, y_label, chart.x.ends)
    entries = _entries(ds, counts, facets, looks, labels(points, "model")) | chart.entries
    return canvas.finish(heading(ds, facets.common), {k: v.handle() for k, v in entries.items()})


def _draw_curve(ax: Axes, curve: Curve, along: str, looks: Looks, span: float | None) -> None:
    if span:
        curve = curve.smoothed(span * np.ptp(ax.get_xlim()))
    if along == "bin":
        # Tied risks leave some bins empty, and that is no gap in the calibration.
        curve = curve.where(np.isfinite(curve.x))
    looks.draw(ax, curve, discrete=along != "threshold", dodge=along != "bin")


def _at(counts: xr.Dataset, where: Mapping[Hashable, Any]) -> xr.Dataset:
    return counts.sel({dim: value for dim, value in where.items() if dim in counts.dims})


def _counted(group: xr.Dataset) -> str:
    """The group's size and events, as far as all of its curves share them."""
    n, events = (np.unique(group[name].values) for name in ("n", "n_events"))
    if len(n) > 1 or np.isnan(n[0]):
        return ""
    noun = "event" if events[0] == 1 else "events"
    return f"n = {n[0]:,.0f}" + (f", {events[0]:,.0f} {noun}" if len(events) == 1 and n[0] else "")


def _entries(
    ds: xr.Dataset, counts: xr.Dataset, facets: Facets, looks: Looks, models: list[Any]
) -> dict[str, Look]:
    hue, dash, entries = facets.hue, facets.dash, {}
    for level in looks.hues:
        # A size that differs by hue cannot stand in the title.
        size = "" if _counted(counts) or hue in facets.dims else _counted(_at(counts, {hue: level}))
        entries[heading(ds, {hue: level}) + f" ({size})" * bool(size)] = looks.of({hue: level})
    for level in facets.levels.get(dash, ()):
        entries[label(ds, dash, level)] = Look(linestyle=looks.of({dash: level}).linestyle)
    return entries | {
        name: looks.of({"model": name}) for name in models if name in DEFAULT_STRATEGIES
    }
