"""A Dataset as DataFrames."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..measures import imbalance
from ..messages import InputError, require_choice
from ..schema import CELLS, LONG_NAMES, PER_GROUP, PER_MODEL
from .uncertainty import compare, interval
from .views import at_thresholds, checked, has_replicates, selected, user_models, with_dims
from .words import people, percent

_PER_PERSON = {"net_benefit": "Net benefit", "interventions_avoided": "Net interventions avoided"}
_DENOMINATORS = {
    "sensitivity": "events",
    "specificity": "non-events",
    "ppv": "positives",
    "npv": "negatives",
    "positive_rate": "people",
    "prevalence": "people",
    "standardized_net_benefit": "events",
}
_CURVE_MEASURES = (*_PER_PERSON, "sensitivity", "specificity", "ppv", "npv")
_SCORES = ("auc", "brier", "scaled_brier", "observed_expected")


def to_frame(ds: xr.Dataset) -> pd.DataFrame:
    """Give the estimates as a tidy DataFrame, one row each. Replicates are left out.

    Examples
    --------
    >>> gbsg_curves.dca.to_frame().loc[:1, ["model", "threshold", "horizon", "net_benefit"]]
          model  threshold  horizon  net_benefit
    0  Clinical       0.00        5     0.508355
    1  Clinical       0.01        5     0.503389
    """
    return _tidy(checked(ds).drop_dims("replicate", errors="ignore"))


def _tidy(ds: xr.Dataset) -> pd.DataFrame:
    """Labels, then values, in the order of the largest variable's dimensions."""
    dims = max((variable.dims for variable in ds.data_vars.values()), key=len)
    dims = (*dims, *(dim for dim in ds.dims if dim not in dims), *selected(ds))
    order = sorted(dims, key=lambda dim: {"model": 0, "threshold": 1}.get(str(dim), 2))
    return with_dims(ds, *order).to_dataframe(order).reset_index()


def useful_range(ds: xr.Dataset) -> pd.DataFrame:
    """Give each run of thresholds at which a model beats both Treat all and Treat none.

    The runs come from the estimates; `compare` says how sure the gain is.

    Returns
    -------
    pandas.DataFrame
        A row per run, with its first and last threshold as ``low`` and ``high``. A model that is
        never useful has no row.

    Examples
    --------
    >>> test = pd.DataFrame({"ill": [1, 1, 0, 0, 0], "test": [1, 1, 1, 0, 0]})
    >>> test.dca.net_benefit("ill", "test").dca.useful_range()
      model   low  high
    0  test  0.01  0.66
    """
    ds = checked(ds, "net_benefit", "threshold").drop_dims("replicate", errors="ignore")
    ds = with_dims(ds, *selected(ds)).sortby("threshold")
    gains = compare(ds)["difference"].where(ds["model"].isin(user_models(ds)))
    useful = (gains > 0).transpose("model", ..., "threshold")
    edges = np.diff(useful.values.astype(np.int8), prepend=0, append=0)
    (*places, first), (*_, past) = np.nonzero(edges > 0), np.nonzero(edges < 0)
    thresholds = ds["threshold"].values
    columns = {dim: ds[dim].values[at] for dim, at in zip(useful.dims[:-1], places, strict=True)}
    return pd.DataFrame(columns | {"low": thresholds[first], "high": thresholds[past - 1]})


def diagnostics(ds: xr.Dataset) -> pd.DataFrame:
    """Give the counts and weights of each group, and each model's imbalance.

    The share of people who are positive is known without any weights, so the weights should
    reproduce it. ``imbalance`` is their largest miss over the thresholds. It grows when censoring
    depends on risk in a way that the censoring model does not capture.

    Returns
    -------
    pandas.DataFrame
        A row per model and group.

    Examples
    --------
    >>> gbsg_curves.dca.diagnostics()[["model", "n_events", "n_censored", "n_at_risk"]]
          model  n_events  n_censored  n_at_risk
    0  Clinical       285         280        121
    1       PGR       285         280        121
    """
    ds = with_dims(checked(ds), "model", "threshold")
    ds = ds.sel(model=user_models(ds)) if user_models(ds) else ds
    result = ds[[name for name in PER_GROUP if name in ds]]
    if "tp" in ds:
        gaps = imbalance(ds["tp"], ds["fp"], ds["total"], ds["positive_rate"])
        result["imbalance"] = gaps.reduce(np.fmax.reduce, "threshold")
        result = (
            result.reduce(np.fmax.reduce, "threshold") if "threshold" in result.dims else result
        )
    return _tidy(result.drop_vars("harm", errors="ignore"))


