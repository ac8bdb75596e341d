"""Every public call, small and large."""

import numpy as np
from lifelines import CoxPHFitter, WeibullAFTFitter
from sklearn.linear_model import LogisticRegression

from dca_accessor import Cox, Event, Fit, KaplanMeier, Known, Lifelines, datasets, plotting
from tests.benchmarks.measuring import BINARY, TIMED, cohort, header, ms, ours, row, seconds, visits
from tests.benchmarks.peers import saved

CALL = TIMED | {"event": 1}
VISITS = {"id": "id", "measured_at": "visit", "time": "years"}


def frame_calls(n):
    frame = cohort(n, competing=0.04).assign(
        words=lambda f: f.status.map({0: "censored", 1: "relapse", 2: "death"}),
        w=lambda f: 1 + f.index % 3,
        g=0.8,
    )
    sample = cohort(1000)
    cox = CoxPHFitter().fit(sample, "years", "status", formula="marker + age")
    classifier = LogisticRegression().fit(sample[["marker", "age"]], sample.case)
    rows = visits(n // 10, 10)
    stacked = rows.dca.landmark(range(10), **VISITS)
    return {
        "10 models": ours(frame, CALL, models={str(k): frame.risk_5 ** (1 + k) for k in range(10)}),
        "3 horizons × 3 definitions": ours(
            frame,
            CALL,
            models="risk_{horizon}",
            horizons=[1, 3, 5],
            event={"a": 1, "b": [1, 2], "c": Event(1, censor=2)},
        ),
        "outcome as text": ours(frame, CALL, outcome="words", event="relapse", censored="censored"),
        "`by` a text column, with margins": ours(frame, CALL, by="sex", margins=True),
        "`by` two queries": ours(frame, CALL, by={"a": "age > 60", "b": "sex == 'F'"}),
        "`weights`": ours(frame, CALL, weights="w"),
        "`KaplanMeier(strata)`": ours(frame, CALL, censoring=KaplanMeier("sex")),
        "`Cox`": ours(frame, CALL, censoring=Cox("marker + age")),
        "`Lifelines`, Weibull": ours(
            frame, CALL, censoring=Lifelines(WeibullAFTFitter(), "marker")
        ),
        "`Known`": ours(frame, CALL, censoring=Known("g")),
        "`vickers`": ours(frame, CALL, estimator="vickers"),
        "a fitted Cox model": ours(frame, CALL, models={"m": cox}),
        "a fitted classifier": ours(frame, BINARY, models={"m": classifier}),
        "`Fit`, 10 folds": ours(frame, CALL, models={"m": Fit("marker + age + sex")}),
        "`performance`": lambda: frame.dca.performance(**CALL),
        "`censoring_weights`": lambda: frame.dca.censoring_weights(
            "status", time="years", horizon=5, event=1
        ),
        "`landmark`, 10 landmarks": lambda: rows.dca.landmark(range(10), **VISITS),
        "`net_benefit` on those": ours(stacked, TIMED, models="risk", landmark="landmark", id="id"),
    }


def bootstrap_calls(n):
    frame = cohort(n, competing=0.04).assign(site=lambda f: f.index % 10, g=0.8)
    call = CALL | {"bootstrap": 1000}
    return {
        "binary": ours(frame, BINARY, bootstrap=1000),
        "Kaplan–Meier": ours(frame, call),
        "10 subgroups": ours(frame, call, by="site"),
        "`KaplanMeier(strata)`": ours(frame, call, censoring=KaplanMeier("sex")),
        "`Cox`": ours(frame, call, censoring=Cox("marker + age")),
        "`Known`": ours(frame, call, censoring=Known("g")),
        "`vickers`, 10 thresholds": ours(
            frame, call, estimator="vickers", thresholds=np.arange(10) / 20
        ),
        "`performance`": lambda: frame.dca.performance(**call),
    }


def result_calls(groups):
    frame = cohort(12_000).assign(site=lambda f: f.index % groups)
    call = TIMED | {"by": "site", "bootstrap": 1000}
    ds, scores = frame.dca.net_benefit(**call).dca, frame.dca.performance(**call).dca
    weights = frame.dca.censoring_weights("status", time="years", horizon=5)
    summaries = (
        "interval",
        "compare",
        "evpi",
        "useful_range",
        "table",
        "to_frame",
        "diagnostics",
        "methods",
    )
    figures = ("difference", "accuracy", "impact", "roc")
    return {
        **{f"`{name}`": getattr(ds, name) for name in summaries},
        "`interpret`": lambda: ds.interpret("risk_5", 0.2),
        "`plot`, saved": saved(ds.plot),
        **{f"`plot.{name}`, saved": saved(getattr(ds.plot, name)) for name in figures},
        "`plot.calibration`, saved": saved(scores.plot.calibration),
        "`plotting.weights`, saved": saved(lambda: plotting.weights(weights)),
    }


def run():
    for title, calls, sizes, unit in [
        ("time-to-event call with", frame_calls, (1000, 1_000_000), "{:,} rows"),
        ("1000 replicates with", bootstrap_calls, (1000, 100_000), "{:,} rows"),
        ("on 1000 replicates", result_calls, (1, 12), "{} group(s)"),
    ]:
        header(title, *map(unit.format, sizes))
        each = [calls(size) for size in sizes]
        for name in each[0]:
            row(name, *(ms(seconds(functions[name], 0.5)) for functions in each))

    example = {"models": {"Cox": "{definition}_{horizon}"}, "time": "months", "horizons": [60, 120]}
    example |= {"event": {"progression": 1, "composite": [1, 2]}, "by": "sex", "bootstrap": 1000}

    def draw():
        ds = datasets.load_mgus().query("age >= 50").dca.net_benefit("status", **example)
        return ds.sel(horizon=120).dca.plot(row="definition", col="sex")

    print(f"\nThe README's example, from loading to the saved figure: {ms(seconds(saved(draw)))}")
