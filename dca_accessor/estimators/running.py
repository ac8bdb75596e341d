"""Running sums and products, which take most of the time in risk sets and product limits."""

from typing import Literal

import numpy as np

from ..schema import Array


def running(ufunc: np.ufunc, values: Array, out: Array | None = None) -> Array:
    """``ufunc.accumulate(values, out=out)`` down the rows, up to three times faster.

    There each step waits for the one before. Here neighbours are paired, the pairs give every
    second result, and one more operation gives the rest. ``out`` must not overlap ``values``.
    """
    if len(values) <= 512:
        return ufunc.accumulate(values, out=out)
    out = np.empty_like(values) if out is None else out
    # NumPy is slow along short rows, so a few columns are taken one after the other.
    order: Literal["F", "K"] = "F" if values[0].size < 16 else "K"
    running(ufunc, ufunc(values[:-1:2], values[1::2], order=order), out[1::2])
    out[0] = values[0]
    ufunc(out[1:-1:2], values[2::2], out=out[2::2], order=order)
    return out
