"""The figures of a fitted equation."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from symglass.core.arrays import BoolArray, FloatArray
from symglass.data.dataset import Dataset
from symglass.discovery.result import Result
from symglass.equation.glasses import Glasses
from symglass.equation.model import Equation
from symglass.equation.values import LINEAR_SCALE_LABEL
from symglass.report import style
from symglass.report.curve_figure import plot_curves
from symglass.report.labels import format_component
from symglass.report.literature_figure import plot_neighbors
from symglass.report.rendered_figure import RenderedFigure
from symglass.report.style import COLORS, GRAY, render_figure

MIN_SERIES_LENGTH = 4
CURVE_POINT_COUNT = 200
# A narrower range may contain fewer than two 1-2-5 ticks, and Matplotlib then falls back to fractional ticks.
MIN_LOG_AXIS_RATIO = 5


@style.use_journal_style()
def plot_result(result: Result) -> list[RenderedFigure]:
    series_figure = binary_series(result.equation, result.data) or _plot_single_input(result.equation, result.data)
    series_figure = plot_curves(result.equation, result.data) or series_figure
    literature_figure = plot_neighbors(result.data, result.neighbors) if result.neighbors else None
    return [figure for figure in (parity(result), series_figure, literature_figure, plot_front(result)) if figure]


def parity(result: Result) -> RenderedFigure:
    """Plot predictions and residuals against measurements, using the held-out prediction where a row has one."""
    dataset = result.data
    test_mask, scatter_style = np.isfinite(result.held_out), style.get_scatter_style(len(dataset))
    predictions = np.where(test_mask, result.held_out, result.equation.predict(dataset.glasses).predicted)
    figure = style.create_figure(4.2)
    parity_axes, residual_axes = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    for row_mask, color, label in ((~test_mask, GRAY, "fitted"), (test_mask, COLORS[0], "held out")):
        if row_mask.any():
            y, y_pred = dataset.measured_values[row_mask], predictions[row_mask]
            parity_axes.scatter(y, y_pred, color=color, label=label, alpha=0.8, **scatter_style)
            residual_axes.scatter(y, y_pred - y, color=color, alpha=0.8, **scatter_style)
    limits = [dataset.measured_values.min(), dataset.measured_values.max()]
    parity_axes.plot(limits, limits, color="black", linewidth=0.6)
    residual_axes.axhline(0, color="black", linewidth=0.6)
    scale = "log" if dataset.target.log else "linear"
    parity_axes.set(xscale=scale, yscale=scale)
    style.set_axis_label(parity_axes.yaxis, dataset.target, "Predicted {}")
    style.set_axis_label(residual_axes.xaxis, dataset.target, "Measured {}")
    style.set_axis_label(residual_axes.yaxis, dataset.target, "Residual")
    caption = "Predicted against measured values, and the residuals (predicted minus measured)."
    if test_mask.all():
        caption += " Each value is predicted by a fit that excludes it."
    elif test_mask.any():
        parity_axes.legend(loc="upper left", markerscale=np.sqrt(14 / scatter_style["s"]), frameon=True)
        caption += " A held-out value is predicted by a fit that excludes it."
    return render_figure("parity", caption, figure)


def configure_size_axis(axes: Axes, min_size: int, max_size: int) -> None:
    """Give the x axis integer ticks, on a logarithmic scale if the range of sizes is wide."""
    if max_size >= MIN_LOG_AXIS_RATIO * min_size:
        axes.set_xscale("log")
        locator = LogLocator(subs=(1, 2, 5))
        axes.xaxis.set(major_locator=locator, major_formatter="{x:g}", minor_formatter=NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def plot_front(result: Result) -> RenderedFigure | None:
    if len(result.front) < 2:
        return None
    table = result.front_table()
    sizes, test_rmse = table["numbers"], table["held_out_rmse"]
    axes = style.create_figure().subplots()
    if table["validation"].notna().any():
        axes.plot(sizes, table["validation"], "o-", color=GRAY, markersize=3, label="validation RMSE")
    axes.plot(sizes, test_rmse, "o-", color=COLORS[0], markersize=3, label="held-out RMSE")
    for role, marker, color in (("chosen", "o", COLORS[1]), ("short", "s", COLORS[2]), ("accurate", "s", COLORS[2])):
        if (mask := table["role"] == role).any():
            axes.scatter(sizes[mask], test_rmse[mask], 70, "none", marker=marker, edgecolors=color, label=role)
    configure_size_axis(axes, sizes.min(), sizes.max())
    axes.set(xlabel="Numbers in the equation")
    style.set_axis_label(
        axes.yaxis, result.data.target, "Error in {}" + f"\n{LINEAR_SCALE_LABEL}" * result.data.target.log
    )
    axes.set_ylim(bottom=0)
    axes.legend()
    return render_figure("front", "Error against size. Held-out rows were not used for selection.", axes.figure)


def _find_binary_series(glasses: Glasses) -> tuple[int, dict[int, BoolArray]]:
    """Return the index of the most common component of binary glasses, and a row mask per second component."""
    present_mask = glasses.fractions > 0
    binary_mask, pure_mask = present_mask.sum(axis=1) == 2, present_mask.sum(axis=1) == 1
    if not binary_mask.any():
        return 0, {}
    base_index = int(present_mask[binary_mask].sum(axis=0).argmax())
    base_mask = present_mask[:, base_index]
    counts = present_mask[binary_mask & base_mask].sum(axis=0)
    indices = [int(i) for i in np.argsort(-counts, kind="stable") if i != base_index and counts[i] >= MIN_SERIES_LENGTH]
    return base_index, {i: base_mask & (pure_mask | (binary_mask & present_mask[:, i])) for i in indices[: len(COLORS)]}


def find_linear_series(glasses: Glasses) -> tuple[str, dict[str, tuple[BoolArray, FloatArray]]]:
    """Return the x label and, by legend label, the row mask and mol% of each series of collinear compositions."""
    base_index, row_masks = _find_binary_series(glasses)
    names, amounts = [format_component(name) for name in glasses.components], 100 * glasses.fractions.T
    if row_masks:
        x_label = names[next(iter(row_masks))] if len(row_masks) == 1 else f"Added to {names[base_index]}"
        return x_label, {f"{names[i]}–{names[base_index]}": (mask, amounts[i]) for i, mask in row_masks.items()}
    # Substituting one component for another in a fixed base glass also gives collinear compositions.
    deviations = glasses.fractions - glasses.fractions.mean(axis=0)
    if len(names) < 3 or np.linalg.matrix_rank(deviations.T @ deviations, tol=1e-6, hermitian=True) != 1:
        return "", {}
    index = int(np.argsort(deviations.std(axis=0))[-2])
    return names[index], {"": (np.ones(len(glasses), bool), amounts[index])}


def _compute_curve(equation: Equation, glasses: Glasses, row_mask: BoolArray, x: FloatArray) -> tuple[FloatArray, ...]:
    """Return `x` and the predictions, interpolating between the rows in `row_mask` with minimum and maximum `x`."""
    end_rows = np.flatnonzero(row_mask)[[x[row_mask].argmin(), x[row_mask].argmax()]]
    t = np.linspace(0, 1, CURVE_POINT_COUNT)
    weights = np.column_stack([1 - t, t])
    curve_glasses = glasses.blend_rows(weights, np.tile(end_rows, (CURVE_POINT_COUNT, 1)))
    return weights @ x[end_rows], equation.predict(curve_glasses).predicted


def _restrict_to_modal_inputs(equation: Equation, glasses: Glasses, row_mask: BoolArray) -> BoolArray:
    """Restrict `row_mask` to the rows with the most common combination of `equation.inputs`."""
    columns = [{**glasses.columns, **glasses.categories}[column.name] for column in equation.inputs]
    if not columns:
        return row_mask
    mode = Counter(zip(*(values[row_mask] for values in columns))).most_common(1)[0][0]
    return row_mask & np.all([values == value for values, value in zip(columns, mode)], axis=0)


def binary_series(equation: Equation, data: Dataset) -> RenderedFigure | None:
    """Plot `equation` and the measurements along each composition series in `data`. Return None if it has none."""
    x_label, series = find_linear_series(data.glasses)
    if not series:
        return None
    plot_mask = _restrict_to_modal_inputs(equation, data.glasses, np.any([mask for mask, _ in series.values()], axis=0))
    series = {label: (mask & plot_mask, x) for label, (mask, x) in series.items()}
    series = {label: (mask, x) for label, (mask, x) in series.items() if mask.sum() >= MIN_SERIES_LENGTH}
    if not series:
        return None
    axes, scatter_style = style.create_figure().subplots(), style.get_scatter_style(int(2 * plot_mask.sum()))
    for (label, (mask, x)), color, marker in zip(series.items(), COLORS, style.MARKERS):
        axes.scatter(x[mask], data.measured_values[mask], color=color, marker=marker, alpha=0.55, **scatter_style)
        axes.plot(*_compute_curve(equation, data.glasses, mask, x), color=color, label=label)
    axes.set(xlabel=f"{x_label} (mol%)")
    style.set_axis_label(axes.yaxis, data.target)
    if any(series):
        axes.legend()
    return render_figure("series", "The equation (lines) and the measurements (points) along each series.", axes.figure)


def _plot_single_input(equation: Equation, dataset: Dataset) -> RenderedFigure | None:
    if dataset.glasses.components or len(equation.inputs) != 1 or equation.inputs[0].categorical:
        return None
    column = equation.inputs[0]
    x = column.from_formula_unit(dataset.glasses.columns[column.name])
    axes = style.create_figure().subplots()
    axes.scatter(x, dataset.measured_values, color=GRAY, **style.get_scatter_style(len(dataset)))
    axes.plot(*_compute_curve(equation, dataset.glasses, np.ones(len(dataset), bool), x), color=COLORS[0])
    style.set_axis_label(axes.xaxis, column)
    style.set_axis_label(axes.yaxis, dataset.target)
    return render_figure("series", "The equation (line) and the measurements (points).", axes.figure)
