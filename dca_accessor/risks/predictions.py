"""Asks each fitted model or function for its risks, once for all the targets that it serves."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..inputs.models import ONE_EACH, Model, Predictor
from ..inputs.sample import Sample
from ..inputs.targets import Target
from ..messages import InputError, quoted
from ..schema import Array
from .fitted import predict
from .request import Request


def with_predictions(
    sample: Sample, frame: pd.DataFrame, rows: slice | Array, outcome: Any, time: Any
) -> Sample:
    """``rows`` are the sample's rows in the frame; the other two are the call's arguments."""
    if not sample.sources(Predictor):
        return sample
    answers = tuple(name for x in (outcome, time) if (name := _column_of(frame, x)) is not None)
    context = sample.outcome.boolean, sample.landmarks is not None, answers

    def predicted(model: Model) -> Model:
        _require_horizons(model, sample)
        served: dict[Predictor, list[Target]] = {}
        for target, source in model.risks.items():
            if isinstance(source, Predictor):
                served.setdefault(source, []).append(target)
        risks = dict(model.risks)
        for source, targets in served.items():
            requests = [Request(t.definition, t.horizon, t.label, *context) for t in targets]
            values = predict(model.name, source.model, frame.iloc[rows], requests)
            risks |= zip(targets, values, strict=True)
        return replace(model, risks=risks)

    return replace(sample, models=list(map(predicted, sample.models)))


def _require_horizons(model: Model, sample: Sample) -> None:
    """Imputations and centres are numbered 1, 2, 3 …, and so are horizons."""
    for keys in {model.sources[t].keys for t, x in model.risks.items() if isinstance(x, Predictor)}:
        spare = not keys <= {target.horizon for target in sample.targets}
        columns = dict(sample.subgroups.columns) if spare else {}
        columns |= {"imputation": sample.imputations} if sample.imputations else {}
        for name, labels in columns.items():
            if len(keys) > 1 and keys in map(frozenset, (labels.values, range(len(labels.values)))):
                raise InputError(
                    f"models[{model.name!r}]: a mapping is read by horizon, but its keys could "
                    f"as well stand for each {name}: {quoted(labels.values)}. {ONE_EACH} If they "
                    f"are horizons, keep only the call's, or give each {name} another label."
                )


def _column_of(frame: pd.DataFrame, given: Any) -> Any:
    """The column that an argument names, or that its Series was taken from."""
    name = getattr(given, "name", given)
    if not (pd.api.types.is_hashable(name) and name in frame.columns):
        return None
    return name if name is given or np.array_equal(frame[name], given) else None
