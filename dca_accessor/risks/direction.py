"""Telling risks from survival probabilities."""

import numpy as np

from ..schema import Array


def runs_backwards(risks: Array, case: Array, frequency: Array | None) -> bool:
    """Whether cases have lower risks than the cohort, by more than chance and by a clear margin."""
    if frequency is None:
        # A few hundred of each class settle this as well as a million would.
        events = int(np.count_nonzero(case))
        step = min(events, len(case) - events) // 500 + 1
        risks, case = risks[::step], case[::step]
    people = np.ones(len(risks)) if frequency is None else frequency.astype(float)
    cases = people * case
    n, m = people.sum(), cases.sum()
    if not 0 < m < n:
        return False
    centred = risks - people @ risks / n
    shortfall = -(cases @ centred) * n / (m * (n - m))
    if shortfall <= 1e-6:
        return False
    spread = np.sqrt(people @ centred**2 / n)
    return bool(shortfall > spread * max(0.2, 3.5 * np.sqrt(1 / m + 1 / (n - m))))
