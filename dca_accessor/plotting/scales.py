"""The range and ticks of each axis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..messages import InputError, require_choice
from ..schema import Array
from ..summaries.words import percent
from .curves import Curve
from .options import Options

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

    def require_suits(self, argument: str, limits: Any) -> None:
        if self.tick and max(limit or 0 for limit in limits or [0]) > 1.5:
            raise InputError(
                f"{argument}={limits!r}: give proportions, such as (0, 0.5) for 0–50%."
            )

    def apply(self, axis: Axis, options: Options) -> None:
        # On our own grid the number of ticks is settled now, so that the layout knows which labels
        # to fit. The user's axes may yet change size.
        count: Any = "auto" if options.get("ax") else int(np.clip(axis.get_tick_space(), 3, 7))
        axis.set_major_locator(MaxNLocator(count, steps=[1, 2, 5, 10]))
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
    worst = _worst(curves)
    span = top - worst or 0.01
    return worst - (0.3 if worst else 0.12) * span, top + (0.06 if top else 0.3) * span


def gain(curves: Sequence[Curve]) -> Limits:
    """Both sides of 0, but not so far that one strategy's plunge flattens all the rest."""
    values, ceiling = (
        np.append(heights(curves), 0),
        finite([np.array([c.ceiling for c in curves])]).max(initial=0),
    )
    top = min(values.max(), ceiling or np.inf)
    depth = max(top, ceiling / 4, -1.3 * _worst(curves))
    return padded(np.array([max(values.min(), -depth), top]))


def _worst(curves: Sequence[Curve]) -> float:
    """The best point of the worst model, if below 0. One that always does harm must be seen."""
    return min([0, *(y.max() for c in curves if not c.is_default and len(y := finite([c.y])))])


def set_limits(
    axes: list[Any],
    panels: list[list[Curve]],
    prevalences: list[Array],
    scales: tuple[Scale, Scale],
    columns: int,
    options: Options,
) -> None:
    """x comes first, since only what lies within its limits decides those of y."""
    for name, scale in zip("xy", scales, strict=True):
        if name == "y":
            panels = [_in_view(panel, ax) for panel, ax in zip(panels, axes, strict=True)]
        asked = options.get(f"share{name}")
        for members in _sharing(f"share{name}", asked, scale, prevalences, columns):
            curves = [curve for member in members for curve in panels[member]]
            _set_axis(name, axes[members[0]], scale, curves, options)
            for member in members[1:]:
                getattr(axes[member], f"share{name}")(axes[members[0]])
    for index, ax in enumerate(axes):
        ax.set_autoscale_on(False)
        if index % columns and ax.get_shared_y_axes().joined(ax, axes[index - 1]):
            ax.tick_params(labelleft=False)
        elif len(axes) > 1:
            ax.tick_params(labelleft=True)
        ax.tick_params(labelbottom=True)


def _in_view(curves: list[Curve], ax: Any) -> list[Curve]:
    low, high = sorted(ax.get_xlim())
    return [curve.where((curve.x >= low) & (curve.x <= high)) for curve in curves]


def _set_axis(name: str, ax: Any, scale: Scale, curves: list[Curve], options: Options) -> None:
    axis, limits = getattr(ax, f"{name}axis"), scale.limits(curves)
    scale.apply(axis, options)
    if any(other.has_data() for other in getattr(ax, f"get_shared_{name}_axes")().get_siblings(ax)):
        # What the user has drawn already, here or on a shared axis, stays in view.
        limits = padded(np.append(limits, axis.get_view_interval()), 0)
    elif not any(curve.drawn.any() for curve in curves):
        axis.set_ticks([])
    ax.set(**{f"{name}lim": limits})
    ax.set(**{f"{name}lim": options.get(f"{name}lim")})


def _sharing(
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
