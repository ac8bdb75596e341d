"""The small objects with which users say what they mean: events, models and censoring."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .messages import InputError
from .schema import as_list


@dataclass(frozen=True)
class Event:
    """A target event, with other events to treat as censoring instead of as competing.

    Censoring an event estimates risk in a world where it cannot happen, and assumes that it is
    independent of the target event.

    Parameters
    ----------
    code
        The status code of the target event, or a list of codes.
    censor
        The code, or codes, of the events to treat as censoring.

    Examples
    --------
    >>> curves = dca_accessor.datasets.load_mgus().dca.net_benefit(
    ...     "status", "progression_60", time="months", horizons=60,
    ...     event={"death competes": 1, "death censors": Event(1, censor=2)},
    ... )
    >>> curves.prevalence.values.round(3)
    array([[0.034, 0.042]])
    """

    code: Any
    censor: Any = ()


@dataclass(frozen=True)
class Fit:
    """Turn markers into risks, by fitting a model to the cohort itself.

    One model is fitted for each horizon, definition and landmark, on the whole frame, to the
    outcome at the horizon under all the row weights. It is therefore valid under censoring and
    competing events. The estimate is that of the net benefit, in new people, of the model fitted to
    the whole cohort.

    Parameters
    ----------
    formula
        The predictors, as a formulaic formula, ``"bs(age, df=4) + log(marker) + sex"``, or as a
        list of columns.
    estimator
        The default is unpenalised logistic regression. ``"cox"`` fits a Cox model to each cause,
        on all the follow-up, which serves every horizon. Or give a scikit-learn classifier that
        accepts sample weights.
    cv
        The number of folds: each row is scored by a model that has not seen it, or its cluster.
        ``"bootstrap"`` is Harrell's correction for optimism. ``None`` gives the apparent fit, which
        is optimistic.
    repeats
        How many times the folds are drawn, 10 by default; with ``cv="bootstrap"``, the number of
        resamples, 200 by default.

    Examples
    --------
    >>> biopsy = dca_accessor.datasets.simulate_biopsy()
    >>> curves = biopsy.dca.net_benefit("cancer", {"Marker": Fit("log(marker)")}, rng=0)
    >>> curves.model.values.tolist()
    ['Marker', 'Treat all', 'Treat none']
    """

    formula: Any
    estimator: Any = None
    cv: int | Literal["bootstrap"] | None = 10
    repeats: int | None = None

    def __post_init__(self) -> None:
        def at_least(value: Any, least: int) -> bool:
            whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
            return bool(whole and value >= least)

        if not (at_least(self.cv, 2) or (isinstance(self.cv, str | None) and self.cv in _REPEATS)):
            raise InputError(
                f"Fit: cv={self.cv!r}. Give 2 or more folds, 'bootstrap' to correct for optimism, "
                "or None for the apparent fit. To leave out one centre at a time, give their "
                "number, and name their column as cluster=."
            )
        if self.repeats is None:
            object.__setattr__(self, "repeats", _REPEATS.get(self.cv, 10))
        if not at_least(self.repeats, 1) or (self.cv is None and self.repeats != 1):
            raise InputError(f"Fit: repeats={self.repeats!r}. Give 1 or more, and a cv to repeat.")
        classifier = is_classifier(self.estimator) and not isinstance(self.estimator, type)
        if not (self.estimator is None or self.is_cox or classifier):
            raise InputError(
                "Fit: give 'cox', or a classifier with predict_proba, such as LogisticRegression()."
            )

    @property
    def n_fits(self) -> int:
        return int(self.repeats or 1) * (1 if isinstance(self.cv, str | None) else int(self.cv))

    @property
    def is_cox(self) -> bool:
        return isinstance(self.estimator, str) and self.estimator == "cox"


_REPEATS: dict[Any, int] = {None: 1, "bootstrap": 200}


@dataclass(frozen=True)
class CauseSpecific:
    """Cumulative incidences, from one fitted survival model for each cause.

    Each model is of its own cause's hazard: fitted with every other event as censoring. They are
    combined by the product-limit formula, and serve every definition of the event: a composite adds
    its causes, and a cause that is treated as censoring drops out.

    Parameters
    ----------
    models
        A mapping from a status code, or a tuple of codes, to a fitted lifelines or scikit-survival
        model. ``CauseSpecific({1: model})`` alone asks for 1 − S, which overstates the risk where
        events compete.
    """

    models: Mapping[Any, Any]


@dataclass(frozen=True)
class KaplanMeier:
    """Censoring by reverse Kaplan–Meier: it may depend on the strata, but on nothing else.

    Parameters
    ----------
    strata
        A column, or several, within whose values censoring is estimated separately.

    Examples
    --------
    >>> curves = dca_accessor.datasets.load_gbsg().dca.net_benefit(
    ...     "status", "pgr_3", time="years", horizons=3, censoring=KaplanMeier(strata="menopause")
    ... )
    >>> curves.attrs["censoring"]
    'the reverse Kaplan–Meier estimator, stratified by menopause'
    """

    strata: Any = None

    @property
    def columns(self) -> list[Any]:
        return [] if self.strata is None else as_list(self.strata)

    def __str__(self) -> str:
        within = f", stratified by {' and '.join(map(str, self.columns))}" * bool(self.columns)
        return f"the reverse Kaplan–Meier estimator{within}"


@dataclass(frozen=True)
class Cox:
    """Censoring by a Cox model, with Breslow's ties and baseline.

    It is fitted in each group to the follow-up before each horizon. A term that is constant or
    collinear in a group drops out.

    Parameters
    ----------
    formula
        What censoring depends on, as a formulaic formula. Include what drives the risk too.

    Examples
    --------
    >>> curves = dca_accessor.datasets.load_gbsg().dca.net_benefit(
    ...     "status", "pgr_3", time="years", horizons=3, censoring=Cox("age + hormon")
    ... )
    >>> round(curves.prevalence.item(), 2)
    0.36
    """

    formula: str

    def __str__(self) -> str:
        return f"a Cox model of censoring on {self.formula}, with Breslow's baseline hazard"


@dataclass(frozen=True)
class Lifelines:
    """Censoring by any lifelines regression, fitted to the same follow-up as `Cox`.

    lifelines refits it in every bootstrap replicate, which is far slower than `Cox`.

    Parameters
    ----------
    fitter
        An unfitted regression, such as ``WeibullAFTFitter()``. It is copied, not changed.
    formula
        What censoring depends on.
    """

    fitter: Any
    formula: str

    def __post_init__(self) -> None:
        kinds = [
            (kind.__module__.split(".")[0], kind.__name__) for kind in type(self.fitter).__mro__
        ]
        if ("lifelines", "RegressionFitter") not in kinds:
            raise InputError("Lifelines: give a lifelines regression, such as WeibullAFTFitter().")

    def __str__(self) -> str:
        return f"a model of censoring on {self.formula} (lifelines {type(self.fitter).__name__})"


@dataclass(frozen=True)
class Known:
    """Censoring probabilities that you supply. The bootstrap holds them fixed.

    Parameters
    ----------
    column
        Each row's G(min(T, h)): the probability of staying uncensored until its event or the
        horizon, whichever is first. ``{horizon}`` and ``{definition}`` are filled in. In the
        diagnostics these values stand in for G(h), as they are for those followed to the horizon.
    """

    column: str

    def __str__(self) -> str:
        return f"known probabilities of remaining uncensored ({self.column})"


Censoring = KaplanMeier | Cox | Lifelines | Known


def is_classifier(source: Any) -> bool:
    return hasattr(source, "predict_proba")
