"""The bootstrap: blocks of replicates, run as columns of row weights."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..estimators.cells import Estimates
from ..estimators.partition import Partition
from ..estimators.resampling import bootstrap_counts
from ..messages import InputError, progress
from ..schema import Array
from .study import Study

#: About how many numbers a block's largest array holds. This bounds the working memory.
BLOCK = 2**19

#: Row weights (rows × replicates) and the replicates' numbers, to their estimates.
Replicator = Callable[[Array, slice], Estimates]


def resampled_weights(study: Study, seed: int, block: int) -> Iterator[tuple[Array, slice]]:
    """Each block's row weights, and the replicates that it holds."""
    cohort, a = study.cohort, study.arguments
    if a.prevalence is not None:
        case = cohort.outcome.status.isin(cohort.outcome.definitions[0].event)
        units = Partition(case.view(np.uint8), 2)
    else:
        size = len(cohort) if cohort.clusters is None else len(cohort.clusters.values)
        if size < 2:
            raise InputError("bootstrap needs at least two rows, or clusters, to resample.")
        units = Partition(np.zeros(size, np.uint8), 1)
    rng = np.random.default_rng(seed)
    ends = (
        np.linspace(0, a.bootstrap, max(1, a.bootstrap // block) + 1).round().astype(int).tolist()
    )
    for replicates in map(slice, ends, ends[1:]):
        counts = bootstrap_counts(rng, units, replicates.stop - replicates.start)
        if cohort.clusters is not None:
            counts = counts.take(cohort.clusters.codes, axis=0)
        counts = counts[study.rows]
        yield (counts if study.unweighted else counts * study.base), replicates


def replicate(study: Study, replicators: Sequence[Replicator], seed: int, width: int) -> Estimates:
    """Every problem's replicates: … × problems × groups × replicates.

    ``width`` is the size of a problem's largest estimate.
    """
    count = study.arguments.bootstrap
    # A lone column is summed in another order, which would let the block size show in the last bit.
    block = max(2, BLOCK // max(len(study.base), len(study.cohort), width))
    results: Estimates = {}
    with progress(count, "Bootstrap", "replicate") as bar:
        for base, replicates in resampled_weights(study, seed, block):
            for index, replicator in enumerate(replicators):
                for name, values in replicator(base, replicates).items():
                    if name not in results:
                        shape = *values.shape[:-2], len(replicators), study.groups.size, count
                        results[name] = np.empty(shape)
                    results[name][..., index, :, replicates] = values
            bar.update(base.shape[1])
    return results
