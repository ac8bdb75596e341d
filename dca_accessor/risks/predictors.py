"""A frame's columns, in the form that a model met them when it was fitted.

Both libraries give wrong risks, with no error, where a number has become text or a factor a number.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..inputs.formulas import plain, term_variables
from ..inputs.labels import Labels
from ..inputs.ranges import FINITE
from ..inputs.reader import Reader
from ..inputs.values import as_list, canonical
from ..messages import quoted


def for_lifelines(argument: str, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
    reader, columns = Reader(frame), {}
    levels, numbers, expressions = _lifelines_terms(model, frame.columns)
    for name in {*levels, *numbers, *expressions}:
        if (column := reader.column(argument, name)) is None:
            continue
        where = f"{argument}: column {name!r}"
        if name in levels:
            columns[name], unseen = _as_levels(column, levels[name])
            if unseen:
                reader.problems.append(
                    f"{where} has values that the model was not fitted on: {quoted(unseen)}. It "
                    f"knows {quoted(levels[name])}. Recode them, or leave those rows out."
                )
        elif name in numbers:
            columns[name] = reader.parse(where, column, FINITE)
        else:
            columns[name] = plain(reader, argument, name, expressions[name])
        if column.isna().any():
            reader.problems.append(
                f"{where} has missing values, so the model cannot predict. Impute them, or drop "
                "those rows from the frame first."
            )
    reader.raise_problems()
    return pd.DataFrame(columns, index=range(len(frame)))


def _lifelines_terms(
    model: Any, names: pd.Index
) -> tuple[dict[Any, Any], set[Any], dict[Any, str]]:
    """The levels of each factor, the plain numbers, and the expressions that use other columns."""
    levels, numbers = {}, set()
    expressions: dict[Any, str] = {}
    for mapping in model.regressors.mappings.values():
        if isinstance(mapping, list):
            numbers |= set(mapping) - {"Intercept"}
            continue
        for term in mapping.formula:
            for name in term_variables(term, names):
                expressions[name] = f"{expressions.get(name, '')} {term}"
        for expression, (_, state) in mapping.encoder_state.items():
            factor = re.fullmatch(r"C\(`?([^`,()]+)`?(,.*)?\)", expression)
            name = factor[1] if factor else expression
            if name in expressions and "categories" in state:
                levels[name] = list(state["categories"])
            elif name in expressions:
                numbers.add(name)
    if getattr(model, "strata", None) is not None:
        strata = [as_list(stratum) for stratum in model.baseline_cumulative_hazard_.columns]
        for name, values in zip(as_list(model.strata), zip(*strata, strict=True), strict=True):
            levels[name] = list(dict.fromkeys(values))
    return levels, numbers, expressions


def for_scikit_learn(model: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """Encoders get their own spelling of a category. What they do with a new one is up to them."""
    features = frame[list(model.feature_names_in_)].copy()
    for step in _steps(model):
        if hasattr(step, "categories_") and hasattr(step, "feature_names_in_"):
            for name, levels in zip(step.feature_names_in_, step.categories_, strict=True):
                if name in features and not features[name].dropna().isin(levels).all():
                    features[name] = _as_levels(features[name], levels.tolist())[0]
    return features


def _steps(thing: Any) -> Iterator[Any]:
    """An estimator, and all those inside it."""
    if isinstance(thing, list | tuple):
        for item in thing:
            yield from _steps(item)
    elif hasattr(thing, "get_params") and not isinstance(thing, type):
        yield thing
        yield from _steps(list(vars(thing).values()))


def _as_levels(column: pd.Series, levels: list[Any]) -> tuple[Any, list[Any]]:
    """The column with each value spelt as its level is, and the values that match no level."""
    meanings = [canonical(level) for level in levels]
    spellings = {
        m: level for m, level in zip(meanings, levels, strict=True) if meanings.count(m) == 1
    }
    labels = Labels.of(column)
    values = [v if v in levels else spellings.get(canonical(v), v) for v in labels.values]
    unseen = [value for value in values if value not in levels]
    return np.array([*values, np.nan], object).take(labels.codes), unseen
