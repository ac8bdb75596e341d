"""One point of a decision curve, in plain words."""

from itertools import product

import numpy as np
import xarray as xr

from ..measures import TIE
from ..messages import InputError, require_choice
from ..schema import DEFAULT_STRATEGIES, TREAT_ALL
from .tables import require_per
from .uncertainty import compare
from .views import at_thresholds, checked, labels, selected, with_dims
from .words import people, percent, place, rounded, strategy


def interpret(
    ds: xr.Dataset, model: str, threshold: float, reference: str | None = None, per: int = 1000
) -> str:
    """Say in plain words what acting on a model at a threshold would do.

    Parameters
    ----------
    ds
        A result of `net_benefit`. Each horizon, definition and group in it gets a paragraph.
    model
        The model's name.
    threshold
        One of the thresholds estimated.
    reference
        The strategy to compare with: by default, the better of Treat all and Treat none.
    per
        The number of people that the counts refer to.

    Examples
    --------
    >>> test = pd.DataFrame({"ill": [1, 1, 0, 0, 0], "test": [1, 1, 1, 0, 0]})
    >>> print(test.dca.net_benefit("ill", "test").dca.interpret("test", 0.2))
    A threshold of 20% means accepting up to 4 unnecessary interventions to find one event. Per
    1,000 people, “test” flags 400 who have the event and 200 who do not, and misses 0 events.
    Compared with treating everyone, the estimated net gain is equivalent to 400 fewer unnecessary
    interventions per 1,000 people, with no change in the events found.
    """
    ds = checked(ds, "net_benefit", "threshold", "harm")
    require_choice("model", model, labels(ds, "model"))
    require_per(per)
    if np.ndim(threshold):
        raise InputError("threshold: give one number. For several, use ds.dca.table().")
    ds = at_thresholds(with_dims(ds, *selected(ds)), threshold).isel(threshold=0)
    if reference is None and model in DEFAULT_STRATEGIES:
        reference = next(name for name in DEFAULT_STRATEGIES if name != model)
    keep = [name for name in labels(ds, "model") if name in (model, reference)]
    ds = ds.sel(model=keep)
    point = xr.merge(
        [ds.drop_dims("replicate", errors="ignore"), compare(ds, reference)], compat="override"
    )
    point = point.sel(model=model)
    harms = {name: ds["harm"].sel(model=name) for name in keep}

    dims, paragraphs = point["net_benefit"].dims, []
    for combination in product(*(labels(point, dim) for dim in dims)):
        where = dict(zip(dims, combination, strict=True))
        heading = f"For {place(ds, where)}: " if where else ""
        text = _paragraph(point.sel(where), model, per)
        for name, harm in harms.items():
            if cost := harm.sel({dim: where[dim] for dim in harm.dims}).item():
                text += (
                    f" This allows for the harm of using {strategy(name)}, valued at "
                    f"{rounded(cost * per)} missed events per {people(per)}."
                )
        paragraphs.append(heading + (text[0].lower() + text[1:] if heading else text))
    return "\n\n".join(paragraphs)


def _paragraph(point: xr.Dataset, model: str, per: int) -> str:
    q, name = point["threshold"].item(), strategy(model)
    if np.isnan(point["net_benefit"]):
        return f"The net benefit of {name} at a threshold of {percent(q)} cannot be estimated."
    tp, fp, fn = (point[cell].item() * per / point["total"].item() for cell in ("tp", "fp", "fn"))
    missed = "" if np.isnan(fn) else f", and misses {rounded(fn)} events"
    flagged = (
        f"{rounded(tp)} who have the event and {rounded(fp)} who do not" if tp + fp else "no one"
    )
    sentences = [
        f"A threshold of {percent(q)} means {_exchange_rate(q)}.",
        f"Per {people(per)}, {name} flags {flagged}{missed}.",
        _comparison(point, per),
    ]
    return " ".join(sentences)


def _exchange_rate(q: float) -> str:
    if q == 0:
        return "accepting any number of unnecessary interventions to find one event"
    if q == 1:
        return "accepting no unnecessary intervention at all"
    if q > 0.5:
        rate = rounded(q / (1 - q))
        return f"accepting one unnecessary intervention only to find {rate} events or more"
    rate = rounded((1 - q) / q)
    return f"accepting up to {rate} unnecessary intervention{'s' * (rate != '1')} to find one event"


def _comparison(point: xr.Dataset, per: int) -> str:
    q, difference = point["threshold"].item(), point["difference"].item()
    reference = point["reference"].item()
    opening = f"Compared with {strategy(reference)}"
    if np.isnan(difference):
        return f"{opening}, the difference cannot be estimated."
    # Against Treat all a model can only gain by sparing people, so that is the natural unit.
    if reference == TREAT_ALL and 0 < q < 1:
        scale, (better, worse) = per * (1 - q) / q, ("fewer", "more")
        unit, fixed = "unnecessary interventions", "the events found"
    else:
        scale, (better, worse) = per, ("more", "fewer")
        unit, fixed = "events found", "unnecessary interventions"

    def amount(gain: float) -> str:
        return f"{rounded(abs(gain) * scale)} {better if gain > 0 else worse}" if gain else "0"

    limits = ""
    if "lower" in point and point["upper"] - point["lower"] > TIE:
        ends = [point["lower"].item(), point["upper"].item()]
        limits = f" (95% CI {' to '.join(map(amount, ends[::-1] if ends[1] <= 0 else ends))})"
    if difference == 0:
        return f"{opening}, there is no net difference in {unit} per {people(per)}{limits}."
    verdict = f"the estimated net {'gain' if difference > 0 else 'loss'} is"
    return (
        f"{opening}, {verdict} equivalent to {amount(difference)} {unit} per {people(per)}"
        f"{limits}, with no change in {fixed}."
    )
