"""Weighted, unpenalised logistic regression that knows when it has separated."""

import numpy as np

from ..schema import Array
from .newton import Maximum, maximise, orthonormal


class Logistic:
    """One design and outcome, fitted under any row weights. Rows of weight 0 are held out."""

    def __init__(self, design: Array, case: Array, weights: Array) -> None:
        self._x = np.vstack([np.ones(len(case)), orthonormal(design, weights > 0)])
        self._case = case

    def __call__(self, weights: Array) -> tuple[Array, str | None]:
        """Every row's risk, and what went wrong in the fit, if anything."""
        rows = np.flatnonzero(weights)
        x = self._x.take(rows, axis=1)
        fit = _fit(x, self._case[rows], weights[rows] / weights.sum())
        trouble = None
        if not fit.converged:
            trouble = "does not converge"
        elif abs(fit.step @ x).max() > 0.1:
            trouble = "separates cases from non-cases, so that some risks are 0 or 1"
        return _expit(fit.coefficients @ self._x), trouble


def _expit(eta: Array) -> Array:
    return 1 / (1 + np.exp(-eta.clip(-700, 700)))


def _fit(x: Array, case: Array, weights: Array) -> Maximum:
    sign = 2.0 * case - 1

    def likelihood(coefficients: Array) -> tuple[Array, Array, Array]:
        right = _expit(sign * (coefficients @ x))
        wrong = weights * (1 - right)
        return weights @ np.log(right), x @ (sign * wrong), (x * (wrong * right)) @ x.T

    start = np.zeros(len(x))
    start[0] = np.log((weights @ case) / (weights @ ~case))
    return maximise(likelihood, start)
