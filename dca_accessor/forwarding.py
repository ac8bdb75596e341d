"""Plain functions as methods, so that each signature and docstring is written once."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Accessor:
    def __init__(self, data: Any) -> None:
        self._data = data


def method(function: Callable[Concatenate[Any, P], R]) -> Callable[Concatenate[Accessor, P], R]:
    """The function, with the accessor's frame or Dataset as its first argument."""

    @wraps(function)
    def forward(self: Accessor, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return function(self._data, *args, **kwargs)

    return forward
