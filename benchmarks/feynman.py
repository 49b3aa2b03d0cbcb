"""Count the Feynman equations that are recovered from 1,000 samples, with one core per equation.

python benchmarks/feynman.py ../shared/benchmark --noise 0.01
"""

import argparse
import json
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import least_squares

import symglass
from symglass.equation.glasses import Glasses
from symglass.equation.values import Constant
from symglass.expression.parser import parse_formula

ROW_COUNT = 1000


def draw_sample(law, true_expr, rng, relative_noise=0.0):
    columns = {spec["name"]: rng.uniform(spec["low"], spec["high"], ROW_COUNT) for spec in law["variables"]}
    y = true_expr.evaluate(lambda leaf: (columns | {"pi": np.pi})[leaf.name])
    return columns, y + relative_noise * np.sqrt(np.mean(y**2)) * rng.normal(size=ROW_COUNT)


def is_recovered(equation, law, true_expr, rng):
    """Return whether `equation`, refitted without noise, matches `true_expr` with at most 1.5 times its node count."""
    names = [name for name, constant in equation.constants.items() if constant.is_coefficient]
    # The fit is of factors on these values, because finite differences take too long a step for a value like 1e-15.
    scales = np.array([equation.constants[name].value or 1.0 for name in names])

    def compute_residuals(factors, columns, y):
        values = factors * scales
        scope = equation.with_constants({name: Constant(value=value) for name, value in zip(names, values)})
        predictions = scope.evaluate(equation.expression, Glasses((), np.empty((ROW_COUNT, 0)), columns))
        return np.nan_to_num((predictions - y) / np.sqrt(np.mean(y**2)), nan=1e3)

    factors = [equation.constants[name].value / scale for name, scale in zip(names, scales)]
    if names:
        training_sample = draw_sample(law, true_expr, rng)
        factors = least_squares(compute_residuals, factors, args=training_sample, method="lm", xtol=1e-14).x
    relative_rmse = np.sqrt(np.mean(compute_residuals(factors, *draw_sample(law, true_expr, rng)) ** 2))
    return relative_rmse < 1e-6 and equation.node_count <= 1.5 * true_expr.node_count


def run_trial(law, options):
    rng = np.random.default_rng(options.seed)
    true_expr = parse_formula(law["formula"], [spec["name"] for spec in law["variables"]])
    columns, y = draw_sample(law, true_expr, rng, options.noise)
    table = pd.DataFrame({f"{spec['name']} ({spec['unit']})": columns[spec["name"]] for spec in law["variables"]})
    table[f"target ({law['target']['unit']})"], start_time = y, perf_counter()
    equation = symglass.discover(table, "target", time=options.time, seed=options.seed, threads=1).equation
    elapsed_seconds, is_success = perf_counter() - start_time, is_recovered(equation, law, true_expr, rng)
    print(law["name"], is_success, f"{elapsed_seconds:.1f} s", law["formula"], "|", equation.formula, flush=True)
    return is_success


def create_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--time", type=float, default=15)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1, help="the number of processes; the default is one per core")
    parser.add_argument("--names", nargs="+", help="the equations to run; the default is all")
    return parser


def read_laws(path):
    return list(map(json.loads, path.read_text().splitlines()))


def run_trials(laws, options):
    jobs = [delayed(run_trial)(law, options) for law in laws if not options.names or law["name"] in options.names]
    print(f"Recovered {sum(Parallel(options.jobs, batch_size=1)(jobs))} of {len(jobs)}")


def main():
    parser = create_parser(__doc__)
    parser.add_argument("benchmark_directory", type=Path)
    options = parser.parse_args()
    run_trials(read_laws(options.benchmark_directory / "feynman.jsonl"), options)


if __name__ == "__main__":
    main()
