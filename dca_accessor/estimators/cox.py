"""Weighted Cox regression, with Breslow's ties and baseline, made to be refitted many times.

Nothing is sorted but the event times. Each row knows ``seen``, the number of them at which it is at
risk; a row with an event has it at the last of those.
"""

from functools import cached_property

import numpy as np
from numpy.linalg import norm

from ..schema import Array
from .incidence import proportional_incidence
from .newton import Maximum, maximise, maximise_near, orthonormal

_SEPARATION = "separates those with an event from the others, so that some hazards are 0"

#: With fewer events a replicate lies too far from the cohort for ``_NearbyFit`` to pay.
MANY_EVENTS = 2000


class CoxRegression:
    """The hazard dH(t)·exp(xβ) of one kind of event. ``x`` is terms × rows."""

    def __init__(self, x: Array, seen: Array, event: Array, weights: Array) -> None:
        self.x, self.seen, self.event, self._weights = x, seen, event, weights
        self.cohort = maximise(self._likelihood(weights), np.zeros(len(x)))
        self._stable = np.count_nonzero(event) >= MANY_EVENTS and self.cohort.unique

    def fit(self, weights: Array) -> Maximum:
        return maximise_near(self.cohort, self._likelihood(weights), np.zeros(len(self.x)))

    def hazard(self, coefficients: Array, weights: Array) -> tuple[Array, Array]:
        """The baseline's jumps dH at the times 0, 1 …, and every row's exp(xβ)."""
        eta, events = coefficients @ self.x, np.bincount(self.seen, weights * self.event)
        at_risk = (weights > 0) & (self.seen >= np.argmax(events > 0))
        # Relative to the largest in the fit, and capped for outliers beyond it: nothing overflows.
        relative = np.exp(np.minimum(eta - eta.compress(at_risk).max(), 100))
        return _ratio(events, _risk_sets(self.seen, weights * relative)), relative

    def log_survival(self, weights: Array) -> tuple[Array, Array]:
        """−H·exp(xβ) at each row's own last time, and at the last of all; NaN if the fit fails."""
        is_replicate = not np.array_equal(weights, self._weights)
        with np.errstate(all="ignore"):
            if is_replicate and self._stable and (found := self._nearby(weights)):
                return found
            fit = self.fit(weights)
            jumps, relative = self.hazard(fit.coefficients, weights)
            log_baseline = -jumps.cumsum() if fit.converged else np.full_like(jumps, np.nan)
            return log_baseline.take(self.seen) * relative, log_baseline[-1] * relative

    @cached_property
    def _nearby(self) -> "_NearbyFit":
        return _NearbyFit(self.x, self.seen, self.event, self._weights, self.cohort)

    def _likelihood(self, weights: Array) -> "_PartialLikelihood":
        return _PartialLikelihood(self.x, self.seen, self.event, weights)


class _PartialLikelihood:
    """Σ w·xβ over events − Σ d(t)·log Σ w·exp(xβ) over those at risk at t, per unit of events."""

    def __init__(self, x: Array, seen: Array, event: Array, weights: Array) -> None:
        weights = weights / (weights @ event)
        events = np.bincount(seen, weights * event)
        # Times and rows that these weights leave out of every risk set are dropped.
        seen = np.cumsum(events > 0).take(seen)
        self.rows = np.flatnonzero((weights > 0) & (seen > 0))
        self._x, self._weights = x.take(self.rows, axis=1), weights.take(self.rows)
        self._last, self._events = seen.take(self.rows) - 1, events.compress(events > 0)
        self._observed = x @ (weights * event)

    def __call__(self, coefficients: Array) -> tuple[Array, Array, Array]:
        eta = coefficients @ self._x
        largest = eta.max()
        relative = self._weights * np.exp(eta - largest)
        weighted, sizes = self._x * relative, _risk_sets(self._last, relative)
        means = _risk_set_means(self._last, weighted, sizes)
        hazard = np.cumsum(self._events / sizes).take(self._last)
        return (
            coefficients @ self._observed - largest - self._events @ np.log(sizes),
            self._observed - means @ self._events,
            (weighted * hazard) @ self._x.T - (means * self._events) @ means.T,
        )


