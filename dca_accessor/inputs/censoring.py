"""The ``censoring`` argument: the models that users choose from, and the columns they read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..messages import InputError
from ..schema import Array
from .arguments import Arguments
from .formulas import Covariates
from .labels import Labels
from .models import Target, filled, is_regression
from .outcomes import Definition
from .ranges import PROBABILITY
from .reader import Reader
from .values import as_list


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
        if not is_regression(self.fitter):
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


@dataclass(frozen=True)
class CensoringColumns:
    model: Censoring
    strata: dict[Any, Labels] = field(default_factory=dict)
    covariates: Covariates | None = None
    known: dict[Target, Array] = field(default_factory=dict)

    def stratum_codes(self, rows: slice | Array) -> tuple[Array, int]:
        """Number the combinations of the strata that occur in these rows."""
        codes, size = np.zeros(1, np.int64), 1
        for labels in self.strata.values():
            codes, values = pd.factorize(codes * len(labels.values) + labels.codes[rows])
            size = len(values)
        return codes, size


def read_censoring(
    reader: Reader, a: Arguments, targets: Sequence[Target], definitions: Sequence[Definition]
) -> CensoringColumns:
    model = KaplanMeier() if a.censoring is None else a.censoring
    if isinstance(model, Cox | Lifelines):
        return CensoringColumns(
            model, covariates=Covariates.read(reader, "censoring", model.formula)
        )
    if isinstance(model, Known):
        return CensoringColumns(model, known=_read_known(reader, model, targets, definitions))
    if not isinstance(model, KaplanMeier):
        raise InputError(
            f"censoring={model!r}: give KaplanMeier(), Cox(formula), Lifelines(fitter, formula) or "
            "Known(column). The status code for censoring goes in censored=."
        )
    if a.max_weight is not None and not model.columns:
        raise InputError(
            "max_weight does not combine with unstratified Kaplan–Meier weights: all event-free "
            "people share the largest weight, so a cap only inflates the prevalence. Choose an "
            "earlier horizon instead."
        )
    return CensoringColumns(
        model, {name: reader.groups("censoring", name) for name in model.columns}
    )


def _read_known(
    reader: Reader, model: Known, targets: Sequence[Target], definitions: Sequence[Definition]
) -> dict[Target, Array]:
    censored = {definition.name: frozenset(definition.censored) for definition in definitions}
    columns = {target: filled("censoring", str(model.column), target) for target in targets}
    uses = {(column, horizon, censored[name]) for (horizon, name), column in columns.items()}
    if len(uses) > len(set(columns.values())):
        raise InputError(
            f"censoring: G depends on the horizon and on what counts as censoring, but "
            f"{model.column!r} is given for several. Use a template: Known('g_{{horizon}}')."
        )
    return {t: reader.numbers("censoring", column, PROBABILITY) for t, column in columns.items()}
