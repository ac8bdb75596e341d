"""Any mix of arguments on an odd frame gives a result that the rules explain, or our own error."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from dca_accessor import Cox, Event, Fit, InputError, KaplanMeier, Known
from tests.helpers import thin

pytestmark = thin
QUARTERS = pd.Grouper(key="date", freq="QS")


@st.composite
def frames(draw):
    n = draw(st.sampled_from([0, 1, 2, 5, 12, 40, 40, 120, 120, 900]))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    frame = pd.DataFrame(
        {
            "status": rng.choice(draw(st.sampled_from([[0, 1], [0, 1], [0, 1, 2], [0], [1]])), n),
            "time": rng.integers(0, 7, n),
            "risk": rng.choice([0, 0.1, 0.3, 0.5, 0.9, 1], n),
            "x": rng.normal(size=n).round(draw(st.integers(0, 2))),
            "site": rng.choice(list("abc"), n, p=[0.6, 0.35, 0.05]),
            "band": rng.integers(2, size=n),
            "w": rng.choice([0, 0.5, 1, 3], n),
            "g": rng.uniform(0.3, 1, n),
            "start": rng.integers(2, size=n),
            "id": np.arange(n),
            "cost": rng.choice([0, 0.02], n),
            "date": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(200, size=n), "D"),
        }
    )
    for name in draw(st.lists(st.sampled_from(list(frame)), max_size=3, unique=True)):
        column = frame[name]
        frame[name] = draw(
            st.sampled_from(
                [
                    lambda c: c.astype("category"),
                    lambda c: c.astype(str),
                    lambda c: c.astype(object),
                    lambda c: c.convert_dtypes(),
                    lambda c: c.convert_dtypes(dtype_backend="pyarrow"),
                    lambda c: c.mask(rng.random(n) < 0.1),
                    lambda c: c.mask(rng.random(n) < 0.1).convert_dtypes(),
                    lambda c: c.mask(np.ones(n, bool)),
                    lambda c: c.iloc[np.zeros(n, int)].to_numpy(),
                ]
            )
        )(column)
    return frame.set_axis(draw(st.sampled_from([range(n), [0] * n, rng.permutation(n)])))


@st.composite
def calls(draw):
    def some(**choices):
        return {
            k: draw(st.sampled_from(v)) for k, v in choices.items() if draw(st.integers(0, 2)) == 0
        }

    options = some(
        by=["site", ["site", "band"], {"high": "x > 0", "none": "x > 99"}, "id", QUARTERS],
        weights=["w"],
        harm=[0.01, "cost"],
        competing=[2, []],
        thresholds=[0.5, [0, 1], [0.3, 0.1]],
        bootstrap=[1, 4],
        cluster=["site", "id"],
    )
    options |= {"missing": draw(st.sampled_from(["drop", "drop", "raise"])), "rng": 0}
    options["event"] = draw(st.sampled_from([None, 1, 1, 1, {"a": 1, "b": [1, 2]}]))
    options |= some(margins=[True]) if "by" in options else {}
    if draw(st.integers(0, 3)):
        options |= {"time": "time", "horizons": draw(st.sampled_from([2, 3.5, [1, 4], 9]))}
        options |= some(
            censoring=[KaplanMeier("band"), Cox("x"), Cox("x + site"), Known("g")],
            censored=[0, 0, []],
            event=[{"a": 1, "b": Event(1, censor=2)}],
        )
        options |= some(max_weight=[1.5]) if "censoring" in options else some(estimator=["vickers"])
        options |= {"landmark": "start", "id": "id"} if draw(st.integers(0, 3)) == 0 else {}
    else:
        options |= some(prevalence=[0.1])
    options |= {"imputation": "imp", "id": "id"} if draw(st.integers(0, 4)) == 0 else {}
    sources = ["risk", "risk", "band", lambda f, *h: f.risk, {"a": "risk", "b": "band"}]
    sources += [Fit("x", cv=2, repeats=2), Fit("x + site", cv=None), Fit(["x"], "cox", 2, 1)]
    sources += [Fit("x", cv="bootstrap", repeats=3), Fit("x", "cox", "bootstrap", 2)]
    return {"m": draw(st.sampled_from(sources))}, options


def stacked(frame, options):
    """Two imputations, which differ in the risks and in a subgroup."""
    if "imputation" not in options:
        return frame
    other = frame.assign(**{name: frame[name].array[::-1] for name in ("risk", "x", "band")})
    return pd.concat([frame.assign(imp=1), other.assign(imp=2)])


def attempt(function, *args, **options):
    try:
        return function(*args, **options)
    except InputError:
        return None


@settings(max_examples=4 * settings.default.max_examples)
@given(frames(), calls())
def test_every_call_ends_in_a_result_or_in_our_own_error(frame, call):
    models, options = call
    frame = stacked(frame, options)
    before = frame.copy()
    ds = attempt(frame.dca.net_benefit, "status", models, **options)
    shared = {k: v for k, v in options.items() if k not in ("thresholds", "harm", "estimator")}
    # Scores have no harm, so the rows that lack a cost have to be dropped for them.
    rows = frame.dropna(subset="cost") if options.get("harm") == "cost" else frame
    scores = attempt(rows.dca.performance, "status", models, bins=3, **shared)
    pd.testing.assert_frame_equal(frame, before)
    if ds is None:
        return

    unestimated = ds.total.isnull()
    empty = (ds.n == 0) | ("weights" in options) | ("imputation" in options and "by" in options)
    ran_out = ds.n_censored > 0 if "time" in options else False
    assert not (unestimated & ~(empty | ran_out)).any()
    vickers = (options.get("estimator") == "vickers") & ran_out
    assert not (ds.tp.isnull() & ~(unestimated | vickers)).any()
    explained = ds.tp.isnull() | ((ds.threshold == 1) & (ds.fp > 0))
    assert (ds.net_benefit.isnull() == explained).all()
    assert not np.isinf(ds[["net_benefit", "tp", "tn", "effective_n"]].to_dataarray()).any()
    assert not (abs(ds.tp + ds.fp + ds.fn + ds.tn - ds.total) > 1e-9 * ds.total).any()
    assert not (ds[["tp", "fp", "fn", "tn"]].to_dataarray() < 0).any()
    if scores is not None:
        # The Vickers estimator never has strata of risk.
        if "estimator" not in options:
            xr.testing.assert_allclose(scores.prevalence, ds.prevalence.reset_coords(drop=True))
        assert len(scores.dca.table()) > 0
        # A group that is in none of a few resamples has no corrected score.
        corrected = getattr(models["m"], "cv", None) == "bootstrap"
        assert ((scores.brier.isnull() == unestimated) | (corrected & ~unestimated)).all()


@given(frames(), calls(), st.data())
def test_every_summary_accepts_every_result_and_selection(frame, call, data):
    ds = attempt(stacked(frame, call[1]).dca.net_benefit, "status", call[0], **call[1])
    if ds is None or ds.n.size > 12:
        return
    dims = [dim for dim in ds.dims if dim != "replicate"]
    for dim in data.draw(st.lists(st.sampled_from(dims), unique=True)):
        ds = ds.isel({dim: data.draw(st.sampled_from([0, [0], -1]))})
    threshold, model = ds.threshold.values.flat[0], ds.model.values.flat[0]

    assert len(ds.dca.to_frame()) == ds.net_benefit.size
    assert len(ds.dca.diagnostics()) == ds.n.size
    assert len(ds.dca.table(threshold, "net_benefit")) == ds.net_benefit.size / ds.threshold.size
    assert (ds.dca.useful_range().eval("low <= high")).all()
    assert ds.dca.compare().difference.shape == ds.net_benefit.shape
    assert "nan" not in ds.dca.interpret(model, threshold) + ds.dca.methods()
    if "replicate" in ds.dims:
        limits = ds.dca.interval(data.draw(st.sampled_from(["net_benefit", "npv", "lr_positive"])))
        assert not ((limits.lower > limits.estimate) | (limits.upper < limits.estimate)).any()
        assert not (ds.dca.evpi() < 0).any()
        for dim in {"site", "date", "horizon"} & set(ds.dims):
            label = ds[dim].values[0]
            assert not ds.dca.compare(label, along=dim).difference.sel({dim: label}).fillna(0).any()
            if (pooled := attempt(ds.dca.pool, dim)) is not None:
                assert not (pooled.prediction_lower > pooled.lower + 1e-12).any()
    plots = ds.dca.plot
    figures = [plots, plots.difference, plots.accuracy, plots.impact, plots.roc, plots.risks]
    if grid := attempt(data.draw(st.sampled_from(figures))):
        plt.close(grid.figure)
