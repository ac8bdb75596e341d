"""The figures of a Dataset. Each says what to draw, and leaves the rest to the engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes

from ..messages import InputError, require_choice
from ..schema import DEFAULT_STRATEGIES, LONG_NAMES, PER_MODEL
from ..summaries.tables import require_per
from ..summaries.uncertainty import compare, interval
from ..summaries.views import at_thresholds, checked, has_replicates, labels, user_models, with_dims
from ..summaries.words import people, percent
from .engine import Chart, draw
from .horizontal import smoothed, threshold_scale, time_scale
from .lines import Curve, Look, Looks
from .options import Options
from .scales import Limits, Scale, benefit, finite, from_zero, heights, padded, share

XAxis = Literal["percent", "odds", "preference"] | tuple[str, str]

_BENEFITS = ("net_benefit", "standardized_net_benefit", "interventions_avoided")
_ACCURACY = ("sensitivity", "specificity", "ppv", "npv")


def plot(
    ds: xr.Dataset,
    /,
    y: str = "net_benefit",
    *,
    x: Literal["threshold", "horizon", "landmark"] = "threshold",
    hue: str | None = "model",
    col: str | None = None,
    row: str | None = None,
    col_wrap: int | None = None,
    ax: Axes | None = None,
    xaxis: XAxis = "percent",
    smooth: bool | float = False,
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
        ``"threshold"``; or ``"horizon"`` or ``"landmark"``, once a threshold is selected.
    hue, col, row, col_wrap, ax, **options
        Where each dimension goes, and the palette, size, limits and labels: see `Options`.
    xaxis
        ``"odds"`` adds the exchange rate to each tick. ``"preference"`` labels the ends of the axis
        in words, and a pair of strings gives your own.
    smooth
        Smooth the models' lines, over this share of the axis (``True`` is 0.1). The Dataset is not
        changed.

    Returns
    -------
    seaborn.FacetGrid, or ``ax`` if one is given

    Examples
    --------
    >>> grid = gbsg_curves.dca.plot()
    >>> [text.get_text() for text in grid.legend.get_texts()]
    ['Clinical', 'PGR', 'Treat all', 'Treat none']
    """
    ds = checked(ds)
    require_choice(
        "y", y, [name for name in PER_MODEL if name in ds and "bin" not in ds[name].dims]
    )
    require_choice(
        "x", x, [dim for dim in ("threshold", "horizon", "landmark") if dim in ds.coords]
    )
    placed = {"col": col, "row": row, "col_wrap": col_wrap, "ax": ax}
    settings: Any = options | placed | ({} if hue == "model" else {"hue": hue})
    ds = with_dims(ds, "model", x).sortby(x)
    points = _estimates(ds if y in _BENEFITS else _without_defaults(ds), y, settings)

    scale = Scale(LONG_NAMES[y], benefit if y in _BENEFITS else from_zero)
    if y in (*_ACCURACY, "positive_rate"):
        scale = share(scale.label)
    elif y == "auc":
        scale = Scale(scale.label, lambda curves: padded(np.append(heights(curves), (0.5, 1))))
    if smooth:
        points, scale = (
            _smooth(points, x, smooth),
            replace(scale, label=f"{scale.label} (smoothed)"),
        )
    return draw(_against(ds, points, x, scale, xaxis, y in _BENEFITS), settings)


def difference(
    ds: xr.Dataset,
    reference: str | None = None,
    *,
    measure: str = "net_benefit",
    xaxis: XAxis = "percent",
    **options: Unpack[Options],
) -> sns.FacetGrid | Axes:
    """Draw each model's paired difference from a reference, with its band.

    ``reference`` and ``measure`` are those of `compare`.

    Examples
    --------
    >>> gbsg_curves.dca.plot.difference("Clinical").ax.get_ylabel().splitlines()
    ['Difference in net benefit', 'from Clinical']
    """
    ds = with_dims(checked(ds, "threshold"), "model", "threshold").sortby("threshold")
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
    label = f"Difference in {LONG_NAMES[measure].lower()}\nfrom {reference or 'the better default'}"
    chart = _against(ds, points, "threshold", Scale(label, from_zero), xaxis, measure in _BENEFITS)

    def zero_line(ax: Axes, curves: Sequence[Curve], looks: Looks) -> None:
        ax.axhline(0, color="black", linewidth=0.9, zorder=1.9)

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

    ``thresholds`` are those to mark: by default 10%, 20% and 50%, if they were estimated.

    Examples
    --------
    >>> gbsg_curves.dca.plot.roc(0.4).legend.get_texts()[-1].get_text()
    'Threshold 40%'
    """
    ds = _curves(ds)
    grid = labels(ds, "threshold")
    if thresholds is None:
        usual = [q for q in (0.1, 0.2, 0.5) if q in grid]
        thresholds = usual if len(usual) > 1 else grid[:: -(-len(grid) // 3)]
    marked = labels(at_thresholds(ds, thresholds), "threshold")
    if len(marked) > len(shapes := "o^sDvP"):
        raise InputError(f"thresholds: at most {len(shapes)} can be told apart. Mark fewer.")
    marks = {
        q: Look(linestyle="", marker=shape, markersize=6, zorder=4)
        for q, shape in zip(marked, shapes, strict=False)
    }

    def decorate(ax: Axes, curves: Sequence[Curve], looks: Looks) -> None:
        _diagonal(ax, curves, looks)
        for curve in curves:
            colour = looks.of(curve.labels).color
            # A yes/no test is one point, whatever the threshold.
            for q, mark in (
                marks.items() if len(np.unique(curve.x + curve.y)) > 1 or len(grid) == 1 else ()
            ):
                style = vars(replace(mark, color=colour))
                ax.plot(
                    curve.x[grid.index(q)], curve.y[grid.index(q)], **style, markerfacecolor="white"
                )

    entries = {f"Threshold {percent(q)}": mark.handle() for q, mark in marks.items()}
    for handle in entries.values():
        handle.set_markerfacecolor("white")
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
    entries = {"Perfect calibration": _DIAGONAL.handle()}
    chart = Chart(
        ds, points, "bin", x, y, aspect=1, discrete=True, decorate=_diagonal, entries=entries
    )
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


def _smooth(points: xr.Dataset, x: str, smooth: bool | float) -> xr.Dataset:
    span = 0.1 if smooth is True else smooth
    if x != "threshold" or not (isinstance(span, float) and 0 < span <= 1):
        raise InputError("smooth is True or a share of the axis, such as 0.1, for x='threshold'.")
    dims: Any = {"input_core_dims": [[x], [x], []], "output_core_dims": [[x]]}
    lines = xr.apply_ufunc(smoothed, points[x], points, span, vectorize=True, **dims)
    return lines.where(~points["model"].isin(list(DEFAULT_STRATEGIES)), points)


def _against(
    ds: xr.Dataset, points: xr.Dataset, x: str, y: Scale, xaxis: XAxis, benefits: bool
) -> Chart:
    if x != "threshold":
        scale, positions = time_scale(ds, x)
        return Chart(ds, points.assign(x=positions), x, scale, y, discrete=True)
    worth_showing = ds["net_benefit" if benefits else "positive_rate"] > 0
    if benefits:
        worth_showing = worth_showing.any("model")
    else:
        worth_showing = _without_defaults(worth_showing.to_dataset(name="any"))["any"].any("model")
    scale = threshold_scale(ds, xaxis, worth_showing)
    return Chart(ds, points.assign(x=ds["threshold"]), x, scale, y)
