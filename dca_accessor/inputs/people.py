"""What must hold across the rows of one person."""

from typing import Any

import numpy as np
import pandas as pd

from ..messages import InputError, counted, quoted
from ..schema import Array
from .groups import Dimension
from .labels import Labels


def refuse(people: Labels, codes: Array, fault: str, fix: str) -> None:
    """Raise if there are any ``codes``, naming those people."""
    if len(codes := np.unique(codes)):
        names = quoted(people.values[code] for code in codes)
        raise InputError(f"{fault}, for {counted(len(codes), 'id')}: {names}. {fix}")


def require_constant(
    argument: str, column: Any, values: Array, people: Labels, tolerance: float
) -> None:
    """Follow-up that restarts at each visit or landmark would be misread as the whole of it."""
    one = np.empty(len(people.values), values.dtype)
    one[people.codes] = values
    refuse(
        people,
        people.codes[~np.isclose(values, one[people.codes], rtol=tolerance, atol=0)],
        f"{argument}: column {column!r} varies within a person",
        "Give every row the person's whole follow-up from entry, and their final status.",
    )


def require_once(column: Any, people: Labels, landmarks: list[Dimension]) -> None:
    key = people.codes.astype(np.int64)
    for landmark in landmarks:
        key = key * len(landmark.labels) + landmark.layers[0]
    where = " at one landmark" * bool(landmarks)
    refuse(
        people,
        people.codes[pd.Index(key).duplicated()],
        f"id: column {column!r} has a person more than once{where}",
        f"Keep one row per person{where}. For visits, use df.dca.landmark(); for several eyes or "
        "lesions, use cluster.",
    )