def table(
    ds: xr.Dataset,
    thresholds: Any = None,
    measures: str | Sequence[str] | None = None,
    *,
    per: int = 1000,
    level: float = 0.95,
) -> pd.DataFrame:
    """Give the table for a paper: text cells, with intervals where there are replicates.

    Parameters
    ----------
    ds
        A result of `net_benefit` or `performance`.
    thresholds
        The thresholds to show. The default is all of them if there are few, and otherwise 5%, 10%,
        20%, 30% and 50%.
    measures
        The variables to show. The default is net benefit, interventions avoided, sensitivity,
        specificity and the predictive values; or the scores of `performance`.
    per
        The number of people that net benefit and the cells refer to.
    level
        The confidence level.

    Examples
    --------
    >>> gbsg_curves.drop_dims("replicate").dca.table(0.4, "net_benefit").iloc[:, 0].tolist()
    ['204.3', '204.1', '180.6', '0.0']
    """
    ds = checked(ds)
    require_per(per)
    if "tp" in ds:
        ds = at_thresholds(
            checked(ds, "threshold"), few_thresholds(ds) if thresholds is None else thresholds
        )
    elif thresholds is not None:
        raise InputError("thresholds: the scores of performance() have none. Leave it out.")
    if measures is None:
        measures = _CURVE_MEASURES if "tp" in ds else _SCORES
    names = [measures] if isinstance(measures, str) else list(measures)
    for name in names or [""]:
        require_choice("measures", name, [known for known in LONG_NAMES if known in ds])

    ds = with_dims(ds, *selected(ds))
    cells = xr.Dataset(
        dict(_column(ds, name, per, level) for name in names), {"model": ds["model"]}
    )
    last: list[Hashable] = [dim for dim in ("threshold", "model", "bin") if dim in cells.dims]
    order = [dim for dim in ds["n"].dims if dim not in last and dim in cells.dims] + last
    frame = cells.reset_coords(drop=True).to_dataframe(order)
    return frame.rename(index=percent, level="threshold") if "threshold" in order else frame


def few_thresholds(ds: xr.Dataset) -> Any:
    grid = np.atleast_1d(ds["threshold"].values)
    usual = grid[np.isin(grid, (0.05, 0.1, 0.2, 0.3, 0.5))]
    if len(grid) <= 8:
        return grid
    return usual if len(usual) >= 3 else grid[np.linspace(0, len(grid) - 1, 5).astype(int)]


def require_per(per: Any) -> None:
    if not (isinstance(per, int | float | np.integer) and 0 < per < np.inf):
        raise InputError(f"per={per!r}: give a number of people, such as 1000.")


def _column(ds: xr.Dataset, name: str, per: int, level: float) -> tuple[str, xr.DataArray]:
    header, scale, digits = LONG_NAMES[name], xr.DataArray(1), 3
    if name in _PER_PERSON or name in CELLS:
        header = f"{_PER_PERSON.get(name, header)} per {people(per)}"
        scale = per / ds["total"] if name in CELLS else xr.DataArray(per)
        digits = max(0, 4 - int(np.log10(per)))
    elif name in _DENOMINATORS:
        header, scale, digits = f"{header}, % of {_DENOMINATORS[name]}", xr.DataArray(100), 1
    elif name == "n" or name.startswith("n_"):
        digits = 0

    def cell(estimate: float, *limits: float) -> str:
        first, *rest = (f"{x:z,.{digits}f}".replace("-", "−") for x in (estimate, *limits))
        text = f"{first} ({' to '.join(rest)})" if limits and not np.isnan(limits[0]) else first
        return "–" if np.isnan(estimate) else text.replace("inf", "∞")

    parts = [ds[name]]
    if has_replicates(ds) and name in (*PER_MODEL, "prevalence"):
        parts = list(interval(ds, name, level).data_vars.values())
        header += f" ({percent(level)} CI)"
    scaled = [part * scale for part in parts]
    with np.errstate(invalid="ignore"):
        return header, xr.apply_ufunc(np.frompyfunc(cell, len(parts), 1), *scaled)
