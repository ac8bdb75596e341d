"""The horizontal axis of a curve: thresholds, or horizons or landmarks at one threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from ..messages import require_choice
from ..schema import DEFAULT_THRESHOLDS, Array
from ..summaries.views import with_dims
from ..summaries.words import odds, percent, time_unit
from .lines import Curve
from .scales import Limits, Scale, padded

_PREFERENCE = ("More worried about the disease", "More worried about the intervention")


def threshold_scale(ds: xr.Dataset, xaxis: Any, worth_showing: xr.DataArray) -> Scale:
    """The default grid ends after the last threshold that is worth showing for any curve."""
    custom = isinstance(xaxis, tuple) and len(xaxis) == 2
    if not custom:
        require_choice("xaxis", xaxis, ("percent", "odds", "preference"))
    grid = np.atleast_1d(ds["threshold"].values)
    whole = ds.attrs.get("thresholds") != "default" or not np.array_equal(grid, DEFAULT_THRESHOLDS)
    last = (worth_showing * ds["threshold"]).max("threshold") if not whole else xr.DataArray()
    last = last.expand_dims([dim for dim in last.coords if dim not in last.dims and dim != "harm"])

    def limits(curves: Sequence[Curve]) -> Limits:
        if whole:
            return padded(grid, 0)
        places = {tuple(c.labels[d] for d in last.dims if d in c.labels) for c in curves}
        dims = [d for d in last.dims if d in curves[0].labels]
        end = max(last.sel(dict(zip(dims, at, strict=True))).values.max() for at in places)
        return 0, min(max(end + 0.01, 0.05), grid[-1])

    ticks = grid if len(grid) == 1 else None
    if xaxis == "odds":
        label = "Threshold probability, and harm:benefit"
        return Scale(label, limits, lambda q: f"{percent(q)}\n{odds(q)}", ticks)
    ends = xaxis if custom else _PREFERENCE if xaxis == "preference" else None
    return Scale("Threshold probability", limits, percent, ticks, ends=ends)


def time_scale(ds: xr.Dataset, dim: str) -> tuple[Scale, xr.DataArray]:
    """The scale of horizons or landmarks, and their positions on it."""
    moments, unit = with_dims(ds, dim)[dim], time_unit(ds)
    if moments.dtype.kind == "m":
        moments, unit = moments / np.timedelta64(1, "D"), "days"
    ticks = moments.values if moments.size <= 8 else None
    label = dim.capitalize() + (f" ({unit})" if unit else "")
    return Scale(label, lambda _: padded(moments.values), ticks=ticks, relative=False), moments


def smoothed(x: Array, y: Array, span: float) -> Array:
    """A local straight-line fit, with Gaussian weights ``span`` of the range wide. Gaps stay."""
    there, result = np.isfinite(y), y.copy()
    if there.sum() > 2:
        offsets = x[there] - x[there, None]
        weights = np.exp(-0.5 * (offsets / (span / 4 * np.ptp(x))) ** 2)
        first, second = ((weights * offsets**k).sum(axis=1, keepdims=True) for k in (1, 2))
        weights *= second - first * offsets + 1e-300
        result[there] = weights @ y[there] / weights.sum(axis=1)
    return result
