"""The ``models`` argument: where each risk comes from, at each horizon and definition."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..messages import InputError, nearest, quoted
from ..schema import DEFAULT_STRATEGIES, Array, spelled
from ..specs import CauseSpecific, Fit, is_classifier
from .formulas import Covariates
from .frames import aligned
from .ranges import RISK, Range
from .reader import Reader
from .rows import WHOLE
from .targets import Target
from .times import as_days, decimal, is_number

Kind = Literal["column", "values", "fit", "cause_specific", "function", "fitted"]
#: Whether a classifier can be fitted to predictors with missing values.
TakesGaps = Callable[[Any], bool]
ONE_EACH = "To give each imputation or subgroup its own model, put every row's risk in a column."
HARM = Range(0, 1, "outside [0, 1]", "Give each person's cost in true positives, such as 1/50.")


@dataclass(frozen=True)
class Given:
    """A source of risks as the user gave it, and what kind of source that is."""

    kind: Kind
    source: Any
    keys: frozenset[Any]  # of the mapping by horizon that held it, if one did


@dataclass(frozen=True)
class Markers:
    """A ``Fit`` with its columns read."""

    fit: Fit = field(metadata=WHOLE)
    covariates: Covariates

    @cached_property
    def learnt(self) -> dict[Any, Any]:
        """Fits to these rows that serve several targets. A cut of the rows starts afresh."""
        return {}


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fitted model or a function, which has yet to give its risks."""

    model: Any = field(metadata=WHOLE)


@dataclass(frozen=True)
class Model:
    name: str
    #: For each target: an array of risks, ``Markers`` or a ``Predictor``.
    risks: dict[Target, Any]
    sources: dict[Target, Given] = field(metadata=WHOLE)
    harm: Any  # a float or, if any model's harm is a column, each row's cost
    #: Where rows are merged, ``risks`` are means, and these are the means of their squares.
    squares: dict[Target, Array] = field(default_factory=dict)


def named_sources(models: Any, columns: pd.Index) -> dict[str, Any]:
    if isinstance(models, Mapping):
        pairs = [(_title(name), source) for name, source in models.items()]
    else:
        several = isinstance(models, list | tuple | pd.Index) and not is_column(models, columns)
        pairs = [(_title(source), source) for source in (models if several else [models])]
        pairs = pairs if all(is_column(source, columns) for _, source in pairs) else []
    if not pairs:
        raise InputError(
            "models: give a column name, a list of them, or a mapping that names each model, such "
            "as {'My model': model}."
        )
    names = [*(name for name, _ in pairs), *DEFAULT_STRATEGIES]
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise InputError(f"models: the name {quoted(twice)} is taken twice. Rename the model.")
    return dict(pairs)


def _title(name: Any) -> str:
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)


def is_column(source: Any, columns: pd.Index) -> bool:
    """Whether this is meant as the name of a column, which need not exist."""
    if isinstance(source, tuple):
        return pd.api.types.is_hashable(source) and source in columns
    return isinstance(source, str | int | np.integer)


def source_for(argument: str, source: Any, target: Target) -> tuple[Any, frozenset[Any]]:
    """A target's source and, if a mapping gave it for that horizon alone, the mapping's keys."""
    if isinstance(source, str):
        return target.filled(argument, source), frozenset()
    if not isinstance(source, Mapping):
        return source, frozenset()
    horizons = {decimal(k) if is_number(k) else as_days(k): v for k, v in source.items()}
    definitions = {str(name): entry for name, entry in source.items()}
    by_horizon = target.horizon is not None and target.horizon in horizons
    if by_horizon and target.name in definitions:
        raise InputError(
            f"{argument}: {quoted(source)} could be horizons or definitions. Name the definitions "
            "in words."
        )
    if by_horizon:
        return source_for(argument, horizons[target.horizon], target)[0], frozenset(horizons)
    if target.name in definitions:
        return source_for(argument, definitions[target.name], target)
    wanted = "no horizons" if target.horizon is None else f"horizon {spelled(target.horizon)}"
    wanted += f" and the definition {target.name!r}" * (target.name is not None)
    raise InputError(
        f"{argument}: a mapping gives a source for each horizon, or for each definition, but this "
        f"one has {quoted(source)} and the call has {wanted}. {ONE_EACH}"
    )


