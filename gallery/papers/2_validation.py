"""
How do I validate a model in new patients?
==========================================

Does serum free light chain (FLC) improve the prediction of death within ten years? The cohort is
7,874 residents of Olmsted County (Dispenzieri et al., Mayo Clin Proc 2012), as shipped with
scikit-survival. We fit on those sampled up to 1996, and validate on those sampled later.
"""

import numpy as np
from lifelines import CoxPHFitter
from sksurv.datasets import load_flchain

import dca_accessor  # noqa: F401

features, outcome = load_flchain()
people = features.assign(
    died=outcome["death"],
    years=outcome["futime"] / 365.25,
    log_flc=np.log(features["kappa"] + features["lambda"]),
)
early = people["sample.yr"].astype(int) <= 1996
models = {
    name: CoxPHFitter().fit(people[early], "years", "died", formula=formula)
    for name, formula in {"Age and sex": "age + sex", "With FLC": "age + sex + log_flc"}.items()
}
call = {"time": "years", "horizons": 10, "bootstrap": 1000, "rng": 0}

# %%
# First, whether the follow-up supports the horizon. The young were followed for less long, so
# censoring depends on risk. The default weights find that, and use strata of risk.

curves = people[~early].dca.net_benefit("died", models, **call)
curves.dca.diagnostics()[["model", "n_at_risk", "censoring_strata", "largest_weight", "imbalance"]]

# %%
# Then discrimination and calibration.

scores = people[~early].dca.performance("died", models, **call)
scores.dca.plot.calibration()
scores.dca.table()

# %%
# Then the decision, over the thresholds that clinicians might hold.

curves = curves.sel(threshold=slice(0.05, 0.5))
curves.dca.plot()
curves.dca.plot.difference("Age and sex")
curves.dca.table([0.1, 0.2, 0.3], "net_benefit", reference="Age and sex")

# %%
# Last, the words for the paper, what a larger study could still be worth, and a page for
# co-authors.

print(curves.dca.interpret("With FLC", 0.3, reference="Age and sex"), end="\n\n")
print(curves.dca.methods(), end="\n\n")
print(f"EVPI: at most {1000 * curves.dca.evpi().max().item():.1f} net events per 1,000 people")
curves.dca.report("flc.html", scores)

# %%
# **What it means.** Both models beat the defaults at all but the lowest thresholds, though both
# predict somewhat too few deaths. FLC adds up to 8 net events per 1,000, with an interval that
# often includes 0. That is small beside what age and sex already give.
