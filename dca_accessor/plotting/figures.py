"""Figures along thresholds or time. Each says what to draw, and leaves the rest to the engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes

from ..messages import InputError, require_choice
from ..schema import LONG_NAMES, PER_MODEL, TREAT_ALL, TREAT_NONE
from ..summaries.tables import require_per
from ..summaries.uncertainty import compare
from ..summaries.views import checked, labels, user_models, with_dims
from ..summaries.words import in_sentence, people
from .curves import Curve
from .engine import Chart, draw
from .horizontal import threshold_scale, time_scale
from .looks import Looks
from .options import Options
from .points import estimates, of_models, stacked, without_defaults
from .scales import Scale, benefit, from_zero, gain, heights, padded, share

X = Literal["threshold", "horizon", "landmark"] | None
XAxis = Literal["percent", "odds", "preference"] | tuple[str, str]

_BENEFITS = ("net_benefit", "standardized_net_benefit", "interventions_avoided")
_ACCURACY = ("sensitivity", "specificity", "ppv", "npv")


def plot(
    ds: xr.Dataset,
    /,
    y: str = "net_benefit",
    *,
    x: X = None,
    hue: str | None = "model",
    col: str | None = None,
    row: str | None = None,
    col_wrap: int | None = None,
    ax: Axes | None = None,
    xaxis: XAxis = "percent",
    **options: Any,
) -> sns.FacetGrid | Axes:
    """Draw decision curves, or any other measure, with bands where there are replicates.

    Parameters
    ----------
    ds
        A result of `net_benefit`; or of `performance`, to draw a score by horizon or landmark.
    y
        Any variable that has a ``model`` dimension.
    x
        ``"threshold"`` by default; or ``"horizon"`` or ``"landmark"``, at a selected threshold.
    hue, col, row, col_wrap, ax, **options
        Where each dimension goes, and the palette, size, limits and labels: see `Options`.
    xaxis
        ``"odds"`` adds the exchange rate to each tick. ``"preference"`` labels the ends of the axis
        in words, and a pair of strings gives your own.

    Returns
    -------
    seaborn.FacetGrid, or ``ax`` if one is given

    Examples
    --------
    >>> grid = gbsg_curves.dca.plot()
    >>> [text.get_text() for text in grid.legend.get_texts()]
    ['Clinical', 'PGR', 'Treat all', 'Treat none']
    """
    settings: Any = options | {"hue": hue, "col": col, "row": row, "col_wrap": col_wrap, "ax": ax}
    ds, along = _along(checked(ds), x)
    require_choice(
        "y", y, [name for name in PER_MODEL if name in ds and "bin" not in ds[name].dims]
    )
    points = estimates(ds if y in _BENEFITS else without_defaults(ds), y, settings)

    scale = Scale(LONG_NAMES[y], benefit if y in _BENEFITS else from_zero)
    if y in (*_ACCURACY, "positive_rate"):
        scale = share(scale.label)
    elif y == "auc":
        scale = Scale(scale.label, lambda curves: padded(np.append(heights(curves), (0.5, 1))))
    return draw(_against(ds, points, along, scale, xaxis, y in _BENEFITS), settings)


def difference(
    ds: xr.Dataset,
    reference: str | None = None,
    *,
    measure: str = "net_benefit",
    x: X = None,
    xaxis: XAxis = "percent",
    **options: Unpack[Options],
) -> sns.FacetGrid | Axes:
    """Draw each model's paired difference from a reference, with its band.

    ``reference`` and ``measure`` are those of `compare`; ``x`` and ``xaxis`` those of `plot`.

    Examples
    --------
    >>> gbsg_curves.dca.plot.difference("Clinical").ax.get_ylabel().splitlines()
    ['Difference in net benefit', 'from Clinical']
    """
    ds, along = _along(checked(ds), x)
    others = [name for name in user_models(ds) if name != reference]
    if not others:
        raise InputError("There is no model to compare with the reference. Choose another one.")
    level = options.get("level", 0.95)
    source = ds if level is not None else ds.drop_dims("replicate", errors="ignore")
    source = source.sel(
        model=[name for name in labels(ds, "model") if name in (*others, reference)]
    )
    points = (
        compare(source, reference, measure, level or 0.95).sel(model=others).rename(difference="y")
    )
    label = f"Difference in {in_sentence(measure)}\nfrom {reference or 'the better default'}"
    scale = Scale(label, gain if measure in _BENEFITS else from_zero)
    points = points.assign(ceiling=ds[measure].fillna(0).max(["model", along]))
    chart = _against(ds, points, along, scale, xaxis, measure in _BENEFITS)
    if reference == TREAT_ALL and measure == "net_benefit" and along == "threshold":
        # Soon after the prevalence every gain has left the panel, and there is no more to see.
        in_view = ((points["y"] <= points["ceiling"]) * ds["threshold"]).max(["model", along])
        chart.points["reach"] = np.minimum(chart.points["reach"], in_view)

    def zero_line(ax: Axes, curves: Sequence[Curve], looks: Looks) -> None:
        ax.axhline(0, **vars(looks.of({"model": TREAT_NONE})))

    return draw(replace(chart, decorate=zero_line), options)


def accuracy(
    ds: xr.Dataset, *, xaxis: XAxis = "percent", **options: Unpack[Options]
) -> sns.FacetGrid | Axes:
    """Draw sensitivity, specificity and the predictive values against the threshold.

    They lie along a dimension ``measure``, which takes a facet if one is free and dashes otherwise.

    Examples
    --------
    >>> gbsg_curves.dca.plot.accuracy().axes.size
    4
    """
    ds = of_models(ds)
    points = stacked({name: estimates(ds, name, options) for name in _ACCURACY})
    return draw(_against(ds, points, "threshold", share("Proportion"), xaxis, False), options)


def impact(
    ds: xr.Dataset, per: int = 1000, *, xaxis: XAxis = "percent", **options: Unpack[Options]
) -> sns.FacetGrid | Axes:
    """Draw how many people in every ``per`` are flagged, and how many of those have the event.

    Examples
    --------
    >>> gbsg_curves.dca.plot.impact(per=100).ax.get_ylabel()
    'Number per 100 people'
    """
    ds = of_models(ds)
    require_per(per)
    flagged, events = (estimates(ds, name, options) for name in ("positive_rate", "tp"))
    points = stacked({"Flagged": flagged, "Flagged, with the event": events / ds["total"]}) * per
    scale = Scale(f"Number per {people(per)}", from_zero, relative=False)
    return draw(
        replace(_against(ds, points, "threshold", scale, xaxis, False), dashed=True), options
    )


def _along(ds: xr.Dataset, x: X) -> tuple[xr.Dataset, str]:
    """The Dataset sorted along the dimension that curves run along, and its name."""
    possible = [dim for dim in ("threshold", "horizon", "landmark") if dim in ds.coords]
    if not possible:
        raise InputError(
            "There is no threshold or horizon to draw along. For the scores of performance(), use "
            "plot.calibration() or table()."
        )
    along = x or possible[0]
    require_choice("x", along, possible)
    return with_dims(ds, "model", along).sortby(along), along


def _against(
    ds: xr.Dataset, points: xr.Dataset, along: str, y: Scale, xaxis: XAxis, benefits: bool
) -> Chart:
    if along != "threshold":
        scale, positions = time_scale(ds, along)
        return Chart(ds, points.assign(x=positions), along, scale, y)
    shown = ds["net_benefit"] if benefits else without_defaults(ds)["positive_rate"]
    reach = ((shown > 0) * ds["threshold"]).max(["model", "threshold"])
    points = points.assign(x=ds["threshold"], reach=reach)
    return Chart(ds, points, along, threshold_scale(ds, xaxis), y)
