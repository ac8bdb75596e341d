"""The simulation study of docs/validation.md: ``python -m tests.simulation``."""

import argparse
from concurrent.futures import ProcessPoolExecutor

from tests.simulation import bias, coverage

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=2000)
    parser.add_argument("--replicates", type=int, default=1000)
    size = vars(parser.parse_args())
    with ProcessPoolExecutor() as pool:
        jobs = [
            (scenario, pool.submit(study.run, scenario, **size))
            for study in (coverage, bias)
            for scenario in study.SCENARIOS
        ]
        for scenario, job in jobs:
            print(f"\n{scenario}\n{job.result().round(4)}", flush=True)
