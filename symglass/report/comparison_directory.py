"""The output directory of `compare`."""

import math
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
from joblib import delayed

from symglass.comparison.baselines import BASELINES, FittedBaseline
from symglass.comparison.results import Comparison
from symglass.comparison.runner import ModelRun
from symglass.core.context import RunContext
from symglass.core.files import FilePath
from symglass.core.interrupts import defer_interrupt
from symglass.core.jobs import run_jobs
from symglass.data.writing import encode_csv
from symglass.equation.file import to_json
from symglass.expression.symbols import LatexRenderer, escape_latex
from symglass.report.comparison_figures import plot_correlations, plot_error_violins, plot_test_parity, shap_figure
from symglass.report.destination import reserve_destination, write_directory
from symglass.report.latex_table import render_latex_table
from symglass.report.page import render_page
from symglass.report.rendered_figure import RenderedFigure
from symglass.report.ternary import find_most_common_ternary, ternary_map
from symglass.search.registry import ENGINES

TABLE_TITLES = {
    "metrics": "Scores on the test rows",
    "training": "Scores on the training rows",
    "ranks": "Rank sums",
    "paired": "Paired tests of each equation against each baseline",
    "kruskal": "Kruskal–Wallis tests",
    "shap": "Mean absolute SHAP values",
    "swaps": "Exact effect of swapping 1 mol%",
    "cosine": "Cosine amplitude of each input with the target",
    "correlation": "Correlation matrix",
    "description": "Descriptive statistics",
}
COMPARISON_FILE_PATTERNS = (
    "report.html",
    "predictions.csv",
    *(f"equation-{engine}.json" for engine in ENGINES),
    *(f"figures/{name}.pdf" for name in ("parity", "violins", "shap", "correlation")),
    *(f"figures/ternary-{model}.pdf" for model in (*ENGINES, *BASELINES)),
    *(f"tables/{name}.{suffix}" for name in TABLE_TITLES for suffix in ("csv", "tex")),
)


def format_cell(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def _render_latex(table: pd.DataFrame, title: str) -> str:
    def render_value(value: float) -> str:
        return f"${LatexRenderer().render_number(text)}$" if (text := format_cell(value)) else "--"

    rows = [[escape_latex(str(name)), *map(render_value, values)] for name, *values in table.itertuples()]
    return render_latex_table(f"{title}.", [["", *map(str, table.columns)]], rows, "l" + "r" * table.shape[1])


def _tabulate_predictions(comparison: Comparison) -> pd.DataFrame:
    (rows, split_indices, predictions), dataset = comparison.test_predictions, comparison.data
    columns = {"row": dataset.row_numbers[rows], "split": split_indices + 1, "measured": dataset.measured_values[rows]}
    return pd.DataFrame(columns | {label: dataset.target.from_formula_unit(y) for label, y in predictions.items()})


def _drop_regressors(comparison: Comparison) -> Comparison:
    """Return `comparison` without the fitted regressors, which can take hundreds of megabytes to send to a worker."""

    def drop_regressor(run: ModelRun) -> ModelRun:
        return replace(run, model=replace(run.model, regressor=None)) if isinstance(run.model, FittedBaseline) else run

    return replace(comparison, runs={label: list(map(drop_regressor, runs)) for label, runs in comparison.runs.items()})


def _plot_comparison(comparison: Comparison, ternary: Sequence[str], worker_count: int | None) -> list[RenderedFigure]:
    """Return the summary figures, and a ternary map of each equation and of the baseline with the lowest RMSE."""
    summary = comparison if worker_count == 1 else _drop_regressors(comparison)
    jobs = [delayed(plot)(summary) for plot in (plot_test_parity, plot_error_violins, shap_figure, plot_correlations)]
    if corners := ternary or find_most_common_ternary(comparison.data.glasses):
        baseline_labels = comparison.metrics["RMSE"][comparison.baseline_labels].nsmallest(1).index
        for name in (comparison.runs[label][0].name for label in (*comparison.equations, *baseline_labels)):
            jobs.append(delayed(ternary_map)(comparison.model(name), corners, comparison.data, f"ternary-{name}"))
    if worker_count != 1:
        # Ctrl-C is deferred here, but it also reaches the workers. This process then draws the figures.
        with suppress(KeyboardInterrupt, BrokenExecutor):
            return list(run_jobs(jobs, worker_count, RunContext()))
    return [function(*arguments) for function, arguments, _ in jobs]


def _render_files(comparison: Comparison, ternary: Sequence[str], worker_count: int | None) -> dict[str, str | bytes]:
    figures = _plot_comparison(comparison, ternary, worker_count)
    files: dict[str, str | bytes] = {f"figures/{figure.name}.pdf": figure.pdf for figure in figures}
    for name, table in comparison.tables.items():
        is_logarithmic = comparison.data.target.log and name in ("metrics", "training", "shap")
        scale = comparison.data.target.score_unit if is_logarithmic else ""
        files[f"tables/{name}.csv"] = encode_csv(table.reset_index(names=scale))
        files[f"tables/{name}.tex"] = _render_latex(table, TABLE_TITLES[name] + f", for {scale}" * is_logarithmic)
    for label, equation in comparison.equations.items():
        files[f"equation-{comparison.runs[label][0].name}.json"] = to_json(equation)
    files["predictions.csv"] = encode_csv(_tabulate_predictions(comparison))
    files["report.html"] = render_page(
        "comparison.html", comparison=comparison, figures=figures, titles=TABLE_TITLES, format_cell=format_cell
    )
    return files


def write_comparison(
    comparison: Comparison, out: FilePath, force: bool = False, ternary: Sequence[str] = (), threads: int | None = 1
) -> Path:
    """Write `report.html`, the tables as CSV and LaTeX, the figures as PDF, and the equations to `out`.

    `threads` is the number of processes that draw the figures, or None for one per core.
    """
    with defer_interrupt(), reserve_destination(Path(out), force, COMPARISON_FILE_PATTERNS):
        write_directory(Path(out), _render_files(comparison, ternary, threads), COMPARISON_FILE_PATTERNS)
    return Path(out)
