"""Monte Carlo and first-order propagation of the uncertainty of an equation's known and calibrated values."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from symglass.analysis.editing import with_values
from symglass.analysis.options import PropagationOptions
from symglass.analysis.prediction import predict_table
from symglass.analysis.ridge_surrogate import draw_pilot, fit_surrogate
from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.core.errors import OptionError, SymglassError
from symglass.core.files import FilePath
from symglass.core.monitor import Monitor
from symglass.core.options import Basis, parse_assignments
from symglass.data.importers.sources import DataSource
from symglass.equation.domain import COVERAGE
from symglass.equation.file import resolve_equation
from symglass.equation.glasses import Glasses
from symglass.equation.model import Equation
from symglass.equation.values import Value
from symglass.expression.tree import MIXTURE_SUMS

MAX_BATCH_SIZE = 60_000  # glasses × draws per evaluation, so that intermediate arrays fit in the CPU cache
MAX_EXHAUSTIVE_SIZE = 20_000_000  # glasses × draws; a larger table uses a surrogate for each glass that has a valid one
MAX_SYMMETRIC_SKEWNESS = 0.5
FINITE_DIFFERENCE_STEP = 1e-4  # in standard deviations
ROUNDING_TOLERANCE = 1e-12  # relative; a smaller variation of a prediction is none
_UNCERTAIN_STATUSES = ("known", "calibrated", "derived", "borrowed")


@dataclass(frozen=True, repr=False)
class UncertaintyBands:
    table: pd.DataFrame
    equation: Equation
    glasses: Glasses
    sources: tuple[str, ...]  # the names of the sampled values

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return str(self.table._repr_html_())


def propagate(
    equation: Equation | FilePath,
    data: DataSource,
    *,
    set: str | Mapping[str, tuple[float, float]] = "",
    draws: int = 10_000,
    seed: int = 0,
    basis: Basis | None = None,
    normalize: bool = False,
    sheet: str | None = None,
    monitor: Monitor | None = None,
) -> UncertaintyBands:
    """Propagate the uncertainty of table entries by Monte Carlo. `set` overrides values, as `with_values` does.

    The result's `table` has the rows of `data` with `predicted`, `mean`, `sd`, `skewness`, `gauss_sd`, and
    a band from `band_lower` to `band_upper`: mean ± SD where the skewness is under 0.5, and otherwise the
    5th to the 95th percentile.
    """
    options, equation = PropagationOptions(draws=draws, seed=seed), resolve_equation(equation)
    if set:
        assignments = set.replace("±", "+-") if isinstance(set, str) else set
        equation = with_values(equation, parse_assignments(assignments, "+-", 2, "`set='G:Na2O=32.2+-1.5'`"))
    frame, glasses = predict_table(equation, data, basis, normalize, sheet, monitor)
    compact_glasses = glasses.drop_absent_components()
    _check_entries_determined(equation, compact_glasses.components)
    if not (sources := tuple(_find_sources(equation, compact_glasses.components))):
        raise OptionError(
            "No known or calibrated value of this equation has an uncertainty for these glasses. "
            "Supply one, as in `set='G:Na2O=32.2+-1.5'`."
        )
    row_mask = frame["predicted"].notna().to_numpy()
    statistics = _compute_statistics(equation, compact_glasses, row_mask, options).set_axis(frame.index)
    statistics[~row_mask] = np.nan
    frame = frame.drop(columns=["lower", "upper"]).rename(columns={name: f"{name} (input)" for name in statistics})
    return UncertaintyBands(pd.concat([frame, statistics], axis=1), equation, glasses, sources)


def _check_entries_determined(equation: Equation, components: tuple[str, ...]) -> None:
    for name, table in equation.tables.items():
        for key in components:
            if (entry := table.entries.get(key)) and entry.status == "undetermined" and entry.source:
                raise SymglassError(f"Calibration did not determine {name}:{key}, so it has no error to sample from.")


def _get_std(value: Value | None) -> float:
    return (value.error or 0.0) if value and value.status in _UNCERTAIN_STATUSES else 0.0


def _find_sources(equation: Equation, components: tuple[str, ...]) -> dict[str, dict[tuple[str, str], float]]:
    """Return each source of uncertainty, with the standard deviation of every value that it affects.

    Fitted coefficients are excluded: their errors are strongly correlated, and the prediction interval
    includes them. Linked entries, such as those of U and G, share one source.
    """
    sources = {name: {(name, ""): std} for name, value in equation.constants.items() if (std := _get_std(value))}
    summed_names = {leaf.name for leaf in equation.collect_leaves(equation.expression) if leaf.op in MIXTURE_SUMS}
    entries = {name: table.entries for name, table in equation.tables.items()}
    for name in (name for name in entries if name in summed_names or equation.tables[name].column):
        for key in entries[name] if equation.tables[name].column else components:
            if std := _get_std(entries[name].get(key)):
                linked_names = [table for table in equation.get_linked_tables(name, key) if key in entries[table]]
                source_name = min(linked_names, key=lambda table: (entries[table][key].status != "calibrated", table))
                sources.setdefault(f"{source_name}:{key}", {})[name, key] = std
    return sources


def _factorize_correlation(equation: Equation, names: list[str]) -> FloatArray:
    """Return the matrix that maps independent standard normal variates to correlated ones for the sources `names`."""
    matrix = np.eye(len(names))
    for a, b, correlation in equation.correlations:
        if a in names and b in names:
            matrix[names.index(a), names.index(b)] = matrix[names.index(b), names.index(a)] = correlation
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    return (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))).T


def _perturb_values(equation: Equation, components: tuple[str, ...], z_scores: FloatArray) -> dict[str, FloatArray]:
    """Return the uncertain constants and tables, displaced by `z_scores`, which is [draw, source]."""
    overrides: dict[str, FloatArray] = {}
    for z, stds in zip(z_scores.T, _find_sources(equation, components).values()):
        for (name, key), std in stds.items():
            if not key:
                overrides[name] = equation.constants[name].value + std * z[:, None]
                continue
            keys = tuple(equation.tables[name].entries) if equation.tables[name].column else components
            if f"avg({name})" not in overrides:
                overrides[f"avg({name})"] = np.tile(equation.tables[name].lookup(keys), (len(z), 1))
            overrides[f"avg({name})"][:, keys.index(key)] += std * z
    return overrides


def _predict_draws(equation: Equation, glasses: Glasses, overrides: Mapping[str, FloatArray]) -> FloatArray:
    """Return [glass, draw] in the target's unit."""
    values = equation.evaluate(equation.expression, glasses, overrides)
    return np.atleast_2d(equation.target.from_formula_unit(values)).T