class _NearbyFit:
    """``log_survival`` under weights near the cohort's, to about 1e-6, in one or two passes.

    Newton's method would take four, each dearer. Here the rows' score residuals give the first
    step, the cohort's information serves throughout, and the last step is taken along the tangent.
    """

    def __init__(
        self, x: Array, seen: Array, event: Array, weights: Array, cohort: Maximum
    ) -> None:
        self._x, self._seen, self._cohort = x, seen, cohort
        self._events = np.flatnonzero(event)
        self._event_times, self._event_x = seen.take(self._events), x.take(self._events, axis=1)

        relative = np.exp(cohort.coefficients @ x)
        sizes = _risk_sets(seen, weights * relative)
        means = _risk_set_means(seen, x * (weights * relative), sizes)
        jumps = _ratio(np.bincount(seen, weights * event), sizes)
        # The derivative of log(H(t)·exp(xβ)) by β is x less the mean of x̄ under dH up to t.
        centres = _ratio((means * jumps).cumsum(axis=1), jumps.cumsum())
        self._slope_at_end = x - centres.take(seen, axis=1)
        self._last_centre = centres[:, -1]
        # ∫ (x − x̄(t))·(dN(t) − exp(xβ)·dH(t)) over each row's time at risk.
        self._residuals = event * (x - means.take(seen, axis=1))
        self._residuals -= relative * jumps.cumsum().take(seen) * self._slope_at_end

    def __call__(self, weights: Array) -> tuple[Array, Array] | None:
        """None if the steps do not shrink fast."""
        x, seen, at_events = self._x, self._seen, weights.take(self._events)
        events, observed = np.bincount(self._event_times, at_events), self._event_x @ at_events
        inverse = np.linalg.inv(self._cohort.information) / at_events.sum()
        moved = step = inverse @ (self._residuals @ weights)
        while True:
            relative = np.exp((self._cohort.coefficients + moved) @ x)
            log_baseline = -_ratio(events, _risk_sets(seen, weights * relative)).cumsum()
            at_end = log_baseline.take(seen) * relative
            before, step = norm(step), inverse @ (observed + x @ (weights * at_end))
            # Each step is about this share of the one before.
            rate = np.maximum(norm(step) / before, norm(moved))
            if not rate < 0.2:
                return None
            if rate * norm(step) < 5e-7:
                at_end *= 1 + step @ self._slope_at_end
                relative *= step @ x + (1 - step @ self._last_centre)
                return at_end, log_baseline[-1] * relative
            moved = moved + step


def _risk_sets(last: Array, values: Array) -> Array:
    """At each time, the sum over the rows whose ``last`` time at risk is no earlier."""
    return np.bincount(last, values)[::-1].cumsum()[::-1]


def _risk_set_means(last: Array, weighted: Array, sizes: Array) -> Array:
    sums = np.array([_risk_sets(last, term) for term in weighted])
    return _ratio(sums.reshape(len(weighted), len(sizes)), sizes)


def _ratio(values: Array, sizes: Array) -> Array:
    """An empty risk set has no events, and gives 0."""
    return values / np.maximum(sizes, 1e-300)


def times_seen(time: Array, event: Array, at_risk_at_own_time: Array | bool) -> Array:
    """For each row, the number of distinct event times at which it is at risk."""
    distinct, rank = np.unique(time, return_inverse=True)
    is_event_time = np.bincount(rank.compress(event), minlength=len(distinct)) > 0
    earlier = is_event_time.cumsum() - is_event_time
    return earlier.take(rank) + (is_event_time.take(rank) & at_risk_at_own_time)


class CauseSpecificCox:
    """A Cox model for each cause 1 … K, on all follow-up. ``cause`` is 0 for the censored."""

    def __init__(self, design: Array, time: Array, cause: Array, weights: Array) -> None:
        x, seen = orthonormal(design, weights > 0), times_seen(time, cause > 0, True)
        self._times, self._causes = np.unique(time[cause > 0]), int(cause.max())
        self._everyone = np.arange(len(time))
        self._models = {
            k: CoxRegression(x, seen, cause == k + 1, weights)
            for k in range(self._causes)
            if weights @ (cause == k + 1) > 0
        }

    def fit(self, weights: Array) -> tuple[dict[int, Array], str | None]:
        """The coefficients of each cause that has an event, and what went wrong, if anything.

        Rows of weight 0 are held out.
        """
        coefficients, trouble = {}, None
        for k, model in self._models.items():
            if weights @ model.event > 0:
                fit = model.fit(weights)
                coefficients[k] = fit.coefficients
                trouble = trouble or fit.trouble(model.x.compress(weights > 0, axis=1), _SEPARATION)
        return coefficients, trouble

    def __call__(
        self, weights: Array, horizons: Array, rows: Array | slice = slice(None)
    ) -> tuple[Array, str | None]:
        coefficients, trouble = self.fit(weights)
        return self.incidences(coefficients, weights, horizons, rows), trouble

    def incidences(
        self, coefficients: dict[int, Array], weights: Array, horizons: Array, rows: Array | slice
    ) -> Array:
        """Cumulative incidences, causes × horizons × ``rows``, from the fit to these weights.

        A cause that is left with no event has no hazard. Competing hazards combine by the
        product-limit formula; a lone one gives 1 − exp(−H).
        """
        baselines = np.zeros((self._causes, len(self._times)))
        relative = np.zeros((self._causes, len(self._everyone[rows])))
        for k, beta in coefficients.items():
            jumps, each = self._models[k].hazard(beta, weights)
            baselines[k], relative[k] = jumps[1:], each[rows]
        ends = np.searchsorted(self._times, horizons, side="right")
        if np.count_nonzero(baselines.any(axis=1)) > 1:
            return proportional_incidence(baselines, relative, ends)
        cumulative = np.pad(baselines, [(0, 0), (1, 0)]).cumsum(axis=1)[:, ends]
        return -np.expm1(-cumulative[..., None] * relative[:, None])
