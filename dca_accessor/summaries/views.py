"""Reading a Dataset that may have been selected from, joined or saved."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from ..measures import MEASURES, TIE, Table
from ..messages import InputError, nearest, quoted, require_choice
from ..schema import (
    DEFAULT_STRATEGIES,
    FORMAT_VERSION,
    PER_MODEL,
    REPLICATES,
    TREAT_ALL,
    spelled,
)


def checked(ds: xr.Dataset, *needed: str) -> xr.Dataset:
    """The Dataset with each label once, if it has what is ``needed``."""
    if not isinstance(ds, xr.Dataset):
        raise InputError(f"Give the Dataset from df.dca.net_benefit(), not a {type(ds).__name__}.")
    if ds.attrs.get("format_version", 0) > FORMAT_VERSION:
        raise InputError("This Dataset was saved by a later dca-accessor. Upgrade to open it.")
    if absent := [name for name in ("model", "n", *needed) if name not in ds.variables]:
        raise InputError(
            f"This Dataset has no {quoted(absent)}. Use the whole result of df.dca.net_benefit() "
            "(or of df.dca.performance(), for scores and calibration), and select from it without "
            "drop=True."
        )
    if empty := [dim for dim, size in ds.sizes.items() if not size]:
        raise InputError(f"The selection has no {quoted(empty)} left. Check its labels.")
    return _each_label_once(ds.compute() if ds.chunks else ds)


def _each_label_once(ds: xr.Dataset) -> xr.Dataset:
    """Joining two calls along model repeats Treat all and Treat none, which must then agree."""
    draws = REPLICATES.format("prevalence")
    paired = (
        draws not in ds
        or "model" not in ds[draws].dims
        or _alike(ds[draws], ds[draws].isel(model=0))
    )
    for dim, index in ds.indexes.items():
        if index.is_unique:
            continue
        first, last = (ds.isel({dim: ~index.duplicated(keep)}) for keep in ("first", "last"))
        last = last.reindex({dim: first[dim].values})
        differ = {
            name for name in ds if dim in ds[name].dims and not _alike(first[name], last[name])
        }
        if differ & {*PER_MODEL, "prevalence"}:
            raise InputError(
                f"{dim} has {quoted(index[index.duplicated()].tolist())} twice, with different "
                "estimates. Join the Datasets along a new dimension."
            )
        ds, paired = first, paired and not any("replicate" in ds[name].dims for name in differ)
    if not paired:
        raise InputError(
            "These models come from calls whose replicates are not paired. Estimate them in one "
            "call, or with the same rows and rng; or join the Datasets along a new dimension."
        )
    return ds


def _alike(one: xr.DataArray, other: xr.DataArray) -> bool:
    return np.allclose(*xr.broadcast(one, other), atol=1e-9, equal_nan=True)


def with_dims(ds: xr.Dataset, *names: Hashable) -> xr.Dataset:
    """Turn these coordinates back into dimensions where a selection has left them scalar."""
    for name in names:
        if name in ds.coords and name not in ds.dims:
            ds = ds.expand_dims(name)
            if name == "model" and "harm" in ds.coords:
                ds = ds.assign_coords(harm=ds["harm"].variable.set_dims((name, *ds["harm"].dims)))
    return ds


def selected(ds: xr.Dataset) -> list[Hashable]:
    """The dimensions of which one label has been selected."""
    return [
        name
        for name, values in ds.coords.items()
        if not values.ndim and name not in ("harm", "reference")
    ]


def labels(ds: xr.Dataset | xr.DataArray, dim: Hashable) -> list[Any]:
    values = np.atleast_1d(ds[dim].values)
    return list(values) if values.dtype.kind in "mM" else values.tolist()


def user_models(ds: xr.Dataset) -> list[Any]:
    return [name for name in labels(ds, "model") if name not in DEFAULT_STRATEGIES]


def at_thresholds(ds: xr.Dataset, thresholds: Any) -> xr.Dataset:
    """Select thresholds as they were typed, never their neighbours."""
    grid, places = np.atleast_1d(ds["threshold"].values), []
    for wanted in np.atleast_1d(thresholds):
        if wanted.dtype.kind not in "fiu":
            raise InputError(f"Give thresholds as numbers, such as 0.1, not {str(wanted)!r}.")
        places.append(abs(grid - float(str(wanted))).argmin())
        if not abs(grid[places[-1]] - float(str(wanted))) < TIE:
            raise InputError(
                f"Threshold {wanted} was not estimated; the nearest is "
                f"{spelled(grid[places[-1]])}. Use that, or pass it to net_benefit(thresholds=)."
            )
    return with_dims(ds, "threshold").isel(threshold=list(dict.fromkeys(places)))


def require_measure(ds: xr.Dataset, argument: str, measure: str) -> None:
    require_choice(argument, measure, [name for name in (*PER_MODEL, "prevalence") if name in ds])


def has_replicates(ds: xr.Dataset) -> bool:
    return "replicate" in ds.dims


def values(
    ds: xr.Dataset, measure: str, *, replicates: bool = False, model: Any = None
) -> xr.DataArray:
    """A measure's estimates or replicates, for every model or for one.

    Treat all and Treat none follow from the prevalence, so they are there even if selected away.
    """
    if replicates and not has_replicates(ds):
        raise InputError(
            "This Dataset has no bootstrap replicates. Pass bootstrap=1000 to net_benefit() or "
            "performance()."
        )
    key = REPLICATES.format if replicates else str
    if model in labels(ds, "model"):
        ds = ds.sel(model=model) if "model" in ds.dims else ds
    elif model is not None:
        if model not in DEFAULT_STRATEGIES or "tp" not in ds:
            known = labels(ds, "model")
            raise InputError(f"There is no model {model!r} here. {nearest(model, known)}")
        return _measured(_default_strategy(ds, model, ds[key("prevalence")]), measure)

    if key(measure) in ds:
        result = ds[key(measure)]
    else:
        result = _measured(_replicate_table(checked(ds, "threshold", "harm", "total")), measure)
    return result if model is None else result.drop_vars(["model", "harm"], errors="ignore")


def _measured(table: Table, measure: str) -> xr.DataArray:
    with np.errstate(divide="ignore", invalid="ignore"):
        if measure == "positive_rate":
            return (table.tp + table.fp) / table.total
        return MEASURES[measure](table) if measure in MEASURES else getattr(table, measure)


def _default_strategy(ds: xr.Dataset, name: str, prevalence: xr.DataArray) -> Table:
    total = checked(ds, "threshold", "total")["total"]
    cases, others = prevalence * total, (1 - prevalence) * total
    cells = (cases, others, 0 * cases, 0 * cases)
    tp, fp, fn, tn = cells if name == TREAT_ALL else (*cells[2:], *cells[:2])
    return Table(tp, fp, fn, tn, total, prevalence, ds["threshold"], 0)


def _replicate_table(ds: xr.Dataset) -> Table:
    tp, fp = (ds[REPLICATES.format(name)] for name in ("tp", "fp"))
    fn, tn = (ds.get(REPLICATES.format(name)) for name in ("fn", "tn"))
    total, prevalence = ds["total"], ds[REPLICATES.format("prevalence")]
    if fn is None or tn is None:
        rest = -(tp - prevalence * total), -(fp - (1 - prevalence) * total)
        fn, tn = (cell * (cell > TIE * total) + 0.0 for cell in rest)
    return Table(tp, fp, fn, tn, total, prevalence, ds["threshold"], ds["harm"])
