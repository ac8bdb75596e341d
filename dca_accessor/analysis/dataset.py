"""Arrays to the labelled Dataset, with a record of how they were made."""

import json
from typing import Any

import numpy as np
import xarray as xr

from ..inputs.models import Markers, Model
from ..inputs.times import Moments
from ..schema import FORMAT_VERSION, LONG_NAMES, REPLICATES, VERSION, spelled
from .evaluation import Results
from .study import Study


def labelled(
    study: Study, results: Results, axes: dict[str, Any], extra: dict[str, Any]
) -> xr.Dataset:
    """A variable leads with as many ``axes`` as it needs. ``extra`` are further coordinates."""
    cohort = study.cohort
    coords = {"horizon": cohort.horizons.labels} if cohort.horizons else {}
    names = [definition.name for definition in cohort.outcome.definitions]
    if names != [None]:
        coords["definition"] = np.array(names)
    coords |= study.layout.coords
    shape = tuple(map(len, coords.values()))

    variables = {}
    for name, long_name in LONG_NAMES.items():
        if (values := results.estimates.get(name)) is not None:
            dims = (*list(axes)[: values.ndim - 2], *coords)
            values = values.reshape(values.shape[:-2] + shape)
            variables[name] = xr.Variable(dims, values, {"long_name": long_name}, fastpath=True)
    for name, values in results.replicates.items():
        estimate = variables[name]
        variables[REPLICATES.format(name)] = xr.Variable(
            (*estimate.dims, "replicate"),
            values.reshape(*estimate.shape, -1),
            {"long_name": f"{LONG_NAMES[name]}, by bootstrap replicate"},
        )
    labels = {"model": axes["model"], **coords}
    record = {"labels": json.dumps({dim: list(map(spelled, v)) for dim, v in labels.items()})}
    return xr.Dataset(variables, axes | coords | extra, _record(study) | record)


def _record(study: Study) -> dict[str, Any]:
    """netCDF holds only text and numbers, so what is nested is JSON and what is unset is absent."""
    cohort, a = study.cohort, study.arguments
    definitions = {
        definition.name or "": {k: v for k, v in vars(definition).items() if k != "name"}
        for definition in cohort.outcome.definitions
    }
    columns = {name: getattr(a, name) for name in ("outcome", "time", "landmark", "weights")}
    columns["cluster"] = a.id if a.cluster is None and cohort.landmarks else a.cluster
    queries = {str(k): v for k, v in a.by.items()} if cohort.subgroups.queries else None
    models = {model.name: _origin(model, cohort.horizons) for model in cohort.models}
    record = {
        "format_version": FORMAT_VERSION,
        "software": f"dca-accessor {VERSION}",
        **{name: str(column) for name, column in columns.items() if column is not None},
        "definitions": json.dumps(definitions),
        "models": json.dumps(models),
        "by": json.dumps(list(cohort.subgroups.sizes(a.margins))),
        "queries": json.dumps(queries) if queries else None,
        "estimator": a.estimator,
        "censoring": str(cohort.censoring.model) if cohort.horizons else None,
        "max_weight": a.max_weight,
        "known_prevalence": a.prevalence,
        "n_dropped": cohort.n_dropped,
        "bootstrap": int(a.bootstrap),
        "seed": str(a.rng) if isinstance(a.rng, int | np.integer) else None,
    }
    return {name: value for name, value in record.items() if value is not None}


def _origin(model: Model, horizons: Moments | None) -> dict[str, Any]:
    """How a model was fitted here and at which horizons, and whether definitions share risks."""
    names = dict(zip(horizons.values, horizons.labels, strict=True)) if horizons else {}
    fits: dict[tuple[str, str, int], list[str]] = {}
    given = []
    for (horizon, _), source in model.sources.items():
        if isinstance(source, Markers):
            fit = source.fit
            kind = "" if fit.estimator is None else type(fit.estimator).__name__
            fits.setdefault((fit.formula, kind, int(fit.cv or 0)), []).append(
                spelled(names.get(horizon))
            )
        elif len(getattr(source, "classes_", ())) <= 2:
            # With more classes, each definition reads its own probabilities.
            given.append((horizon, id(source)))
    return {
        "fits": [[*way, at] for way, at in fits.items()],
        "shared": len(set(given)) < len(given),
    }
