"""
What if dropout depends on risk?
================================

The default weights assume that dropout has nothing to do with risk. In this simulated cohort the
sicker leave sooner, and we know what would have happened had they stayed.
"""

import warnings

import xarray as xr

import dca_accessor
from dca_accessor import Cox

people = dca_accessor.datasets.simulate_survival(20_000, dependence=0.6)
call = {"models": {"Model": "risk_5"}, "horizons": 5, "event": 1}

with warnings.catch_warnings(record=True) as caught:
    default = people.dca.net_benefit("status", time="years", **call)
print(caught[0].message)

# %%
# A Cox model of dropout corrects the weights. The imbalance, by which they miss the known share of
# positives, then falls to almost nothing. The last row is from complete follow-up.

censoring = Cox("marker + age")
corrected = people.dca.net_benefit("status", time="years", censoring=censoring, **call)
truth = people.dca.net_benefit("true_status", time="true_years", censored=[], **call)
results = {"Kaplan–Meier": default, "Cox": corrected, "none needed": truth}
curves = xr.concat([ds.expand_dims(weights=[name]) for name, ds in results.items()], "weights")
curves.dca.diagnostics()[["weights", "prevalence", "largest_weight", "effective_n", "imbalance"]]

# %%
# The price is a few large weights.

weights = people.dca.censoring_weights(
    "status", time="years", horizon=5, event=1, censoring=censoring
)
dca_accessor.plotting.weights(weights)

# %%

curves.sel(model="Model", threshold=slice(0, 0.6)).dca.plot(hue="weights")

# %%
# **What it means.** The default understates net benefit by about 0.025 at low thresholds, because
# those who left were the likeliest to have the event. The corrected curve lies on the one from
# complete follow-up. This works only because what drives dropout was measured.
