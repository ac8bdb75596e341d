import time
import tracemalloc

import numpy as np
import pandas as pd

from dca_accessor import datasets

BINARY = {"outcome": "case", "models": "risk_5"}
TIMED = {"outcome": "status", "models": "risk_5", "time": "years", "horizons": 5}


def cohort(n, competing=0.0, dependence=0.0, rng=1):
    """Continuous times. By 5 years 26% have had the event, and 33% are censored."""
    frame = datasets.simulate_survival(n, competing=competing, dependence=dependence, rng=rng)
    case = (frame.true_status == 1) & (frame.true_years <= 5)
    return frame.assign(case=case.astype(int))


def in_days(frame):
    return np.ceil(frame.years * 365.25).astype("int32")


def ours(frame, call, **options):
    return lambda: frame.dca.net_benefit(**call | options)


def seconds(function, budget=1.5):
    """The median of the runs that fit the budget, after one to warm up. A slow call runs once."""
    runs = []
    while sum(runs) < budget or (len(runs) < 4 and runs[0] < 2 * budget):
        start = time.perf_counter()
        function()
        runs.append(time.perf_counter() - start)
    return float(np.median(runs[1:] or runs))


def extra_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def ms(value):
    text = np.format_float_positional(1000 * value, 3, fractional=False, trim="-")
    return f"{text} ms" if value < 1 else f"{value:.3g} s"


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.2f}×"


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def at_most(name, value, limit):
    row(name, times(value), f"≤ {limit}×" + " (missed)" * bool(value > limit))


def at_least(name, value, limit):
    row(name, times(value), f"≥ {limit}×" + " (missed)" * bool(value < limit))


def visits(people, each):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"id": np.arange(people), "years": rng.exponential(12, people)})
    frame = frame.loc[frame.index.repeat(each)].reset_index(drop=True)
    moment = rng.random(len(frame)) * frame.years * (frame.index % each > 0)
    frame = frame.assign(visit=moment, status=frame.id % 2, risk=rng.random(len(frame)))
    return frame.sample(frac=1, random_state=0)
