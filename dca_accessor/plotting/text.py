"""Text in figures: shown as it was written, and wrapped to the room that there is."""

import textwrap
from typing import Any

from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

#: Keeps ``$`` and ``_`` in users' labels from being read as mathematics.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def inches(text: str, font: FontProperties) -> float:
    """The width of the longest line."""
    widths = (
        text_to_path.get_text_width_height_descent(line, font, False)[0]
        for line in text.split("\n")
    )
    return max(widths) / 72


def wrapped(text: str, font: FontProperties, room: float) -> str:
    lines = []
    for line in text.split("\n"):
        columns, fitted = len(line), line
        while columns > 6 and (width := inches(fitted, font)) > room:
            columns = max(6, min(columns - 1, int(columns * room / width * 1.1)))
            fitted = textwrap.fill(line, columns)
        lines.append(fitted)
    return "\n".join(lines)


def fit(text: Text, room: float) -> float:
    """Wrap a text in place. Returns its height in inches."""
    text.set(text=wrapped(text.get_text(), text.get_fontproperties(), room), **PLAIN)
    return (text.get_text().count("\n") + 1) * 1.2 * float(text.get_fontsize()) / 72
