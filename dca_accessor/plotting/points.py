"""The estimates that a figure draws, with their bands."""

import xarray as xr

from ..summaries.uncertainty import interval
from ..summaries.views import checked, has_replicates, user_models, with_dims
from .options import Options


def of_models(ds: xr.Dataset) -> xr.Dataset:
    ds = with_dims(checked(ds, "tp", "threshold"), "model", "threshold")
    return without_defaults(ds.sortby("threshold"))


def without_defaults(ds: xr.Dataset) -> xr.Dataset:
    return ds.sel(model=user_models(ds)) if user_models(ds) else ds


def estimates(ds: xr.Dataset, measure: str, options: Options) -> xr.Dataset:
    level = options.get("level", 0.95)
    if level is None or not has_replicates(ds):
        return xr.Dataset({"y": ds[measure]})
    # The default strategies are drawn without bands, so theirs are not worked out.
    limits = interval(without_defaults(ds), measure, level).drop_vars("estimate")
    return limits.reindex(model=ds["model"].values).assign(y=ds[measure].reset_coords(drop=True))


def stacked(measures: dict[str, xr.Dataset]) -> xr.Dataset:
    return xr.concat(
        [part.expand_dims(measure=[name]) for name, part in measures.items()], "measure"
    )
