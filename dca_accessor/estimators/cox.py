"""A Cox model of censoring, with Breslow's ties and baseline, made to be refitted many times."""

import numpy as np

from ..schema import Array
from .newton import Likelihood, Maximum, maximise, orthonormal


class CoxCensoring:
    """G(s) = exp(−H(s−)·exp(xβ)) in one group. ``lost`` marks censoring before the horizon."""

    def __init__(self, design: Array, time: Array, lost: Array, base: Array) -> None:
        moments = np.unique(time[lost])
        # The censoring times at which a row is at risk. An event leaves before a tied censoring.
        seen = np.searchsorted(moments, time) + lost
        self._order = np.argsort(-seen)
        self._seen, self._lost = seen[self._order], lost[self._order]
        # In this order the rows at risk at each censoring time come first.
        self._at_risk = np.searchsorted(-self._seen, -np.arange(len(moments)))
        self._x = orthonormal(design[self._order], base[self._order] > 0)
        self._start = np.zeros(self._x.shape[1])
        self._start = self._maximise(base[self._order]).coefficients

    def __call__(self, base: Array) -> tuple[Array, Array]:
        """Each row's G(min(T, h)) and G(h); NaN if the fit fails."""
        weights = base[self._order]
        fit = self._maximise(weights)
        result = np.full((2, len(base)), np.nan)
        if fit.converged:
            with np.errstate(all="ignore"):
                eta = self._linear(fit.coefficients, weights)
                baseline = np.log(self._baseline(weights, np.exp(eta.clip(max=0)))[1])
                result[0, self._order] = np.exp(-np.exp(eta + baseline[self._seen]))
                result[1, self._order] = np.exp(-np.exp(eta + baseline[-1]))
        return result[0], result[1]

    def _maximise(self, weights: Array) -> Maximum:
        return maximise(self._likelihood(weights), self._start)

    def _linear(self, coefficients: Array, weights: Array) -> Array:
        """xβ, less its largest value among those ever at risk, so that nothing overflows."""
        eta = self._x @ coefficients
        return eta - eta[(weights > 0) & (self._seen > 0)].max()

    def _baseline(self, weights: Array, relative: Array) -> tuple[Array, Array]:
        """The size of each risk set, and the cumulative hazard from time 0 on."""
        sizes = np.cumsum(weights * relative)[self._at_risk - 1]
        lost = self._losses(weights)
        return sizes, np.concatenate([[0], np.cumsum(np.where(lost > 0, lost / sizes, 0))])

    def _losses(self, weights: Array) -> Array:
        return np.bincount(self._seen, weights * self._lost, len(self._at_risk) + 1)[1:]

    def _likelihood(self, weights: Array) -> Likelihood:
        x, weights = self._x, weights / (weights @ self._lost)
        losses = self._losses(weights)
        used = np.flatnonzero(losses)
        losses, ends = losses[used], self._at_risk[used] - 1
        lost = weights * self._lost

        def likelihood(coefficients: Array) -> tuple[Array, Array, Array]:
            eta = self._linear(coefficients, weights)
            relative = np.exp(eta.clip(max=0))
            sizes, baseline = self._baseline(weights, relative)
            means = np.cumsum(x.T * (weights * relative), axis=1)[:, ends] / sizes[used]
            expected = weights * relative * baseline[self._seen]
            return (
                lost @ eta - losses @ np.log(sizes[used]),
                (lost - expected) @ x,
                (x.T * expected) @ x - (means * losses) @ means.T,
            )

        return likelihood
