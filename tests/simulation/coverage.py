"""How often 95% intervals cover the true net benefit, and the true gain over Treat all."""

import warnings
from functools import cache

import numpy as np
import pandas as pd

from dca_accessor import Cox, EstimationWarning, Fit, datasets

TIMED = {"outcome": "status", "time": "years", "horizons": 5, "event": 1}


def survival(n, rng, **options):
    frame = datasets.simulate_survival(n, horizons=[5], rng=rng, **options)
    return frame.assign(risk=frame.risk_5)


def biopsy(n, rng):
    return datasets.simulate_biopsy(n, rng=rng).assign(risk=lambda f: f.calibrated)


def sparse(n, rng):
    """A prevalence of about 10%, so that few cases or none lie below a low threshold."""
    risk = 1 / (1 + np.exp(-np.random.default_rng(rng).normal(-2.7, 1.2, n)))
    return pd.DataFrame({"risk": risk, "cancer": np.random.default_rng([rng, 1]).random(n) < risk})


def clustered(n, rng):
    """Clusters of five share one risk, and half the time a member has the cluster's outcome."""
    generator = np.random.default_rng([rng, 1])
    frame = biopsy(n // 5, rng).reset_index(names="cluster").loc[lambda f: f.index.repeat(5)]
    own = generator.random(len(frame)) < frame.risk
    return frame.assign(cancer=np.where(generator.random(len(frame)) < 0.5, frame.cancer, own))


def noisy(n, rng):
    noise = np.random.default_rng([rng, 1]).normal(size=(n, len(NOISE)))
    return biopsy(n, rng).join(pd.DataFrame(noise, columns=NOISE))


NOISE = [f"noise{k}" for k in range(20)]
OVERFITTED = Fit(" + ".join(["log(marker)", "age", *NOISE]))
BINARY = {"outcome": "cancer"}
USUAL = [0.1, 0.2, 0.4]
#: Each scenario's simulator, number of people, thresholds and call.
SCENARIOS = {
    "binary": (biopsy, 1000, USUAL, BINARY),
    "censored": (lambda n, rng: survival(n, rng, competing=0), 1000, USUAL, TIMED),
    "competing": (survival, 1000, USUAL, TIMED),
    "Cox-censored": (
        lambda n, rng: survival(n, rng, dependence=0.6),
        1000,
        USUAL,
        TIMED | {"censoring": Cox("marker + age")},
    ),
    "clustered": (clustered, 1000, USUAL, BINARY | {"cluster": "cluster"}),
    "sparse": (sparse, 400, [0.02, 0.05], BINARY),
    "Fit": (biopsy, 300, USUAL, BINARY | {"models": {"risk": Fit("log(marker) + age")}}),
    "Fit, with noise": (noisy, 300, USUAL, BINARY | {"models": {"risk": OVERFITTED}}),
    "eight clusters": (
        lambda n, rng: biopsy(n, rng).assign(centre=lambda f: f.index % 8),
        1000,
        USUAL,
        BINARY | {"cluster": "centre"},
    ),
}


def true_values(risk, thresholds):
    """Net benefit, and the gain over Treat all, of acting on risks that are the true ones."""
    worth = [risk - (1 - risk) * q / (1 - q) for q in thresholds]
    benefit = np.array([(w * (risk >= q)).mean() for w, q in zip(worth, thresholds, strict=True)])
    return benefit, benefit - [w.mean() for w in worth]


@cache
def truth(scenario):
    simulate, _, thresholds, _ = SCENARIOS[scenario]
    return true_values(simulate(2_000_000, 10**6).risk, thresholds)


def run(scenario, cohorts, replicates):
    simulate, n, thresholds, call = SCENARIOS[scenario]
    covered = []
    for seed in range(cohorts):
        with warnings.catch_warnings(action="ignore", category=EstimationWarning):
            ds = simulate(n, seed).dca.net_benefit(
                **{"models": "risk"} | call, thresholds=thresholds, bootstrap=replicates, rng=seed
            )
            ds = ds.squeeze().sel(model="risk")
            limits = ds.dca.interval(), ds.dca.compare("Treat all")
        pairs = zip(limits, truth(scenario), strict=True)
        covered.append([(x.lower.values <= true) & (true <= x.upper.values) for x, true in pairs])
    return pd.DataFrame(np.mean(covered, axis=0).T, thresholds, ["net benefit", "gain"])
