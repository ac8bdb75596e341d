"""Random draws: bootstrap counts and cross-validation folds."""

from typing import Any

import numpy as np

from ..schema import Array
from .partition import Partition


def bootstrap_counts(rng: np.random.Generator, units: Partition, replicates: int) -> Array:
    """How often each unit is drawn, units × replicates. Each part is resampled on its own.

    Replicates draw one after another, so the result does not depend on how they are blocked.
    """
    counts = np.empty((replicates, len(units.codes)))
    parts: list[Any] = units.parts if units.size > 1 else [slice(None)]
    sizes = [len(units.codes[part]) for part in parts]
    for row in counts:
        for part, size in zip(parts, sizes, strict=True):
            row[part] = np.bincount(rng.integers(size, size=size), minlength=size)
    return np.ascontiguousarray(counts.T)


def stratified_folds(shuffled: Array, kinds: Array, folds: int) -> Array:
    """Deal the units out, in their shuffled order, so that each fold gets a share of each kind."""
    fold = np.empty(len(kinds), np.intp)
    fold[shuffled[np.argsort(kinds[shuffled], kind="stable")]] = np.arange(len(kinds)) % folds
    return fold
