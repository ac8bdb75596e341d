"""A Cox model of censoring, with Breslow's ties and baseline, made to be refitted many times."""

import numpy as np

from ..schema import Array
from .kaplan_meier import FollowUp
from .newton import maximise, orthonormal
from .partition import Partition


class CoxCensoring:
    """G(s) = exp(−H(s−)·exp(xβ)) in one group. ``lost`` marks censoring before the horizon."""

    def __init__(self, design: Array, time: Array, lost: Array, base: Array) -> None:
        whole = Partition(np.zeros(len(time), np.uint8), 1)
        self._order = FollowUp(time, lost, whole, np.inf).order
        time, self._lost = time.take(self._order), lost.take(self._order)
        # The number of censoring times at which each row is at risk. Events come first at a tie.
        new = (np.diff(time, prepend=-1) != 0) | np.diff(self._lost, prepend=False)
        self._seen = np.cumsum(self._lost & new)
        self._x = orthonormal(design, base > 0).take(self._order, axis=1)
        self._start = maximise(self._likelihood(base), np.zeros(len(self._x))).coefficients

    def __call__(self, base: Array) -> tuple[Array, Array]:
        """Each row's G(min(T, h)) and G(h); NaN if the fit fails."""
        likelihood = self._likelihood(base)
        fit = maximise(likelihood, self._start)
        result = np.full((2, len(base)), np.nan)
        if fit.converged:
            with np.errstate(divide="ignore", over="ignore"):
                baseline = likelihood.log_baseline(fit.coefficients, self._seen[-1])
                eta = fit.coefficients @ self._x
                result[0, self._order] = np.exp(-np.exp(eta + baseline.take(self._seen)))
                result[1, self._order] = np.exp(-np.exp(eta + baseline[-1]))
        return result[0], result[1]

    def _likelihood(self, base: Array) -> "_PartialLikelihood":
        weights = base.take(self._order)
        # Latest first, so that every risk set is the rows up to some point.
        rows = np.flatnonzero((weights > 0) & (self._seen > 0))[::-1]
        x, seen, lost = (a.take(rows, axis=-1) for a in (self._x, self._seen, self._lost))
        return _PartialLikelihood(x, seen, lost, weights.take(rows))


class _PartialLikelihood:
    """Over the rows that are ever at risk, per unit of censored weight."""

    def __init__(self, x: Array, seen: Array, lost: Array, weights: Array) -> None:
        weights = weights / (weights @ lost)
        self._observed = x @ (weights * lost)
        losses = np.bincount(seen, weights * lost)
        # For each censoring time, latest first: where its risk set ends, and the rows new to it.
        self._moments = np.flatnonzero(losses)[::-1]
        self._ends = np.searchsorted(-seen, -self._moments, side="right")
        self._lengths = np.diff(self._ends, prepend=0)
        self._losses = losses[self._moments]
        self._x, self._weights = x[:, : self._ends[-1]], weights[: self._ends[-1]]

    def _risk_sets(self, values: Array) -> Array:
        return np.add.reduceat(values, self._ends - self._lengths, axis=-1).cumsum(axis=-1)

    def _relative(self, coefficients: Array) -> tuple[Array, float]:
        """w·exp(xβ − m), which cannot overflow, and m, the largest xβ."""
        eta = coefficients @ self._x
        largest = eta.max()
        return self._weights * np.exp(eta - largest), largest

    def __call__(self, coefficients: Array) -> tuple[Array, Array, Array]:
        relative, largest = self._relative(coefficients)
        weighted, sizes = self._x * relative, self._risk_sets(relative)
        means = self._risk_sets(weighted) / sizes
        hazard = (self._losses / sizes)[::-1].cumsum()[::-1].repeat(self._lengths)
        return (
            coefficients @ self._observed - largest - self._losses @ np.log(sizes),
            self._observed - means @ self._losses,
            (weighted * hazard) @ self._x.T - (means * self._losses) @ means.T,
        )

    def log_baseline(self, coefficients: Array, moments: int) -> Array:
        """log H after 0, 1 … ``moments`` censoring times."""
        relative, largest = self._relative(coefficients)
        steps = np.zeros(moments + 1)
        steps[self._moments] = self._losses / self._risk_sets(relative)
        return np.log(steps.cumsum()) - largest
