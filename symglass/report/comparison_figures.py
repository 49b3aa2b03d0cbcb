"""The figures of a comparison."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from symglass.analysis.attributions import tabulate_inputs
from symglass.comparison.results import Comparison
from symglass.core.arrays import FloatArray
from symglass.report import style
from symglass.report.labels import format_component, format_unit
from symglass.report.rendered_figure import RenderedFigure
from symglass.report.style import COLORS, GRAY, render_figure

MAX_SHAP_INPUTS = 10
MAX_CORRELATION_INPUTS = 20
MAX_DENSITY_SAMPLES = 2_000


def _create_model_panels(model_count: int, row_height: float, **subplot_options: bool) -> tuple[Figure, list[Axes]]:
    column_count = min(model_count, 3)
    width = style.COLUMN_WIDTH if column_count == 1 else 2.35 * column_count
    return style.create_panel_grid(model_count, column_count, row_height, width, **subplot_options)


def _get_test_values(comparison: Comparison) -> tuple[FloatArray, dict[str, FloatArray]]:
    """Return the measurements and each model's predictions on the test rows, in the unit of the scores."""
    (rows, _, predictions), target = comparison.test_predictions, comparison.data.target
    y = comparison.data.y[rows]
    if target.log:
        return y, predictions
    return target.from_formula_unit(y), {name: target.from_formula_unit(values) for name, values in predictions.items()}


def _format_target_label(comparison: Comparison) -> str:
    target = comparison.data.target
    return f"log₁₀ {target.name}" if target.log else format_unit(target.label)


def _add_density_inset(axes: Axes, residuals: FloatArray, half_width: float) -> None:
    inset = axes.inset_axes((0.62, 0.13, 0.36, 0.22), facecolor="none", yticks=[])
    if np.ptp(residuals) > 0:
        grid = np.linspace(-half_width, half_width, 80)
        inset.fill_between(grid, gaussian_kde(residuals)(grid), color=GRAY, linewidth=0)
    inset.spines["left"].set_visible(False)
    inset.tick_params(labelsize=5, length=2, pad=1)


@style.use_journal_style()
def plot_test_parity(comparison: Comparison) -> RenderedFigure:
    y, predictions = _get_test_values(comparison)
    half_width = 3 * comparison.metrics["RMSE"].median() or 1
    limits = (y.min() - 0.1 * np.ptp(y) - 1e-300, y.max() + 0.1 * np.ptp(y) + 1e-300)
    scatter_style = style.get_scatter_style(4 * len(y))
    figure, panels = _create_model_panels(len(predictions), 2.3, sharex=True, sharey=True)
    for axes, (label, y_pred) in zip(panels, predictions.items()):
        axes.scatter(y, y_pred, color=COLORS[label in comparison.equations], alpha=0.6, **scatter_style)
        axes.plot(limits, limits, color="black", linewidth=0.6)
        axes.set(xlim=limits, ylim=limits)
        axes.set_title(f"{label}, R² {comparison.metrics.loc[label, 'R2']:.3f}", fontsize=7)
        _add_density_inset(axes, (y_pred - y)[:MAX_DENSITY_SAMPLES], half_width)
    figure.supxlabel(f"Measured {_format_target_label(comparison)}", fontsize=8)
    figure.supylabel(f"Predicted {_format_target_label(comparison)}", fontsize=8)
    caption = "Predicted against measured on the test rows. Inset: the density of the errors."
    return render_figure("parity", caption, figure)


def _trim_outliers(values: FloatArray) -> FloatArray:
    low, high = np.quantile(values, 0.01, method="lower"), np.quantile(values, 0.99, method="higher")
    return values[(values >= low) & (values <= high)]


