"""
How do I develop a model on incomplete data?
============================================

Which people with advanced lung cancer will die within a year, and should be offered early
palliative care? The cohort is 228 patients of the North Central Cancer Treatment Group (Loprinzi et
al., J Clin Oncol 1994;12:601), as shipped with lifelines. A quarter lack at least one predictor.
"""

import pandas as pd
from lifelines import NelsonAalenFitter
from lifelines.datasets import load_lung
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from dca_accessor import Fit

lung = load_lung()
predictors = ["age", "sex", "ph.ecog", "ph.karno", "pat.karno", "meal.cal", "wt.loss"]

# %%
# The imputations must see the outcome, here as the status and the cumulative hazard. They must also
# be random draws, so that they differ by as much as is unknown.

hazard = NelsonAalenFitter().fit(lung.time, lung.status).predict(lung.time).to_numpy()
known = lung[[*predictors, "status"]].assign(hazard=hazard)
imputer = IterativeImputer(sample_posterior=True, min_value=known.min(), max_value=known.max())
imputer.set_output(transform="pandas")
copies = {m: imputer.set_params(random_state=m).fit_transform(known) for m in range(10)}
stacked = pd.concat(copies, names=["copy", "id"]).join(lung.time.rename("days"), "id").reset_index()

# %%
# In each copy, the model is fitted, and then refitted to 50 resamples to measure its optimism. The
# counts are small to keep the example quick: for a paper, take 25 copies and 1000 replicates.

model = {"Cox model": Fit(predictors, "cox", cv="bootstrap", repeats=50)}
apparent = {"Before correction": Fit(predictors, "cox", cv=None)}
call = {"time": "days", "horizons": 365, "imputation": "copy", "id": "id", "bootstrap": 400}

curves = stacked.dca.net_benefit("status", model | apparent, rng=0, **call)
curves.sel(threshold=slice(0.3, 0.8)).dca.plot(per=1000)
curves = curves.drop_sel(model="Before correction").assign_attrs(intervention="referrals")
curves.dca.table([0.4, 0.5, 0.6, 0.7])

# %%
# Calibration and the scores are corrected in the same way. So small a cohort fills only five bins.

scores = stacked.dca.performance("status", model, bins=5, rng=0, **call)
scores.dca.plot.calibration()
curves.dca.plot.risks(xlim=(0, 1))
scores.dca.table()

# %%

print(curves.dca.methods())

# %%
# **What it means.** Before correction, the model seems to beat both defaults from a threshold of
# 40% up. After it, it does so only from about 45% to 65%, and no interval confirms the gain. A
# calibration slope of 0.6 suggests that its risks are too extreme: shrink them, and validate the
# model elsewhere, before using it.
