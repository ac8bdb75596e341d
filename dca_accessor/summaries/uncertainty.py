"""Intervals, paired comparisons and the value of information."""

from typing import Any

import numpy as np
import xarray as xr

from ..measures import gap, treat_all
from ..messages import InputError, counted, warn
from ..schema import LONG_NAMES, REPLICATES, TREAT_ALL, TREAT_NONE, Array
from .views import checked, has_replicates, require_measure, user_models, values, with_dims
from .words import in_sentence

_LOWER_IS_BETTER = ("fp", "fn", "lr_negative", "brier")


def interval(ds: xr.Dataset, measure: str = "net_benefit", level: float = 0.95) -> xr.Dataset:
    """Give pointwise percentile intervals from the bootstrap, widened to hold the estimate.

    Parameters
    ----------
    ds
        A result with replicates.
    measure
        Any variable that has a ``model`` dimension, or ``"prevalence"``.
    level
        The confidence level.

    Returns
    -------
    xarray.Dataset
        ``estimate``, ``lower`` and ``upper``. Where over 5% of an estimate's replicates do not
        exist, its limits are NaN, with a warning.

    Examples
    --------
    >>> gbsg_curves.dca.interval().sel(model="PGR", threshold=0.4, horizon=5).to_pandas().round(2)
    estimate    0.20
    lower       0.14
    upper       0.26
    dtype: float64
    """
    ds = checked(ds)
    require_measure(ds, "measure", measure)
    estimate = ds[measure]
    limits = _limits(estimate, values(ds, measure, replicates=True), level)
    return _described({"estimate": estimate, **limits}, LONG_NAMES[measure], level=level)


def compare(
    ds: xr.Dataset, reference: str | None = None, measure: str = "net_benefit", level: float = 0.95
) -> xr.Dataset:
    """Give each model's difference from a reference, paired within every replicate.

    Parameters
    ----------
    ds
        A result, with or without replicates.
    reference
        A model's name. For net benefit, the default is the better of Treat all and Treat none at
        each threshold, chosen once from the estimates.
    measure
        Any variable that has a ``model`` dimension.
    level
        The confidence level.

    Returns
    -------
    xarray.Dataset
        ``difference``, in which a gap under 1e-12 is 0, and the coordinate ``reference``. With
        replicates, also ``lower``, ``upper`` and ``probability_better``: the share of replicates
        in which the model is strictly higher (lower, for errors; nearer 1, for
        ``observed_expected``).

    Examples
    --------
    >>> gain = gbsg_curves.dca.compare("Clinical").sel(model="PGR", threshold=0.4, horizon=5)
    >>> bool(gain.lower < 0 < gain.upper)
    True
    """
    ds = checked(ds)
    require_measure(ds, "measure", measure)
    if measure == "prevalence" or (reference is None and measure != "net_benefit"):
        raise InputError(
            f"To compare {measure}, it must differ by model and you must name a reference."
        )

    all_is_better = None if reference is not None else gap(_treat_all(ds, False), 0) > 0

    def pair(replicates: bool) -> tuple[xr.DataArray, xr.DataArray]:
        own = values(ds, measure, replicates=replicates)
        if reference is not None:
            return own, values(ds, measure, replicates=replicates, model=reference)
        return own, _treat_all(ds, replicates).where(all_is_better, 0)

    variables = {"difference": gap(*pair(False))}
    if has_replicates(ds):
        own, other = pair(True)
        differences = gap(own, other)
        variables |= _limits(variables["difference"], differences, level)
        advantage = -differences if measure in _LOWER_IS_BETTER else differences
        if measure == "observed_expected":
            advantage = gap(abs(other - 1), abs(own - 1))
        share = (advantage > 0).sum("replicate") / advantage.count("replicate").clip(min=1)
        variables["probability_better"] = share.where(variables["lower"].notnull())
    result = _described(variables, f"Difference in {in_sentence(measure)}", level=level)
    chosen = reference or xr.where(all_is_better, TREAT_ALL, TREAT_NONE)
    return result.assign_coords(reference=chosen)


