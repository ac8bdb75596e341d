"""The figures of a Dataset. Each says what to draw, and leaves the rest to the engine."""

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
from ..summaries.uncertainty import compare, interval
from ..summaries.views import at_thresholds, checked, has_replicates, labels, user_models, with_dims
from ..summaries.words import in_sentence, people, percent
from .curves import Curve
from .engine import Chart, draw
from .horizontal import threshold_scale, time_scale
from .looks import Look, Looks
from .options import Options
from .scales import Limits, Scale, benefit, finite, from_zero, gain, heights, padded, share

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
    points = _estimates(ds if y in _BENEFITS else _without_defaults(ds), y, settings)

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
    ds = _curves(ds)
    points = _stacked({name: _estimates(ds, name, options) for name in _ACCURACY})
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
    ds = _curves(ds)
    require_per(per)
    flagged, events = (_estimates(ds, name, options) for name in ("positive_rate", "tp"))
    points = _stacked({"Flagged": flagged, "Flagged, with the event": events / ds["total"]}) * per
    scale = Scale(f"Number per {people(per)}", from_zero, relative=False)
    return draw(
        replace(_against(ds, points, "threshold", scale, xaxis, False), dashed=True), options
    )


def roc(ds: xr.Dataset, thresholds: Any = None, **options: Unpack[Options]) -> sns.FacetGrid | Axes:
    """Draw the ROC curve through the estimated thresholds, and mark a few of them.

    ``thresholds`` are those to mark: by default up to three that split the people differently. A
    dot shows each end of a long straight stretch, within which nothing was estimated. For a rare
    outcome, estimate finer thresholds; for the AUC, use `performance`.

    Examples
    --------
    >>> gbsg_curves.dca.plot.roc(0.4).legend.get_texts()[-1].get_text()
    'Threshold 40%'
    """
    ds = _curves(ds)
    grid = labels(ds, "threshold")
    marked = (
        _telling(ds) if thresholds is None else labels(at_thresholds(ds, thresholds), "threshold")
    )
    if len(marked) > len(shapes := "o^sDvP"):
        raise InputError(f"thresholds: at most {len(shapes)} can be told apart. Mark fewer.")
    mark = Look(linestyle="", markersize=6, markerfacecolor="white", zorder=4)
    marks = {q: replace(mark, marker=shape) for q, shape in zip(marked, shapes, strict=False)}

    def decorate(ax: Axes, curves: Sequence[Curve], looks: Looks) -> None:
        _diagonal(ax, curves, looks)
        for curve in curves:
            colour, long = (
                looks.of(curve.labels).color,
                np.hypot(np.diff(curve.x), np.diff(curve.y)) > 0.2,
            )
            ends = np.append(long, False) | np.append(False, long)
            ax.scatter(curve.x[ends], curve.y[ends], s=12, color=colour, zorder=3)
            # A yes/no test is one point, whatever the threshold.
            if len(grid) == 1 or not curve.isolated().any():
                for q, look in marks.items():
                    at = grid.index(q)
                    ax.plot(curve.x[at], curve.y[at], **vars(replace(look, color=colour)))

    entries = {f"Threshold {percent(q)}": look for q, look in marks.items()}
    points = xr.Dataset({"x": 1 - ds["specificity"], "y": ds["sensitivity"]})
    x, y = share("1 − specificity"), share("Sensitivity")
    chart = Chart(
        ds,
        points,
        "threshold",
        x,
        y,
        aspect=1,
        second_cue="linestyle",
        decorate=decorate,
        entries=entries,
    )
    return draw(chart, options)


def _telling(ds: xr.Dataset) -> list[float]:
    """Up to three thresholds, round ones if possible, at which some but not all are positive."""
    rate = ds["positive_rate"].transpose("threshold", ...).values.reshape(ds.sizes["threshold"], -1)
    grid = np.array(labels(ds, "threshold"))
    splitting = grid[((rate > 0.01) & (rate < 0.99)).any(axis=1) & (grid > 0)].tolist()
    usual = [q for q in (0.1, 0.2, 0.5) if q in splitting]
    return usual if len(usual) > 1 else splitting[:: len(splitting) // 3 + 1]


def calibration(ds: xr.Dataset, **options: Unpack[Options]) -> sns.FacetGrid | Axes:
    """Draw observed against predicted risk, in tenths of risk, from a result of `performance`.

    Examples
    --------
    >>> biopsy = dca_accessor.datasets.simulate_biopsy()
    >>> biopsy.dca.performance("cancer", "calibrated").dca.plot.calibration().ax.get_xlabel()
    'Predicted risk'
    """
    ds = with_dims(checked(ds, "predicted", "observed", "bin"), "model", "bin")
    points = _estimates(ds, "observed", options).assign(x=ds["predicted"])

    def square(curves: Sequence[Curve]) -> Limits:
        return padded(finite([np.zeros(1), heights(curves), *(curve.x for curve in curves)]), 0.03)

    x, y = (Scale(LONG_NAMES[name], square, percent) for name in ("predicted", "observed"))
    entries = {"Perfect calibration": _DIAGONAL}
    chart = Chart(ds, points, "bin", x, y, aspect=1, decorate=_diagonal, entries=entries)
    return draw(chart, options)


_DIAGONAL = Look("0.55", ":", 1, zorder=1)


def _diagonal(ax: Axes, curves: Sequence[Curve], looks: Looks) -> None:
    if any(len(finite([curve.x + curve.y])) for curve in curves):
        ax.plot([0, 1], [0, 1], **vars(_DIAGONAL))


def _curves(ds: xr.Dataset) -> xr.Dataset:
    ds = with_dims(checked(ds, "tp", "threshold"), "model", "threshold")
    return _without_defaults(ds.sortby("threshold"))


def _without_defaults(ds: xr.Dataset) -> xr.Dataset:
    return ds.sel(model=user_models(ds)) if user_models(ds) else ds


def _estimates(ds: xr.Dataset, measure: str, options: Options) -> xr.Dataset:
    level = options.get("level", 0.95)
    if level is None or not has_replicates(ds):
        return xr.Dataset({"y": ds[measure]})
    # The default strategies are drawn without bands, so theirs are not worked out.
    limits = interval(_without_defaults(ds), measure, level).drop_vars("estimate")
    return limits.reindex(model=ds["model"].values).assign(y=ds[measure].reset_coords(drop=True))


def _stacked(measures: dict[str, xr.Dataset]) -> xr.Dataset:
    return xr.concat(
        [part.expand_dims(measure=[name]) for name, part in measures.items()], "measure"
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
    shown = ds["net_benefit"] if benefits else _without_defaults(ds)["positive_rate"]
    reach = ((shown > 0) * ds["threshold"]).max(["model", "threshold"])
    points = points.assign(x=ds["threshold"], reach=reach)
    return Chart(ds, points, along, threshold_scale(ds, xaxis), y)
