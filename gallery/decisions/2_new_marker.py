"""
Does a new marker add anything?
===============================

Two Cox models for breast cancer, with and without the progesterone receptor (PGR), were fitted in
Rotterdam and are validated here on 686 German women. McLernon et al. (Ann Intern Med
2023;176:105) report a 5-year net benefit at a threshold of 23% of 0.362 without PGR and 0.359 with
it. Their estimator gives the same here.
"""

import dca_accessor

women = dca_accessor.datasets.load_gbsg()
models = {"Clinical": "clinical_5", "With PGR": "pgr_5"}
published = women.dca.net_benefit(
    "status", models, time="years", horizons=5, thresholds=0.23, estimator="vickers"
)
published.dca.table(measures="net_benefit", per=1)

# %%
# The two bands overlap, but that says little, since both curves come from the same women. The
# paired difference is the comparison to make.

curves = women.dca.net_benefit("status", models, time="years", horizons=5, bootstrap=1000, rng=0)
curves = curves.sel(threshold=slice(0.1, 0.7))
curves.dca.plot()
curves.dca.plot.difference("Clinical")
print(curves.dca.interpret("With PGR", 0.23, reference="Clinical"))

# %%
# **What it means.** At 23%, both models would treat almost everyone, so the marker changes almost
# nothing. It gains a little at most thresholds above 35%, but loses between about 50% and 55%, and
# the band mostly includes zero.
