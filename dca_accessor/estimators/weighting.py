"""From row weights to the weight of each observed outcome, at one horizon."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..schema import Array
from .kaplan_meier import FollowUp, ReverseKaplanMeier
from .partition import Partition, is_unit

#: A censoring model of one group: its rows' weights to their G(min(T, h)) and G(h).
CensoringModel = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Weights:
    base: Array  # sampling, prevalence and bootstrap weights: rows × columns
    full: Array  # these times the censoring weights
    estimable: Array  # groups × columns


@dataclass(frozen=True)
class CensoredWeights(Weights):
    censoring: Array  # 1/G(min(T, h)) before any cap; 0 for an unknown outcome
    capped: Array  # and after it
    uncensored: Array  # each row's G(h), under the first column
    ran_out: Array  # strata × columns
    failed: Array  # where the censoring model gave no usable weights: groups × columns


def without_censoring(groups: Partition) -> Callable[[Array], Weights]:
    """The weighting of a binary outcome."""
    return lambda base: Weights(base, base, np.ones((groups.size, base.shape[1]), bool))


class InverseProbability:
    """Inverse probability of censoring weights, from Kaplan–Meier or from a model per group.

    Kaplan–Meier decides in either case whether the horizon can be estimated.
    """

    def __init__(
        self,
        follow_up: FollowUp,
        horizon: float,
        groups: Partition,
        models: Sequence[CensoringModel | None] = (),
        cap: float | None = None,
    ) -> None:
        self._kaplan_meier = ReverseKaplanMeier(follow_up, horizon)
        self._strata, self._groups = follow_up.strata, groups
        self._lost = follow_up.censored & (follow_up.time < horizon)
        self._models, self._cap = models, cap

    def __call__(self, base: Array) -> CensoredWeights:
        fit = self._kaplan_meier.fit(base)
        estimable: Any = ~fit.ran_out.reshape(self._groups.size, -1, base.shape[1]).any(axis=1)
        failed = np.zeros_like(estimable)
        censoring, uncensored = fit.weights, self._strata.expand(fit.uncensored[:, 0])

        for group, model in enumerate(self._models):
            if model is None:
                continue
            rows = self._groups.parts[group]
            observed = ~self._lost[rows]
            for column in np.flatnonzero(estimable[group]):
                weights = base[rows, column]
                if not weights.any():
                    continue
                at_end, at_horizon = model(weights)
                usable = at_end > 1e-100
                failed[group, column] = (observed & (weights > 0) & ~usable).any()
                censoring[rows, column] = (observed & usable) / np.where(usable, at_end, 1)
                if column == 0:
                    uncensored[rows] = at_horizon

        capped = censoring if self._cap is None else np.minimum(censoring, self._cap)
        return CensoredWeights(
            base=base,
            full=capped if is_unit(base) else base * capped,
            estimable=estimable & ~failed,
            censoring=censoring,
            capped=capped,
            uncensored=uncensored,
            ran_out=fit.ran_out,
            failed=failed,
        )


def where_censored(model: CensoringModel, lost: Array) -> CensoringModel:
    """Make a regression give its limit, G = 1, under weights that leave no censoring to fit."""
    ones = np.ones(len(lost))
    return lambda weights: model(weights) if weights @ lost > 0 else (ones, ones)


def held_fixed(known: Array) -> CensoringModel:
    return lambda weights: (known, known)