def evpi(ds: xr.Dataset) -> xr.DataArray:
    """Give the expected value of perfect information, in net benefit per person.

    It is what knowing the best strategy for certain would be worth: the mean over replicates of
    the best strategy's net benefit, less the best mean. Treat all and Treat none always compete.

    Examples
    --------
    >>> bool((gbsg_curves.dca.evpi() >= 0).all())
    True
    """
    ds = checked(ds, "net_benefit", "threshold")
    whole = with_dims(ds, "model")
    models = values(whole, "net_benefit", replicates=True).sel(model=user_models(ds))
    # Where Treat all has no net benefit, at threshold 1, it does no better than Treat none.
    everyone = _treat_all(whole, True).fillna(0 * whole[REPLICATES.format("prevalence")])
    everyone = everyone.max("model") if "model" in everyone.dims else everyone
    models = models.drop_vars(["model", "harm"])
    strategies = xr.concat(
        [models, everyone, 0 * everyone], "model", coords="minimal", compat="override"
    )
    complete = strategies.notnull().all("model")
    exists = whole["net_benefit"].sel(model=user_models(ds)).notnull().all("model")
    reliable = _reliable(exists & complete.any("replicate"), complete.mean("replicate"))
    kept, count = strategies.where(complete, 0), complete.sum("replicate").clip(min=1)
    value = gap(
        kept.max("model").sum("replicate") / count, kept.sum("replicate").max("model") / count
    )
    result = value.where(reliable).rename("evpi").drop_attrs()
    return result.assign_attrs(long_name="Expected value of perfect information")


def _treat_all(ds: xr.Dataset, replicates: bool) -> xr.DataArray:
    prevalence = checked(ds, "threshold")[
        REPLICATES.format("prevalence") if replicates else "prevalence"
    ]
    with np.errstate(divide="ignore", invalid="ignore"):
        return treat_all(prevalence, ds["threshold"])


def _limits(
    estimate: xr.DataArray, replicates: xr.DataArray, level: float
) -> dict[str, xr.DataArray]:
    if not (isinstance(level, float) and 0 < level < 1):
        raise InputError(f"level={level!r}: give a proportion, such as 0.95.")
    estimate = estimate.broadcast_like(replicates.isel(replicate=0, drop=True)).transpose(
        *estimate.dims, ...
    )
    ordered = np.sort(replicates.transpose(*estimate.dims, "replicate").values)
    count = np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True)
    reliable = _reliable(estimate.notnull(), estimate.copy(data=count[..., 0] / ordered.shape[-1]))
    lower, upper = (_quantile(ordered, count, p) for p in ((1 - level) / 2, (1 + level) / 2))
    return {
        "lower": estimate.copy(data=np.minimum(lower, estimate.values)).where(reliable),
        "upper": estimate.copy(data=np.maximum(upper, estimate.values)).where(reliable),
    }


def _quantile(ordered: Array, count: Array, probability: float) -> Array:
    """NumPy's default quantile of the first ``count`` values, some of which may be infinite."""
    place = probability * np.maximum(count - 1, 0)
    low, high = (np.take_along_axis(ordered, f(place).astype(int), -1) for f in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):
        between = low + (high - low) * (place % 1)
    return np.where(np.isinf(low), low, between)[..., 0]


def _reliable(exists: xr.DataArray, share: xr.DataArray) -> xr.DataArray:
    """Where an estimate exists, and so do 95% of its replicates."""
    enough = share >= 0.95 - 1e-9
    if lacking := int((exists & ~enough).sum()):
        warn(
            [
                f"For {counted(lacking, 'estimate')}, over 5% of the replicates do not exist, so "
                "the result is NaN there. Too few people are in the group, or are followed to the "
                "horizon: try larger groups or an earlier horizon."
            ]
        )
    return exists & enough


def _described(variables: dict[str, xr.DataArray], name: str, **attrs: Any) -> xr.Dataset:
    names = {
        "lower": f"{name}, lower limit",
        "upper": f"{name}, upper limit",
        "probability_better": "Share of replicates in which the model is better",
    }
    result = xr.Dataset(variables, attrs=attrs).copy()
    for key in variables:
        result[key].attrs = {"long_name": names.get(key, name)}
    return result