def _summarize_draws(draws: FloatArray) -> list[FloatArray]:
    """Return each row's mean, SD, Fisher–Pearson skewness, 5th and 95th percentiles, and fraction of NaN."""
    draws, (row_count, draw_count) = np.sort(np.ascontiguousarray(draws), axis=1), draws.shape
    incomplete_mask = np.isnan(draws[:, -1])  # NaN sorts last
    incomplete_rows, counts = draws[incomplete_mask], np.full(row_count, draw_count)
    counts[incomplete_mask] -= np.isnan(incomplete_rows).sum(axis=1)
    probabilities = (1 - COVERAGE) / 2, (1 + COVERAGE) / 2
    percentiles = [draws[np.arange(row_count), np.round(p * (counts - 1)).astype(int)] for p in probabilities]
    row_means = np.nanmean(incomplete_rows, axis=1, keepdims=True)
    draws[incomplete_mask] = np.where(np.isnan(incomplete_rows), row_means, incomplete_rows)
    mean = draws.mean(axis=1)
    draws -= mean[:, None]
    squares = draws * draws
    variance, third_moment = squares.sum(axis=1) / counts, np.einsum("gd,gd->g", squares, draws) / counts
    std, skewness = np.where(
        variance <= (ROUNDING_TOLERANCE * mean) ** 2, 0, [np.sqrt(variance), third_moment / variance**1.5]
    )
    return [mean, std, skewness, *percentiles, 1 - counts / draw_count]


