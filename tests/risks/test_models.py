"""Each kind of model gives the cells of its risks, computed separately and passed as a column."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from lifelines import AalenAdditiveFitter, CoxPHFitter, KaplanMeierFitter, WeibullAFTFitter
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from dca_accessor import EstimationWarning, InputError, datasets
from tests.helpers import assert_same

FRAME = datasets.simulate_survival(500, competing=0).assign(years=lambda f: np.ceil(f.years))
FRAME = FRAME.assign(old=1 * (FRAME.age > 60)).sample(frac=1, random_state=0)
TIMED = {"time": "years", "horizons": [2.5, 4]}


def assert_model_gives(model, risks, frame=FRAME, outcome="status", **options):
    ds = frame.dca.net_benefit(outcome, {"model": model, "column": risks}, **options)
    assert ds.tp.sel(model="column").std() > 0
    assert_same(ds.sel(model="model"), ds.sel(model="column"))


def test_a_series_aligns_on_the_index_and_an_array_on_position():
    assert_model_gives(FRAME.risk_3.sort_index(), "risk_3")
    assert_model_gives(FRAME.risk_3.to_numpy(), "risk_3")
    assert_model_gives(FRAME.risk_3, "risk_3", FRAME.query("sex == 'F'"))


def test_a_mapping_gives_a_source_for_each_horizon():
    model = {1.0: "risk_1", 3: FRAME.risk_3}
    assert_model_gives(model, "risk_{horizon}", time="years", horizons=[1, 3])


def test_a_yes_no_test_serves_every_horizon():
    assert_model_gives("old", {2.5: "old", 4: "old"}, **TIMED)


@pytest.mark.parametrize("strata", [None, "sex", ["sex"], ["sex", "old"]], ids=str)
def test_cox_risks_are_steps_and_keep_the_rows_in_order(strata):
    model = CoxPHFitter().fit(FRAME, "years", "status", formula="marker + age", strata=strata)
    # Times are whole years, so the risk by 2.5 is that by 2, which lifelines gives exactly.
    survival = model.predict_survival_function(FRAME, times=[2, 4])
    risks = {2.5: 1 - survival.loc[2], 4: 1 - survival.loc[4]}
    assert_model_gives(model, risks, **TIMED)
    assert_model_gives(model, risks, FRAME.convert_dtypes(), **TIMED)


@pytest.mark.parametrize(
    "fitter",
    [WeibullAFTFitter(), CoxPHFitter(baseline_estimation_method="spline", n_baseline_knots=2)],
)
@pytest.mark.filterwarnings("ignore:::lifelines", "ignore:::autograd")
def test_a_parametric_model_gives_one_minus_survival(fitter):
    model = fitter.fit(FRAME, "years", "status", formula="marker + sex")
    survival = model.predict_survival_function(FRAME, times=TIMED["horizons"])
    assert (1 - survival.loc[4]).corr(FRAME.marker) > 0.9
    assert_model_gives(model, {h: 1 - survival.loc[h] for h in TIMED["horizons"]}, **TIMED)


@pytest.mark.filterwarnings("ignore:::lifelines")
def test_an_additive_model_is_read_as_steps():
    model = AalenAdditiveFitter().fit(FRAME, "years", "status", formula="old")
    survival = model.predict_survival_function(FRAME)
    assert_model_gives(model, {2.5: 1 - survival.loc[2], 4: 1 - survival.loc[4]}, **TIMED)


GRADED = FRAME.assign(grade=FRAME.index % 3 + 1, young=FRAME.age < 55)
RETYPED = {
    "as fitted": lambda f: f,
    "text": lambda f: f.astype(dict.fromkeys(["grade", "marker", "young", "old", "age"], str)),
    "categorical": lambda f: f.astype(dict.fromkeys(["grade", "sex", "old", "young"], "category")),
    "other order": lambda f: f.assign(sex=pd.Categorical(f.sex, ["X", "M", "F"])),
    "nullable": lambda f: f.convert_dtypes(),
    "arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "empty row": lambda f: f.reindex([*f.index, -1]),
    "capitals": lambda f: f.assign(sex=f.sex.str.lower()),
}


@pytest.mark.parametrize("form", RETYPED)
@pytest.mark.parametrize("grade", ["grade", "C(grade)", "I(grade == 2)"])
def test_a_regression_reads_each_column_as_it_did_in_training(form, grade):
    training = GRADED.astype({"grade": "category"}) if grade == "grade" else GRADED
    formula = f"marker + log(age) + sex + young + {grade}"
    model = CoxPHFitter().fit(training, "years", "status", formula=formula, strata="old")
    risks = 1 - model.predict_survival_function(training, times=[4]).iloc[0]
    assert_model_gives(model, risks, RETYPED[form](GRADED), time="years", horizons=4)


@pytest.mark.filterwarnings("ignore:::lifelines", "ignore:::autograd")
def test_a_stratified_spline_model_keeps_the_rows_in_order():
    model = CoxPHFitter(baseline_estimation_method="spline", n_baseline_knots=2)
    model.fit(GRADED, "years", "status", formula="marker", strata=["old"])
    risks = 1 - model.predict_survival_function(GRADED, times=[4]).iloc[0]
    assert_model_gives(model, risks, RETYPED["empty row"](GRADED), time="years", horizons=4)


@pytest.mark.parametrize("form", RETYPED)
def test_a_pipeline_reads_each_category_as_it_did_in_training(form):
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["grade", "sex", "young"]), remainder="passthrough"
    )
    features = GRADED[["grade", "sex", "young", "marker"]]
    model = make_pipeline(encode, LogisticRegression()).fit(features, GRADED.status)
    risks = pd.Series(model.predict_proba(features)[:, 1], GRADED.index)
    assert_model_gives(model, risks, RETYPED[form](GRADED))


BANDED = GRADED.assign(
    band=pd.cut(GRADED.age, [0, 55, 65, 120]),
    stage=pd.Categorical.from_codes(GRADED.grade - 1, ["low", "mid", "high"], ordered=True),
    code=GRADED.grade.astype(str),
    smoker=np.where(GRADED.marker > 0, "Yes", "No"),
)


@pytest.mark.parametrize(
    "formula",
    [
        "marker + band",
        "stage:marker + I(stage > 'low')",
        "grade + C(grade):marker",
        "marker + I(np.isin(code, ['1', '2']))",
        "I(smoker.map({'Yes': 1, 'No': 0}))",
    ],
)
def test_a_regression_predicts_on_its_training_frame_as_it_does_itself(formula):
    model = CoxPHFitter(penalizer=0.01).fit(BANDED, "years", "status", formula=formula)
    risks = 1 - model.predict_survival_function(BANDED, times=[4]).iloc[0]
    assert_model_gives(model, risks, BANDED, time="years", horizons=4)


def test_an_encoder_behind_a_transformation_is_left_alone():
    recode = FunctionTransformer(lambda x: x.assign(smoker=x.smoker == "Yes"))
    model = make_pipeline(recode, OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    model.fit(BANDED[["smoker"]], BANDED.status)
    assert_model_gives(model, model.predict_proba(BANDED[["smoker"]])[:, 1], BANDED)


@pytest.mark.parametrize("wrap", [lambda model: model, CalibratedClassifierCV])
def test_an_encoder_behind_an_imputer_gets_its_own_spelling(wrap):
    encode = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    )
    prepare = make_column_transformer((encode, ["code", "smoker"]))
    features = BANDED[["code", "smoker"]]
    model = wrap(make_pipeline(prepare, LogisticRegression())).fit(features, BANDED.status)
    retyped = BANDED.assign(code=BANDED.grade, smoker=BANDED.smoker.str.lower())
    assert_model_gives(model, model.predict_proba(features)[:, 1], retyped)


def test_a_parametric_model_in_another_unit_is_refused():
    model = WeibullAFTFitter().fit(FRAME, "years", "status", formula="marker")
    frame = FRAME.assign(time=pd.to_timedelta(FRAME.years * 365, "D"))
    with pytest.raises(InputError, match="Check the unit"):
        frame.dca.net_benefit("status", {"m": model}, time="time", horizons=pd.Timedelta(days=730))


def test_a_renumbered_series_is_not_aligned_with_a_filtered_frame():
    women = FRAME.query("sex == 'F'")
    with pytest.raises(InputError, match="to_numpy"):
        women.dca.net_benefit("status", {"m": women.risk_3.reset_index(drop=True)}, missing="drop")


def test_a_cox_model_needs_memory_for_rows_not_for_rows_times_event_times():
    frame = datasets.simulate_survival(100_000, competing=0)
    model = CoxPHFitter().fit(frame[:2000], "years", "status", formula="marker")
    tracemalloc.start()
    frame.dca.net_benefit("status", {"cox": model}, **TIMED)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * len(frame)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f.assign(sex=f.sex.replace("M", "X")), {}, "not fitted on: 'X'"),
        (
            lambda f: f.assign(old=2 * f.old),
            {},
            "'old' has values that the model was not fitted on: 2",
        ),
        (
            lambda f: f.assign(marker=f.marker.mask(f.index == 3)),
            {"missing": "drop"},
            "'marker' has missing values",
        ),
        (lambda f: f.drop(columns="marker"), {}, "no column 'marker'"),
        (lambda f: f.assign(years=f.years * 365), {"horizons": 730}, "Check the unit"),
        (lambda f: f.assign(s=0, id=f.index), {"landmark": "s", "id": "id"}, "from the landmark"),
        (lambda f: f, {"time": None, "horizons": None}, "needs time and horizons"),
    ],
)
def test_a_survival_model_never_guesses(change, options, message):
    model = CoxPHFitter().fit(FRAME, "years", "status", formula="marker + sex", strata="old")
    with pytest.raises(InputError, match=message):
        change(FRAME).dca.net_benefit("status", {"cox": model}, **TIMED | options)


@pytest.mark.parametrize(
    "model", [CoxPHFitter(), KaplanMeierFitter().fit([1, 2]), LogisticRegression()], ids=type
)
def test_a_model_that_cannot_predict_is_refused(model):
    with pytest.raises(InputError, match="Fit it first"):
        FRAME.dca.net_benefit("status", {"m": model}, time="years", horizons=3)


@pytest.mark.parametrize(
    ("labels", "event", "column"),
    [({0: "well", 1: "ill"}, "ill", 0), ({0: "a", 1: "b"}, "b", 1), ({0: 1, 1: 0}, 0, 0)],
)
def test_a_pipeline_gives_the_probability_of_the_event_class(labels, event, column):
    frame = FRAME.assign(y=FRAME.status.map(labels), marker=FRAME.marker.mask(FRAME.index == 3))
    prepare = make_column_transformer((SimpleImputer(), ["marker"]), (OneHotEncoder(), ["sex"]))
    features = frame[["sex", "marker"]]
    model = make_pipeline(prepare, LogisticRegression()).fit(features, frame.y)
    assert_model_gives(model, model.predict_proba(features)[:, column], frame, "y", event=event)


def test_a_classifier_trained_on_true_and_false_predicts_true():
    frame = FRAME.assign(y=1 - FRAME.status)
    model = LogisticRegression().fit(frame[["marker"]], frame.y == 0)
    assert_model_gives(model, model.predict_proba(frame[["marker"]])[:, 1], frame, "y", event=0)


def test_a_classifier_that_is_unclear_is_refused():
    unnamed = LogisticRegression().fit(FRAME[["marker"]].to_numpy(), FRAME.status)
    other = LogisticRegression().fit(FRAME[["marker"]], FRAME.sex)
    for model, options, message in [
        (unnamed, {}, "without column names"),
        (other, {}, "which of the classes"),
        (other, TIMED, "one horizon"),
    ]:
        with pytest.raises(InputError, match=message):
            FRAME.dca.net_benefit("status", {"m": model}, **options)


def test_statsmodels_through_a_function():
    fit = smf.logit("status ~ marker", FRAME).fit(disp=False)
    risks = 1 / (1 + np.exp(-fit.params["Intercept"] - fit.params["marker"] * FRAME.marker))
    assert_model_gives(fit.predict, risks)


def test_scikit_survival_through_a_function():
    x = FRAME[["marker"]]
    fit = CoxPHSurvivalAnalysis().fit(x, Surv.from_arrays(FRAME.status == 1, FRAME.years))

    def risk(frame, horizon):
        return [1 - curve(horizon) for curve in fit.predict_survival_function(frame[["marker"]])]

    risks = {h: 1 - fit.baseline_survival_(h) ** np.exp(fit.predict(x)) for h in TIMED["horizons"]}
    assert_model_gives(risk, risks, **TIMED)


def test_a_function_cannot_change_the_frame():
    def meddle(frame):
        frame.loc[:, "risk_3"] = 0.5
        return frame.risk_1

    frame = FRAME.copy()
    assert_model_gives(meddle, "risk_1", frame)
    pd.testing.assert_frame_equal(frame, FRAME)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda frame, horizon: frame.risk_1, r"called as f\(frame\)"),
        (lambda frame: frame.marker, "outside"),
        (lambda frame: frame.risk_1.mask(frame.index == 3), "NaN for 1 row"),
        (lambda frame: pd.Series(frame.risk_1.to_numpy()), "which row is which"),
    ],
)
def test_a_function_that_is_unclear_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        FRAME.dca.net_benefit("status", {"m": function}, missing="drop")


@pytest.mark.parametrize("options", [{}, {"time": "years", "horizons": 3}])
def test_survival_probabilities_are_questioned(options):
    with pytest.warns(EstimationWarning, match="'s'. Are they survival probabilities"):
        FRAME.assign(s=1 - FRAME.risk_3).dca.net_benefit("status", "s", thresholds=0.01, **options)
