"""How censoring was allowed for."""

from collections.abc import Iterator

import xarray as xr

from ...results.record import Record
from ...schema import DEFAULT_STRATEGIES, spelled
from ..dimensions import combinations
from ..wording import place, span
from .cohort import FEW


def censoring(ds: xr.Dataset, record: Record) -> Iterator[str]:
    if "horizon" not in ds.dims:
        return
    if record.estimator == "vickers":
        yield (
            "To allow for censoring, the risk among positives and among negatives was estimated at "
            "each threshold (Vickers et al., 2008) by the Aalen–Johansen method (Aalen and "
            "Johansen, 1978), which assumes that censoring is independent of the outcome within "
            "each."
        )
        return
    adaptive = record.censoring_kind == "adaptive"
    model = "the reverse Kaplan–Meier estimator" if adaptive else str(record.censoring)
    work = (
        "Robins and Finkelstein, 2000" if record.kind == "curves" else "Gerds and Schumacher, 2006"
    )
    yield (
        "To allow for censoring, observed outcomes were weighted by the inverse probability of "
        f"remaining uncensored ({work}), from {model.replace('`', '')}; at tied times, events came "
        "first."
    )
    if adaptive:
        yield from _strata(ds, record)
    yield "This assumes that censoring is otherwise independent of outcome and predicted risk."
    if record.max_weight:
        yield f"Censoring weights were capped at {spelled(float(record.max_weight))}."
    if "calibration_slope" in ds:
        yield "The calibration regressions used these weights, for the outcome at the horizon."
    if adaptive and "observed" in ds:
        yield (
            "The observed risk in each group of predicted risk was the Aalen–Johansen estimate "
            "within it (Aalen and Johansen, 1978)."
        )


def _strata(ds: xr.Dataset, record: Record) -> Iterator[str]:
    strata, count = ds["censoring_strata"], len({*record.labels["model"]} - {*DEFAULT_STRATEGIES})
    used, several = strata.values > 1, strata.size > 1
    risks = "the predicted risk" if count == 1 else f"the risks of the {count} models"
    test = (
        "a robust score test"
        if record.weights or record.known_prevalence or record.cluster
        else "a score test"
    )
    yield (
        f"{'In each analysis, w' if several else 'W'}e tested at the 1% level whether censoring "
        f"depended on {risks}, by {test} on the normal scores of the risks and their squares."
    )
    if not used.any():
        yield "No dependence was corrected for, and censoring was estimated without strata."
        return
    most = "up to " * bool(record.n_imputations)
    how = "strata of the fitted propensity to be censored, shared by all strategies"
    if not several:
        yield f"It did, so censoring was estimated within {most}{span(strata.values)} {how}."
        return
    rest = "" if used.all() else " Elsewhere it was estimated without strata."
    if used.sum() > FEW:
        which = (
            f"{used.sum():,} of the {used.size:,} analyses, with {span(strata.values[used])} strata"
        )
    else:
        which = "; ".join(
            f"{place(ds, where)} ({most}{size:.0f} strata)"
            for where, size in zip(combinations(strata), strata.values.flat, strict=True)
            if size > 1
        )
    yield f"Where it did, censoring was estimated within {how}: {which}.{rest}"
