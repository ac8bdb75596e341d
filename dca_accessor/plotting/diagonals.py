"""Figures that are read against a diagonal: the ROC curve and calibration."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes

from ..messages import InputError
from ..schema import LONG_NAMES
from ..summaries.views import at_thresholds, checked, labels, with_dims
from ..summaries.words import percent
from .curves import Curve
from .engine import Chart, draw
from .looks import Look, Looks
from .options import Options
from .points import estimates, of_models
from .scales import Limits, Scale, finite, heights, padded, share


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
    ds = of_models(ds)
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
    points = estimates(ds, "observed", options).assign(x=ds["predicted"])

    def square(curves: Sequence[Curve]) -> Limits:
        return padded(finite([np.zeros(1), heights(curves), *(curve.x for curve in curves)]), 0.03)

    x, y = (Scale(LONG_NAMES[name], square, percent) for name in ("predicted", "observed"))
    entries = {"Perfect calibration": _DIAGONAL}
    chart = Chart(ds, points, "bin", x, y, aspect=1, decorate=_diagonal, entries=entries)
    return draw(chart, options)


_DIAGONAL = Look("0.55", ":", 1, zorder=1)


def _diagonal(ax: Axes, curves: Sequence[Curve], looks: Looks) -> None:
    if any(curve.drawn.any() for curve in curves):
        ax.plot([0, 1], [0, 1], **vars(_DIAGONAL))