def read_models(
    reader: Reader, models: Any, harm: Any, targets: Sequence[Target], takes_gaps: TakesGaps
) -> list[Model]:
    sources = named_sources(models, reader.frame.columns)
    harms, result = named_harms(harm, list(sources)), []
    for name, entry in sources.items():
        argument = f"models[{name!r}]"
        cost: Any = harms[name]
        if isinstance(cost, str):
            cost = reader.numbers("harm", cost, HARM).astype(float)
        elif any(isinstance(other, str) for other in harms.values()):
            cost = np.full(len(reader.frame), cost)
        model = Model(name, {}, {}, cost)
        read: dict[Any, tuple[Any, float | None]] = {}
        for target in targets:
            source, keys = source_for(argument, entry, target)
            given = Given(_kind(source, reader.frame.columns), source, keys)
            key = (
                source if isinstance(source, str) else id(source),
                target.horizon if keys else None,
            )
            if key not in read:
                read[key] = _read(reader, argument, given, target, takes_gaps), target.horizon
            risks, horizon = read[key]
            if horizon != target.horizon and isinstance(risks, np.ndarray) and not is_test(risks):
                reader.problems.append(
                    f"{argument}: a risk belongs to one horizon, but this one is given for "
                    "several. Give a source for each, as in 'risk_{horizon}' or "
                    "{1: 'risk_1', 5: 'risk_5'}."
                )
            model.risks[target], model.sources[target] = risks, given
        result.append(model)
    return result


def _kind(source: Any, columns: pd.Index) -> Kind:
    if is_column(source, columns):
        return "column"
    if isinstance(source, list) or hasattr(source, "__array__"):
        return "values"
    if isinstance(source, Fit | CauseSpecific):
        return "fit" if isinstance(source, Fit) else "cause_specific"
    return "function" if callable(source) and not is_classifier(source) else "fitted"


def _read(
    reader: Reader, argument: str, given: Given, target: Target, takes_gaps: TakesGaps
) -> Any:
    source = given.source
    if given.kind == "column":
        return reader.numbers("models", source, RISK)
    if given.kind == "fit":
        if source.is_cox and target.horizon is None:
            raise InputError(f"{argument}: a Cox model needs time and horizons. Leave out 'cox'.")
        gaps = not isinstance(source.estimator, str | None) and takes_gaps(source.estimator)
        return Markers(source, Covariates.read(reader, argument, source.formula, gaps))
    if given.kind == "values":
        if isinstance(source, list) and any(map(_is_model, source[:1])):
            raise InputError(f"{argument}: give one model, not a list of them. {ONE_EACH}")
        fix = "From predict_proba, take the event's column."
        return reader.parse(argument, aligned(argument, source, reader.frame.index, fix), RISK)
    return Predictor(source)


def _is_model(item: Any) -> bool:
    return isinstance(item, CauseSpecific) or hasattr(item, "fit") or hasattr(item, "predict")


def named_harms(given: Any, models: Sequence[str]) -> dict[str, float | str]:
    """Each model's harm: a number, or the name of a column."""
    harms = dict.fromkeys(models, 0.0 if given is None or isinstance(given, Mapping) else given)
    for name, harm in given.items() if isinstance(given, Mapping) else ():
        if _title(name) not in harms:
            raise InputError(f"harm: {name!r} is not one of your models. {nearest(name, models)}")
        harms[_title(name)] = harm
    if not all(isinstance(x, str) or (is_number(x) and 0 <= x < 1) for x in harms.values()):
        raise InputError(
            f"harm={given!r}: give true positives per person, from 0 to below 1, or a column of "
            "them. If you would do at most 50 tests to find one case, it is 1/50."
        )
    return {name: x if isinstance(x, str) else float(x) for name, x in harms.items()}


def is_test(risks: Array, squares: Array | None = None) -> bool:
    """Whether these are yes/no results. The first few settle it for nearly any other risks."""
    if squares is not None:
        return np.array_equal(risks, squares)
    return not any(((part > 0) & (part < 1)).any() for part in (risks[:16], risks))
