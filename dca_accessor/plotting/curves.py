"""The curves of each panel, as plain arrays."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from ..schema import DEFAULT_STRATEGIES, Array
from ..summaries.views import labels
from .facets import Facets


@dataclass(frozen=True)
class Curve:
    labels: dict[Hashable, Any]
    x: Array
    y: Array
    band: Array | None  # lower, then upper
    #: The last x that is worth showing, and the largest y that means anything, in its group.
    reach: float = np.nan
    ceiling: float = np.nan

    @property
    def is_default(self) -> bool:
        return self.labels["model"] in DEFAULT_STRATEGIES

    @property
    def drawn(self) -> Array:
        return np.isfinite(self.x + self.y)

    def where(self, keep: Array) -> "Curve":
        band = None if self.band is None else self.band[:, keep]
        return replace(self, x=self.x[keep], y=self.y[keep], band=band)

    def isolated(self) -> Array:
        """The points that no line would show."""
        there = self.drawn
        if there.any() and not np.ptp(self.x[there]) and not np.ptp(self.y[there]):
            return there & (there.cumsum() == 1)
        return there & ~np.append(there[1:], False) & ~np.append(False, there[:-1])

    def smoothed(self, width: float) -> "Curve":
        """A moving average, which cannot leave the range of the estimates.

        Its window narrows towards the ends, where net benefit is steepest. Gaps stay.
        """
        x = self.x[self.drawn]
        if self.is_default or len(x) < 3:
            return self
        half = np.minimum(width, np.minimum(x - x[0], x[-1] - x)).clip(min=1e-300)[:, None] / 2
        weights = (1 - np.minimum(abs(x - x[:, None]), half) / half) * np.gradient(x)

        def averaged(values: Array) -> Array:
            known, result = values[self.drawn], values.copy()
            there = np.isfinite(known)
            totals = (weights @ there).clip(min=1e-300)
            result[self.drawn] = np.where(there, weights @ np.nan_to_num(known) / totals, np.nan)
            return result

        band = None if self.band is None else np.array([averaged(side) for side in self.band])
        return replace(self, y=averaged(self.y), band=band)


def by_panel(points: xr.Dataset, along: str, facets: Facets) -> list[list[Curve]]:
    """Treat all and Treat none, if they are among the points, stand in every panel."""
    dims, points = list(facets.levels), points.reset_coords(drop=True)
    table = points.to_dataarray().transpose(*dims, "variable", along).values
    table = np.where(np.isfinite(table), table, np.nan)
    position = {dim: {label: i for i, label in enumerate(labels(points, dim))} for dim in dims}
    defaults = [name for name in position["model"] if name in DEFAULT_STRATEGIES]

    def curve(at: dict[Hashable, Any]) -> Curve:
        rows = table[tuple(position[dim][at[dim]] for dim in dims)]
        arrays = dict(zip(points.data_vars, rows, strict=True))
        band = np.array([arrays["lower"], arrays["upper"]]) if "lower" in arrays else None
        extents = {name: arrays[name][0] for name in ("reach", "ceiling") if name in arrays}
        return Curve(at, arrays["x"], arrays["y"], band, **extents)

    panels = []
    for panel in facets.panels:
        inside = {dim: [panel[dim]] if dim in panel else list(facets.levels[dim]) for dim in dims}
        inside["model"] = list(dict.fromkeys([*inside["model"], *defaults]))
        panels.append([curve(dict(zip(dims, at, strict=True))) for at in product(*inside.values())])
    return panels
