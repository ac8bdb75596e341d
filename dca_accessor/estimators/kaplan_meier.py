"""Censoring weights from the reverse Kaplan–Meier estimator."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..schema import Array
from .partition import Partition


@dataclass(frozen=True)
class FollowUp:
    """When each row's follow-up ended, and whether by censoring."""

    time: Array
    censored: Array
    strata: Partition
    last_horizon: float

    @cached_property
    def order(self) -> Array:
        """The rows that end before the last horizon, by stratum and time; events first at a tie."""
        early = np.flatnonzero(self.time < self.last_horizon)
        # Sorting values is far faster than argsort. So each row's number rides in its key, in
        # place of the time's last bits, and a second sort mends the few near ties that this upsets.
        bits = np.uint64(len(self.time).bit_length())
        rough = self._keys(early, bits) << bits
        rough |= early.view(np.uint64)
        rough.sort()
        rough &= (1 << bits) - 1
        order = rough.view(np.int64)
        order = order.take(self._keys(order, np.uint64(0)).argsort(kind="stable"))
        if self.strata.size > 1:
            order = order.take(self.strata.codes.take(order).argsort(kind="stable"))
        return order

    def _keys(self, rows: Array, dropped: np.uint64) -> Array:
        """Integers that sort as time and then censoring do, less the time's last bits."""
        keys = self.time.take(rows).view(np.uint64)
        keys >>= dropped
        keys <<= 1
        keys |= self.censored.take(rows)
        return keys


@dataclass(frozen=True)
class KaplanMeierFit:
    weights: Array  # 1/G(min(T, h)), or 0 for an unknown outcome: rows × columns
    uncensored: Array  # G(h): strata × columns
    ran_out: Array  # whether the horizon lies past the follow-up: strata × columns


class ReverseKaplanMeier:
    """G within each stratum, prepared once and then fitted under any row weights.

    G is needed only at events, and the factors of consecutive censorings cancel into one. So time
    is cut into steps, each a run of events followed by a run of censorings. Those followed to the
    horizon make up the last step of their stratum.
    """

    def __init__(self, follow_up: FollowUp, horizon: float) -> None:
        strata, order = follow_up.strata, follow_up.order
        if horizon < follow_up.last_horizon:
            order = order.compress(follow_up.time.take(order) < horizon)
        censored = follow_up.censored.take(order)
        stratum = strata.codes.take(order) if strata.size > 1 else strata.codes[: len(order)]

        runs = np.zeros(len(order) + 1, np.intp)
        np.cumsum(censored[:-1] > censored[1:], out=runs[2:])
        # Two spare numbers per stratum keep its last step apart from its neighbours.
        numbers = np.arange(strata.size, dtype=stratum.dtype)
        ends = stratum.searchsorted(numbers, side="right")
        self._last = runs[ends] + 2 * np.arange(strata.size) + 1
        self._bounds = list(pairwise([0, *(self._last + 1).tolist()]))

        slots = strata.expand(2 * self._last)
        steps = runs[1:] if strata.size == 1 else runs[1:] + stratum + stratum
        steps *= 2
        steps += censored
        slots[order] = steps
        self._slots = Partition(slots, 2 * self._bounds[-1][1])

    def fit(self, base: Array) -> KaplanMeierFit:
        totals = self._slots.sum(base)
        observed, censored = totals[0::2], totals[1::2]
        leaving = observed + censored

        later = np.zeros_like(leaving)
        for first, end in self._bounds:
            np.add.accumulate(leaving[end - 1 : first : -1], out=later[first : end - 1][::-1])
        # Those who stay take on the weight of those censored.
        with np.errstate(divide="ignore", invalid="ignore"):
            growth = np.fmax(1 + censored / later, 1)
        inverse = np.ones_like(growth)
        for first, end in self._bounds:
            np.multiply.accumulate(growth[first : end - 1], out=inverse[first + 1 : end])

        uncensored = 1 / inverse[self._last]
        ran_out = (observed[self._last] == 0) & (uncensored < 0.5 - 1e-12)
        table = np.zeros_like(totals)
        np.copyto(table[0::2], inverse, where=inverse < np.inf)
        return KaplanMeierFit(self._slots.expand(table), uncensored, ran_out)
