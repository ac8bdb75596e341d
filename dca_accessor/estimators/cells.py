"""The four cells of every strategy, at every threshold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..schema import Array
from .partition import Partition, chunks
from .weighting import Weights

Estimates = dict[str, Array]


@dataclass(frozen=True)
class Cells:
    """The IPCW estimator. Cells are strategies × thresholds × groups × columns.

    The strategies are the models, then Treat all and Treat none.
    """

    models: Sequence[Partition]  # each by threshold bin, then outcome class, then group
    thresholds: int
    classes: Partition

    @classmethod
    def of(cls, bins: Sequence[Array], thresholds: int, classes: Partition) -> "Cells":
        models = [Partition(b, thresholds + 1).split(classes.codes, classes.size) for b in bins]
        return cls(models, thresholds, classes)

    def __call__(self, weights: Weights) -> Estimates:
        shape = (self.thresholds + 1, 2, self.classes.size // 2, weights.base.shape[1])
        everyone = self.classes.sum(weights.full).reshape(shape[1:])
        # Each of these holds non-cases, then cases.
        positive = np.zeros((2, len(self.models) + 2, self.thresholds, *shape[2:]))
        negative, rate = np.zeros_like(positive), np.zeros_like(positive[0])
        with np.errstate(invalid="ignore"):
            for index, model in enumerate(self.models):
                binned = model.sum(weights.full).reshape(shape)
                above, below = _sides(binned)
                # A side that holds everyone gets the very same sum as Treat all, so ties are exact.
                np.copyto(above, everyone, where=below == 0)
                np.copyto(below, everyone, where=above == 0)
                positive[:, index], negative[:, index] = above.swapaxes(0, 1), below.swapaxes(0, 1)

                if weights.base is weights.full:
                    above, below = above[:, 0] + above[:, 1], below[:, 0] + below[:, 1]
                else:
                    binned = model.sum(weights.base).reshape(shape)
                    above, below = _sides(binned[:, 0] + binned[:, 1])
                rate[index] = above / (above + below)
            positive[:, -2] = negative[:, -1] = everyone[:, None]
            rate[-2] = 1
            total = everyone[0] + everyone[1]
            estimates = {
                "tp": positive[1],
                "fp": positive[0],
                "fn": negative[1],
                "tn": negative[0],
                "positive_rate": rate,
                "total": total,
                "prevalence": everyone[1] / total,
            }
        return blanked(estimates, weights.estimable & (total > 0))


@dataclass(frozen=True)
class VickersCells:
    """The Aalen–Johansen incidence among positives, and among negatives, times their number.

    Kaplan–Meier weights fitted within a set of people give just that, so each side of each
    threshold is weighted as a cohort of its own.
    """

    cells: Cells
    bins: Sequence[Array]
    weigh: Callable[[Array], Weights]

    def __call__(self, weights: Weights) -> Estimates:
        estimates = self.cells(weights)
        n, columns = weights.base.shape
        for index, bins in enumerate(self.bins):
            # Thresholds with no risk between them split the cohort alike.
            cuts = np.flatnonzero(np.bincount(bins))
            cut_of = np.searchsorted(cuts, np.arange(self.cells.thresholds), side="right")
            cuts = np.append(cuts, self.cells.thresholds + 1)
            for side, names in ((np.greater_equal, ("fp", "tp")), (np.less, ("tn", "fn"))):
                blocks = chunks(len(cuts), max(1, 2**20 // (n * columns)))
                parts = [self._within(side(bins[:, None], cuts[b]), weights.base) for b in blocks]
                for name, values in zip(names, np.concatenate(parts, axis=1), strict=True):
                    estimates[name][index] = values[cut_of]
        return blanked(estimates, ~np.isnan(estimates["total"]))

    def _within(self, members: Array, base: Array) -> Array:
        """Classes × sets × groups × columns, for the sets of rows that ``members`` marks."""
        weights = self.weigh((members[:, :, None] * base[:, None]).reshape(len(base), -1))
        totals = self.cells.classes.sum(weights.full).reshape(2, *weights.estimable.shape)
        totals[:, ~weights.estimable] = np.nan
        return totals.reshape(2, -1, members.shape[1], base.shape[1]).swapaxes(1, 2)


def outcome_classes(case: Array, groups: Partition) -> Partition:
    """The non-cases of each group, then the cases of each."""
    return Partition(case.view(np.uint8), 2).split(groups.codes, groups.size)


def blanked(estimates: Estimates, estimable: Array) -> Estimates:
    """Put NaN wherever a group cannot be estimated."""
    if not estimable.all():
        for values in estimates.values():
            values[..., ~estimable] = np.nan
    return estimates


def _sides(binned: Array) -> tuple[Array, Array]:
    """The totals above and below each threshold. Neither is a difference, so 0 stays exact."""
    return np.add.accumulate(binned[:0:-1])[::-1], np.add.accumulate(binned[:-1])
