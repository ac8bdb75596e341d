"""Everything that a call needs from the frame, checked and cut to the rows in use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..messages import InputError
from ..schema import Array
from .arguments import Arguments
from .censoring import CensoringColumns, read_censoring
from .groups import Dimension, Subgroups
from .labels import Labels
from .models import Model, read_models
from .outcomes import Outcome, read_outcome
from .people import require_constant, require_once
from .ranges import WEIGHT
from .reader import Reader
from .times import Moments, decimal, is_after, read_moments, read_times, rounding, since


@dataclass(frozen=True)
class Cohort:
    """``models`` and ``censoring`` hold whole columns, to be cut by ``rows``; the rest is cut."""

    frame: pd.DataFrame
    rows: slice | Array
    outcome: Outcome
    time: Array | None
    horizons: Moments | None
    landmarks: list[Dimension]  # one, or none
    subgroups: Subgroups
    weights: Array  # rows × 1
    clusters: Labels | None
    models: list[Model]
    censoring: CensoringColumns
    n_dropped: int
    #: Where rows have been merged: each row's number of people, and of their squared weights.
    frequency: Array | None = None
    squared_weights: Array | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def positions(self, rows: slice | Array) -> slice | Array:
        """Where these of the cohort's rows stand in the frame."""
        return rows if isinstance(self.rows, slice) else self.rows[rows]


def read_horizons(a: Arguments) -> Moments | None:
    horizons = None if a.time is None else read_moments("horizons", a.horizons)
    if horizons and horizons.values[0] == 0:
        raise InputError("horizons: a horizon must lie after time 0.")
    return horizons


def targets_of(horizons: Moments | None, definitions: list[str | None]) -> list[Any]:
    return [(h, d) for h in (horizons.values.tolist() if horizons else [None]) for d in definitions]


def read_cohort(reader: Reader, a: Arguments) -> Cohort:
    horizons = read_horizons(a)
    outcome = read_outcome(reader, a.outcome, a.event, a.censored, timed=horizons is not None)
    targets = targets_of(horizons, [definition.name for definition in outcome.definitions])

    time = origin = wanted = None
    if horizons:
        time = read_times(reader, "time", a.time, horizons, "horizons")
        if a.landmark is not None:
            origin = read_times(reader, "landmark", a.landmark, horizons, "horizons")
            wanted = is_after(time, origin, rounding(time, origin)) | np.isnan(time + origin)
    models = [] if a.models is None else read_models(reader, a.models, targets, origin is not None)
    subgroups = Subgroups.read(reader, a.by)
    censoring = read_censoring(reader, a, targets, outcome.definitions)
    weights = None if a.weights is None else reader.numbers("weights", a.weights, WEIGHT)
    people = None if a.id is None else reader.groups("id", a.id)
    clusters = None if a.cluster is None else reader.groups("cluster", a.cluster)

    rows = reader.finish(wanted)
    outcome = outcome.take(rows)
    require_rows(len(outcome.status.codes), reader.n_dropped, origin is not None)
    people = None if people is None else people.take(rows)
    landmarks: list[Dimension] = []
    if horizons and time is not None:
        tolerance = rounding(time) if origin is None else rounding(time, origin)
        if origin is not None and people is not None:
            require_constant("time", a.time, time[rows], people, tolerance)
            require_constant("outcome", a.outcome, outcome.status.codes, people, 0)
            landmarks, origin = _landmarks(origin[rows], horizons.timedelta)
        time = since(time[rows], origin, horizons.values, tolerance)
    if people is not None:
        require_once(a.id, people, landmarks)
    clusters = clusters.take(rows) if clusters else people if landmarks else None
    return Cohort(
        frame=reader.frame,
        rows=rows,
        outcome=outcome,
        time=time,
        horizons=horizons,
        landmarks=landmarks,
        subgroups=subgroups.take(rows),
        weights=_row_weights(None if weights is None else weights[rows], outcome, a),
        clusters=clusters,
        models=models,
        censoring=censoring,
        n_dropped=reader.n_dropped,
    )


def require_rows(n: int, dropped: int, landmarks: bool) -> None:
    if n:
        return
    if dropped:
        raise InputError("Every row has a missing value, so missing='drop' leaves none to analyse.")
    if landmarks:
        raise InputError("No row is followed past its landmark. Both must count from one origin.")
    raise InputError("The frame has no rows. Check the filter or the file that it came from.")


def _landmarks(origin: Array, timedelta: bool) -> tuple[list[Dimension], Array]:
    codes, values = pd.factorize(origin)
    moments = Moments.of(values, timedelta)
    codes = moments.values.searchsorted(list(map(decimal, values)))[codes]
    return [Dimension("landmark", moments.labels, [codes])], moments.values[codes]


def _row_weights(sampling: Array | None, outcome: Outcome, a: Arguments) -> Array:
    if sampling is not None:
        if not sampling.any():
            raise InputError(f"weights: column {a.weights!r} is 0 in every row. Check it.")
        return sampling.astype(float, copy=False)[:, None]
    n = len(outcome.status.codes)
    if a.prevalence is None:
        return np.broadcast_to(1.0, (n, 1))
    case = outcome.status.isin(outcome.definitions[0].event)
    share = np.count_nonzero(case) / n
    if share in (0, 1):
        raise InputError(f"prevalence needs cases and controls, but {a.outcome!r} has only one.")
    factors = np.array([(1 - a.prevalence) / (1 - share), a.prevalence / share])
    return factors.take(case.view(np.uint8))[:, None]
