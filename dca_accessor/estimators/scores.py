"""Discrimination, accuracy and calibration, under the same weights as the cells."""

from collections.abc import Sequence

import numpy as np

from ..schema import Array
from .cells import Estimates, blanked, outcome_classes
from .partition import Partition
from .weighting import Weights

BINS = 10


class Scores:
    """Scores are models × groups × columns; ``predicted`` and ``observed`` have bins second."""

    def __init__(self, risks: Sequence[Array], case: Array, groups: Partition, base: Array) -> None:
        self._models = [_Ranking(risk, case, groups, base) for risk in risks]
        self._classes = outcome_classes(case, groups)

    def __call__(self, weights: Weights) -> Estimates:
        controls, cases = np.split(self._classes.sum(weights.full), 2)
        total = controls + cases
        with np.errstate(divide="ignore", invalid="ignore"):
            each = [model(weights) for model in self._models]
            sums = {name: np.stack([model[name] for model in each]) for name in each[0]}
            prevalence, brier = cases / total, sums["squared_error"] / total
            variance = np.where(cases * controls > 0, prevalence * (1 - prevalence), np.nan)
            estimates = {
                "auc": sums["concordant"] / (cases * controls),
                "brier": brier,
                "scaled_brier": 1 - brier / variance,
                "observed_expected": prevalence / sums["expected"],
                "predicted": sums["predicted"],
                "observed": sums["observed"],
                "total": total,
                "prevalence": prevalence,
            }
        return blanked(estimates, weights.estimable & (total > 0))


class _Ranking:
    """One model's rows, gathered into levels: the distinct risks of each group, in rising order."""

    def __init__(self, risk: Array, case: Array, groups: Partition, base: Array) -> None:
        order = risk.argsort()
        order = order.take(groups.codes[order].argsort(kind="stable"))
        risk, group = risk.take(order), groups.codes[order]
        new = np.concatenate([[True], (risk[1:] != risk[:-1]) | (group[1:] != group[:-1])])
        level = np.empty(len(order), np.intp)
        level[order] = new.cumsum() - 1

        self._risk = risk.compress(new).astype(float)[:, None]
        self._levels = Partition(level, len(self._risk))
        self._classes = outcome_classes(case, self._levels)
        self._groups = Partition(group.compress(new), groups.size)
        self._ends = np.bincount(self._groups.codes, minlength=groups.size).cumsum()
        # A level goes whole into the tenth that holds its middle. Replicates keep these tenths.
        size = self._levels.sum(base)
        share = self._below(size) / self._groups.expand(self._groups.sum(size)).clip(min=1e-300)
        tenth = (share[:, 0] * BINS + 1e-9).astype(np.uint8).clip(max=BINS - 1)
        self._bins = Partition(tenth, BINS).split(self._groups.codes, groups.size)

    def _below(self, weights: Array) -> Array:
        """The weight of the same group at lower levels, plus half that at the level itself."""
        parts = np.split(weights, self._ends[:-1])
        return np.concatenate([np.add.accumulate(part) for part in parts]) - weights / 2

    def __call__(self, weights: Weights) -> Estimates:
        controls, cases = np.split(self._classes.sum(weights.full), 2)
        everyone, risk = self._levels.sum(weights.base), self._risk
        size, expected, events, non_events = (
            self._bins.sum(values).reshape(BINS, self._groups.size, -1)
            for values in (everyone, everyone * risk, cases, controls)
        )
        return {
            "concordant": self._groups.sum(cases * self._below(controls)),
            "squared_error": self._groups.sum(cases * (1 - risk) ** 2 + controls * risk**2),
            "expected": expected.sum(axis=0) / size.sum(axis=0),
            "predicted": expected / size,
            "observed": events / (events + non_events),
        }
