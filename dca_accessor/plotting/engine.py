"""The faceting engine that draws every figure of a Dataset."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..schema import DEFAULT_STRATEGIES, Array
from ..summaries.views import labels, selected, user_models, with_dims
from ..summaries.words import heading
from .facets import Facets, Grid
from .layout import Canvas
from .lines import Curve, Looks
from .options import Options, require_known
from .scales import Scale, sharing


@dataclass(frozen=True)
class Chart:
    """What a figure shows, before it is laid out."""

    ds: xr.Dataset
    #: ``x`` and ``y``, and perhaps ``lower`` and ``upper``. A curve runs along one dimension.
    points: xr.Dataset
    along: str
    x: Scale
    y: Scale
    aspect: float = 1.3
    #: Mark every estimate, with bars in place of bands.
    discrete: bool = False
    #: Tell the dimension ``measure`` apart by dash, even where a facet is free.
    dashed: bool = False
    #: What tells the hues apart in greyscale.
    second_cue: Literal["marker", "linestyle"] = "marker"
    #: Draws whatever else a panel holds, and the legend's entries for it.
    decorate: Callable[[Axes, Sequence[Curve], Looks], None] = lambda ax, curves, looks: None
    entries: dict[str, Line2D] = field(default_factory=dict)


def draw(chart: Chart, options: Options) -> Grid | Axes:
    require_known(options)
    ds = with_dims(chart.ds, *selected(chart.ds))
    points = with_dims(chart.points, *selected(chart.points))
    dims = [dim for dim in (*ds["n"].dims, *points["y"].dims) if dim in points.dims]
    levels = {dim: labels(points, dim) for dim in dict.fromkeys(dims) if dim != chart.along}
    # Treat all and Treat none stand in every panel, and get none of their own.
    defaults = [name for name in levels["model"] if name in DEFAULT_STRATEGIES]
    levels["model"] = user_models(points) or defaults[:1]
    facets = Facets.assign(levels, options, chart.dashed)
    looks, curves_of = (
        Looks(ds, facets, options, chart.second_cue),
        _cutter(points, chart.along, facets, defaults),
    )

    canvas = Canvas(facets, options, chart.aspect)
    axes = canvas.axes
    fixed = {dim: values[0] for dim, values in levels.items() if len(values) == 1}
    if facets.hue == "model":
        fixed.pop("model", None)
    fixed = {dim: value for dim, value in fixed.items() if dim not in facets.dims}
    places = [panel | fixed for panel in facets.panels]
    counts = ds[["n", "n_events", "prevalence"]].reset_coords(drop=True)
    groups = [counts.sel({d: v for d, v in at.items() if d in counts.dims}) for at in places]
    panels = [curves_of(panel) for panel in facets.panels]

    prevalences = [group["prevalence"].values for group in groups]
    _scale(axes, panels, prevalences, chart, facets.columns, options)
    for ax, curves, group, at in zip(axes, panels, groups, facets.panels, strict=True):
        for curve in curves:
            looks.draw(ax, curve, chart.discrete, dodge=chart.along != "bin")
        chart.decorate(ax, curves, looks)
        _explain_absence(ax, curves, group)
        title = "\n".join(
            filter(None, [heading(ds, at if len(axes) > 1 else at | fixed), _counted(group)])
        )
        canvas.label(ax, title, chart.x.label, chart.y.label, chart.x.ends)
    return canvas.finish(heading(ds, fixed), looks.legend(defaults) | chart.entries)


def _cutter(
    points: xr.Dataset, along: str, facets: Facets, defaults: list[str]
) -> Callable[[dict[Hashable, Any]], list[Curve]]:
    """A function from a panel's labels to its curves."""
    dims = list(facets.levels)
    names = ["x", "y", *(name for name in ("lower", "upper") if name in points)]
    stacked = (
        points[names]
        .reset_coords(drop=True)
        .to_dataarray()
        .transpose(*dims, "variable", along)
        .values
    )
    stacked = np.where(np.isfinite(stacked), stacked, np.nan)
    position = {dim: {label: i for i, label in enumerate(labels(points, dim))} for dim in dims}

    def curves(panel: dict[Hashable, Any]) -> list[Curve]:
        inside = {dim: [panel[dim]] if dim in panel else list(facets.levels[dim]) for dim in dims}
        inside["model"] = list(dict.fromkeys([*inside["model"], *defaults]))
        result = []
        for combination in product(*inside.values()):
            at = dict(zip(dims, combination, strict=True))
            x, y, *band = stacked[tuple(position[dim][at[dim]] for dim in dims)]
            result.append(Curve(at, x, y, np.array(band) if band else None))
        return result

    return curves


def _scale(
    axes: list[Any],
    panels: list[list[Curve]],
    prevalences: list[Array],
    chart: Chart,
    columns: int,
    options: Options,
) -> None:
    """Set the limits, x first, since only what lies within them decides those of y."""
    for members in sharing("sharex", options.get("sharex"), chart.x, prevalences, columns):
        leader = axes[members[0]]
        chart.x.apply(leader.xaxis)
        leader.set_xlim(chart.x.limits([c for m in members for c in panels[m]]))
        leader.set_xlim(options.get("xlim"))
        for member in members[1:]:
            axes[member].sharex(leader)
    for members in sharing("sharey", options.get("sharey"), chart.y, prevalences, columns):
        leader = axes[members[0]]
        chart.y.apply(leader.yaxis)
        leader.set_ylim(chart.y.limits([_visible(c, axes[m]) for m in members for c in panels[m]]))
        leader.set_ylim(options.get("ylim"))
        for member in members[1:]:
            axes[member].sharey(leader)
    for index, ax in enumerate(axes):
        ax.set_autoscale_on(False)
        shared = index % columns and ax.get_shared_y_axes().joined(ax, axes[index - 1])
        ax.tick_params(labelleft=not shared, labelbottom=True)


def _visible(curve: Curve, ax: Axes) -> Curve:
    low, high = sorted(ax.get_xlim())
    inside = (curve.x >= low) & (curve.x <= high)
    return replace(
        curve, y=curve.y[inside], band=None if curve.band is None else curve.band[:, inside]
    )


def _counted(group: xr.Dataset) -> str:
    """The group's size and events, as far as every curve in the panel shares them."""
    n, events = (np.unique(group[name].values) for name in ("n", "n_events"))
    if len(n) > 1 or np.isnan(n[0]):
        return ""
    noun = "event" if events[0] == 1 else "events"
    return f"n = {n[0]:,.0f}" + (f", {events[0]:,.0f} {noun}" if len(events) == 1 and n[0] else "")


def _explain_absence(ax: Axes, curves: Sequence[Curve], group: xr.Dataset) -> None:
    if any(np.isfinite(c.x + c.y).any() for c in curves):
        return
    words = "Not estimable" if (group["n"] > 0).any() else "No one in this group"
    ax.text(0.5, 0.5, words, transform=ax.transAxes, ha="center", va="center", color="0.35")
