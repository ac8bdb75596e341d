"""The range and ticks of each axis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..messages import require_choice
from ..schema import Array
from ..summaries.words import percent
from .lines import Curve

Limits = tuple[float, float]


@dataclass(frozen=True)
class Scale:
    label: str
    #: The limits that suit some curves, which may come from several panels.
    limits: Callable[[Sequence[Curve]], Limits]
    tick: Callable[[float], str] | None = None
    ticks: Array | None = None
    #: Whether the range moves with the prevalence, so that unlike panels should not share it.
    relative: bool = True
    #: Words for the two ends.
    ends: tuple[str, str] | None = None

    def apply(self, axis: Axis) -> None:
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        if self.ticks is not None:
            axis.set_ticks(self.ticks)
        if (tick := self.tick) is not None:
            axis.set_major_formatter(FuncFormatter(lambda value, _: tick(round(value, 12) + 0.0)))


def share(label: str) -> Scale:
    return Scale(label, lambda curves: (-0.02, 1.02), percent, relative=False)


def finite(arrays: Sequence[Array | None]) -> Array:
    values = np.concatenate([np.empty(0), *(np.ravel(a) for a in arrays if a is not None)])
    return values[np.isfinite(values)]


def heights(curves: Sequence[Curve]) -> Array:
    return finite([c.y for c in curves] + [c.band for c in curves if not c.is_default])


def padded(values: Array, margin: float = 0.05) -> Limits:
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    pad = margin * (high - low) if high > low else 0.5 * abs(high) or 0.01
    return low - pad, high + pad


def from_zero(curves: Sequence[Curve]) -> Limits:
    return padded(np.append(heights(curves), 0))


def benefit(curves: Sequence[Curve]) -> Limits:
    """A little below 0 to a little above the best curve, however far Treat all plunges."""
    top = heights(curves).max(initial=0)
    # A model that does harm everywhere must still be seen.
    bests = [y.max() for c in curves if not c.is_default and len(y := finite([c.y]))]
    worst = min([0, *bests])
    span = top - worst or 0.01
    return worst - (0.3 if worst else 0.12) * span, top + (0.06 if top else 0.3) * span


def sharing(
    argument: str, asked: Any, scale: Scale, prevalences: Sequence[Array], columns: int
) -> list[list[int]]:
    """The sets of panels that share an axis."""
    panels = range(len(prevalences))
    choices: dict[Any, list[list[int]]] = {
        True: [list(panels)],
        "row": [list(panels[start : start + columns]) for start in panels[::columns]],
        "col": [list(panels[start::columns]) for start in range(columns)],
        False: [[panel] for panel in panels],
    }
    if asked is not None:
        require_choice(argument, asked, list(choices))
        return choices[asked]

    def alike(members: list[int]) -> bool:
        tops = finite([np.fmax.reduce(prevalences[panel], axis=None) for panel in members])
        return not scale.relative or tops.max(initial=0) <= 2 * tops.min(initial=1)

    shared = (
        sets for sets in choices.values() if max(map(len, sets)) > 1 and all(map(alike, sets))
    )
    return next(shared, choices[False])
