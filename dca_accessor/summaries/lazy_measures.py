"""What a Dataset does not store: most replicates, and defaults that were selected away."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from ..measures import MEASURES, TIE, Table
from ..messages import InputError
from ..results.record import Record
from ..schema import CELLS, DEFAULT_STRATEGIES, REPLICATES, TREAT_ALL, Array
from .blocks import Lazy
from .check.invariants import flags_everyone
from .check.rounding import ROUNDING
from .dimensions import labels, place_of

_STORED = ("total", "threshold", "harm", *map(REPLICATES.format, (*CELLS, "prevalence", "harm")))


def replicates_of(ds: xr.Dataset, measure: str) -> Lazy:
    """A measure in every replicate."""
    stored = ds.variables
    if "replicate" not in ds.dims:
        raise InputError(
            "This Dataset has no bootstrap replicates. Pass bootstrap=1000 to net_benefit() or "
            "performance()."
        )
    if REPLICATES.format(measure) in stored:
        return Lazy.of(stored[REPLICATES.format(measure)])
    if Record.of(ds).kind == "scores":
        raise InputError(f"This Dataset has no replicates of {measure}, so it has no interval.")
    inputs = {name: stored[name] for name in _STORED if name in stored}
    if ROUNDING in ds.attrs:
        inputs["everyone"] = flags_everyone(stored)
    return Lazy(partial(_in_replicates, measure), inputs)


def default_strategy(ds: xr.Dataset, treats: xr.Variable, measure: str, replicates: bool) -> Lazy:
    """A measure of treating everyone where ``treats`` is true, and no one elsewhere."""
    inputs = {
        "prevalence": ds.variables[REPLICATES.format("prevalence") if replicates else "prevalence"],
        "treats": treats,
    }
    inputs |= {name: ds.variables[name] for name in ("total", "threshold")}
    return Lazy(partial(_of_default, measure), inputs)


def _of_default(
    measure: str, prevalence: Array, treats: Array, total: Array, threshold: Array
) -> Array:
    cases, others = prevalence * total, (1 - prevalence) * total
    cells = cases * treats, others * treats, cases * ~treats, others * ~treats
    return _measured(Table(*cells, total, prevalence, threshold, 0), measure)


def _in_replicates(measure: str, **stored: Array) -> Array:
    return _measured(_Replicates(**stored), measure)


def _measured(table: Any, measure: str) -> Array:
    if measure == "positive_rate":
        return (table.tp + table.fp) / table.total
    return MEASURES[measure](table) if measure in MEASURES else getattr(table, measure)


@dataclass
class _Replicates:
    """A `Table` whose negatives are worked out only when a measure asks for them.

    Calls that store different variables can be joined, and leave NaN in those that one lacks.
    """

    tp_replicates: Array
    fp_replicates: Array
    prevalence_replicates: Array
    total: Array
    threshold: Array
    harm: Array
    fn_replicates: Array | None = None
    tn_replicates: Array | None = None
    harm_replicates: Array | None = None
    everyone: Array | None = None

    def __post_init__(self) -> None:
        self.tp, self.fp = self.tp_replicates, self.fp_replicates
        self.prevalence = self.prevalence_replicates
        self.harm = _or_else(self.harm_replicates, self.harm)
        if self.everyone is not None:
            # Rounding would break the tie between Treat all and a model that flags everyone.
            self.tp = np.where(self.everyone, self.prevalence * self.total, self.tp)
            self.fp = np.where(self.everyone, (1 - self.prevalence) * self.total, self.fp)

    @cached_property
    def fn(self) -> Array:
        return _or_else(self.fn_replicates, self._rest(self.prevalence, self.tp))

    @cached_property
    def tn(self) -> Array:
        return _or_else(self.tn_replicates, self._rest(1 - self.prevalence, self.fp))

    def _rest(self, share: Array, positives: Array) -> Array:
        rest = share * self.total - positives
        return np.where(rest <= TIE * self.total, 0, rest)


def _or_else(stored: Array | None, derived: Array) -> Array:
    return derived if stored is None else np.where(np.isnan(stored), derived, stored)


def lazy_values(
    ds: xr.Dataset, measure: str, replicates: bool, label: Any = None, along: str = "model"
) -> Lazy:
    """A measure's estimates or replicates, everywhere or at one label."""
    every = replicates_of(ds, measure) if replicates else Lazy.of(ds.variables[measure])
    if is_absent_default(ds, along, label):
        return default_strategy(ds, xr.Variable((), label == TREAT_ALL), measure, replicates)
    return every if label is None else every.at(along, place_of(ds, along, label))


def is_absent_default(ds: xr.Dataset, along: str, label: Any) -> bool:
    """Treat all and Treat none follow from the prevalence, so they are there if selected away."""
    default = along == "model" and label in DEFAULT_STRATEGIES
    return default and label not in labels(ds, "model") and Record.of(ds).kind == "curves"
