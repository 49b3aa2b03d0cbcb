"""Compare symglass with the baselines on the glass families, running sequentially on the same cores.

python benchmarks/families.py ../shared/benchmark
"""

import argparse
import warnings
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from baselines import BASELINES

import symglass

PEER_SECONDS = 30


def load_task(path, split):
    """Return the training rows, the test rows and the target's header. `random_grouped` has the rows of `random`."""
    table = pd.read_csv(path)
    roles = table[f"split_{split.split('_')[0]}"]
    table = table.drop(columns=["split_random", "split_source"])
    return table[roles == "train"], table[roles == "test"], table.columns[-2]


def describe_equation(equation, test_table, target):
    with warnings.catch_warnings(action="ignore"):
        predictions = symglass.predict(equation, test_table)
    return predictions["predicted"].to_numpy(), {
        "nodes": equation.node_count,
        "numbers": equation.number_count,
        "significant": equation.significant_count,
        "coverage": test_table[target].between(predictions["lower"], predictions["upper"]).mean(),
    }


def run_symglass(train_table, test_table, target, time_limit, seed):
    """One run finds both equations."""
    result = symglass.discover(train_table, target, literature="off", time=time_limit, seed=seed)
    equations = {"symglass-short": result.short, "symglass-accurate": result.accurate}
    return {model: describe_equation(equation, test_table, target) for model, equation in equations.items()}


def run_baseline(name, train_table, test_table, target, time_limit, seed):
    x_train, x_test = (table.iloc[:, :-2].to_numpy() / 100 for table in (train_table, test_table))
    predict, model_size = BASELINES[name](x_train, train_table[target].to_numpy(), time_limit or PEER_SECONDS, seed)
    return {name: (predict(x_test), {"nodes": model_size})}


def run_task(path, split, method, time_limit, seed):
    """Yield one result per model that `method` fits."""
    train_table, test_table, target = load_task(path, split)
    start_time = perf_counter()
    if method == "symglass":
        # The `random` split drops the `source` column, as in one laboratory's data; `random_grouped` retains it.
        train_table = train_table.drop(columns="source") if split == "random" else train_table
        outputs = run_symglass(train_table, test_table, target, time_limit, seed)
    else:
        outputs = run_baseline(method, train_table, test_table, target, time_limit, seed)
    seconds = perf_counter() - start_time
    for model, (y_pred, model_statistics) in outputs.items():
        # A missing prediction is replaced with the training mean.
        residuals = np.where(np.isfinite(y_pred), y_pred, train_table[target].mean()) - test_table[target]
        yield {"model": model, "rmse": np.sqrt(np.mean(residuals**2)), "seconds": seconds} | model_statistics


def add_stored_xgboost_results(results, path):
    """If XGBoost was not run, add its results for the same tasks and splits from the file at `path`."""
    if "xgboost" in set(results["model"]) or not path.exists():
        return results
    stored_results = pd.read_csv(path).query("model == 'xgboost'")[["task", "split", "model", "rmse"]]
    return pd.concat([results, stored_results.merge(results[["task", "split"]].drop_duplicates())])


def format_sizes(results):
    if "numbers" not in results:
        return ""
    sizes = results.pivot_table(["numbers", "significant", "coverage", "seconds"], ["split", "model", "task"])
    coverages = sizes["coverage"].groupby(["split", "model"]).mean().dropna()
    return f"Equations\n{sizes.dropna().round(2).to_string()}\n\nMean coverage\n{coverages.round(3)}\n\n"


def format_summary(results):
    rmse = results.pivot_table("rmse", ["split", "task"], "model", lambda values: np.exp(np.log(values).mean()))
    if "xgboost" not in rmse:
        return f"Test RMSE\n{rmse.round(4)}"
    ratios = rmse.div(rmse["xgboost"], axis=0)
    means = np.exp(np.log(ratios).groupby("split").mean())
    tables = {"Test RMSE": rmse.round(4), "Ratio to XGBoost": ratios.round(3), "Geometric means": means.round(3)}
    return "\n\n".join(f"{title}\n{table.to_string()}" for title, table in tables.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark_directory", type=Path)
    parser.add_argument("--tasks", default="*")
    parser.add_argument(
        "--models", nargs="+", choices=["symglass", *BASELINES], default=["symglass", "additive", "xgboost"]
    )
    parser.add_argument("--splits", nargs="+", default=["source", "random"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument(
        "--time", type=float, help=f"by default, symglass's default effort and {PEER_SECONDS} s for a peer"
    )
    parser.add_argument("--out", type=Path, help="a CSV file of results; runs that it already contains are skipped")
    arguments = parser.parse_args()
    symglass.discover("sciglass:alkali-borate", "Tg", effort=0.001)  # compile the kernels before timing
    results = pd.read_csv(arguments.out).to_dict("records") if arguments.out and arguments.out.exists() else []
    paths = sorted(arguments.benchmark_directory.glob(f"tasks/{arguments.tasks}.csv.gz"))
    for seed, split, path, method in product(arguments.seeds, arguments.splits, paths, arguments.models):
        run_key = {"task": path.name.split(".")[0], "split": split, "method": method, "seed": seed}
        if not any(run_key.items() <= result.items() for result in results):
            results += [run_key | result for result in run_task(path, split, method, arguments.time, seed)]
            print(*run_key.values(), f"{results[-1]['rmse']:.4g}", flush=True)
            if arguments.out:
                pd.DataFrame(results).to_csv(arguments.out, index=False)
    table = add_stored_xgboost_results(pd.DataFrame(results), arguments.benchmark_directory / "peers.csv")
    print(format_sizes(table) + format_summary(table))


if __name__ == "__main__":
    main()
