"""
How does the treatment of a competing event change the decision?
================================================================

Most people with monoclonal gammopathy die of something else before they progress. Death can count
as a competing event, which gives the risk that patients really face; or as censoring, which gives
the risk in a world where nobody dies. Dropout here is related to the risk, so we model it.
"""

import dca_accessor
from dca_accessor import Cox, Event

curves = dca_accessor.datasets.load_mgus().dca.net_benefit(
    "status",
    {"Model": "progression_120"},
    time="months",
    horizons=120,
    event={"Death competes": 1, "Death censors": Event(1, censor=2)},
    censoring=Cox("sex + mspike"),
    thresholds=[percent / 100 for percent in range(21)],
)
curves.dca.plot()

# %%

curves.dca.table(0.08, ["prevalence", "net_benefit"])

# %%
# **What it means.** Censoring deaths raises the 10-year incidence from 6.4% to 9.4%. At a
# threshold of 8%, it makes treating everyone look helpful when it is really harmful, and it nearly
# doubles the model's net benefit. For decisions about real patients, let death compete.