@style.use_journal_style()
def plot_error_violins(comparison: Comparison) -> RenderedFigure:
    y, predictions = _get_test_values(comparison)
    residuals = [y_pred - y for y_pred in predictions.values()]
    samples = list(map(_trim_outliers, residuals))
    positions = np.arange(1, len(predictions) + 1)
    axes = style.create_figure(0.7 + 0.32 * len(predictions)).subplots()
    violins = axes.violinplot(samples, orientation="horizontal", widths=0.9, showextrema=False)
    for body, label in zip(violins["bodies"], predictions):
        body.set(facecolor=COLORS[label in comparison.equations], alpha=0.6)
    axes.hlines(positions, *np.percentile(residuals, [25, 75], axis=1), color="black")
    axes.axvline(0, color="black", linewidth=0.5)
    axes.set_yticks(positions, [label.replace(" (our", "\n(our") for label in predictions])
    axes.invert_yaxis()
    axes.set_xlabel(f"Error in {_format_target_label(comparison)}")
    caption = "Test errors between their 1st and 99th percentiles. Bars span the quartiles."
    return render_figure("violins", caption, axes.figure)


def _compute_beeswarm_offsets(values: FloatArray) -> FloatArray:
    """Return vertical offsets of alternating sign that separate the `values` in each bin."""
    bins = np.round(40 * (values - values.min()) / (np.ptp(values) or 1))
    rank_in_bin = np.array([np.count_nonzero(bins[:i] == bins[i]) for i in range(len(bins))])
    return 0.4 * ((rank_in_bin + 1) // 2) * (-1.0) ** rank_in_bin / max(4, rank_in_bin.max() / 2)


@style.use_journal_style()
def shap_figure(comparison: Comparison) -> RenderedFigure:
    inputs, components = tabulate_inputs(comparison.data.glasses), comparison.data.glasses.components
    row_height = 0.7 + 0.17 * min(MAX_SHAP_INPUTS, inputs.shape[1])
    figure, panels = _create_model_panels(len(comparison.runs), row_height, sharex=True)
    for axes, label in zip(panels, comparison.runs):
        shap_values = comparison.get_shap_values(label)
        names = shap_values.abs().mean().nlargest(MAX_SHAP_INPUTS).index[::-1]
        for index, name in enumerate(names):
            ranks = inputs[name].iloc[shap_values.index].rank(method="dense").to_numpy()
            color_values = (ranks - 1) / max(ranks.max() - 1, 1)
            y = index + _compute_beeswarm_offsets(shap_values[name].to_numpy())
            points = axes.scatter(shap_values[name], y, 4, color_values, cmap="coolwarm", vmin=0, vmax=1, linewidths=0)
        labels = [format_component(name) if name in components else name for name in names]
        axes.set_yticks(range(len(names)), labels)
        axes.axvline(0, color="black", linewidth=0.5)
        axes.set_title(label, fontsize=7)
    figure.colorbar(points, ax=panels, ticks=[0, 1], aspect=50, pad=0.01).set_ticklabels(["low", "high"])
    figure.supxlabel(f"SHAP value, {_format_target_label(comparison)}", fontsize=8)
    caption = "Each input's contribution to the prediction for a sample of test rows, coloured by its value."
    return render_figure("shap", caption, figure)


@style.use_journal_style()
def plot_correlations(comparison: Comparison) -> RenderedFigure:
    matrix, components = comparison.tables["correlation"], comparison.data.glasses.components
    indices = [*range(min(MAX_CORRELATION_INPUTS, len(matrix) - 1)), len(matrix) - 1]
    names = matrix.index[indices]
    labels = [format_component(name) if name in components else format_unit(name) for name in names]
    figure = style.create_figure(3.0)
    axes = figure.subplots()
    figure.colorbar(axes.imshow(matrix.iloc[indices, indices], cmap="RdBu_r", vmin=-1, vmax=1), shrink=0.8)
    axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize=6)
    axes.set_yticks(range(len(labels)), labels, fontsize=6)
    return render_figure("correlation", "Pearson's correlations among the main inputs and the target.", figure)
