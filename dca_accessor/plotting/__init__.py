"""A Dataset to figures. Nothing here estimates, calls ``show()`` or changes the global style."""

from ..forwarding import Accessor, method
from .diagonals import calibration, roc
from .figures import accuracy, difference, impact, plot
from .histograms import weights
from .options import Options

__all__ = [
    "Options",
    "Plots",
    "accuracy",
    "calibration",
    "difference",
    "impact",
    "plot",
    "roc",
    "weights",
]


class Plots(Accessor):
    __doc__ = plot.__doc__
    __call__ = method(plot)
    difference = method(difference)
    accuracy = method(accuracy)
    impact = method(impact)
    roc = method(roc)
    calibration = method(calibration)
