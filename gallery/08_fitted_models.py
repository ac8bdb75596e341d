"""
Can I pass my scikit-learn or lifelines model?
==============================================

Yes, as it is. Here both are fitted to people diagnosed in even years, and validated on the rest.
The outcome is progression or death within five years.
"""

from lifelines import CoxPHFitter
from sklearn.ensemble import RandomForestClassifier

import dca_accessor

people = dca_accessor.datasets.load_mgus().assign(either=lambda frame: frame.status > 0)
train, test = people.query("dxyr % 2 == 0"), people.query("dxyr % 2 == 1")

cox = CoxPHFitter().fit(train, "months", "either", formula="age + sex + mspike")

# A classifier needs a yes/no outcome. Censoring weights make up for the unknown ones.
weights = train.dca.censoring_weights("either", time="months", horizon=60).weight
forest = RandomForestClassifier(random_state=0).fit(
    train[["age", "mspike"]], train.either & (train.months <= 60), sample_weight=weights
)

curves = test.dca.net_benefit(
    "either", {"Cox": cox, "Random forest": forest}, time="months", horizons=60
)
curves.sel(threshold=slice(0, 0.6)).dca.plot()

# %%
# **What it means.** The Cox model helps at thresholds of about 20% to 55%. The untuned forest
# overfits: its risks are too extreme, so it is worse than treating everyone at low thresholds, and
# worse than treating no one at high ones.