def _split_rows(rows: IntArray, draw_count: int) -> Iterator[IntArray]:
    batch_size = max(1, MAX_BATCH_SIZE // draw_count)
    return (rows[start : start + batch_size] for start in range(0, len(rows), batch_size))


def _compute_gradient(equation: Equation, glasses: Glasses, factor: FloatArray) -> FloatArray:
    """Return the central differences of the predictions in the independent variates, as [glass, variate]."""
    forward_values, backward_values = (
        _predict_draws(equation, glasses, _perturb_values(equation, glasses.components, step * factor))
        for step in (FINITE_DIFFERENCE_STEP, -FINITE_DIFFERENCE_STEP)
    )
    return (forward_values - backward_values) / (2 * FINITE_DIFFERENCE_STEP)


def _summarize_surrogates(
    equation: Equation, glasses: Glasses, factor: FloatArray, gradient: FloatArray, options: PropagationOptions
) -> tuple[FloatArray, BoolArray]:
    """Return the rows of `_summarize_draws` from surrogates, and the mask of the glasses for which they are valid."""
    pilot = draw_pilot(len(factor), np.random.default_rng(options.seed))
    overrides = _perturb_values(equation, glasses.components, np.vstack([np.zeros(len(factor)), pilot @ factor]))
    summaries, valid_mask = np.zeros((6, len(glasses))), np.zeros(len(glasses), dtype=bool)
    for rows in _split_rows(np.arange(len(glasses)), len(pilot)):
        nominal_values, values = np.hsplit(_predict_draws(equation, glasses.take_rows(rows), overrides), [1])
        changes = values - nominal_values
        changes[np.abs(changes) <= ROUNDING_TOLERANCE * np.abs(nominal_values)] = 0
        surrogate = fit_surrogate(changes, gradient[rows], pilot, options.draws)
        summaries[:5, rows], valid_mask[rows] = surrogate.compute_statistics(), surrogate.valid_mask
        summaries[np.ix_([0, 3, 4], rows)] += nominal_values.T
    return summaries, valid_mask


def _compute_statistics(
    equation: Equation, glasses: Glasses, row_mask: BoolArray, options: PropagationOptions
) -> pd.DataFrame:
    """Return the Monte Carlo statistics and the SD by Gauss's formula. Only those in `row_mask` are defined."""
    factor = _factorize_correlation(equation, list(_find_sources(equation, glasses.components)))
    z_scores = np.random.default_rng(options.seed).standard_normal((options.draws, len(factor))) @ factor
    overrides = _perturb_values(equation, glasses.components, z_scores)
    summaries, done_mask = np.zeros((6, len(glasses))), np.zeros(len(glasses), dtype=bool)
    with (
        threadpool_limits(1),
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore", category=RuntimeWarning),
    ):
        gradient = _compute_gradient(equation, glasses, factor)
        if len(glasses) * options.draws > MAX_EXHAUSTIVE_SIZE:
            summaries, done_mask = _summarize_surrogates(equation, glasses, factor, gradient, options)
        for rows in _split_rows(np.flatnonzero(row_mask & ~done_mask), options.draws):
            summaries[:, rows] = _summarize_draws(_predict_draws(equation, glasses.take_rows(rows), overrides))
    mean, std, skewness, p05, p95, undefined_fraction = summaries
    symmetric_mask = np.abs(skewness) < MAX_SYMMETRIC_SKEWNESS
    return pd.DataFrame({"mean": mean, "sd": std, "skewness": skewness}).assign(
        gauss_sd=np.linalg.norm(gradient, axis=1),
        band=np.where(symmetric_mask, "mean ± SD", "percentiles 5 to 95"),
        band_lower=np.where(symmetric_mask, mean - std, p05),
        band_upper=np.where(symmetric_mask, mean + std, p95),
        undefined_draws=undefined_fraction,
    )
