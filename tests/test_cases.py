"""Small cohorts whose answers can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest

from dca_accessor import EstimationWarning, Event, datasets
from tests.helpers import CELLS, assert_same, cohort, curves, thin, weights_of

pytestmark = thin
TEST = pd.DataFrame({"ill": [1, 1, 0, 0], "test": [1, 0, 1, 0]})


@pytest.mark.parametrize(
    ("text", "horizon", "weights", "prevalence"),
    [
        ("1e 1c 2e 4c", 3, [1, 0, 1.5, 1.5], 0.625),
        ("1e 2c 3e 3c", 3, [1, 0, 1.5, 1.5], 0.625),
        ("1e 2e 5c 5c", 5, [1, 1, 1, 1], 0.5),
        ("1e 2c 4c 9e 9c", 3, [1, 0, 4 / 3, 4 / 3, 4 / 3], 0.2),
        ("1c 2e 3e", 5, [0, 1.5, 1.5], 1),
        ("1c 2e", 5, [0, 2], 1),
        ("0c 1e 4c", 3, [0, 1.5, 1.5], 0.5),
        ("0e 1x 2e 4c", 3, [1, 1, 1, 1], 0.5),
        ("1e 1x 2e 4c", 3, [1, 1, 1, 1], 0.5),
        ("1x 2x 3e 5c", 4, [1, 1, 1, 1], 0.25),
        ("4e 5c 6c", 3, [1, 1, 1], 0),
    ],
)
def test_weights_and_incidence(text, horizon, weights, prevalence):
    np.testing.assert_allclose(weights_of(cohort(text), horizon).weight, weights)
    for estimator in ("ipcw", "vickers"):
        ds = curves(cohort(text), horizon, estimator=estimator)
        assert ds.prevalence.item() == pytest.approx(prevalence)


@pytest.mark.parametrize("text", ["1e 2c 3c", "1c 2c 3c 4e"])
def test_nothing_is_carried_past_the_data(text):
    with pytest.raises(ValueError, match=r"ran out before horizon 5 \(longest follow-up [34]\)"):
        curves(cohort(text, risk=1), [1, 5])


def test_a_group_whose_follow_up_ran_out_is_nan_with_its_counts():
    frame = cohort("1e 2c 3c 1e 6c 7c").assign(site=list("aaabbb"))
    with pytest.warns(EstimationWarning, match=r"site = a \(longest follow-up 3\)") as caught:
        ds = curves(frame, 5, by="site")
    assert len(caught) == 1
    assert caught[0].filename.endswith("helpers.py")
    assert ds.sel(site="a")[[*CELLS, "net_benefit", "prevalence"]].to_dataarray().isnull().all()
    assert ds.n_censored.values.tolist() == [[2, 0]]
    assert ds.prevalence.sel(site="b").item() == pytest.approx(1 / 3)


def test_censoring_a_competing_event_raises_the_incidence():
    assert curves(cohort("1x 2x 3e 5c"), 4, event=Event(1, censor=2)).prevalence.item() == 0.5


def test_a_horizon_before_the_first_event():
    ds = curves(cohort("4e 5c 6c"), 3)
    assert (ds.net_benefit <= 0).all()
    assert ds.sensitivity.isnull().all()
    assert ds.standardized_net_benefit.isnull().all()


def test_classification_under_censoring():
    ds = curves(cohort("1e 2c 3e 6c 6c", risk=[1, 0, 0, 0, 0]), 5, thresholds=0.5).isel(model=0)
    assert ds.sensitivity.item() == pytest.approx(3 / 7)
    assert (ds.specificity.item(), ds.positive_rate.item()) == (1, 0.2)
    counts = [ds[name].item() for name in ("n_events", "n_competing", "n_censored", "n_at_risk")]
    assert counts == [2, 0, 1, 2]
    assert ds.largest_weight.item() == pytest.approx(4 / 3)
    assert ds.min_uncensored.item() == pytest.approx(3 / 4)
    assert ds.effective_n.item() == pytest.approx(25 / (1 + 3 * 16 / 9))


def test_sensitivity_never_exceeds_one():
    ds = curves(cohort("1c 2e 5c 5c 5c 5c", risk=[1, 1, 1, 0, 0, 0]), 3, thresholds=0.5)
    assert ds.prevalence.item() == pytest.approx(0.2)
    assert ds.sensitivity[0].item() == 1


def test_a_negative_test_stays_negative_at_threshold_zero():
    cells = TEST.dca.net_benefit("ill", "test")[CELLS].sel(threshold=0).to_dataarray().T
    assert cells.values.tolist() == [[1, 1, 1, 1], [2, 2, 0, 0], [0, 0, 2, 2]]


def test_known_prevalence():
    ds = TEST.dca.net_benefit("ill", "test", prevalence=0.1).sel(threshold=0.2)
    np.testing.assert_allclose(ds.net_benefit, [-0.0625, -0.125, 0])
    np.testing.assert_allclose([ds.ppv[0], ds.total], [0.1, 4])


@pytest.mark.parametrize("harm", [0.02, {"test": 0.02}])
def test_harm_falls_on_the_model_alone(harm):
    ds = TEST.dca.net_benefit("ill", "test", harm=harm).sel(threshold=0.2)
    np.testing.assert_allclose(ds.net_benefit, [0.1675, 0.375, 0])


def test_derived_measures():
    ds = TEST.dca.net_benefit("ill", "test").sel(model="test")
    assert ds.standardized_net_benefit.sel(threshold=0.2) == pytest.approx(0.375)
    assert ds.interventions_avoided.sel(threshold=0.2) == pytest.approx(-0.75)
    assert ds.interventions_avoided.sel(threshold=0).isnull()


def test_ratios_of_the_cells():
    frame = pd.DataFrame({"ill": [1] * 4 + [0] * 6, "test": [1, 1, 1, 0, 1, 1, 0, 0, 0, 0]})
    ds = frame.dca.net_benefit("ill", "test", thresholds=0.1).isel(model=0, threshold=0)
    names = ["sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative"]
    np.testing.assert_allclose(ds[names].to_dataarray(), [3 / 4, 2 / 3, 3 / 5, 4 / 5, 9 / 4, 3 / 8])


def test_at_threshold_one_only_false_positives_make_net_benefit_nan():
    ds = TEST.assign(perfect=TEST.ill).dca.net_benefit("ill", ["test", "perfect"], thresholds=1)
    np.testing.assert_array_equal(ds.net_benefit[:, 0], [np.nan, 0.5, np.nan, 0])


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float32", "float32[pyarrow]"])
@pytest.mark.parametrize("risk", [0.07, 0.29, 0.57, 0.7])
@pytest.mark.parametrize("copies", [1, 100])
def test_a_risk_is_positive_at_its_own_value(risk, dtype, copies):
    frame = pd.DataFrame({"ill": 1, "risk": pd.array([risk] * copies, dtype)})
    tp = frame.dca.net_benefit("ill", "risk", thresholds=np.arange(0.01, 1, 0.01)).tp[0]
    assert tp.sel(threshold=[risk, round(risk + 0.01, 2)]).values.tolist() == [copies, 0]


def test_a_weight_of_two_is_the_row_twice():
    frame = cohort("1e 2c 3e 4c 6c", risk=[0.9, 0.5, 0.4, 0.3, 0.2])
    twice = curves(frame.iloc[[0, 1, 1, 2, 2, 3, 4]], 5)
    assert_same(curves(frame.assign(w=[1, 2, 2, 1, 1]), 5, weights="w"), twice)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_rounding_does_not_move_an_event_past_the_horizon(dtype):
    frame = cohort("0.4e 1c").assign(start=0.1, id=[1, 2]).astype({"time": dtype, "start": dtype})
    assert curves(frame, 0.3, landmark="start", id="id").n_events.item() == 1
    assert curves(frame, 0.4).n_events.item() == 1


def test_rounding_does_not_move_a_censoring_before_the_horizon():
    assert curves(cohort("0.1e 0.3c"), 0.1 + 0.2).prevalence.item() == 0.5


def test_a_model_that_flags_everyone_ties_with_treat_all():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"ill": rng.random(50_000) < 0.9, "w": rng.lognormal(size=50_000)})
    frame = frame.assign(first=rng.random(50_000), all=rng.uniform(0.8, 1, 50_000))
    ds = frame.dca.net_benefit("ill", ["first", "all"], weights="w", thresholds=[0.1, 0.5, 0.8])
    assert (ds.dca.compare("Treat all").difference.sel(model="all") == 0).all()
    assert ds.sel(model="all").dca.useful_range().empty


@thin
def test_a_group_without_a_calibration_curve_does_not_cost_the_other_its_own():
    sound = datasets.simulate_biopsy(500).assign(site="sound")
    frame = pd.concat([sound, sound.assign(site="healthy", cancer=0)])
    scores = frame.dca.performance("cancer", "calibrated", by="site")
    assert scores.ici.sel(site="healthy").isnull().all()
    alone = sound.dca.performance("cancer", "calibrated")
    assert scores.ici.sel(site="sound").item() == pytest.approx(alone.ici.item())
