"""The loop that every estimate goes through: weigh, predict, estimate, then replicate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from ..estimators.cells import Estimates
from ..estimators.weighting import Weights
from ..inputs.arguments import Arguments, require_small
from ..inputs.cohort import Cohort
from ..schema import Array
from .bootstrap import Replicator, replicate
from .findings import Findings
from .predictions import Predictions
from .study import Problem, Study
from .support import describe, require_estimable

#: From a problem, its weights and each model's risks: the estimate, and how to replicate it.
Method = Callable[[Problem, Weights, list[Array]], tuple[Estimates, Replicator]]


@dataclass(frozen=True)
class Results:
    estimates: Estimates  # … × problems × groups
    replicates: Estimates  # … × problems × groups × replicates


class Evaluation:
    def __init__(
        self,
        cohort: Cohort,
        a: Arguments,
        findings: Findings,
        axes: dict[str, int],
        bytes_each: int,
    ) -> None:
        """``axes`` are the result's leading dimensions, and ``bytes_each`` one element's cost."""
        problems = len(cohort.outcome.definitions) * (
            len(cohort.horizons.values) if cohort.horizons else 1
        )
        groups = {landmark.name: len(landmark.labels) for landmark in cohort.landmarks}
        sizes = axes | ({"horizon and definition": problems} if problems > 1 else {})
        require_small(sizes, groups | cohort.subgroups.sizes(a.margins), bytes_each)
        self.study = Study(cohort, a, cohort.landmarks + cohort.subgroups.dimensions(a.margins))
        self.findings = findings
        for name, members in cohort.subgroups.queries.items():
            if not members.any():
                findings.add("empty", repr(name))

    @cached_property
    def seeds(self) -> dict[str, int]:
        """A stream for each use of chance, so that none depends on whether another is used."""
        draws = np.random.default_rng(self.study.arguments.rng).integers(2**32, size=3).tolist()
        return dict(zip(("folds", "counts", "pseudo-people"), draws, strict=True))

    def run(self, method: Method) -> Results:
        study = self.study
        predictions = Predictions(study, self.findings, lambda: self.seeds["folds"])
        each, replicators = [], []
        for _, problems in groupby(study.problems(), lambda problem: problem.horizon):
            weighed = [(problem, problem.weigh(study.base)) for problem in problems]
            require_estimable(study, weighed)
            for problem, weights in weighed:
                support = describe(study, problem, weights, self.findings)
                estimable = weights.estimable[:, 0]
                risks = [predictions(model, problem, estimable) for model in study.cohort.models]
                point, replicator = method(problem, weights, risks)
                each.append({name: values[..., 0] for name, values in point.items()} | support)
                replicators += [replicator] if study.arguments.bootstrap else []

        estimates = {name: _stacked([one[name] for one in each]) for name in each[0]}
        if not replicators:
            return Results(estimates, {})
        width = max(values.size for values in each[0].values())
        return Results(estimates, replicate(study, replicators, self.seeds["counts"], width))


def _stacked(values: list[Array]) -> Array:
    return np.concatenate([one[..., None, :] for one in values], axis=-2)
