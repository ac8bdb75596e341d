"""Simulated cohorts, whose true risks and uncensored outcomes are known."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..schema import Array, spelled


def _expit(logit: Array) -> Array:
    return 1 / (1 + np.exp(-logit))


def simulate_biopsy(n: int = 2000, *, rng: int | np.random.Generator | None = 0) -> pd.DataFrame:
    """Men considered for a prostate biopsy, about a fifth of whom have cancer.

    =================  =======================================================================
    ``cancer``         1 if a biopsy would find cancer
    ``age``            in years
    ``marker``         a blood marker; its logarithm is linear in the log odds
    ``test``           a yes/no test with sensitivity 0.85 and specificity 0.80, independent of
                       the rest given the outcome
    ``true_risk``      the probability of cancer given age, marker and an unmeasured factor
    ``calibrated``     the probability of cancer given age and marker alone
    ``miscalibrated``  the same ranking, with the odds five times what they should be
    =================  =======================================================================

    Examples
    --------
    >>> round(float(simulate_biopsy().cancer.mean()), 1)
    0.2
    """
    generator = np.random.default_rng(rng)
    age = generator.normal(65, 7, n).round()
    marker = generator.lognormal(1.5, 0.7, n)
    logit = -1.8 + 0.05 * (age - 65) + 1.7 * (np.log(marker) - 1.5)
    calibrated = _expit(logit)
    # The unmeasured factor moves a risk up or down by the same amount, so the mean is kept.
    true_risk = calibrated + generator.choice([-0.5, 0.5], n) * calibrated * (1 - calibrated)
    cancer = generator.random(n) < true_risk
    return pd.DataFrame(
        {
            "cancer": cancer.astype(int),
            "age": age,
            "marker": marker,
            "test": generator.random(n) < np.where(cancer, 0.85, 0.20),
            "true_risk": true_risk,
            "calibrated": calibrated,
            "miscalibrated": _expit(logit + np.log(5)),
        }
    )


def simulate_survival(
    n: int = 2000,
    *,
    horizons: Sequence[float] = (1, 3, 5),
    competing: float = 0.04,
    dropout: float = 0.1,
    dependence: float = 0.0,
    rng: int | np.random.Generator | None = 0,
) -> pd.DataFrame:
    """A cohort with a target event, a competing event and dropout, each of constant hazard.

    With x = 0.9·marker + 0.03·(age − 60), the yearly hazard of the event is 0.06·exp(x).

    ==================================  ======================================================
    ``years``, ``status``               as observed: 0 censored, 1 the event, 2 competing
    ``age``, ``sex``, ``marker``        at entry; the marker is standard normal
    ``risk_H``                          the true risk of the event by H years
    ``true_years``, ``true_status``     what would have been seen without censoring
    ==================================  ======================================================

    Parameters
    ----------
    n
        The number of people.
    horizons
        The years for which to give true risks.
    competing
        The yearly hazard of the competing event at age 60; it rises 5% a year of age.
    dropout
        The yearly hazard of censoring at x = 0.
    dependence
        The hazard of censoring is multiplied by exp(dependence·x). Above 0, the sicker leave first.
    rng
        A seed or Generator.

    Examples
    --------
    >>> sorted(simulate_survival().status.unique().tolist())
    [0, 1, 2]
    """
    generator = np.random.default_rng(rng)
    age, marker = generator.normal(60, 10, n).round(), generator.normal(size=n)
    x = 0.9 * marker + 0.03 * (age - 60)
    event = 0.06 * np.exp(x)
    either = event + competing * 1.05 ** (age - 60)
    true_years = generator.exponential(1 / either)
    true_status = np.where(generator.random(n) * either < event, 1, 2)
    with np.errstate(divide="ignore"):
        leaves = generator.exponential(size=n) / (dropout * np.exp(dependence * x))
    return pd.DataFrame(
        {
            "years": np.minimum(true_years, leaves),
            "status": true_status * (true_years <= leaves),
            "age": age,
            "sex": np.array(["F", "M"], object)[generator.integers(2, size=n)],
            "marker": marker,
            **{f"risk_{spelled(h)}": event / either * -np.expm1(-either * h) for h in horizons},
            "true_years": true_years,
            "true_status": true_status,
        }
    )
