"""The columns behind a formula or a query, and a formula's design matrix."""

import ast
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..messages import InputError, counted, quoted
from ..schema import Array
from .labels import Labels, numeric
from .reader import FINITE, Reader
from .values import resembles_number

_QUOTED = re.compile(r"""`([^`]+)`|\bQ\(['"](.+?)['"]\)""")


def read_variable(reader: Reader, argument: str, name: Any, literals: Collection[str] = ()) -> Any:
    """A column as numbers if it holds numbers, even as text, and otherwise as labels.

    Text stays text if one of its values is among the ``literals`` that it is compared with.
    """
    column = reader.column(argument, name)
    if column is None:
        return np.zeros(len(reader.frame))
    where = f"{argument}: column {name!r}"
    if numeric(column) is not None:
        return reader.parse(where, column, FINITE)
    if column.dtype.kind in "mM":
        reader.note_gaps(where, column.isna().to_numpy())
        return column.array
    labels = Labels.of(column)
    if labels.declared is None and not any(str(v).strip() in literals for v in labels.values):
        numbers = sum(map(resembles_number, labels.values))
        if 2 * numbers > len(labels.values):
            return reader.parse(where, column, FINITE)
    labels = reader.groups(argument, name)
    if labels.declared is not None:
        return column.array
    return np.array([*labels.values, None], object).take(labels.codes)


@dataclass(frozen=True)
class Covariates:
    """A formula, and the clean values of its variables."""

    argument: str
    formula: str
    variables: pd.DataFrame

    @classmethod
    def read(cls, reader: Reader, argument: str, formula: str) -> "Covariates":
        terms = _parse(argument, formula)
        names = sorted({name for term in terms for name in _variables(term, reader.frame.columns)})
        variables = {name: read_variable(reader, argument, name) for name in names}
        return cls(argument, formula, pd.DataFrame(variables, index=range(len(reader.frame))))

    def design(self, rows: Array) -> pd.DataFrame:
        """The design matrix of these rows alone, with no intercept and no term that is constant."""
        from formulaic import Formula

        data = self.variables.iloc[rows].reset_index(drop=True)
        constant = {name for name, column in data.items() if (column == column.iloc[0]).all()}
        terms = [
            term
            for term in _parse(self.argument, self.formula)
            if not _variables(term, data.columns) <= constant
        ]
        try:
            # What the formula makes of its values is judged below, in our own words.
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                matrix = Formula(["1", *terms]).get_model_matrix(data, na_action="ignore")
                design = pd.DataFrame(matrix).iloc[:, 1:].astype(float)
        except Exception as error:
            raise InputError(
                f"{self.argument}: cannot evaluate {self.formula!r}: {error}"
            ) from error
        bad = ~np.isfinite(design.to_numpy())
        if bad.any():
            raise InputError(
                f"{self.argument}: {quoted(design.columns[bad.any(axis=0)])} is not finite in "
                f"{counted(bad.any(axis=1).sum())}. Choose a transform that suits every value, "
                "such as log(x + 1)."
            )
        return design


def _variables(term: Any, columns: Collection[Any]) -> set[str]:
    """The columns that a term reads. formulaic's own list misses those inside bs() or scale()."""
    from formulaic.transforms import TRANSFORMS

    names = set()
    for factor in term.factors:
        if factor.eval_method.value == "lookup":
            names.add(factor.expr)
        elif factor.eval_method.value == "python":
            names |= {"".join(groups) for groups in _QUOTED.findall(factor.expr)}
            nodes = list(ast.walk(ast.parse(_QUOTED.sub("(0)", factor.expr))))
            functions = [node.func for node in nodes if isinstance(node, ast.Call)]
            words = {
                node.id for node in nodes if isinstance(node, ast.Name) and node not in functions
            }
            names |= {word for word in words if word in columns or word not in TRANSFORMS}
    return names


def _parse(argument: str, formula: str) -> Any:
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    example = "Give the right-hand side of a formula, such as 'age + sex'."
    if not isinstance(formula, str) or not formula.strip() or "~" in formula or "|" in formula:
        raise InputError(f"{argument}: cannot use {formula!r}. {example}")
    try:
        return Formula(formula)
    except (FormulaicError, SyntaxError) as error:
        raise InputError(f"{argument}: cannot read {formula!r}. {example}\n{error}") from error
