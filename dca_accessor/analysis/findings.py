"""What a call has to warn about, gathered into one warning."""

from ..messages import listing, warn

_EARLIER = "Try an earlier horizon, or larger groups."
_MESSAGES = {
    "empty": "No row matches the query for {}. Check its spelling against the column's values.",
    "ran_out": "Follow-up ran out before the horizon, so estimates are NaN for {}. " + _EARLIER,
    "vickers": (
        "At some thresholds, follow-up among the positives or the negatives ran out before the "
        "horizon, so their cells are NaN for {}. Try estimator='ipcw', or an earlier horizon."
    ),
    "few": "Few or none are still followed at the horizon for {}. " + _EARLIER,
    "heavy": (
        "Over 1% of rows have under a 5% chance of staying uncensored for {}, so a few large "
        "weights carry the estimate. Try an earlier horizon, or a simpler censoring model."
    ),
    "sum": (
        "The weights add up to over 5% more or less than the cohort for {}. Try another censoring "
        "model, a higher max_weight if you set one, or an earlier horizon."
    ),
    "imbalance": (
        "Censoring depends on predicted risk for {}, which biases net benefit. Try "
        "censoring=Cox(formula) with what drives dropout, or with the risk itself, and check "
        "ds.dca.diagnostics()."
    ),
    "backwards": (
        "Higher risks go with fewer events for {}. Are they survival probabilities? If so, pass "
        "1 − S; if not, check which code is the event."
    ),
    "fit": "The fit of {}. Try fewer terms, merged categories, or a penalised estimator.",
}


class Findings:
    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}

    def add(self, kind: str, place: str) -> None:
        self._places.setdefault(kind, {})[place] = None

    def warn(self) -> None:
        warn(
            [
                message.format(listing(self._places[kind], separator="; "))
                for kind, message in _MESSAGES.items()
                if kind in self._places
            ]
        )
