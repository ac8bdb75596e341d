"""What every figure lets the user set."""

from numbers import Integral, Real
from typing import Any, Literal, TypedDict

from matplotlib.axes import Axes

from ..messages import InputError, nearest


class Options(TypedDict, total=False):
    """The options of every figure, in seaborn's terms.

    Attributes
    ----------
    hue, col, row
        The dimensions shown by colour (``"model"`` by default), column and row. Any other dimension
        with several labels takes ``col``, then ``row``.
    col_wrap
        The number of columns, where there is no ``row``.
    ax
        Axes to draw a single panel on.
    palette
        A seaborn palette's name, a list of colours, or a mapping from label to colour.
    markers
        Whether lines also differ in marker (in dash, on an ROC curve), for print in greyscale.
    height, aspect
        Each panel's height in inches, and its width over its height.
    sharex, sharey
        ``True``, ``False``, ``"row"`` or ``"col"``. By default, panels share an axis where their
        prevalences are within a factor of 2.
    xlim, ylim, xlabel, ylabel
        The limits and labels of the axes.
    title
        A panel's title, in place of its group and counts; or a heading over several panels.
    legend
        Whether to draw the legend.
    smooth
        Draw each model's line and band as a moving average over this share of the axis (``True``
        is 0.1). The Dataset is not changed.
    level
        The confidence level of the bands, or ``None`` for no bands.
    """

    hue: str | None
    col: str | None
    row: str | None
    col_wrap: int | None
    ax: Axes | None
    palette: Any
    markers: bool
    height: float
    aspect: float
    sharex: bool | Literal["row", "col"]
    sharey: bool | Literal["row", "col"]
    xlim: tuple[float, float]
    ylim: tuple[float, float]
    xlabel: str | None
    ylabel: str | None
    title: str
    legend: bool
    smooth: bool | float
    level: float | None


def require_valid(options: Options) -> None:
    for name in options.keys() - Options.__optional_keys__:
        raise InputError(
            f"{name} is not an option. {nearest(name, sorted(Options.__optional_keys__))}"
        )
    span, wrap = options.get("smooth", False), options.get("col_wrap")
    rules = {
        "smooth": (isinstance(span, Real) and 0 <= span <= 1, "True, or a share of the axis"),
        "markers": (isinstance(options.get("markers", True), bool), "True or False"),
        "col_wrap": (
            wrap is None or (isinstance(wrap, Integral) and wrap > 0),
            "a number of columns",
        ),
    }
    for name, (valid, wanted) in rules.items():
        if not valid:
            raise InputError(f"{name}={options.get(name)!r}: give {wanted}.")
