"""The benchmark of docs/speed.md: ``python -m tests.benchmarks [section ...]``."""

import argparse
import os
import platform
import warnings
from importlib.metadata import version

import matplotlib as mpl

from tests.benchmarks import beyond_memory, calls, peers, scaling

SECTIONS = {"peers": peers, "scaling": scaling, "calls": calls, "dask": beyond_memory}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    mpl.use("agg")
    warnings.simplefilter("ignore")
    packages = ("numpy", "pandas", "xarray", "lifelines", "dcurves", "rtichoke", "dask")
    print(f"Python {platform.python_version()} on {os.cpu_count()} cores of {platform.machine()}")
    print(", ".join(f"{name} {version(name)}" for name in packages))
    for name in parser.parse_args().sections or SECTIONS:
        print(f"\n## {name}")
        SECTIONS[name].run()
